"""Runs a test skill on the goldens' good and bad outputs, as the `skill_eval` check would."""

from collections.abc import Sequence
from functools import partial

from skillvigil.agents.builtin import OnModel
from skillvigil.domain import CaseFile, Oracle
from skillvigil.engine.planning.plan import today_in
from skillvigil.engine.verifier import verify
from skillvigil.forge import prompts
from skillvigil.forge.files import Files, under
from skillvigil.forge.goldens import Golden
from skillvigil.forge.standings import THRESHOLD, Ruling, Score
from skillvigil.forge.workshop import Workshop
from skillvigil.grading import diffs
from skillvigil.grading.checks.base import CannotRun
from skillvigil.grading.oracle import consult
from skillvigil.llm import ProviderError
from skillvigil.sandbox.stage import Repository, Stage
from skillvigil.sandbox.workspace import Workspace
from skillvigil.skills.checkout import Checkout
from skillvigil.skills.reading import read_skill
from skillvigil.text import cut_middle, one_line

SCRIPT_LIMIT_SEC = 30  # unless a timeout is given


async def examine(shop: Workshop, name: str, tester: Files, goldens: Sequence[Golden]) -> Score:
    """Scores a test skill. A timeout, or a crash on a good output, disqualifies it."""
    settings = shop.settings
    by_script = "scripts/verify" in tester and "timeout" not in settings.model_fields_set
    outputs: list[tuple[Golden, str | None, Files]] = [(golden, None, golden.good) for golden in goldens]
    outputs += [(golden, bad, output) for golden in goldens for bad, output in golden.bad.items()]
    rulings: list[Ruling] = []
    async with shop.folder(under(name, tester)) as root, shop.stage(Repository(root)) as stage:
        skill, problem = read_skill(root / name / "SKILL.md", Checkout(root, root, in_git=False))
        if problem:
            return Score(out=f"its SKILL.md {problem.cause}")
        oracle = Oracle(skill, SCRIPT_LIMIT_SEC if by_script else settings.timeout, settings.defaults.env.set)
        for golden, bad, output in outputs:
            try:
                rulings.append(await _check_output(shop, oracle, stage, golden, bad, output))
            except CannotRun as error:
                rulings.append(Ruling(golden.id, bad, None, cut_middle(str(error), 800)))
                hung = str(error).endswith(f"took more than {oracle.limit_sec:g} s")
                if hung or bad is None:
                    return Score(tuple(rulings), out="it hung" if hung else "it crashed")
    return Score(tuple(rulings))


async def _check_output(
    shop: Workshop, oracle: Oracle, stage: Stage, golden: Golden, bad: str | None, output: Files
) -> Ruling:
    files = {**under("input", golden.input), **under("output", golden.as_left(output))}
    async with shop.folder(files) as folder:
        inputs = [CaseFile(entry, entry.name) for entry in (folder / "input").iterdir()]
        found = await consult(oracle, inputs, folder / "output", stage, partial(_run_verifier, shop))
    summary = "; ".join(one_line(prompts.diff_line(diff), 300) for diff in found[:3])
    return Ruling(golden.id, bad, diffs.passes(found, THRESHOLD), summary)


async def _run_verifier(shop: Workshop, oracle: Oracle, workspace: Workspace, request: str) -> str:
    """Follows a test skill that has no script, using the judge's model as a normal run does."""
    try:
        agent = OnModel((await shop.models.judge(shop.mask)).model)
    except ProviderError as error:
        raise shop.failure("verifier", error.as_fault("judge")) from None
    transcript = await verify(agent, oracle, workspace, request, today_in(shop.settings.timezone))
    shop.ledger.add(transcript.usage)
    if transcript.fault and transcript.fault.provider:
        raise shop.failure("verifier", transcript.fault)
    if transcript.timed_out:
        raise CannotRun(f"{oracle.skill.name} took more than {oracle.limit_sec:g} s")
    return transcript.answers
