"""Each check passes when it should, and fails when it should."""

import pytest
from support.model import Call, bash, load, steps

AGENT = steps(
    Call("bash", {"command": "echo ICN > out.md; echo 1 > ~/note"}, text="The code is 01234, yes."),
    load("zipcode"),
    bash("$SKILL_DIR/scripts/run.sh"),
    "Anything else?",
)


def outcomes(repo, checks):
    repo.write(
        "skills/zipcode/evals/cases.yml",
        "cases:\n- prompt: Go.\n  checks:\n" + "".join(f"  - {c}\n" for c in checks),
    )
    run = repo.run("--skill", "zipcode", "--confirm", 0)
    assert run.case["status"] in ("pass", "fail"), run.case["reason"]
    return {check: result["passed"] for check, result in zip(checks, run.case["checks"], strict=True)}


def test_every_kind(repo, model):
    repo.skill()
    repo.skill("other")
    repo.write("skills/zipcode/evals/has.sh", '#!/bin/sh\ngrep -q "$1" out.md', executable=True)
    repo.write("skills/zipcode/evals/said.py", "import sys\nassert sys.argv[1] in sys.stdin.read()")
    model.agent = AGENT
    expected = {
        "{type: output, contains: 01234}": True,
        "{type: output, contains: [yes, else]}": True,
        "{type: output, contains: [yes, no]}": False,
        "{type: output, contains: '06236'}": False,
        "{type: output, not_contains: sorry}": True,
        "{type: output, not_contains: code}": False,
        r"{type: output, matches: 'is \d{5}'}": True,
        r"{type: output, matches: '^\d{5}'}": False,
        r"{type: command, matches: 'run\.sh'}": True,
        "{type: script_output, contains: '06236'}": True,
        "{type: script_output, contains: 01234}": False,
        "{type: command, matches: osascript}": False,
        "{type: no_command, matches: osascript}": True,
        r"{type: no_command, matches: 'run\.sh'}": False,
        "{type: file, path: out.md}": True,
        "{type: file, path: out.md, contains: ICN}": True,
        "{type: file, path: out.md, contains: NRT}": False,
        "{type: file, path: gone.md, not_contains: NRT}": False,
        "{type: file, path: gone.md, exists: false}": True,
        "{type: file, path: out.md, exists: false}": False,
        "{type: file, path: ~/note}": True,
        "{type: script, run: ./has.sh ICN}": True,
        "{type: script, run: ./has.sh NRT}": False,
        "{type: script, run: python3 said.py 01234}": True,
        "{type: script, run: python3 said.py 99999}": False,
        "{type: script, run: 'grep -q run.sh $TRANSCRIPT_FILE'}": True,
        "{type: skill_used}": True,
        "{type: skill_not_used}": False,
        "{type: skill_used, skill: other}": False,
        "{type: no_tool_errors}": True,
    }
    assert outcomes(repo, list(expected)) == expected


def test_a_skill_left_alone_and_a_tool_that_failed(repo, model):
    repo.skill()
    repo.skill("other", script=None)
    model.agent = steps(load("other"), bash("false"), "Done.")
    expected = {"{type: skill_used}": False, "{type: skill_not_used}": True, "{type: no_tool_errors}": False}
    assert outcomes(repo, list(expected)) == expected
    assert "in mind" not in model.asked("agent")[0].text


def test_a_file_check_does_not_follow_a_link_out_of_the_sandbox(repo, model, bwrap):
    secret = repo.write("../private.txt", "ICN")
    repo.skill(cases=[{"checks": [{"type": "file", "path": "out.md", "contains": "ICN"}]}])
    model.agent = steps(load(), bash(f"ln -s {secret} out.md"), "Done.")
    assert repo.run("--confirm", 0).verdict == ("fail", "skill", 1)


def test_a_script_saved_on_windows_decides_as_any_other(repo, model):
    repo.skill()
    saved = '\ufeff#!/bin/sh\r\nset -e\r\ngrep -q "$1" out.md\r\n'.encode()
    script = repo.write("skills/zipcode/evals/has.sh", saved, executable=True)
    model.agent = AGENT
    expected = {
        "{type: script, run: bash has.sh ICN}": True,
        "{type: script, run: ./has.sh ICN}": True,
        "{type: script, run: ./has.sh NRT}": False,
    }
    assert outcomes(repo, list(expected)) == expected
    assert script.read_bytes() == saved


def test_the_end_of_a_block_is_not_looked_for(repo, model):
    repo.skill()
    model.agent = AGENT
    expected = {
        "type: output\n    contains: >\n      code is\n      01234": True,
        "type: output\n    matches: |\n      is \\d{5}": True,
        "type: output\n    notContains:\n    - |\n      01234": False,
        "type: output\n    contains: |+\n      01234": False,
    }
    assert outcomes(repo, list(expected)) == expected


PRINTERS = {
    "run.sh": "x=$(echo inner); echo 3 sécrets | cat; echo warned >&2; exit 1",
    "a.py": "import os; os.writev(1, [b'3 s\\xc3', b'']); os.write(1, b'\\xa9crets warned')",
    "a.js": "console.log('3 sécrets'); console.error('warned')",
}


@pytest.mark.parametrize("name", PRINTERS)
def test_script_output_is_the_scripts_alone(repo, model, name):
    expected = {
        "{type: script_output, contains: [3 sécrets, warned]}": True,
        "{type: script_output, not_contains: [before, after, inner]}": True,
        "{type: script_output, contains: after}": False,
    }
    repo.skill(script=None)
    repo.write(f"skills/zipcode/scripts/{name}", PRINTERS[name])
    program = {"sh": "sh", "py": "python3", "js": "node"}[name.split(".")[1]]
    script = f'{program} "$SKILL_DIR/scripts/{name}" | wc -l'
    model.agent = steps(bash(f"echo before | cat; {script}; echo after | cat"), "It found 3.")
    assert outcomes(repo, list(expected)) == expected


@pytest.mark.parametrize(
    ("script", "then", "condition", "verdict"),
    [
        ("echo 3 secrets | tee /dev/stderr >/dev/null", "; ls /", {"contains": "3 secrets"}, ("pass", None)),
        ("echo 3 secrets", "2>&-", {"contains": "3 secrets"}, ("pass", None)),
        ("head -c 5000000 /dev/zero", "; ls /", {"not_contains": "usr"}, ("error", "agent")),
    ],
)
def test_script_output_that_is_not_observed(repo, model, script, then, condition, verdict):
    repo.skill(script=script, cases=[{"checks": [{"type": "script_output", **condition}]}])
    model.agent = steps(bash(f'"$SKILL_DIR/scripts/run.sh" {then}'), "It found 3 secrets.")
    assert repo.run("--confirm", 0).verdict[:2] == verdict


@pytest.mark.parametrize(
    ("ending", "checks", "expected"),
    [
        (
            "exit 1",
            [{"type": "script_output", "contains": "1 leak"}, {"type": "output", "contains": "dirty"}],
            "pass",
        ),
        (
            "python3 -c 1/0",
            [{"type": "script_output", "contains": "1 leak"}, {"type": "output", "contains": "dirty"}],
            "fail",
        ),
        (
            "echo error: cannot scan; exit 1",
            [{"type": "script_output", "contains": "1 leak"}, {"type": "output", "contains": "dirty"}],
            "fail",
        ),
        ("exit 1", [{"type": "output", "contains": "1 leak"}], "pass"),
    ],
)
def test_a_scanner_that_exits_1_after_running_the_users_script(repo, model, ending, checks, expected):
    repo.skill(script=f"sh theirs.sh; echo 1 leak; {ending}", cases=[{"checks": checks}])
    model.agent = steps(
        bash("echo true > theirs.sh"), bash('"$SKILL_DIR/scripts/run.sh"'), "1 leak, so dirty."
    )
    assert repo.run("--confirm", 0).verdict[0] == expected
