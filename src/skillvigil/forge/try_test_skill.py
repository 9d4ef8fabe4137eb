"""Runs a test skill on the goldens' good and bad outputs, as the `skill_eval` check would."""

from collections.abc import Sequence
from functools import partial

from skillvigil.agents.builtin import BuiltinOnModel
from skillvigil.common.domain import CaseFile, Oracle
from skillvigil.common.text import cut_middle, one_line
from skillvigil.engine.oracle_agent import run_oracle_agent
from skillvigil.forge import prompts
from skillvigil.forge.folder_contents import Files, in_folder
from skillvigil.forge.goldens import Golden
from skillvigil.forge.model_calls import ForgeContext
from skillvigil.forge.tester_scoring import THRESHOLD, TesterDecision, TesterScore
from skillvigil.grading import diff_report
from skillvigil.grading.checks.base import CannotRun, OracleTimeout
from skillvigil.grading.oracle import run_oracle
from skillvigil.llm import ProviderError
from skillvigil.planning.plan import today_in
from skillvigil.sandbox.repo_snapshot import RepoSnapshot, SnapshotSource
from skillvigil.sandbox.workspace import Workspace
from skillvigil.skills.checkout import Checkout
from skillvigil.skills.loader import read_skill

SCRIPT_LIMIT_SEC = 30  # unless a timeout is given


async def score_tester(
    context: ForgeContext, name: str, tester: Files, goldens: Sequence[Golden]
) -> TesterScore:
    """Scores a test skill. A timeout, or a crash on a good output, disqualifies it."""
    settings = context.settings
    by_script = "scripts/verify" in tester and "timeout" not in settings.model_fields_set
    outputs: list[tuple[Golden, str | None, Files]] = [(golden, None, golden.good) for golden in goldens]
    outputs += [(golden, bad, output) for golden in goldens for bad, output in golden.bad.items()]
    decisions: list[TesterDecision] = []
    async with (
        context.temp_folder(in_folder(name, tester)) as root,
        context.open_snapshot(SnapshotSource(root)) as snapshot,
    ):
        skill, problem = read_skill(root / name / "SKILL.md", Checkout(root, root, in_git=False))
        if problem:
            return TesterScore(out=f"its SKILL.md {problem.cause}")
        oracle = Oracle(skill, SCRIPT_LIMIT_SEC if by_script else settings.timeout, settings.defaults.env.set)
        for golden, bad, output in outputs:
            try:
                decisions.append(await _check_output(context, oracle, snapshot, golden, bad, output))
            except CannotRun as error:
                decisions.append(TesterDecision(golden.id, bad, None, cut_middle(str(error), 800)))
                hung = isinstance(error, OracleTimeout)
                if hung or bad is None:
                    return TesterScore(tuple(decisions), out="it hung" if hung else "it crashed")
    return TesterScore(tuple(decisions))


async def _check_output(
    context: ForgeContext,
    oracle: Oracle,
    snapshot: RepoSnapshot,
    golden: Golden,
    bad: str | None,
    output: Files,
) -> TesterDecision:
    files = {**in_folder("input", golden.input), **in_folder("output", golden.with_inputs(output))}
    async with context.temp_folder(files) as folder:
        inputs = [CaseFile(entry, entry.name) for entry in (folder / "input").iterdir()]
        found = await run_oracle(oracle, inputs, folder / "output", snapshot, partial(_run_verifier, context))
    summary = "; ".join(one_line(prompts.diff_line(diff), 300) for diff in found[:3])
    return TesterDecision(golden.id, bad, diff_report.passes(found, THRESHOLD), summary)


async def _run_verifier(context: ForgeContext, oracle: Oracle, workspace: Workspace, request: str) -> str:
    """Follows a test skill that has no script, using the judge's model as a normal run does."""
    try:
        agent = BuiltinOnModel((await context.models.judge(context.mask)).model)
    except ProviderError as error:
        raise context.failure("verifier", error.as_fault("judge")) from None
    today = today_in(context.settings.timezone)
    transcript = await run_oracle_agent(agent, oracle, workspace, request, today)
    context.budget.add(transcript.usage)
    if transcript.fault and transcript.fault.provider:
        raise context.failure("verifier", transcript.fault)
    if transcript.timed_out:
        raise OracleTimeout(f"{oracle.skill.name} took more than {oracle.limit_sec:g} s")
    return transcript.answers
