"""Phases 2 and 3: a model drafts the skill, an agent uses it, and the frozen test skill checks it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import yaml

from skillvigil.common.text import one_line
from skillvigil.forge import prompts
from skillvigil.forge.change_filter import ModelEdit, normalize_skill
from skillvigil.forge.cycle_scoring import CycleError, StopReason, collect_errors, ranking_key, reason_to_stop
from skillvigil.forge.folder_contents import FileData, Files, apply_changes, in_folder, replace_folder
from skillvigil.forge.goldens import Golden, golden_files
from skillvigil.forge.model_calls import ForgeContext, WritingArea
from skillvigil.forge.portability import unportable_parts
from skillvigil.forge.result import Cycle, WithoutSkill
from skillvigil.forge.run_cases import run_cases
from skillvigil.forge.spec import ForgeSpec
from skillvigil.forge.tester_scoring import THRESHOLD
from skillvigil.forge.without_skill import try_without_skill
from skillvigil.planning.plan import Plan, make_plan
from skillvigil.planning.project import open_project
from skillvigil.planning.selection import Selection
from skillvigil.records.formats import CaseRecord
from skillvigil.sandbox.repo_snapshot import SnapshotSource
from skillvigil.sandbox.workspace_paths import WorkspaceSpec

_NO_DRAFT: CycleError = ("all", "draft", "no-skill")


@dataclass(frozen=True, slots=True)
class SkillDraft:
    cycle: int
    files: Files
    cases: Sequence[CaseRecord]

    @property
    def errors(self) -> frozenset[CycleError]:
        if not self.cases:
            return frozenset([_NO_DRAFT])
        return collect_errors(self.cases) | {("all", "draft", part) for part in unportable_parts(self.files)}

    @property
    def rank(self) -> tuple[object, ...]:
        return not self.errors, *ranking_key(self.cases), -len(unportable_parts(self.files))


@dataclass
class DraftLoop:
    context: ForgeContext
    spec: ForgeSpec
    criteria: Sequence[str]
    tester: Files
    best: SkillDraft | None = None
    history: list[Cycle] = field(default_factory=list)

    def run_cycles(self) -> tuple[StopReason, str]:
        """Each cycle starts from the best draft so far. May raise `OutOfCalls`."""
        errors: list[frozenset[CycleError]] = []
        feedback = ""
        while True:
            cycle = len(self.history) + 1
            self.context.say(f"  cycle {cycle}: the author is writing")
            edit = self.context.run_step(f"author-{cycle}", ModelEdit, partial(self._write_draft, feedback))
            files = apply_changes(self.best.files if self.best else {}, edit.changes)
            cases: Sequence[CaseRecord] = ()
            if "SKILL.md" in files:
                files = dict(normalize_skill(files, self.spec.name, one_line(self.spec.task)))
                plan = partial(self._plan, files, self.spec.goldens.training, confirm=0)
                cases = run_cases(self.context, f"draft-{cycle}", plan)
            draft = SkillDraft(cycle, files, cases)
            is_best = bool(cases) and (not self.best or draft.rank >= self.best.rank)
            if is_best:
                self.best = draft
            errors.append(draft.errors)
            why_not = "it did worse than the best draft" if cases else edit.fault or "it has no SKILL.md"
            entry = Cycle.of(cycle, cases, edit, rejected="" if is_best else why_not)
            self.history.append(replace(entry, unportable=unportable_parts(files)))
            self.context.say(self.history[-1].line)
            if not errors[-1]:
                return "passed", ""
            if stop := reason_to_stop(errors, self.spec.max_cycles):
                return stop
            feedback = prompts.feedback(self.history[-1], () if is_best else cases)

    def run_smoke_test(self) -> list[CaseRecord]:
        assert self.best
        confirm = self.context.settings.confirm
        plan = partial(self._plan, self.best.files, self.spec.goldens.held_back, confirm)
        return run_cases(self.context, f"smoke-draft-{self.best.cycle}", plan, final=True)

    def run_without_skill(self) -> WithoutSkill:
        assert self.best
        spec, goldens = self.spec, self.spec.goldens.all
        # Laid out as delivered, where an agent can read the test skill.
        skill = {**self.best.files, **make_eval_files(spec, goldens)}
        files = {**in_folder(spec.name, skill), **in_folder(spec.tester, self.tester)}
        ids = sorted(golden.id for golden in goldens)
        return try_without_skill(self.context, ids, partial(self._plan_files, files, confirm=0))

    async def _write_draft(self, feedback: str) -> ModelEdit:
        spec, present = self.spec, self.best.files if self.best else {}
        criteria = prompts.criteria(self.criteria)
        examples = prompts.examples([replace(golden, bad={}) for golden in spec.goldens.shown])
        prompt = prompts.render(
            "author", name=spec.name, task=spec.task, criteria=criteria, examples=examples
        )
        if self.best:
            failures, quoted = prompts.failures(self.best.cases), prompts.quote_files(present)
            prompt += "\n\n" + prompts.render("author-again", files=quoted, failures=failures or "Nothing.")
            if parts := unportable_parts(present):
                prompt += "\n\n" + prompts.render("unportable", parts=prompts.bullets(parts))
        files = {**in_folder("goldens", golden_files(spec.goldens.shown)), **in_folder(spec.name, present)}
        async with self.context.temp_folder(files) as root:
            (root / spec.name).mkdir(exist_ok=True)
            workspace_spec = WorkspaceSpec(root / spec.name, "skill")
            area = WritingArea(
                SnapshotSource(root), workspace_spec, [spec.name], lambda p: p.split("/")[0] == spec.tester
            )
            return await self.context.write("author", f"{prompt}\n\n{feedback}".strip(), area)

    def _plan(self, draft: Files, goldens: Sequence[Golden], confirm: int) -> Plan:
        spec = self.spec
        # Trials cannot see `evals/`, so a draft cannot leak the test skill into the author's next prompt.
        skill = {**draft, **make_eval_files(spec, goldens), **in_folder(f"evals/{spec.tester}", self.tester)}
        return self._plan_files(in_folder(spec.name, skill), confirm)

    def _plan_files(self, files: Files, confirm: int) -> Plan:
        """Rewrites the folder for every run, so that the tests are always the frozen ones."""
        spec, root = self.spec, self.context.scratch / "draft"
        files = {**files, ".git": FileData(b"")}
        replace_folder(root, files, root.with_name("next"))  # `.git` marks the repository's root
        settings = self.context.settings.model_copy(update={"confirm": confirm})
        project = replace(open_project(root), settings=settings)
        return make_plan(project, Selection(skills=(str(root / spec.name),)), self.context.environ)


def make_eval_files(spec: ForgeSpec, goldens: Sequence[Golden]) -> Files:
    """Returns the files of `evals/`: one case per golden, without the golden's good output."""
    files: dict[str, FileData] = {}
    cases = []
    for golden in sorted(goldens, key=lambda golden: golden.id):
        files |= in_folder(f"evals/inputs/{golden.id}", golden.input)
        names = sorted({path.partition("/")[0] for path in golden.input})
        config = {"threshold": THRESHOLD}
        check = {"id": "quality", "type": "skill_eval", "skill": spec.tester, "config": config}
        # The task stays out of the prompt, or a capable agent would do it without the skill.
        prompt = prompts.render("case", name=spec.name, files=", ".join(names))
        inputs = [f"../evals/inputs/{golden.id}/{name}" for name in names]
        cases.append({"id": golden.id, "prompt": prompt, "files": inputs, "checks": [check]})
    note = "# A path with `..` puts its file at the top of the workspace, where the test skill expects it.\n"
    text = note + yaml.safe_dump({"cases": cases}, sort_keys=False, allow_unicode=True, width=100)
    return {**files, "evals/cases.yml": FileData(text.encode())}
