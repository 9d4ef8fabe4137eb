"""Once a run has needed a sandbox, each trial's starts while the agent's model is asked."""

import json

from support.model import bash, relay, steps
from support.repo import processes_with, wait_until

SAYS_IT = {"checks": [{"type": "output", "contains": "06236"}]}
RUNS_IT = steps(bash('"$SKILL_DIR/scripts/run.sh"'), relay)


def evidence_of(run, case):
    return json.loads((run.out / case["trials"][0]["dir"] / "trial.json").read_text())["evidence"]


def test_a_sandbox_that_starts_early_changes_no_evidence(repo, model, bwrap, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    prompts = ("Run it.", "Run it again.", "Say it.")
    repo.skill(script="echo 06236 | tee made.txt", cases=[{"prompt": text, **SAYS_IT} for text in prompts])
    waited = []

    def agent(asked):
        if asked.prompt != "Run it." and not asked.results:
            wait_until(lambda: processes_with(f"{temporary}/skillvigil-run-"), limit=30)
            waited.append(asked.prompt)
        return "06236" if asked.prompt == "Say it." else RUNS_IT(asked)

    model.agent = agent
    run = repo.run("--parallel", "1", env={"TMPDIR": str(temporary)})
    assert (waited, [case["status"] for case in run.cases]) == ([*prompts[1:]], ["pass"] * 3)
    assert not processes_with(str(temporary)) and not any(temporary.iterdir())
    on_demand, early, unused = (evidence_of(run, case) for case in run.cases)
    assert early == on_demand and [file["path"] for file in early["files"]] == ["made.txt"]
    model.agent = "06236"
    alone = repo.run("--case", run.cases[2]["id"])
    assert unused == evidence_of(alone, alone.case)


def test_a_workspace_that_cannot_be_made_harms_only_a_trial_that_needs_it(repo, model):
    notes = repo.write("skills/zipcode/evals/notes.txt", "notes")
    needs_notes = {"files": ["notes.txt"], **SAYS_IT}
    reads_notes = {"checks": [{"type": "file", "path": "notes.txt", "contains": "notes"}]}
    cases = [
        needs_notes | {"prompt": "Say it."},
        needs_notes,
        needs_notes | reads_notes | {"prompt": "Say it."},
    ]
    repo.skill(cases=[SAYS_IT, *cases])

    def agent(asked):
        notes.unlink(missing_ok=True)
        return "06236" if asked.prompt == "Say it." else RUNS_IT(asked)

    model.agent = agent
    _, says, *need_it = repo.run("--parallel", "1").cases
    assert says["status"] == "pass"
    for case in need_it:
        assert (case["status"], case["blame"]) == ("error", "environment")
        assert "the workspace could not be made" in case["reason"]


def test_trials_whose_commands_come_before_their_turn_each_get_one_sandbox(repo, model, bwrap, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    repo.skill(cases=[SAYS_IT | {"prompt": ("Say it.", "Run it.", "Run it.")[n % 3]} for n in range(12)])
    leave_a_process = bash("sleep 600 & echo $! >pid")
    both = steps(leave_a_process, bash('kill -0 "$(cat pid)" && "$SKILL_DIR/scripts/run.sh"'), relay)
    model.agent = lambda asked: "06236" if asked.prompt == "Say it." else both(asked)
    run = repo.run("--parallel", "6", "--confirm", "0", env={"TMPDIR": str(temporary)})
    assert [case["status"] for case in run.cases] == ["pass"] * 12
    assert not processes_with(str(temporary)) and not any(temporary.iterdir())
