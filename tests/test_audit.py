"""`audit`, with real scripts and a scripted agent that passes on what the script printed."""

import json
import shutil
import signal
import subprocess
from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.model import Http, bash, load, relay, steps, verdict
from support.repo import wait_until

from skillvigil.audit.mutants import Mutant, make_mutator
from skillvigil.audit.output_mutator import mutate_output

KINDS = ["exit-1", "no-output", "wrong-values", "missing-file", "no-skill"]
SHARP = {"id": "sharp", "checks": [{"type": "output", "contains": "06236"}]}
VAGUE = {"id": "vague", "checks": [{"type": "output", "matches": "."}]}
RUNS = {"id": "runs", "checks": [{"type": "no_tool_errors"}]}


@pytest.fixture(autouse=True)
def _agent(model):
    model.agent = steps(load("zipcode"), bash('"$SKILL_DIR/scripts/run.sh"'), relay)


def audit(repo, *args):
    return repo.cli("audit", "--json", "--confirm", 0, *args)


def statuses(skill):
    return {mutant["kind"]: mutant["status"] for mutant in skill["mutants"]}


def test_a_sharp_suite_is_told_from_one_that_asserts_nearly_nothing(repo):
    repo.skill(at="a", cases=[SHARP])
    repo.skill(at="b", script=r"""printf '[{\n "zip": "06236"\n}]\n'""", cases=[VAGUE])
    repo.commit()
    result = audit(repo)
    sharp, vague = result.json["skills"]
    assert [(m["kind"], m["caught"]) for m in sharp["mutants"]] == [(kind, True) for kind in KINDS]
    # No check passes on a script that failed and printed nothing.
    assert [(m["kind"], m["caught"]) for m in vague["mutants"]] == [(k, k == "exit-1") for k in KINDS]
    assert sharp["cases"][0]["advice"] is None
    assert 'its script printed: "zip": "06236")' in vague["cases"][0]["advice"]
    assert (result.code, repo.git("status", "--porcelain")) == (1, "")


def test_the_report_says_what_to_add_and_counts_only_cases_that_pass_unbroken(repo):
    failing = {"id": "failing", "checks": [{"type": "output", "contains": "99999"}]}
    repo.skill(cases=[VAGUE, RUNS, failing], body="Run scripts/run.sh, or scripts/other.py.")
    repo.write("skills/zipcode/scripts/other.py", "print(1)")
    text = repo.cli("audit", "--confirm", 0).stdout
    for line in (
        "zipcode: caught 3 of 5",
        "caught   its script exits 1 (scripts/run.sh), by vague, runs\n",
        "MISSED   its script prints wrong values (scripts/run.sh)\n",
        "Case vague let a break through. Add `{type: output, contains: ...}`",
        "Case runs let a break through. Add `{type: output",
        "Case failing does not count: fail on the unbroken skill",
        "No case runs scripts/other.py.",
        "Caught 3 of 5 breaks, 2 missed. 13 trials",
    ):
        assert line in text


def test_an_error_is_not_caught(repo, model):
    repo.skill(cases=[{"expect": "Gives it."}])
    model.judge = lambda asked: verdict()(asked) if "06236" in asked.prompt else Http(400)
    result = audit(repo)
    (skill,) = result.json["skills"]
    assert {(m["caught"], m["status"]) for m in skill["mutants"]} == {(False, "untested")}
    assert (result.code, skill["cases"][0]["advice"]) == (3, None)


def test_a_slip_of_the_agent_is_not_caught(repo, model):
    repo.skill(script=None, cases=[{"checks": [{"type": "output", "contains": "right"}]}])
    answers = iter(["right", "slip", "right"])
    model.agent = lambda _: next(answers)
    assert statuses(repo.cli("audit", "--json").json["skills"][0]) == {"no-skill": "missed"}


def test_the_file_that_the_agent_read_is_the_one_that_goes_missing(repo, model):
    repo.skill(script=None, cases=[SHARP], body="See a.md and codes.md.")
    repo.write("skills/zipcode/a.md", "unread")
    repo.write("skills/zipcode/codes.md", "06236")
    model.agent = steps(bash('cat "$SKILL_DIR/codes.md"'), relay)
    result = audit(repo)
    found = [(m["kind"], m["files"], m["caught"]) for m in result.json["skills"][0]["mutants"]]
    assert (found, result.code) == ([("missing-file", ["codes.md"], True), ("no-skill", [], True)], 0)


def test_a_crash_behind_the_wrapper_is_no_credit_for_noticing_values(repo):
    repo.skill(script="[[ $0 == */run.sh ]] && echo 06236", cases=[RUNS])
    assert statuses(audit(repo).json["skills"][0])["wrong-values"] == "untested"


def test_one_budget_covers_all_and_a_skipped_skill_never_runs(repo):
    repo.skill(cases=[SHARP])
    repo.skill("pay", cases=[SHARP])
    repo.settings(skills={"pay": {"side_effects": True}})
    result = audit(repo, "--max-trials", 2, "--parallel", 1)
    pay, zipcode = result.json["skills"]
    assert (pay["mutants"], result.json["trials"], result.code) == ([], 2, 3)
    assert "side effects" in pay["skip"]
    assert list(statuses(zipcode).values()) == ["caught", *["untested"] * 4]


def test_loose_cases_are_refused(repo):
    repo.skill()
    repo.write("loose/case-1.txt", "Find it.")
    result = audit(repo, "--cases", "loose")
    assert result.code == 2 and "belong to no skill" in result.stderr


def test_an_interrupt_keeps_what_was_found(repo, model):
    repo.skill(cases=[SHARP])
    usual = model.agent
    model.agent = lambda asked: usual(asked) if len(model.asked("agent")) <= 6 else model.stall(asked)
    process = repo.start("audit", "--json", "--confirm", 0, "--parallel", 1)
    wait_until(lambda: len(model.asked("agent")) == 7)
    process.send_signal(signal.SIGINT)
    (skill,) = json.loads(process.communicate(timeout=90)[0])["skills"]
    assert (list(statuses(skill).values()), process.returncode) == (["caught", *["untested"] * 4], 130)


@pytest.mark.parametrize(
    ("runner", "name", "source"),
    [
        ("python3", "a.py", "import sys\nprint('code:', sys.argv[1])"),
        ("sh", "a b.sh", 'echo "code: $1"'),
        ("env", "a", "#!/usr/bin/env python3\nimport sys\nprint('code:', sys.argv[1])"),
        ("node", "a.js", "console.log('code:', require('process').argv[2])"),
        ("node", "a.mjs", "import {argv} from 'process'; console.log('code:', argv[2])"),
        ("perl", "a.pl", 'print "code: $ARGV[0]\\n";'),
        ("ruby", "a.rb", 'puts "code: #{ARGV[0]}"'),
    ],
)
def test_a_stand_in_is_in_its_scripts_language_and_never_writes_through_a_link(repo, runner, name, source):
    if not shutil.which(runner):
        pytest.skip(f"{runner} is not installed")
    real = repo.write(f"real/{name}", source, executable=True)
    for kind, wanted in [("exit-1", (1, "")), ("no-output", (0, "")), ("wrong-values", (0, "code: 23 4\n"))]:
        script = repo.root / kind / name
        script.parent.mkdir()
        script.symlink_to(real)
        make_mutator(Mutant(kind, (name,)), PurePosixPath(kind))(repo.root)
        done = subprocess.run([runner, script, "12 3"], capture_output=True, text=True, env=repo.env)
        assert (done.returncode, done.stdout, done.stderr) == (*wanted, "")
    assert real.read_text() == source


@pytest.mark.parametrize(
    ("printed", "wrong"),
    [
        ("City: Seoul\n8.05 km\n", "City: Tiuam\n9.56 km\n"),
        ('{"ok": true, "n": [90, 1e-07], "s": "가"}\n', '{"ok": false, "n": [15, 2e-07], "s": "각"}\n'),
        ('note\n{"id1": 1}', 'puvi\n{"id1": 2}'),
    ],
)
def test_wrong_values_keep_their_labels(printed, wrong):
    assert mutate_output(printed) == wrong


@given(st.dictionaries(st.text(), st.integers() | st.booleans() | st.from_regex("[a-z0-9]+", fullmatch=True)))
def test_json_keeps_its_shape_and_none_of_its_values(data):
    changed = json.loads(mutate_output(json.dumps(data, indent=1)))
    assert {key: type(value) for key, value in changed.items()} == {k: type(v) for k, v in data.items()}
    assert all(changed[key] != data[key] for key in data)
