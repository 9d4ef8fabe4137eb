"""Stopping a run as GitHub's runner does: SIGINT, SIGTERM after 7.5 s, and a kill after 2.5 s more.

Nothing here is timed. Each test holds the run in a wait of minutes, or at a chosen step, and sees it end.
`benchmarks/speed/cancel.py` has the times.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import pytest
from limits.capped import FINDS, outcomes, slow
from support.repo import Repo, processes_with, wait_until
from support.step import ACTION, ActionStep

PASSED, LOST = ("pass", None), ("error", "environment")
FINAL_FILES = {"results.json", "summary.md", "junit.xml", "manifest.tsv", "analysis.txt", "analysis.json"}


@pytest.fixture
def repo(tmp_path, model):
    repo = Repo(tmp_path, model)
    (tmp_path / "temp").mkdir()
    repo.env["TMPDIR"] = str(tmp_path / "temp")
    return repo


@pytest.fixture
def start(repo):
    started = []

    def start(*args):
        started.append(repo.start(*args))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def hang(repo):
    """A command that ignores every signal that it can, and has a child in a session of its own."""
    sleep = f"sleep 600.{uuid.uuid4().int % 10**9}"
    return SimpleNamespace(
        command=f"trap '' INT TERM HUP; setsid {sleep} & {sleep}",
        running=lambda: [line for line in processes_with(sleep) if line.startswith(sleep)],
    )


def four_skills(repo, hang):
    for name in "abcd":
        repo.skill(name, hang.command if name == "c" else "echo 06236", FINDS)


def ended(repo, process):
    _, stderr = process.communicate(timeout=120)
    assert (process.returncode, "Traceback" in stderr) == (130, False), stderr
    assert list((repo.base / "temp").iterdir()) == []


def results_in(repo):
    assert {file.name for file in (repo.base / "out").iterdir()} >= FINAL_FILES
    return outcomes(json.loads((repo.base / "out/results.json").read_text()))


@pytest.mark.parametrize(
    ("stop", "sandbox"),
    [
        pytest.param(signal.SIGINT, "auto", marks=slow),
        (signal.SIGTERM, "auto"),
        pytest.param(signal.SIGHUP, "none", marks=slow),
    ],
)
def test_no_later_signal_cuts_the_results_short(repo, start, hang, stop, sandbox):
    four_skills(repo, hang)
    process = start("run", "--parallel", 1, "--sandbox", sandbox, "--state", "../state", "--out", "../out")
    wait_until(lambda: len(hang.running()) == 2)

    process.send_signal(stop)
    while not (repo.base / "out/results.json").exists():
        assert process.poll() is None
        process.send_signal(signal.SIGTERM)
        time.sleep(0.002)

    ended(repo, process)
    assert results_in(repo) == {"a": PASSED, "b": PASSED, "c": LOST, "d": LOST}
    assert (hang.running(), len(list(repo.base.glob("state/*.json")))) == ([], 1)


@slow
def test_during_setup(repo, start, hang):
    repo.skill()
    repo.settings(setup=[hang.command])
    process = start("run", "--out", "../out")
    wait_until(lambda: len(hang.running()) == 2)
    process.terminate()
    ended(repo, process)
    assert (results_in(repo), hang.running()) == ({"zipcode": LOST}, [])


@slow
def test_while_a_service_keeps_silent(repo, start):
    with socket.create_server(("127.0.0.1", 0)) as service:
        repo.skill()
        repo.settings(defaults={"services": [f"http://127.0.0.1:{service.getsockname()[1]}"]})
        process = start("run", "--out", "../out")
        with service.accept()[0] as asking, suppress(ConnectionError):
            process.terminate()
            asking.sendall(b"HTTP/1.1 200 OK\r\nNever-Ending: ")

            def drip():  # each byte starts the question's timeout anew
                asking.sendall(b"x")
                return process.poll() is not None

            wait_until(drip)
    ended(repo, process)
    assert results_in(repo) == {"zipcode": LOST}


@slow
def test_among_runaway_patterns(repo, model, start):
    runaway = {"type": "output", "matches": r"^(a|aa)+\1$"}
    repo.skill(cases=[{"checks": [runaway] * 300}])
    model.agent = "a" * 200 + "b"
    process = start("run", "--out", "../out")
    wait_until(lambda: model.asked("agent"))
    time.sleep(0.3)
    process.terminate()
    ended(repo, process)
    assert results_in(repo) == {"zipcode": LOST}


@pytest.mark.parametrize(("step", "written"), [("git", False), ("bwrap", True)])
@slow
def test_before_the_first_trial(repo, start, step, written):
    """While git says what changed there is no plan yet. When the sandbox is tried, there is."""
    repo.skill()
    repo.commit()
    repo.skill(body="Changed.")
    repo.write(f"../bin/{step}", "#!/bin/sh\nkill -TERM $PPID\n", executable=True)
    repo.env["PATH"] = f"{repo.base}/bin:{repo.env['PATH']}"
    ended(repo, start("run", *["--changed-since", "HEAD"] * (step == "git"), "--out", "../out"))
    assert results_in(repo) == {"zipcode": LOST} if written else not (repo.base / "out").exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_action_sets_its_outputs_and_tells_github_nothing(repo, hub, hang, stop):
    for name in "abcd":
        repo.skill(name, {"a": "echo nothing", "c": hang.command}.get(name, "echo 06236"), FINDS)
    step = ActionStep(repo)
    step.env |= hub.env

    def cancel():
        wait_until(lambda: len(hang.running()) == 2)
        os.kill(int((step.temp / "skillvigil-run/.skillvigil.lock").read_text()), stop)

    with ThreadPoolExecutor() as pool:
        cancelling = pool.submit(cancel)
        over = step(fail_on="never", create_issues="true", args="--parallel 1 --confirm 0")
        cancelling.result()

    assert (over.code, over.outputs["exit-code"], over.outputs["failed-skills"]) == (130, "130", "a")
    assert [skill["status"] for skill in over.results.values()] == ["fail", "pass", "error", "error"]
    assert "cancelled" in over.commands[-1] and "The run was cancelled" in over.summary
    assert (hub.requests, hang.running(), list((repo.base / "temp").iterdir())) == ([], [], [])


def test_a_cancelled_run_that_is_out_of_time_still_has_its_results(repo):
    repo.skill(cases=FINDS)
    run = repo.run()
    program = """
import signal, sys, time
from pathlib import Path
from skillvigil import load_results, reports
from skillvigil.common import signals
from skillvigil.records.run_folder import RunFolder
signals.install_handlers()
signals._OPTIONAL_WORK_SEC = 0
reports.REPORTS["markdown"] = "summary.md", lambda _: signal.raise_signal(signal.SIGINT) or time.sleep(600)
reports.write_reports(load_results(sys.argv[1]), RunFolder(Path(sys.argv[2])))
"""
    subprocess.run([sys.executable, "-c", program, run.out, repo.base / "out"], check=True, timeout=120)
    assert [file.name for file in (repo.base / "out").iterdir()] == ["results.json"]


def test_the_actions_shell_is_not_between_the_runner_and_us():
    """The runner signals only the process that it started."""
    assert ACTION["runs"]["steps"][-1]["run"].startswith("exec ")


@slow
def test_the_next_run_removes_what_a_killed_one_left(repo, start, hang):
    four_skills(repo, hang)
    process = start("run", "--out", "../out")
    wait_until(lambda: len(hang.running()) == 2)
    process.kill()
    wait_until(lambda: not hang.running())
    (left,) = (repo.base / "temp").iterdir()
    os.utime(left, (0, 0))
    assert repo.run("--skill", "a").code == 0
    assert not left.exists()
