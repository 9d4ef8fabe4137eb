"""Reports as untested the skills that earlier runs found in a folder that can no longer be searched."""

from pathlib import PurePosixPath

from skillvigil.records.assemble_results import case_record, run_record, skill_record
from skillvigil.records.formats import PlannedCase, PlannedSkill, RunRecord
from skillvigil.records.history import State
from skillvigil.trial.decide_verdict import untested


def add_unsearched_skills(record: RunRecord, state: State) -> RunRecord:
    """Of several shards, only the first adds them."""
    run = record.run
    if not run.unsearched or run.filters or (run.shard and run.shard[0] > 1):
        return record
    skills = {skill.path: skill for skill in record.skills}
    for path in state.skills.keys() - skills.keys():
        if folder := next(filter(PurePosixPath(path).is_relative_to, run.unsearched), None):
            name = state.names.get(path) or PurePosixPath(path).name
            skill = PlannedSkill(name=name, path=path, file=f"{path}/SKILL.md")
            outcome = untested("environment", f"the folder {folder} could not be searched")
            planned = (PlannedCase(id=case) for case in state.skills[path])
            cases = [
                case_record(run, skill, case, agent, outcome) for case in planned for agent in run.agents
            ]
            skills[path] = skill_record(skill, cases)
    return run_record(run, [skills[path] for path in sorted(skills, key=lambda path: path.split("/"))])
