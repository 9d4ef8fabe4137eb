"""The run folder, `report` and `grade`."""

import json
import os
import pty
import shutil
import uuid
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.model import Http, bash, in_turn, relay, steps, verdict
from support.repo import processes_with, wait_until

FINDS = [{"checks": [{"type": "output", "contains": "06236"}]}]
FORMAT_1 = Path(__file__).parent / "fixtures/run-format-1"


def statuses(results):
    return {skill["name"]: (skill["status"], skill["blame"]) for skill in results["skills"]}


@pytest.fixture
def hanging(repo):
    """A run that has finished two skills and hangs in the third."""
    mark = f"600.{uuid.uuid4().int % 10**9}"
    for name in "abd":
        repo.skill(name)
    repo.skill("c", script=f"sleep {mark}")
    started = []

    def start(*args):
        started.append(
            repo.start(
                "run", "--parallel", 1, "--out", repo.base / "out", *args, env={"TMPDIR": str(repo.base)}
            )
        )
        wait_until(lambda: processes_with(f"sleep {mark}"))
        return started[-1], mark

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_after_kill_9_the_report_has_every_finished_trial(repo, hanging, sandbox):
    process, mark = hanging("--sandbox", sandbox)
    refused = repo.cli("run", "--out", repo.base / "out")
    assert (refused.code, f"in use by another run (process {process.pid})" in refused.stderr) == (2, True)

    process.kill()
    process.wait()

    wait_until(lambda: not processes_with(f"sleep {mark}"))
    report = repo.cli("report", repo.base / "out", "--format", "json")
    lost = ("error", "environment")
    assert (statuses(report.json), report.code) == (
        {"a": ("pass", None), "b": ("pass", None), "c": lost, "d": lost},
        0,
    )
    assert repo.cli("run", "--skill", "a", "--out", repo.base / "out").code == 0, (
        "a dead run's lock does not count"
    )
    assert len(list(repo.base.glob("out/trials/*"))) == 1


def test_progress_is_live_on_a_terminal(repo):
    repo.skill(script="sleep 0.5; echo 06236")
    terminal, theirs = pty.openpty()
    shown = b""
    with repo.start("run", stderr=theirs) as process, suppress(OSError):
        os.close(theirs)
        while data := os.read(terminal, 4096):
            shown += data
    os.close(terminal)
    assert process.returncode == 0
    assert shown.count(b" 0/1  zipcode / smoke") >= 2
    assert b"\x1b[32m" in shown


def test_somebody_elses_files_are_not_overwritten(repo):
    repo.skill()
    notes = repo.write("../out/summary.md", "mine")
    assert repo.cli("run", "--out", notes.parent).code == 2
    assert notes.read_text() == "mine"


def test_shards_merge_and_a_missing_one_is_an_error(repo):
    for name in "abc":
        repo.skill(name)
    repo.commit()
    first, second, third, empty = (repo.run("--shard", f"{number}/4") for number in range(1, 5))
    assert (empty.code, empty.cases) == (0, [])

    whole = repo.cli(
        "report", third.out, empty.out, first.out, second.out, first.out, "--format", "json"
    ).json
    assert statuses(whole) == dict.fromkeys("abc", ("pass", None))
    assert (whole["usage"]["input_tokens"], whole["run"]["shard"]) == (1200, None)
    partial = repo.cli("report", first.out, third.out, "--format", "json").json
    assert statuses(partial)["b"] == ("error", "environment")
    assert "shard 2/4" in partial["skills"][1]["reason"]

    repo.commit()
    refused = repo.cli("report", first.out, repo.run("--shard", "2/4").out)
    assert (refused.code, "different commits" in refused.stderr) == (2, True)


def test_report_prints_what_the_run_wrote(repo):
    repo.skill("healthy")
    repo.skill("broken", script="echo 0", cases=FINDS)
    run = repo.run()
    for kind, name in {
        "json": "results.json",
        "markdown": "summary.md",
        "junit": "junit.xml",
        "html": "report.html",
    }.items():
        assert repo.cli("report", run.out, "--format", kind).stdout == (run.out / name).read_text()


def test_hostile_output_stays_text(repo):
    hostile = "```\n<!-- x --><script>@octocat</script>\n::error::forged\n##[error]x\n\x1b[2J\x01]]>"
    repo.skill('"a|b <i>"', at="skills/x", script="cat $SKILL_DIR/page; exit 1", cases=FINDS)
    repo.write("skills/x/page", hostile)
    repo.skill("skipped", front="deprecated: true")
    run = repo.run("--confirm", 0)

    junit = ElementTree.parse(run.out / "junit.xml").getroot()
    assert [junit.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["2", "1", "0", "1"]
    assert "<script>@octocat</script>" in junit.find(".//failure").text
    summary = (run.out / "summary.md").read_text()
    assert "````text\n```\n" in summary
    assert "| a\\|b &lt;i&gt; |" in summary
    assert "<!--" not in summary
    assert not any(line.lstrip().startswith("::") or "##[" in line for line in run.stdout.splitlines())
    assert "\x1b" not in run.stdout


@pytest.mark.parametrize(
    ("content", "said"),
    [('{"format": 1,\n"skills": [', "results.json:2: is damaged"), ('{"format": 99}', "a newer skillvigil")],
)
def test_a_damaged_or_newer_record_is_named(repo, content, said):
    result = repo.cli("report", repo.write("out/results.json", content).parent)
    assert (result.code, said in result.stderr) == (2, True)


def test_grade_judges_again_with_no_agent_and_keeps_the_checks(repo, model):
    repo.skill("judged")
    repo.skill("checked", script="echo 0", cases=[{"expect": "Finds it.", **FINDS[0]}])
    repo.skill("skipped", front="deprecated: true")
    model.judge = Http(400)
    run = repo.run()
    assert statuses(run.results)["judged"] == ("error", "judge")
    shutil.rmtree(repo.root / "skills")
    model.requests.clear()
    model.judge = verdict()

    graded = repo.cli("grade", run.out, "--out", repo.base / "again", "--judge-model", "better")

    results = json.loads((repo.base / "again/results.json").read_text())
    assert statuses(results) == {
        "checked": ("fail", "skill"),
        "judged": ("pass", None),
        "skipped": ("skip", None),
    }
    assert [(r.role, r.body["model"]) for r in model.requests] == [("health", "better"), ("judge", "better")]
    assert graded.code == 1
    assert repo.cli("grade", run.out, "--out", run.out).code == 2


def test_grade_gives_the_judge_what_the_run_gave_it(repo, model):
    repo.skill(cases=[{"expect": "Finds it.", "negative": True}])
    model.agent = steps(bash("printf '우편\\u2028번호'; exit 3"), relay)
    model.judge = in_turn(verdict("pass"), verdict("fail"))
    run = repo.run()
    graded = repo.cli("grade", run.out, "--out", repo.base / "again")
    first, second = model.asked("judge")
    assert first.messages == second.messages
    assert (graded.code, "could not be confirmed" in graded.stdout) == (3, True), "one trial is no proof"


def test_a_run_folder_of_format_1_opens_whole(repo):
    stored = json.loads((FORMAT_1 / "results.json").read_text())
    killed = shutil.copytree(FORMAT_1, repo.base / "killed", ignore=shutil.ignore_patterns("results.json"))
    for folder in (FORMAT_1, killed):
        skills = repo.cli("report", folder, "--format", "json").json["skills"]
        assert holds(skills, stored["skills"])
    assert repo.cli("grade", FORMAT_1, "--out", repo.base / "again").code == 1
    assert statuses(json.loads((repo.base / "again/results.json").read_text())) == statuses(stored)


def holds(new, old):
    """Fields may have been added, but none dropped or changed."""
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return all(holds(*pair) for pair in zip(new, old, strict=True))
    return new == old
