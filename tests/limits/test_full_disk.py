"""A real full disk under each place that is written to."""

import json
import shutil
from pathlib import Path

import pytest
from limits.capped import FINDS, outcomes, slow
from support import forging
from support.model import bash, relay, steps

from skillvigil.sandbox.disk_limit import is_temp_disk_low

NO_ROOM = "No space left on device"
PASSED, LOST = ("pass", None), ("error", "environment")
QUIET = ("--parallel", 1, "--confirm", 0)


@pytest.fixture(params=["fill", "use_up_files"])
def exhaust(request, disk):
    return getattr(disk, request.param)


def three_skills(repo):
    for name in "abc":
        repo.skill(name, cases=FINDS)


def on_reaching(model, skill, act):
    usual = model.agent

    def agent(asked):
        if asked.skill == skill and not asked.results:
            act()
        return usual(asked)

    model.agent = agent


def assert_whole(files):
    for name, data in files.items():
        assert name == ".skillvigil.lock" or (data and not Path(name).name.startswith(".")), name
        for document in data.splitlines() if name.endswith(".jsonl") else [data] * name.endswith(".json"):
            json.loads(document)


def move_onto(disk, repo):
    shutil.copytree(repo.root, disk.seen(disk.path / "repo"))
    return disk.path / "repo"


def test_the_run_folder_at_the_start_costs_no_token(repo, model, disk, exhaust):
    three_skills(repo)
    exhaust()
    run = repo.cli("run", "--out", disk.path / "out")
    assert (run.code, model.requests) == (3, [])
    assert f"{disk.path}/out" in run.stderr and NO_ROOM in run.stderr


def test_the_run_folder_in_mid_run_keeps_what_was_recorded(repo, model, disk, exhaust):
    three_skills(repo)
    on_reaching(model, "b", exhaust)

    run = repo.cli("run", *QUIET, "--out", disk.path / "out")

    assert (run.code, NO_ROOM in run.stdout, NO_ROOM in run.stderr) == (3, True, True)
    assert "c" not in {asked.skill for asked in model.asked("agent")}
    assert_whole(disk.files(disk.path / "out"))
    report = repo.cli("report", disk.path / "out", "--format", "json")
    assert outcomes(report.json) == {"a": PASSED, "b": LOST, "c": LOST}


def test_the_run_folder_at_each_of_the_final_files(repo, model, disk):
    repo.skill(script="echo nothing", cases=FINDS)
    out, refused = disk.path / "out", set()
    assert repo.cli("run", *QUIET, "--out", out).code == 1
    finals = {name: len(data) for name, data in disk.files(out).items() if "/" not in name}
    del finals["plan.json"], finals[".skillvigil.lock"]
    room = 2  # pages, for the trial's log and its record

    on_reaching(model, "zipcode", lambda: disk.fill(leaving=room))
    for _ in finals:
        disk.free()
        run = repo.cli("run", *QUIET, "--out", out)
        assert (run.code, NO_ROOM in run.stderr, "zipcode" in run.stdout) == (1, True, True)
        assert_whole(disk.files(out))
        refused.add(name := next(name for name in finals if f"/{name}: cannot be written" in run.stderr))
        room += -(-finals[name] // disk.page)
        assert outcomes(repo.cli("report", out, "--format", "json").json) == {"zipcode": ("fail", "skill")}
    assert refused == set(finals)


@pytest.mark.parametrize("sandbox", ["auto", pytest.param("none", marks=slow)])
def test_the_temp_folder_in_mid_run_blames_no_skill(repo, model, disk, exhaust, sandbox):
    three_skills(repo)
    usual = model.agent  # after a command of a's, b's workspace would be made while the disk is being filled
    model.agent = lambda asked: "06236" if asked.skill == "a" else usual(asked)
    on_reaching(model, "b", exhaust)
    run = repo.run(*QUIET, "--sandbox", sandbox, env={"TMPDIR": str(disk.path)})
    assert (run.code, outcomes(run.results)) == (3, {"a": PASSED, "b": LOST, "c": LOST})
    assert NO_ROOM in run.skills["b"]["reason"]
    assert list(disk.seen(disk.path).glob("skillvigil-*")) == []


def test_a_script_that_meets_a_full_disk_is_not_blamed_however_it_ends(repo, disk):
    write = "head -c 20M /dev/zero >data"
    repo.skill("fails", f"{write} && echo 06236", FINDS)
    repo.skill("hides-it", f"{write} 2>/dev/null && echo 06236; exit 0", FINDS)
    repo.skill("tidies-up", f"trap 'rm data' EXIT; {write} && echo 06236", FINDS)
    repo.skill("writes-little", "echo 06236 >data; cat data", FINDS)
    run = repo.run(*QUIET, env={"TMPDIR": str(disk.path)})
    assert list(outcomes(run.results).values()) == [LOST, LOST, LOST, PASSED]
    assert all("full" in case["reason"] for case in run.cases[:3])


@pytest.mark.skipif(is_temp_disk_low(), reason="needs a temporary folder with room to spare")
def test_the_words_of_a_full_disk_in_ordinary_output_excuse_no_failure(repo):
    repo.skill("reads-a-log", f"echo 'db1: {NO_ROOM}'", FINDS)
    repo.skill("uploads", "echo 'HTTP 413 File size limit exceeded'; exit 1", FINDS)
    repo.skill("writes-too-much", "ulimit -f 1; head -c 9000 /dev/zero >data; rm data", FINDS)
    assert list(outcomes(repo.run(*QUIET).results).values()) == [("fail", "skill")] * 2 + [LOST]


def test_a_temp_folder_with_no_room_at_the_start(repo, model, disk):
    three_skills(repo)
    disk.fill(leaving=1)  # Python passes over one that takes no file at all
    run = repo.run(env={"TMPDIR": str(disk.path)})
    assert (run.code, outcomes(run.results)) == (3, dict.fromkeys("abc", LOST))


def test_with_no_temp_folder_at_all_every_case_says_so(repo, model, disk):
    three_skills(repo)
    disk.use_up_files()
    run = repo.run(env={"ONLY_TEMP": str(disk.path)})
    assert (run.code, outcomes(run.results), model.requests) == (3, dict.fromkeys("abc", LOST), [])
    assert "no temporary folder can be made" in run.cases[0]["reason"]


def test_the_state_folder_costs_history_and_never_a_verdict(repo, disk, exhaust):
    repo.skill(cases=FINDS)
    state = disk.path / "state"
    first = repo.run("--state", state)
    before = {name: data for name, data in disk.files(state).items() if name.endswith(".json")}
    disk.seen(state / ".skillvigil.lock").unlink()
    exhaust()

    for folder in (state, disk.path / "new"):
        run = repo.run("--state", folder)
        assert (run.verdict, NO_ROOM in run.stderr) == (("pass", None, 0), True)
        remembered = repo.cli("remember", first.out, "--state", folder)
        assert (remembered.code, NO_ROOM in remembered.stderr) == (3, True)
    assert {name: data for name, data in disk.files(state).items() if data} == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("streams", "script", "code"),
    [("1", "echo 06236", 3), ("1", "echo nothing", 1), ("2", "echo 06236", 0), ("12", "echo 06236", 3)],
)
def test_the_output_stops_no_work_and_hides_no_failure(repo, streams, script, code):
    repo.skill(script=script, cases=FINDS)
    repo.settings(skills={"misspelt": None})  # a warning, before any work
    run = repo.run(*QUIET, env={"FULL_STREAMS": streams})
    assert (run.code, run.case["status"]) == (code, "fail" if code == 1 else "pass")
    assert (f"Error: the output: cannot be written: {NO_ROOM}" in run.stderr) == (streams == "1")


def test_init_leaves_no_half_file_for_the_next_try_to_keep(repo, disk, exhaust):
    repo.skill()
    root = move_onto(disk, repo)
    before = disk.files(root)
    exhaust()
    refused = repo.cli("init", root)
    assert (refused.code, NO_ROOM in refused.stderr, disk.files(root)) == (3, True, before)
    disk.free()
    again = repo.cli("init", root)
    assert (again.code, "Wrote " in again.stdout, "Kept " in again.stdout) == (0, True, False)


def test_draft_leaves_no_half_case_file(repo, model, disk):
    repo.skill()
    model.drafter = json.dumps(
        {"cases": [{"id": "a", "prompt": "Find.", "expect": ["Finds."], "contains": ["06236"]}]}
    )
    model.agent = steps(bash('"$SKILL_DIR/scripts/run.sh"'), relay)
    disk.fill()
    drafted = repo.cli("draft", "--out", disk.path / "out")
    assert (drafted.code, NO_ROOM in drafted.stdout, disk.files(disk.path / "out")) == (3, True, {})


@pytest.mark.parametrize("room", [0, 3, 6])
def test_grade_says_so_and_leaves_whole_files(repo, disk, room):
    three_skills(repo)
    source = repo.run().out
    disk.fill(leaving=room)
    graded = repo.cli("grade", source, "--out", disk.path / "out")
    assert (graded.code, NO_ROOM in graded.stderr) == (3, True)
    assert_whole(disk.files(disk.path / "out"))


def test_repair_applies_all_or_nothing(repo, model, disk):
    repo.skill(script="echo nothing", cases=FINDS)
    repo.write("skills/zipcode/code", "06236")
    root = move_onto(disk, repo)
    before = disk.files(root)
    model.author = steps(
        bash("echo 'cat ${0%/*}/../code' >>scripts/run.sh; echo More. >>SKILL.md"), "Edited."
    )
    disk.fill(leaving=1)
    arguments = ("repair", root / "skills/zipcode", "--confirm", 0, "--out", "out", "--apply")

    refused = repo.cli(*arguments)

    assert (refused.code, NO_ROOM in refused.stderr, disk.files(root)) == (3, True, before)
    assert "+cat ${0%/*}/../code" in (repo.root / "out/repair.patch").read_text()
    disk.free()
    assert repo.cli(*arguments).code == 0
    assert b"cat ${0%/*}/../code" in disk.files(root)["skills/zipcode/scripts/run.sh"]


@pytest.mark.parametrize("place", ["out", "temp"])
@pytest.mark.parametrize("role", ["executor", pytest.param("agent", marks=slow)])
def test_forge_stops_and_goes_on_when_there_is_room(repo, model, disk, place, role):
    forging.set_up(repo, model)
    out, usual = disk.path / "out" if place == "out" else repo.base / "out", getattr(model, role)
    arguments = (*forging.FORGE[:-1], out, "--candidates", 1)
    env = {"TMPDIR": str(disk.path)} if place == "temp" else {}
    setattr(model, role, lambda asked: disk.fill() or usual(asked))

    refused = repo.cli(*arguments, env=env)

    assert refused.code == 3, refused.stdout + refused.stderr
    assert NO_ROOM in refused.stderr or "is full" in refused.stderr
    setattr(model, role, usual)
    disk.free()
    resumed = repo.cli(*arguments, env=env)
    assert (resumed.code, len(model.asked("criteria"))) == (0, 1), resumed.stdout + resumed.stderr
