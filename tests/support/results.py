"""Run records made to order, for tests of what reads them."""

from datetime import UTC, datetime, timedelta

from skillvigil.common.domain import Outcome
from skillvigil.records.assemble_results import run_record, skill_record
from skillvigil.records.formats import CaseRecord, PlannedSkill, RunInfo, TrialSummary
from skillvigil.trial.decide_verdict import untested

_START = datetime.now(UTC) - timedelta(days=1)
_OUTCOMES = {
    "pass": Outcome("pass", "success"),
    "flaky": Outcome("flaky", "wrong-output", reason="failed 1 of 2 trials"),
    "skip": Outcome("skip", reason="needs a phone", skip_kind="forced"),
    "no-key": Outcome("skip", reason="needs the variable ZIP_KEY, which is not set", skip_kind="requirement"),
    "budget": Outcome("skip", reason="over budget", skip_kind="budget"),
    "error": untested("agent", "the key was rejected"),
    "offline": untested("environment", "the runner itself is offline", "network-error"),
    "agent-fail": Outcome("fail", "wrong-output", "agent", "it passes with another agent"),
}


def case(result, key="smoke", **texts):
    """`result` is one of the names above, or a failure's symptom. `key` is an id, or `id/agent`."""
    outcome = _OUTCOMES.get(result) or Outcome("fail", result, "skill", "it gave no code", "KeyError")
    name, _, agent = key.partition("/")
    fields = dict(vars(outcome))
    fields |= {"prompt": "Find it.", "command": "run.sh", "exit_code": 1, "output": "Traceback"}
    trials = (TrialSummary(dir="trials/1", duration_sec=1, status=outcome.status),)
    return CaseRecord(id=name, agent=agent or "builtin", trials=trials, **fields | texts)


def skill(path, results, name=None, file=None):
    """`results` is one result, results by key, or a list of cases."""
    results = {"smoke": results} if isinstance(results, str) else results
    cases = [case(result, key) for key, result in results.items()] if isinstance(results, dict) else results
    file = f"{path}/SKILL.md" if file is None else file
    return skill_record(PlannedSkill(name=name or path.rpartition("/")[2], path=path, file=file), cases)


def record(skills, minute=0, **run):
    """`skills` is results by path, or a list of skills."""
    skills = [skill(*item) for item in skills.items()] if isinstance(skills, dict) else skills
    started = (_START + timedelta(minutes=minute)).isoformat()
    return run_record(
        RunInfo(**{"id": f"run-{minute}", "started_at": started, "commit": "c0ffee"} | run), skills
    )
