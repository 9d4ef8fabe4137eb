"""Phases 2 and 3: a model drafts the skill, an agent uses it, and the frozen test skill checks it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import yaml

from skillvigil.engine.planning.plan import Plan, make_plan
from skillvigil.engine.planning.project import open_project
from skillvigil.engine.planning.selection import Selection
from skillvigil.forge import prompts
from skillvigil.forge.admission import Work, as_skill
from skillvigil.forge.cycles import Error, Stop, errors_in, merit, reason_to_stop
from skillvigil.forge.files import File, Files, changed, replace_folder, under
from skillvigil.forge.goldens import Golden, files_of
from skillvigil.forge.order import Order
from skillvigil.forge.result import Cycle
from skillvigil.forge.runs import run_cases
from skillvigil.forge.standings import THRESHOLD
from skillvigil.forge.workshop import Bench, Workshop
from skillvigil.records.formats import CaseRecord
from skillvigil.sandbox.places import Layout
from skillvigil.sandbox.stage import Repository
from skillvigil.text import one_line

_NO_DRAFT: Error = ("all", "draft", "no-skill")


@dataclass(frozen=True, slots=True)
class Draft:
    cycle: int
    files: Files
    cases: Sequence[CaseRecord]


@dataclass
class Drafting:
    shop: Workshop
    spec: Order
    criteria: Sequence[str]
    tester: Files
    best: Draft | None = None
    history: list[Cycle] = field(default_factory=list)

    def loop(self) -> tuple[Stop, str]:
        """Each cycle starts from the best draft so far. May raise `OutOfCalls`."""
        errors: list[frozenset[Error]] = []
        feedback = ""
        while True:
            cycle = len(self.history) + 1
            self.shop.say(f"  cycle {cycle}: the author is writing")
            write = partial(self._write_draft, feedback)
            edit = self.shop.run(partial(self.shop.journal.once, f"author-{cycle}", Work, write))
            files = changed(self.best.files if self.best else {}, edit.changes)
            cases: Sequence[CaseRecord] = ()
            if "SKILL.md" in files:
                files = dict(as_skill(files, self.spec.name, one_line(self.spec.task)))
                plan = partial(self._plan, files, self.spec.goldens.training, confirm=0)
                cases = run_cases(self.shop, f"cycle-{cycle}", plan)
            is_best = bool(cases) and (not self.best or merit(cases) >= merit(self.best.cases))
            if is_best:
                self.best = Draft(cycle, files, cases)
            errors.append(errors_in(cases) if cases else frozenset([_NO_DRAFT]))
            why_not = "it did worse than the best draft" if cases else edit.fault or "it has no SKILL.md"
            self.history.append(Cycle.of(cycle, cases, edit, rejected="" if is_best else why_not))
            self.shop.say(self.history[-1].line)
            if not errors[-1]:
                return "passed", ""
            if stop := reason_to_stop(errors, self.spec.max_cycles):
                return stop
            feedback = prompts.setback(self.history[-1], () if is_best else cases)

    def smoke(self) -> list[CaseRecord]:
        assert self.best
        plan = partial(self._plan, self.best.files, self.spec.goldens.held_back, self.shop.settings.confirm)
        return run_cases(self.shop, f"smoke-{self.best.cycle}", plan, final=True)

    async def _write_draft(self, feedback: str) -> Work:
        spec, present = self.spec, self.best.files if self.best else {}
        criteria = prompts.criteria(self.criteria)
        examples = prompts.examples([replace(golden, bad={}) for golden in spec.goldens.shown])
        prompt = prompts.text("author", name=spec.name, task=spec.task, criteria=criteria, examples=examples)
        if self.best:
            failures = prompts.failures(self.best.cases)
            prompt += "\n\n" + prompts.text("author-again", files=prompts.listing(present), failures=failures)
        files = {**under("goldens", files_of(spec.goldens.shown)), **under(spec.name, present)}
        async with self.shop.folder(files) as root:
            (root / spec.name).mkdir(exist_ok=True)
            layout = Layout(root / spec.name, "skill")
            area = Bench(Repository(root), layout, [spec.name], lambda p: p.split("/")[0] == spec.tester)
            return await self.shop.write("author", f"{prompt}\n\n{feedback}".strip(), area)

    def _plan(self, draft: Files, goldens: Sequence[Golden], confirm: int) -> Plan:
        """Rewrites the folder for every run, so that the tests are always the frozen ones."""
        spec, root = self.spec, self.shop.scratch / "draft"
        # Trials cannot see `evals/`, so a draft cannot leak the test skill into the author's next prompt.
        skill = {**draft, **cases_for(spec, goldens), **under(f"evals/{spec.tester}", self.tester)}
        files = {**under(spec.name, skill), ".git": File(b"")}
        replace_folder(root, files, root.with_name("next"))  # `.git` marks the repository's root
        settings = self.shop.settings.model_copy(update={"confirm": confirm})
        project = replace(open_project(root), settings=settings)
        return make_plan(project, Selection(skills=(str(root / spec.name),)), self.shop.environ)


def cases_for(spec: Order, goldens: Sequence[Golden]) -> Files:
    """Returns the files of `evals/`: one case per golden, without the golden's good output."""
    files: dict[str, File] = {}
    cases = []
    for golden in sorted(goldens, key=lambda golden: golden.id):
        files |= under(f"evals/inputs/{golden.id}", golden.input)
        names = sorted({path.partition("/")[0] for path in golden.input})
        config = {"threshold": THRESHOLD}
        check = {"id": "quality", "type": "skill_eval", "skill": spec.tester, "config": config}
        prompt = prompts.text("case", name=spec.name, task=spec.task, files=", ".join(names))
        inputs = [f"../evals/inputs/{golden.id}/{name}" for name in names]
        cases.append({"id": golden.id, "prompt": prompt, "files": inputs, "checks": [check]})
    note = "# A path with `..` puts its file at the top of the workspace, where the test skill expects it.\n"
    text = note + yaml.safe_dump({"cases": cases}, sort_keys=False, allow_unicode=True, width=100)
    return {**files, "evals/cases.yml": File(text.encode())}
