"""The same cases in other circumstances: without the skills, and with the skills as they were."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from skillvigil.domain import TRIGGER_CHECKS, Skill
from skillvigil.engine.planning.plan import Plan, Target
from skillvigil.engine.staging import repository_for
from skillvigil.errors import InputError, LimitError
from skillvigil.records.formats import CaseRecord, RunRecord, SkillRecord
from skillvigil.records.results import Key, run_record, skill_record
from skillvigil.sandbox.trees import is_hidden, remove_tree
from skillvigil.skills.checkout import Checkout
from skillvigil.skills.reading import read_skill
from skillvigil.text import one_line

_BATCH = 500  # paths on one command line


def without_skills(plan: Plan) -> Plan:
    """Nothing is confirmed or probed: the rate of passes is the result."""
    targets = []
    for target in plan.targets:
        cases = []
        for case in target.runnable:
            checks = tuple(c for c in case.checks if c.type not in TRIGGER_CHECKS and not c.needs_skills)
            if checks or case.judged:  # a pure trigger case means nothing without the skill
                cases.append(replace(case, checks=checks))
        if cases and not target.skill.loose:
            targets.append(replace(target, skill=replace(target.skill, loose=True), cases=tuple(cases)))
    return _variant(plan, targets, skills=(), confirm=0)


def removing_skills(plan: Plan) -> Callable[[Path], None]:
    """Takes the skills out of a copy of the repository, so that an agent cannot come upon them."""
    root = repository_for(plan).root

    def remove(copy: Path) -> None:
        for skill in (skill for skill in plan.project.skills if skill.folder not in plan.oracles):
            folder = copy / skill.folder.relative_to(root)
            if folder != copy:
                remove_tree(folder)
                continue
            (folder / skill.file.name).unlink(missing_ok=True)
            remove_tree(folder / "scripts")

    return remove


def reverting_to(commit: str, plan: Plan) -> Callable[[Path], None]:
    """Turns a copy of the checkout back. What git ignores, such as installed packages, stays."""
    checkout, private = plan.project.checkout, repository_for(plan).hidden

    def is_shown(path: str) -> bool:
        places = (checkout.root / part for part in (Path(path), *Path(path).parents[:-1]))
        return not any(place in private or is_hidden(place) for place in places)

    def revert(copy: Path) -> None:
        changed = list(filter(is_shown, checkout.differing_from(commit)))
        for file in (copy / path for path in changed):
            if Path(os.path.realpath(file.parent)).is_relative_to(copy) and (
                file.is_symlink() or file.is_file()
            ):
                file.unlink()
        with tempfile.TemporaryDirectory() as scratch:
            env = {**os.environ, "GIT_INDEX_FILE": f"{scratch}/index"}  # the checkout's own stays untouched
            steps = [checkout.git("read-tree", commit, env=env), checkout.git("ls-files", "-z", env=env)]
            existed = sorted(set(steps[1].stdout.split("\0")).intersection(changed))
            for first in range(0, len(existed), _BATCH):
                batch = existed[first : first + _BATCH]
                steps.append(checkout.git("checkout-index", "-f", f"--prefix={copy}/", "--", *batch, env=env))
        if failed := next((step for step in steps if step.returncode), None):
            raise OSError(f"git failed: {one_line(failed.stderr)}")

    return revert


def as_it_was(plan: Plan, record: RunRecord, copy: Path) -> Plan:
    """Today's failing cases, on the skills in `copy`. A skill that is not there is new, and is left out."""
    failing = {(skill.path, case.id) for skill, case in _cases(record) if case.status == "fail"}
    read = {skill.path: reread(skill, copy, plan.project.checkout.root) for skill in plan.project.skills}
    targets = []
    for target in plan.targets:
        cases = tuple(case for case in target.cases if (target.skill.path, case.id) in failing)
        if cases and (old := (target.skill, None) if target.skill.loose else read[target.skill.path]):
            # As in a run of that day: a limit, or a file beside SKILL.md, is no failure of the skill.
            own = old[1] and old[1].file.endswith(old[0].file.name) and not isinstance(old[1], LimitError)
            unreadable = str(old[1]) if own else None
            facts = replace(target.facts, unreadable=unreadable)
            targets.append(replace(target, skill=old[0], cases=cases, facts=facts))
    return _variant(plan, targets, skills=tuple(old[0] for old in read.values() if old and not old[1]))


def reread(skill: Skill, copy: Path, root: Path) -> tuple[Skill, InputError | None] | None:
    """The skill as it is in a copy of `root`, under its present name and place."""
    file = copy / skill.file.relative_to(root)
    if not os.path.lexists(file):
        return None
    found, problem = read_skill(file, Checkout(copy, copy, in_git=False))
    return replace(found, name=skill.name, path=skill.path, folder=skill.folder, file=skill.file), problem


def _variant(plan: Plan, targets: list[Target], skills: tuple[Skill, ...], **changes: int) -> Plan:
    project = replace(plan.with_settings(probe="off", **changes).project, skills=skills, problems={})
    return replace(plan, project=project, targets=tuple(targets), elsewhere=(), state=None)


def with_comparisons(record: RunRecord, baseline: RunRecord | None, against: RunRecord | None) -> RunRecord:
    bare, before = _by_key(baseline, "baseline"), _by_key(against, "against")

    def compared(key: Key, case: CaseRecord) -> CaseRecord:
        if key in bare:
            case = replace(case, baseline=bare[key].trials)
        if key in before:
            preexisting = case.status == before[key].status == "fail"
            case = replace(case, against=before[key].trials, preexisting=preexisting)
        return case

    skills = [
        skill_record(s, [compared((s.path, c.id, c.agent), c) for c in s.cases], record.run.repeat)
        for s in record.skills
    ]
    return run_record(record.run, skills)


def _by_key(record: RunRecord | None, folder: str) -> Mapping[Key, CaseRecord]:
    """Its trials, as seen from the run folder that holds it."""
    return {
        (skill.path, case.id, case.agent): replace(
            case,
            trials=tuple(
                replace(t, dir=f"{folder}/{t.dir}", run_folder=t.run_folder and t.run_folder.parent)
                for t in case.trials
            ),
        )
        for skill, case in (_cases(record) if record else ())
    }


def _cases(record: RunRecord) -> Iterator[tuple[SkillRecord, CaseRecord]]:
    return ((skill, case) for skill in record.skills for case in skill.cases)
