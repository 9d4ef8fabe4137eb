"""The `forge` command: runs its phases and writes the skills to the output folder."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from skillvigil.agents.command import make_paths_absolute
from skillvigil.common.errors import UsageError
from skillvigil.common.text import pluralize
from skillvigil.forge import output, without_skill
from skillvigil.forge.call_budget import OutOfCalls
from skillvigil.forge.cycle_scoring import OUT_OF_CALLS, StopReason, mean_score
from skillvigil.forge.draft_loop import DraftLoop, make_eval_files
from skillvigil.forge.folder_contents import Files, digest, read_files, replace_folder
from skillvigil.forge.model_calls import ForgeContext
from skillvigil.forge.result import CandidateResult, ForgeResult, HeldOut, WithoutSkill
from skillvigil.forge.spec import ForgeSpec
from skillvigil.forge.tester_scoring import TesterScore
from skillvigil.forge.tester_search import TesterSearch
from skillvigil.forge.try_test_skill import score_tester
from skillvigil.parsing import display_path
from skillvigil.settings import Settings, SkillSettings

# Estimates, used to reserve calls for later phases. A trial loads the skill, runs it and answers, plus one.
CALLS_PER_TRIAL = 4
CALLS_PER_DRAFT = 8


def settings_for_new_skills(settings: Settings, root: Path) -> Settings:
    """Drops the settings for the repository's own skills, and every budget except `--max-calls`."""
    env = settings.defaults.env.model_copy(update={"required": (), "optional": ()})
    unset = ("skills", "exclude", "setup", "cases", "max_trials", "max_tokens", "max_cost", "probe")
    defaults = {key: Settings.model_fields[key].default for key in unset}
    agents = {
        name: entry.model_copy(update={"command": entry.command and make_paths_absolute(entry.command, root)})
        for name, entry in settings.agents.items()
    }
    return settings.model_copy(update={**defaults, "agents": agents, "defaults": SkillSettings(env=env)})


class Forge:
    def __init__(self, context: ForgeContext, spec: ForgeSpec, out: Path) -> None:
        self._context = context
        self._spec = spec
        self._out = out
        self._search = TesterSearch(context, spec)
        self._drafting: DraftLoop | None = None
        self._without_skill: WithoutSkill | None = None
        self._held_out = HeldOut(goldens=tuple(golden.id for golden in spec.goldens.held_back))

    def run(self) -> ForgeResult:
        self._check_output_folder()
        try:
            stop, reason = self._run_phases()
        except OutOfCalls:
            stop, reason = "budget", OUT_OF_CALLS
        spec, winner, drafting = self._spec, self._search.winner, self._drafting
        best = drafting.best if drafting else None
        if drafting:
            self._write_skill(spec.tester, drafting.tester)
        if best:
            cases = make_eval_files(spec, spec.goldens.all)
            self._write_skill(spec.name, {**best.files, **cases})
        entrants = (
            CandidateResult(
                c.name, round(c.score.precision, 4), round(c.score.recall, 4), c.score.out, c is winner
            )
            for c in self._search.candidates
        )
        return ForgeResult(
            skill=spec.name,
            stop=stop,
            reason=reason,
            cycles=len(drafting.history) if drafting else 0,
            heldout=self._held_out,
            without_skill=self._without_skill,
            tests_sha256=digest(drafting.tester) if drafting else None,
            best_cycle=best.cycle if best else None,
            criteria=tuple(self._search.criteria),
            tournament=tuple(entrants),
            history=tuple(drafting.history) if drafting else (),
            max_calls=self._context.budget.max_calls,
            notes=tuple(without_skill.describe(self._without_skill or WithoutSkill())),
        )

    def _run_phases(self) -> tuple[StopReason, str]:
        context, goldens = self._context, self._spec.goldens
        smoke_calls = 2 + CALLS_PER_TRIAL * len(goldens.held_back)
        draft_calls = self._spec.max_cycles * (CALLS_PER_DRAFT + 2 + CALLS_PER_TRIAL * len(goldens.training))
        context.say(f"Phase 1: the test skill ({output.describe_split(goldens)})")
        with context.budget.phase("tests", min(draft_calls + smoke_calls, context.budget.max_calls // 3)):
            if problem := self._find_tester():
                return "no-tester", problem
        # This picks no other winner. It only keeps phase 2 from relying on a bad test skill.
        with context.budget.phase("tests"):
            if problem := self._validate_tester():
                return "no-tester", problem
        assert self._drafting
        context.say("Phase 2: the skill")
        with context.budget.phase("skill", min(smoke_calls, context.budget.max_calls // 6)):
            stop, reason = self._drafting.run_cycles()
        if stop != "passed":
            return stop, reason
        context.say(f"Phase 3: a smoke run on {pluralize(len(goldens.held_back), 'held-back golden')}")
        with context.budget.phase("smoke"):
            cases = self._drafting.run_smoke_test()
        self._held_out = replace(self._held_out, score=mean_score(cases))
        if failed := [case for case in cases if case.status != "pass"]:
            # No further cycle is allowed: it would learn from the held-back goldens.
            failure = f"{failed[0].id}: {failed[0].reason}"
            return "max-cycles", f"the draft passed its cycles, but not the held-back {failure}"
        context.say("Phase 4: the cases without the skill")
        with context.budget.phase("no-skill"):
            self._without_skill = self._drafting.run_without_skill()
        context.say(
            f"  {len(self._without_skill.failed)} of {len(goldens.all)} cases fail without it, as they should"
        )
        return "passed", "the skill passes its test skill, on the held-back goldens too"

    def _find_tester(self) -> str | None:
        search, bar = self._search, self._spec.bar
        ended = "further rounds gained nothing"
        try:
            self._context.run(search.run)
        except OutOfCalls:
            if not self._context.journal.load("round-1", list):
                raise
            ended = "the calls for phase 1 ran out"
        wanted = f"precision {bar.precision:g} and recall {bar.recall:g}"
        return None if search.winner else f"no test skill reached {wanted}, and {ended}"

    def _validate_tester(self) -> str | None:
        context, spec, winner = self._context, self._spec, self._search.winner
        assert winner
        work = partial(score_tester, context, spec.tester, winner.files, spec.goldens.held_back)
        score = context.run_step(f"held-back-{winner.name}", TesterScore, work)
        precision, recall = round(score.precision, 4), round(score.recall, 4)
        self._held_out = replace(self._held_out, precision=precision, recall=recall)
        figures = score.out or f"precision {precision:.2f}, recall {recall:.2f}"
        context.say(f"  {winner.name} is frozen. On the held-back goldens: {figures}")
        if not spec.bar.is_met_by(score):
            return f"the tournament's winner failed on the held-back goldens: {figures}"
        if context.journal.load("frozen", str) not in (None, digest(winner.files)):
            raise UsageError("the drafts so far were made for another test skill; choose another --out")
        context.journal.save("frozen", str, digest(winner.files))
        self._drafting = DraftLoop(context, spec, self._search.criteria, winner.files)
        return None

    def _check_output_folder(self) -> None:
        """Refuses to overwrite a folder that forge did not write, or that was edited afterwards."""
        journal, spec = self._context.journal, self._spec
        delivered = journal.load("delivered", list[str]) or []
        for folder in (self._out / spec.name, self._out / spec.tester):
            may_write = folder.is_dir() and not folder.is_symlink()
            may_write = may_write and (not any(folder.iterdir()) or digest(read_files(folder)) in delivered)
            if os.path.lexists(folder) and not may_write:
                cause = "is not as forge left it, and would be overwritten"
                raise UsageError(f"{display_path(folder)} {cause}; move it, or choose another --out")
        previous = journal.load("identity", str)
        if previous and previous != spec.identity:
            cause = "holds a forge of another task, other goldens or another seed"
            raise UsageError(f"{display_path(journal.folder)} {cause}; remove it, or choose another --out")
        if previous:
            calls = pluralize(self._context.budget.calls, "call")
            self._context.say(f"Going on from the last finished step, after {calls}")
        journal.save("identity", str, spec.identity)

    def _write_skill(self, name: str, files: Files) -> None:
        journal = self._context.journal
        journal.save("delivered", list[str], [*(journal.load("delivered", list[str]) or []), digest(files)])
        replace_folder(self._out / name, files, journal.folder / "next")
