"""`forge`: the three phases in order, and what they leave in the output folder."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from skillvigil.agents.command import anchored
from skillvigil.documents import shown
from skillvigil.errors import UsageError
from skillvigil.forge import views
from skillvigil.forge.cycles import OUT_OF_CALLS, Stop, mean_score
from skillvigil.forge.drafts import Drafting, cases_for
from skillvigil.forge.files import Files, digest, read_files, replace_folder
from skillvigil.forge.ledger import OutOfCalls
from skillvigil.forge.order import Order
from skillvigil.forge.result import Entrant, HeldOut, Result
from skillvigil.forge.standings import Score
from skillvigil.forge.tester import Contest
from skillvigil.forge.tournament import examine
from skillvigil.forge.workshop import Workshop
from skillvigil.settings import Settings, SkillSettings
from skillvigil.text import count

# Estimates, for what is kept back: load the skill, run it, answer, and one to spare.
CALLS_A_TRIAL = 4
CALLS_A_DRAFT = 8


def settings_for_new_skills(settings: Settings, root: Path) -> Settings:
    """Without what is about the repository's own skills. Only `--max-calls` binds."""
    env = settings.defaults.env.model_copy(update={"required": (), "optional": ()})
    unset = ("skills", "exclude", "setup", "cases", "max_trials", "max_tokens", "probe")
    plain = {key: Settings.model_fields[key].default for key in unset}
    agents = {
        name: entry.model_copy(update={"command": entry.command and anchored(entry.command, root)})
        for name, entry in settings.agents.items()
    }
    return settings.model_copy(update={**plain, "agents": agents, "defaults": SkillSettings(env=env)})


class Forge:
    def __init__(self, shop: Workshop, order: Order, out: Path) -> None:
        self._shop = shop
        self._order = order
        self._out = out
        self._contest = Contest(shop, order)
        self._drafting: Drafting | None = None
        self._held_out = HeldOut(goldens=tuple(golden.id for golden in order.goldens.held_back))

    def run(self) -> Result:
        self._claim()
        try:
            stop, reason = self._phases()
        except OutOfCalls:
            stop, reason = OUT_OF_CALLS
        order, winner, drafting = self._order, self._contest.winner, self._drafting
        best = drafting.best if drafting else None
        if drafting:
            self._deliver(order.tester, drafting.tester)
        if best:
            cases = cases_for(order, [*order.goldens.training, *order.goldens.held_back])
            self._deliver(order.name, {**best.files, **cases})
        return Result(
            skill=order.name,
            stop=stop,
            reason=reason,
            cycles=len(drafting.history) if drafting else 0,
            heldout=self._held_out,
            tests_sha256=digest(drafting.tester) if drafting else None,
            best_cycle=best.cycle if best else None,
            criteria=tuple(self._contest.criteria),
            tournament=tuple(
                Entrant(
                    c.name, round(c.score.precision, 4), round(c.score.recall, 4), c.score.out, c is winner
                )
                for c in self._contest.candidates
            ),
            history=tuple(drafting.history) if drafting else (),
            max_calls=self._shop.ledger.max_calls,
        )

    def _phases(self) -> tuple[Stop, str]:
        shop, goldens = self._shop, self._order.goldens
        for_the_smoke_run = 2 + CALLS_A_TRIAL * len(goldens.held_back)
        for_drafts = self._order.max_cycles * (CALLS_A_DRAFT + 2 + CALLS_A_TRIAL * len(goldens.training))
        shop.say(f"Phase 1: the test skill ({views.split(goldens)})")
        with shop.ledger.phase("tests", min(for_drafts + for_the_smoke_run, shop.ledger.max_calls // 3)):
            if lack := self._find_a_tester():
                return "no-tester", lack
        # The winner is settled, so this selects nothing. It spares phase 2 a tester that cannot be trusted.
        with shop.ledger.phase("tests"):
            if doubt := self._try_the_tester():
                return "no-tester", doubt
        assert self._drafting
        shop.say("Phase 2: the skill")
        with shop.ledger.phase("skill", min(for_the_smoke_run, shop.ledger.max_calls // 6)):
            stop, reason = self._drafting.loop()
        if stop != "passed":
            return stop, reason
        shop.say(f"Phase 3: a smoke run on {count(len(goldens.held_back), 'held-back golden')}")
        with shop.ledger.phase("smoke"):
            cases = self._drafting.smoke()
        self._held_out = replace(self._held_out, score=mean_score(cases))
        if failed := [case for case in cases if case.status != "pass"]:
            # No cycle may follow, since it would learn from goldens that are held back.
            return (
                "max-cycles",
                f"the draft passed its cycles, but not the held-back {failed[0].id}: {failed[0].reason}",
            )
        return "passed", "the skill passes its test skill, on the held-back goldens too"

    def _find_a_tester(self) -> str | None:
        contest, bar = self._contest, self._order.bar
        ended = "further rounds gained nothing"
        try:
            self._shop.run(contest.hold)
        except OutOfCalls:
            if not self._shop.journal.recall("round-1", list):
                raise
            ended = "the calls for phase 1 ran out"
        wanted = f"precision {bar.precision:g} and recall {bar.recall:g}"
        return None if contest.winner else f"no test skill reached {wanted}, and {ended}"

    def _try_the_tester(self) -> str | None:
        shop, order, winner = self._shop, self._order, self._contest.winner
        assert winner
        work = partial(examine, shop, order.tester, winner.files, order.goldens.held_back)
        score = shop.run(partial(shop.journal.once, f"held-back-{winner.name}", Score, work))
        precision, recall = round(score.precision, 4), round(score.recall, 4)
        self._held_out = replace(self._held_out, precision=precision, recall=recall)
        figures = score.out or f"precision {precision:.2f}, recall {recall:.2f}"
        shop.say(f"  {winner.name} is frozen. On the held-back goldens: {figures}")
        if not order.bar.is_met_by(score):
            return f"the tournament's winner failed on the held-back goldens: {figures}"
        if shop.journal.recall("frozen", str) not in (None, digest(winner.files)):
            raise UsageError("the drafts so far were made for another test skill; choose another --out")
        shop.journal.keep("frozen", str, digest(winner.files))
        self._drafting = Drafting(shop, order, self._contest.criteria, winner.files)
        return None

    def _claim(self) -> None:
        """Nothing is overwritten that forge did not write, or that was edited since."""
        journal, order = self._shop.journal, self._order
        ours = journal.recall("delivered", list[str]) or []
        for folder in (self._out / order.name, self._out / order.tester):
            is_free = folder.is_dir() and not folder.is_symlink()
            is_free = is_free and (not any(folder.iterdir()) or digest(read_files(folder)) in ours)
            if os.path.lexists(folder) and not is_free:
                cause = "is not as forge left it, and would be overwritten"
                raise UsageError(f"{shown(folder)} {cause}; move it, or choose another --out")
        begun = journal.recall("identity", str)
        if begun and begun != order.identity:
            cause = "holds a forge of another task, other goldens or another seed"
            raise UsageError(f"{shown(journal.folder)} {cause}; remove it, or choose another --out")
        if begun:
            self._shop.say(
                f"Going on from the last finished step, after {count(self._shop.ledger.calls, 'call')}"
            )
        journal.keep("identity", str, order.identity)

    def _deliver(self, name: str, files: Files) -> None:
        journal = self._shop.journal
        journal.keep("delivered", list[str], [*(journal.recall("delivered", list[str]) or []), digest(files)])
        replace_folder(self._out / name, files, journal.folder / "next")
