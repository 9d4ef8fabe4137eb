"""The workflow that `init` writes, in a repository that is not this one, under act and against emulate."""

import re

import pytest
import yaml
from support.act import longer, pull_request
from support.model import bash, steps
from support.repo import KEY

from skillvigil.init.file_templates import HOURLY, REF, REPOSITORY, WORKFLOW

FINDS = [{"id": "finds", "checks": [{"type": "output", "contains": "06236"}]}]
BUG = """python3 -c 'print({"zip": 1}["code"])'"""


@pytest.fixture
def caller(repo):
    """Sets the repository up as a user does, and returns a function that adds inputs to the call."""
    assert repo.cli("init").code == 0

    def call_with(secrets=(), jobs=(), **inputs):
        workflow = yaml.safe_load((repo.root / WORKFLOW).read_text())
        workflow["on"] = workflow.pop(True)
        workflow["jobs"]["qa"]["with"] |= inputs
        workflow["jobs"]["qa"]["secrets"] |= dict(secrets)
        workflow["jobs"] |= dict(jobs)
        repo.write(WORKFLOW, workflow)

    return call_with


@longer
def test_an_issue_opens_stays_quiet_closes_and_reopens(act, repo, caller):
    def scheduled(script):
        repo.skill("zipcode", script, FINDS)
        repo.commit()
        ran = act.run("schedule")
        result = "failure" if script == BUG else "success"
        assert ran.jobs == {"plan": "success", "run (zipcode)": result, "publish": result}, ran
        return [
            (i["number"], i["state"], len(act.github.comments(act.name, i["number"]))) for i in act.issues()
        ]

    assert scheduled("echo 06236") == []
    assert scheduled(BUG) == [(1, "open", 0)]
    (issue,) = act.issues()
    assert issue["title"] == "[auto-qa] zipcode broken: wrong-output"
    assert "KeyError: 'code'" in issue["body"]
    assert f"{act.name}/actions/runs/2" in issue["body"]
    assert scheduled(BUG) == [(1, "open", 0)]
    assert scheduled("echo 06236") == [(1, "closed", 1)]
    assert [state for _, state, _ in scheduled(BUG)] == ["open"]


@longer
def test_history_survives_across_runs_and_shards_and_feeds_the_hourly_probes(act, repo, model):
    assert repo.cli("init", "--hourly-probes").code == 0
    for name in ("zipcode", "weather"):
        repo.skill(name, cases=FINDS)
    repo.commit()
    full = act.run("schedule")
    assert set(full.jobs) == {"plan", "run (zipcode)", "run (weather)", "publish"}, full
    model.requests.clear()

    hourly = act.run("schedule", {"schedule": HOURLY})

    assert hourly.jobs == dict.fromkeys(("plan", "run (weather and 1 more)", "publish"), "success"), hourly
    assert "2 cases passed by probe" in hourly.summary
    assert set(re.findall(r"\| (\w+) \| pass .* ✓ \|", hourly.summary)) == {"weather", "zipcode"}
    assert model.requests == []
    assert len(list((repo.base / "cache").iterdir())) == 2


@longer
def test_pages_gets_the_status_of_a_full_run_even_if_a_skill_fails(act, repo, caller):
    repo.skill("zipcode", BUG, FINDS)
    caller(pages=True)
    repo.commit()

    partial = act.run("workflow_dispatch", {"inputs": {"skill": "zipcode"}})
    assert set(partial.jobs) == {"plan", "run (zipcode)", "publish"}, partial
    full = act.run("schedule")

    assert (full.jobs["publish"], full.jobs.get("pages")) == ("failure", "success"), full
    site = {file.name: file.read_text() for file in (repo.base / "pages").iterdir()}
    assert site.keys() == {"index.html", "badge.svg"}
    assert "zipcode" in site["index.html"] and "1 failed" in site["badge.svg"]


@longer
def test_a_failure_gets_one_draft_pull_request(act, repo, model, caller):
    repo.skill("zipcode", "ecko 0$((6000 + 236))", FINDS)
    repo.skill("weather", BUG, FINDS)
    caller(repair=True, shards=1)
    repo.commit()
    act.github.push(act.name, repo)
    cure = steps(bash("sed -i s/ecko/echo/ scripts/run.sh"), "The command was misspelt.")
    model.author = lambda asked: cure(asked) if "ecko" in asked.prompt else "NO CHANGE: The case is wrong."

    ran = act.run("schedule")

    for job in ("zipcode)", "weather)", "propose"):  # `jobs` keeps what follows a name's last slash
        assert ran.jobs.get(job) == "success", ran
    issues = {issue["title"].split()[1]: issue["number"] for issue in act.issues()}
    (pull,) = act.github.call("GET", f"/repos/{act.name}/pulls")
    assert pull["draft"] and pull["body"].startswith(f"Fixes #{issues['zipcode']}.")
    assert "The case is wrong." in act.github.comments(act.name, issues["weather"])[0]

    act.github.call("PATCH", f"/repos/{act.name}/pulls/{pull['number']}", {"state": "closed"})
    model.requests.clear()
    again = act.run("schedule")

    assert set(again.jobs) == {"plan", "run (weather and 1 more)", "publish"}, again
    assert not model.asked("author")


@longer
def test_by_hand_for_one_skill(act, repo, caller):
    repo.skill("zipcode", 'test "$ZIP_KEY" = open-sesame-123 && echo 06236', FINDS)
    repo.skill("weather", BUG, FINDS)
    repo.settings(skills={"zipcode": {"env": {"required": ["ZIP_KEY"]}}})
    caller(secrets={"skill-env": "${{ secrets.SKILL_ENV }}"})
    repo.commit()

    secrets = {"OPENAI_API_KEY": KEY, "SKILL_ENV": "ZIP_KEY=open-sesame-123"}
    ran = act.run("workflow_dispatch", {"inputs": {"skill": "zipcode"}}, secrets=secrets)

    assert ran.jobs == {"plan": "success", "run (zipcode)": "success", "publish": "success"}, ran
    assert "1 pass" in ran.summary
    assert act.issues() == []


@longer
def test_a_pull_request_tests_what_changed_and_keeps_one_comment(act, repo, caller):
    for name in ("zipcode", "weather"):
        repo.skill(name, cases=FINDS)
    base = repo.commit()
    number = act.github.new_pull(act.name)

    repo.skill("zipcode", BUG, FINDS)
    ran = act.run("pull_request", pull_request(repo, act.name, number, base))

    assert ran.jobs == {"plan": "success", "run (zipcode)": "failure", "publish": "failure"}, ran
    assert [line["kvPairs"]["file"] for line in ran.annotations("error")] == ["skills/zipcode/SKILL.md"]
    (comment,) = act.github.comments(act.name, number)
    assert "KeyError" in comment

    repo.skill("zipcode", cases=FINDS)  # as on main again, so the matrix is empty
    ran = act.run("pull_request", pull_request(repo, act.name, number, base))

    assert ran.jobs == {"plan": "success", "publish": "success"}, ran
    (comment,) = act.github.comments(act.name, number)
    assert "KeyError" not in comment
    assert act.issues() == []


def test_a_forks_pull_request_has_its_scripts_started_without_a_key(act, repo, model, caller, bwrap):
    repo.skill("zipcode", None, body="Run `python scripts/find.py`.")
    repo.write("skills/zipcode/scripts/find.py", "print(old_name)\n")
    base = repo.commit()
    number = act.github.new_pull(act.name)
    repo.write("skills/zipcode/notes.md", "An unrelated edit.")
    repo.skill("weather", None, body="Run `python scripts/find.py`.")
    repo.write("skills/weather/scripts/find.py", "print(new_name)\n")

    ran = act.run("pull_request", pull_request(repo, act.name, number, base, fork=True), secrets={})

    assert ran.jobs == {"plan": "failure", "publish": "failure"}, ran
    files = {
        level: [line["kvPairs"].get("file") for line in ran.annotations(level)]
        for level in ("error", "warning")
    }
    assert files == {
        "error": ["skills/weather/scripts/find.py", None],  # and the gate's
        "warning": ["skills/zipcode/scripts/find.py"],
    }, ran
    assert "has no key" in ran.summary and "commands tried" in ran.summary
    assert "| skills/weather | 1 case |" in ran.summary
    assert model.requests == []
    assert act.github.comments(act.name, number) == []


@longer
def test_a_lint_error_fails_the_gate_and_the_other_skills_still_run(act, repo, caller):
    repo.skill("zipcode")
    base = repo.commit()
    repo.skill("zipcode", "echo 06236 again")
    repo.skill("weather", script=None)
    repo.settings(skills={"weather": {"skip": "not yet"}})

    ran = act.run("pull_request", pull_request(repo, act.name, act.github.new_pull(act.name), base))

    assert ran.jobs == {
        "plan": "failure",
        "run (weather)": "success",
        "run (zipcode)": "success",
        "publish": "failure",
    }, ran
    assert ran.annotations("error")[0]["kvPairs"]["file"] == "skills/weather/SKILL.md"


@longer
def test_no_skills(act, repo, caller):
    repo.commit()

    ran = act.run("schedule")

    assert ran.jobs == {"plan": "success", "publish": "success"}, ran
    assert "no skill found" in ran.annotations("warning")[0]["arg"]


@longer
def test_a_dead_job_is_no_pass_and_no_issue_and_can_be_run_again_alone(act, repo, caller):
    for name in ("first", "second"):
        repo.skill(name, cases=FINDS)
    # Whichever job comes second dies before it has any result.
    caller(setup=f"test -e {repo.base}/mended || mkdir {repo.base}/taken")
    repo.commit()

    ran = act.run("schedule")

    (dead,) = (name for name in ("first", "second") if ran.jobs[f"run ({name})"] == "failure")
    shard = {"first": "1/2", "second": "2/2"}[dead]
    assert ran.jobs["publish"] == "failure"
    assert f"shard {shard} left no results" in ran.summary, ran
    assert act.issues() == []

    (repo.base / "mended").touch()
    ran = act.run("schedule", {}, "--matrix", f"shard:{shard}", again=True)

    assert ran.jobs == {"plan": "success", f"run ({dead})": "success", "publish": "success"}, ran
    assert "2 pass" in ran.summary


@longer
def test_the_only_job_dies(act, repo, caller):
    repo.skill()
    caller(setup="exit 1")
    repo.commit()

    ran = act.run("schedule")

    assert ran.jobs == {"plan": "success", "run (zipcode)": "failure", "publish": "failure"}, ran
    assert "shard 1/1 left no results" in ran.summary
    assert not [issue for issue in act.issues() if "zipcode broken" in issue["title"]]


@longer
def test_shards_a_list_of_labels_and_a_gate_that_never_fails(act, repo, caller):
    for name in "abcde":
        repo.skill(name, BUG if name == "d" else "echo 06236", FINDS)
    check = 'test "${{ needs.qa.outputs.status }} ${{ needs.qa.outputs.failed-skills }}" = "fail d"'
    after = {"after": {"needs": "qa", "runs-on": "ubuntu-24.04", "steps": [{"run": check}]}}
    caller(jobs=after, **{"shards": 2, "fail-on": "never", "runs-on": '["ubuntu-24.04"]', "scope": "a/b: c"})
    repo.commit()

    ran = act.run("schedule")

    jobs = ("plan", "run (a and 2 more)", "run (b and 1 more)", "publish", "after")
    assert ran.jobs == dict.fromkeys(jobs, "success"), ran
    (issue,) = act.issues()
    assert "d broken" in issue["title"]
    (report,) = repo.base.glob("artifacts-*/report-skillvigil-*/report.html")
    assert "5 skills: 1 failed, 4 passed" in report.read_text()


@longer
def test_a_hostile_input_to_the_workflow_stays_text(act, repo, caller):
    repo.skill()
    repo.commit()
    skill = f'"; touch {repo.base}/ran; $(touch {repo.base}/ran)\n::notice::forged'

    ran = act.run("workflow_dispatch", {"inputs": {"skill": skill}})

    assert ran.jobs == {"plan": "failure", "publish": "failure"}, ran
    assert "matches no skill" in ran.annotations("error")[0]["arg"]
    assert not ran.annotations("notice")
    assert not (repo.base / "ran").exists()


def test_the_action_in_one_step_with_a_hostile_skill(act, repo, bwrap):
    name = f"$(touch {repo.base}/ran) @octocat ##[notice]forged"
    script = "printf '%s\\n' '::notice::forged' '##[notice]forged' '```' '@octocat <img src=x>'; env; exit 1"
    repo.skill(repr(name), script, FINDS, at="skills/hostile")
    repo.write("click.py", "raise SystemExit('the checkout was imported')")
    checkout = "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1"
    inputs = {"api-key": "${{ secrets.OPENAI_API_KEY }}", "create-issues": True, "fail-on": "never"}
    outputs = "${{ steps.qa.outputs.status }} ${{ steps.qa.outputs.exit-code }}"
    steps = [
        {"uses": checkout},
        {"run": 'echo "$PATH $(python3 -m pip list 2>&1)" > "$RUNNER_TEMP/before"'},
        {"id": "qa", "uses": f"{REPOSITORY}@{REF}", "with": inputs},
        {"run": 'echo "$PATH $(python3 -m pip list 2>&1)" | diff - "$RUNNER_TEMP/before"'},
        {"run": f'test "{outputs}" = "fail 1" && test -s "${{{{ steps.qa.outputs.results-file }}}}"'},
        {"run": 'test -z "$(git status --porcelain)"'},
    ]
    repo.write(WORKFLOW, {"on": "push", "jobs": {"qa": {"runs-on": "ubuntu-24.04", "steps": steps}}})
    repo.commit()

    ran = act.run("push")

    assert ran.jobs == {"qa": "success"}, ran
    assert not ran.annotations("notice")
    assert not (repo.base / "ran").exists()
    (issue,) = act.issues()
    assert "SKILL_DIR=" in issue["body"]
    assert not [secret for secret in (KEY, "ghs_", "SKILLVIGIL_INPUT") if secret in issue["body"]]
