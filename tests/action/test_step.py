"""The Action's inputs, outputs and gate."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.act import longer
from support.github_stub import REPO
from support.model import Http
from support.repo import KEY

from skillvigil.action.inputs import PREFIX, read_inputs
from skillvigil.action.step_outcome import StepOutcome
from skillvigil.common.errors import UsageError

FINDS = [{"id": "finds", "checks": [{"type": "output", "contains": "06236"}]}]


def test_all_gives_the_results_as_outputs(step, repo):
    repo.skill("healthy", cases=FINDS)
    repo.skill("broken", "exit 1", FINDS)

    ended = step(args="--confirm 0", run_dir="out")

    assert ended.code == 1
    assert ended.outputs == ended.outputs | {
        "status": "fail",
        "exit-code": "1",
        "failed-skills": "broken",
        "has-work": "true",
        "run-dir": str(repo.root / "out"),
        "results-file": str(repo.root / "out/results.json"),
        "report-file": str(repo.root / "out/report.html"),
    }
    assert len(ended.results["broken"]["cases"][0]["trials"]) == 1
    assert "Would open an issue" in ended.log
    assert "broken" in ended.summary


@pytest.mark.parametrize(
    ("status", "code", "red"), [("fail", 1, ["error", "fail"]), ("error", 3, ["error"]), ("pass", 0, [])]
)
def test_fail_on(step, repo, model, status, code, red):
    repo.skill(script="exit 1" if status == "fail" else "echo 06236", cases=FINDS)
    model.health = Http(401) if status == "error" else "OK"
    ran = step(command="run", fail_on="never", args="--confirm 0")
    assert (ran.code, ran.outputs["status"], ran.outputs["exit-code"]) == (0, status, str(code))

    for fail_on in ("error", "fail", "never"):
        ended = step(command="publish", fail_on=fail_on)
        assert (ended.code, ended.outputs["exit-code"]) == (code * (fail_on in red), str(code))
        assert ended.results["zipcode"]["status"] == status


def test_a_run_that_could_test_nothing_is_no_pass(step, repo):
    repo.skill()
    repo.settings(defaults={"env": {"required": ["UNSET_KEY"]}})
    ended = step()
    assert (ended.code, ended.outputs["status"]) == (3, "error")


def test_an_empty_input_leaves_the_settings_alone_and_a_given_one_wins(step, repo, model):
    repo.skill()
    repo.settings(model="from-the-file", judge_model="judge-from-the-file")

    step(judge_model="from-the-input", judge_api_key="sk-the-judges-own-key")

    asked = {
        (r.role, r.body["model"], r.headers["authorization"]) for r in model.requests if r.role != "health"
    }
    assert asked == {
        ("agent", "from-the-file", f"Bearer {KEY}"),
        ("judge", "from-the-input", "Bearer sk-the-judges-own-key"),
    }


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"command": "rnu"}, "the input `command` is 'rnu'"),
        ({"fail_on": "always"}, "the input `fail-on`"),
        ({"create_issues": "maybe"}, "the input `create-issues`"),
        ({"run_scripts": "maybe"}, "the input `run-scripts`"),
        ({"command": "plan", "shards": 257}, "limit of 256"),
        ({"command": "plan", "shard": "1/2"}, "`shards`"),
        ({"split": "first"}, "the input `split`"),
        ({"shard": "3/2"}, "is not I/N"),
        ({"args": "--model 'open"}, "the input `args`"),
        ({"args": "--no-such-flag"}, "--no-such-flag"),
        ({"path": "--help"}, "'--help' does not exist"),
        ({"skills": "--version"}, "--version matches no skill"),
        ({"config": "x\n::notice::forged ##[notice]forged"}, "does not exist"),
        ({"skill_env": "A=1\nsecret-with-no-name"}, "line 2 of `skill-env`"),
        ({"command": "publish"}, "is not a run folder"),
    ],
)
def test_a_wrong_input_is_one_annotation_and_red_whatever_fail_on_says(step, repo, inputs, message):
    repo.skill()

    ended = step(**{"fail_on": "never", **inputs})

    assert (ended.code, ended.outputs["status"], ended.outputs["has-work"]) == (2, "error", "false")
    (command,) = ended.commands
    assert command.startswith("::error title=skillvigil::")
    assert message in command
    assert "secret-with-no-name" not in ended.log
    assert "##[" not in command


def test_a_skill_gets_the_lines_of_skill_env_that_it_declares(step, repo):
    repo.skill(
        script='test "$MINE" = "a=b c-secret" -a -z "$OTHER$SKILLVIGIL_INPUT_SKILL_ENV" && echo 06236',
        cases=FINDS,
    )
    repo.settings(defaults={"env": {"required": ["MINE"], "optional": [f"{PREFIX}SKILL_ENV"]}})

    ended = step(
        skill_env='\ufeff# keys\r\nexport MINE="a=b c-secret"\r\n\r\nOTHER=another%secret\r\nSHORT=1'
    )

    assert ended.outputs["status"] == "pass"
    assert ended.commands == ["::add-mask::a=b c-secret", "::add-mask::another%25secret"]


@given(st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from("A=\n'\"# ")))
def test_any_skill_env_is_read_or_refused_without_being_shown(text):
    try:
        variables = read_inputs({f"{PREFIX}SKILL_ENV": text}).skill_env
    except UsageError as error:
        assert str(error).endswith("of `skill-env` is not NAME=VALUE")
    else:
        assert all(
            name.isidentifier() and value in text and "\n" not in value for name, value in variables.items()
        )


@pytest.mark.parametrize("asked", ["input", "variable"])
def test_all_writes_no_issue_after_trials_with_no_sandbox(step, repo, emulate, asked):
    repo.skill(script="exit 1", cases=FINDS)
    name = step.env["GITHUB_REPOSITORY"] = emulate.new_repo()
    step.env |= emulate.env | ({"CREATE_ISSUES": "true"} if asked == "variable" else {})
    create_issues = "true" if asked == "input" else ""

    ended = step(create_issues=create_issues, fail_on="never", args="--sandbox none --confirm 0")

    assert (ended.code, ended.outputs["failed-skills"]) == (2, "zipcode")
    assert "the trials had no sandbox" in ended.commands[-1]
    assert "zipcode" in ended.summary
    assert emulate.issues(name) == []

    assert step(command="publish", create_issues=create_issues).code == 1
    assert len(emulate.issues(name)) == 1


def test_issues_that_cannot_be_written_are_red_whatever_fail_on_says(step, repo, emulate):
    repo.skill(script="exit 1", cases=FINDS)
    step(command="run", args="--confirm 0")
    step.env |= emulate.env | {"GITHUB_REPOSITORY": "owner/missing"}

    ended = step(command="publish", create_issues="true", fail_on="never")

    assert (ended.code, ended.outputs["status"]) == (3, "fail")
    assert "`issues: write`" in ended.commands[-1]


def test_the_matrix_covers_each_skill_once_and_args_count_for_it(step, repo):
    for name in ("a", "b", "c", "${{ secrets.X }} ##[d]"):
        repo.skill(repr(name), cases=FINDS, at=f"skills/{name[0]}")
    inputs = {"skills": "a, b\n$*", "args": "--timeout 60 --cases-per-skill 1"}

    assert [job["name"] for job in step(command="plan", **inputs).jobs] == [
        "___ secrets.X __ ___d_",
        "a",
        "b",
    ]
    jobs = step(command="plan", shards=2, **inputs).jobs

    for job, names in zip(jobs, [["${{ secrets.X }} ##[d]", "b"], ["a"]], strict=True):
        ended = step(command="run", shard=job["shard"], **inputs)
        assert (ended.code, ended.outputs["status"], list(ended.results)) == (0, "pass", names)


def test_a_job_that_alone_lost_the_history_still_runs_the_skills_that_the_plan_gave_it(step, repo):
    for name in "abc":
        repo.skill(name, cases=FINDS)
    kept, lost = step.temp / "state", step.temp / "lost"
    step(command="run", state=kept)
    (file,) = kept.glob("state-*.json")
    history = json.loads(file.read_text())
    history["balance"]["seconds"] = {"skills/a": 1, "skills/b": 1, "skills/c": 9}
    file.write_text(json.dumps(history))
    split = step(command="plan", state=kept, shards=2).outputs["split"]

    shards = (("1/2", kept), ("2/2", lost))
    ran = [[*step(command="run", shard=shard, state=state, split=split).results] for shard, state in shards]

    assert ran == [["c"], ["a", "b"]]


@pytest.mark.parametrize("commands", [["all"], ["plan", "publish"]])
def test_removing_the_last_skill_closes_its_issue_and_a_wrong_path_does_not(step, repo, hub, commands):
    repo.skill(script="exit 1", cases=FINDS)
    repo.write("docs/index.md", "No skill here.")
    repo.commit()
    step.env |= hub.env | {"GITHUB_REPOSITORY": REPO}
    step(command="run", args="--confirm 0")
    step(command="publish", create_issues="true")

    def open_after(**inputs):
        assert [step(command=c, create_issues="true", **inputs).code for c in commands] == [0] * len(commands)
        return len(hub.open)

    assert open_after(path="docs") == 1
    repo.git("rm", "-rq", "skills")
    repo.commit()
    assert open_after(skills="another") == 1
    assert open_after() == 0


def test_a_job_that_checked_nothing_out_publishes_nothing(step):
    ended = step(command="plan")
    assert (ended.code, ended.outputs["artifact-prefix"], ended.outputs["run-dir"]) == (0, "", "")


def test_the_plan_job_gives_the_cost_and_refuses_a_limit_that_cannot_be_kept(step, repo):
    repo.skill(cases=FINDS)
    assert step(command="plan", args="--max-cost 5").code == 2
    repo.settings(prices={"gpt-5.5": {"same_as": "openai/gpt-5.5"}})
    assert " tokens and $0.0" in step(command="plan", args="--max-cost 5").summary.replace("\\", "")


def test_plans_that_differ_keep_their_artifacts_apart(step, repo):
    repo.skill()
    prefixes = [
        step(command="plan", **i).outputs["artifact-prefix"] for i in ({}, {}, {"scope": "x"}, {"model": "y"})
    ]
    assert prefixes[0] == prefixes[1]
    assert len(set(prefixes)) == 3


def test_the_plan_stands_in_for_jobs_that_leave_nothing_whatever_the_clocks_say(step, repo):
    for name in ("alive", "dead", "phone", "tool"):
        repo.skill(name, cases=FINDS)
    repo.settings(skills={"phone": {"skip": "needs a phone"}, "tool": {"env": {"required": ["FROM_SETUP"]}}})
    step(command="run", shard="1/4", run_dir=step.temp / "runs/1")
    step(command="plan", run_dir=step.temp / "runs/plan")

    ended = step(command="publish", run_dir=step.temp / "runs")

    assert ended.code == 3
    statuses = {name: skill["status"] for name, skill in ended.results.items()}
    assert statuses == {"alive": "pass", "dead": "error", "phone": "skip", "tool": "error"}
    assert ended.results["dead"]["reason"].startswith("shard 2/4 left no results")
    assert "4 skills: 2 could not be tested" in Path(ended.outputs["report-file"]).read_text()


@longer
def test_10_000_skills_stay_within_githubs_limits(step, repo):
    for number in range(10_000):
        repo.skill(f"{'long-name-' * 5}{number}", script=None, body="Answer.")

    planned = step(command="plan")
    published = step(command="publish")

    assert len({job["shard"] for job in planned.jobs}) == 256
    assert (published.code, len(published.results)) == (3, 10_000)
    assert max(len(ended.summary.encode()) for ended in (planned, published)) < 1024 * 1024
    all_failed = StepOutcome(failed_skills=list(published.results), matrix={"include": planned.jobs})
    assert len(json.dumps(all_failed.outputs()).encode("utf-16")) < 1_000_000
