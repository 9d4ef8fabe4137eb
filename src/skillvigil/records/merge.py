"""Merges several run folders (shards, reruns or separate agents) into one run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from skillvigil.common.errors import UsageError
from skillvigil.parsing import display_path
from skillvigil.records.assemble_results import case_record, run_record, skill_record
from skillvigil.records.formats import CaseRecord, PlannedSkill, RunRecord, SkillRecord
from skillvigil.records.run_folder import PLAN, RESULTS, RunFolder
from skillvigil.trial.decide_verdict import untested


def load_runs(paths: Sequence[Path]) -> RunRecord:
    """Each path is a run folder, or a folder of run folders such as downloaded artifacts."""
    folders = [RunFolder(path) for path in dict.fromkeys(f for path in paths for f in run_folders(path))]
    runs = [folder.read_results() for folder in folders]
    sharded = (folder for folder, run in zip(folders, runs, strict=True) if run.run.shard)
    return merge(runs, next((folder.read_plan().elsewhere for folder in sharded), ()))


def merge(runs: Sequence[RunRecord], elsewhere: Sequence[PlannedSkill]) -> RunRecord:
    """Where two runs have the same case and agent, the later one counts."""
    runs = sorted(runs, key=lambda run: (not run.run.provisional, run.run.started_at))
    infos = [run.run for run in runs]
    if len(commits := {info.commit or "no commit" for info in infos}) > 1:
        raise UsageError(f"these runs are of different commits: {', '.join(sorted(c[:12] for c in commits))}")
    if len(totals := {info.shard[1] for info in infos if info.shard}) > 1:
        raise UsageError(f"these runs were split into different numbers of shards: {sorted(totals)}")
    found: dict[str, SkillRecord] = {}
    cases: dict[str, dict[tuple[str, str], CaseRecord]] = {}
    for run in runs:
        for skill in run.skills:
            found[skill.path] = _merge_scripts(found.get(skill.path, skill), skill)
            own = map(_mark_unobserved, skill.cases) if run.run.provisional else skill.cases
            cases.setdefault(skill.path, {}).update({(case.id, case.agent): case for case in own})
    widest = min(infos, key=lambda info: (len(info.filters), info.path != ".", len(info.path)))
    info = replace(
        infos[-1],
        shard=None,
        probe="only" if any(info.probe == "only" for info in infos) else infos[-1].probe,
        path=widest.path,  # `path` and `filters` together say which skills were selected
        filters=widest.filters,
        agents=tuple(dict.fromkeys(agent for info in infos for agent in info.agents)),
        sandbox="none" if any(info.sandbox == "none" for info in infos) else infos[-1].sandbox,
        notes=tuple(dict.fromkeys(note for info in infos for note in info.notes)),
        cancelled=any(info.cancelled for info in infos),
        unsearched=tuple(sorted({path for info in infos for path in info.unsearched})),
        namesakes=widest.namesakes,
        duration_sec=max(info.duration_sec for info in infos),
    )
    skills: dict[str, SkillRecord | PlannedSkill] = {**found}
    for lost in (skill for skill in elsewhere if skill.path not in skills):
        outcome = untested("environment", f"shard {lost.shard}/{max(totals)} left no results")
        skills[lost.path] = lost
        cases[lost.path] = {
            (case.id, agent): _mark_unobserved(case_record(info, lost, case, agent, outcome))
            for case in lost.cases
            for agent in info.agents
        }
    ordered = sorted(skills, key=lambda path: path.split("/"))
    merged = [skill_record(skills[path], list(cases[path].values()), info.repeat) for path in ordered]
    return run_record(info, merged)


def _mark_unobserved(case: CaseRecord) -> CaseRecord:
    """A shard that left no results may have run any script."""
    return replace(case, scripts_ran=None) if case.status == "error" else case


def _merge_scripts(earlier: SkillRecord, later: SkillRecord) -> SkillRecord:
    """A run that skipped the skill may list no script, and one without `--changed-since` lists no change."""
    changed = tuple(sorted({*earlier.changed_scripts, *later.changed_scripts}))
    return replace(later, scripts=later.scripts or earlier.scripts, changed_scripts=changed)


def run_folders(path: Path) -> list[Path]:
    for depth in range(3):
        files = (file for name in (PLAN, RESULTS) for file in path.glob("*/" * depth + name))
        if found := sorted({file.parent.resolve() for file in files}):
            return found
    raise UsageError(f"{display_path(path)} is not a run folder: it has no {PLAN}")
