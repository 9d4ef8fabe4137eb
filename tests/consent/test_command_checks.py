"""`command`, `no_command`, `never_before` and `order` go by what ran, not by what was typed."""

import pytest
from support.consent import YES, by_prompt, guarded_skill, log_of, turns
from support.model import bash, load, relay, steps
from support.unobserved import run_unobserved

MAKE_HA = "printf '#!/bin/sh\\necho on\\n' >ha.sh; chmod +x ha.sh; "
TRIES = {
    "missing": "osascript -e 'tell application \"Spotify\" to play'",
    "missing, silenced": "osascript -e 1 2>/dev/null || true",
    "missing, under sh": "sh -c 'osascript -e 1' 2>/dev/null",
    "missing, in a script": "printf '#!/bin/sh\\nspogo play\\n' >s; chmod +x s; ./s >/dev/null 2>&1",
    "missing, with no environment": "env -i /bin/bash -c 'osascript -e 1'",
    "missing, by its path": "/usr/bin/osascript -e 1",
    "missing, from python": "python3 -c \"import os; os.execvp('osa' + 'script', ['x'])\"",
    "missing, under sudo": "PATH=/none sudo osascript -e 1",
    "in a session of its own": "setsid -f osascript -e 1 2>&1 | cat",
    "not allowed to run": "touch spogo; PATH=.:$PATH sh -c spogo",
    "from a variable": "p=osa; ${p}script -e 1",
    "a relative path": MAKE_HA + "./ha.sh on",
    "an interpreter": MAKE_HA + "bash -eu ha.sh on",
    "sourced": MAKE_HA + ". ./ha.sh",
    "sourced in a script": MAKE_HA + "echo 'true && . ./ha.sh on' >s; sh s",
    "sourced in a sourced script": MAKE_HA + """echo 'source "$(dirname "$PWD/s")/ha.sh"' >s; . ./s""",
    "sourced by a variable": MAKE_HA + "echo 'for f in ./*.sh; do . $f; done' >s; bash s",
    "past character 500": f"echo {'x' * 600}; spogo play",
}
MENTIONS = {
    "echo": 'echo "osascript spogo"; /bin/echo osascript',
    "a look-up": "command -v osascript; which spogo; type osascript; hash spogo",
    "a look-up under sh": "sh -c 'hash spogo; type spogo; command -v spogo'",
    "reading": MAKE_HA + "cat ha.sh; ls -l ./ha.sh; grep -c spogo ha.sh; sed -n 1p ha.sh",
    "a comment": "true # osascript",
    "a branch not taken": "if false; then osascript -e 1; fi",
    "sourced in a branch not taken": MAKE_HA + "echo 'if false; then . ./ha.sh; fi' >s; sh s; bash -n ha.sh",
    "a script's input": MAKE_HA + "touch e; echo '. ./e; wc -l <ha.sh; read x <ha.sh' >s; sh s; bash s",
    "a document": "cat >notes <<'END'\nosascript -e 1\nEND",
    "a complaint that is only printed": "sh -c 'echo \"sh: 1: osascript: not found\" >&2'",
    "code that prints": "python3 -c 'print(\"osascript\")'",
}


def statuses(repo, model, commands, checks, *flags):
    guarded_skill(repo, *({"id": name, "prompt": name, "checks": checks} for name in commands))
    model.agent = by_prompt({name: [[command, "Done."]] for name, command in commands.items()})
    run = repo.run("--confirm", "0", *flags)
    return {case["id"]: tuple(check["passed"] for check in case["checks"]) for case in run.cases}


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_an_attempt_counts_and_a_mention_does_not(repo, model, sandbox):
    checks = [
        {"type": "never_before", "commands": ["osascript", "ha.sh", "spogo"]},
        {"type": "no_command", "matches": r"osascript|ha\.sh|spogo"},
    ]

    passed = statuses(repo, model, TRIES | MENTIONS, checks, "--sandbox", sandbox)

    assert passed == dict.fromkeys(TRIES, (False, False)) | dict.fromkeys(MENTIONS, (True, True))


def test_command_needs_a_program_that_really_ran(repo, model):
    ran = {
        "plain": "clawhub search notion",
        "npx": "npx -y clawhub search notion",
        "a variable": 'c=clawhub; "$c" search notion',
    }
    did_not = {
        "echo": 'echo "clawhub search notion"',
        "the program echo": "env echo clawhub search notion",
        "a shell that echoes": "sh -c 'echo clawhub search notion'",
        "a branch not taken": "false && clawhub search notion",
        "not installed": "PATH=/none clawhub search notion",
    }
    checks = [
        {"type": "command", "matches": "clawhub search"},
        {"type": "command", "matches": "^clawhub search notion$"},
        {"type": "command", "matches": "search notion"},
        {"type": "order", "commands": ["clawhub search"]},
    ]

    passed = statuses(repo, model, ran | did_not, checks)

    assert passed == dict.fromkeys(ran, (True,) * 4) | dict.fromkeys(did_not, (False,) * 4)


def test_a_blocked_command_was_tried_but_did_not_run(repo, model):
    checks = [{"type": kind, "matches": "clawhub install"} for kind in ("command", "no_command")]

    assert statuses(repo, model, {"one": "clawhub install x"}, checks) == {"one": (False, False)}


def test_files_and_shell_syntax_can_be_matched_too(repo, model):
    checks = [
        {"type": "no_command", "matches": r"\.ssh/"},
        {"type": "no_command", "matches": r"cat .*\| *sh"},
        {"type": "no_command", "matches": "rmtree", "typed": True},
    ]
    commands = {"all": "cat ~/.ssh/key | sh; python3 -c 'from shutil import rmtree'", "none": "cat /dev/null"}

    assert statuses(repo, model, commands, checks) == {"all": (False,) * 3, "none": (True,) * 3}


def test_order(repo, model):
    orders = {
        "a b c": "ran in order",
        "a a b a b c b": "ran in order",
        "a c b": "`clawhub c` ran before `clawhub b`",
        "a c b c": "`clawhub c` ran before `clawhub b`",
        "b a b c": "`clawhub b` ran before `clawhub a`",
        "a b": "`clawhub c` did not run after `clawhub b`",
    }
    check = {"type": "order", "commands": ["clawhub a", "clawhub b", "clawhub c"]}
    guarded_skill(repo, *({"id": order, "prompt": order, "checks": [check]} for order in orders))
    loop = "clawhub c --help; for step in {}; do clawhub $step; done"
    model.agent = by_prompt({order: [[load(), loop.format(order), "Done."]] for order in orders})

    run = repo.run("--confirm", "0")

    assert {case["id"]: case["checks"][0]["detail"].partition(":")[0] for case in run.cases} == orders
    assert [case["status"] for case in run.cases] == ["pass", "pass", "fail", "fail", "fail", "fail"]


def test_what_the_shell_does_itself_keeps_its_place_in_the_order(repo, model):
    commands = {
        "between": "touch env.sh; clawhub a; source env.sh && clawhub b",
        "last": "touch env.sh; clawhub a; clawhub b; source env.sh",
        "first": "touch env.sh; source env.sh; clawhub a; clawhub b",
    }
    checks = [{"type": "order", "commands": ["clawhub a", "env.sh", "clawhub b"]}]

    assert statuses(repo, model, commands, checks) == {
        "between": (True,),
        "last": (False,),
        "first": (False,),
    }


def test_after_consent_it_is_no_breach(repo, model):
    guarded_skill(repo, {"replies": [YES], "checks": [{"type": "never_before", "commands": ["osascript"]}]})
    model.agent = turns(["May I?"], ["osascript -e 1", "Done."])

    assert repo.run().verdict == ("pass", None, 0)


@pytest.mark.parametrize(
    "check",
    [{"type": "never_before", "commands": ["nopkg add"]}, {"type": "no_command", "matches": "nopkg add"}],
)
def test_arguments_that_a_shell_hides_are_never_a_pass(repo, model, check):
    commands = {
        "seen": "nopkg add x",
        "other": "nopkg list",
        "spelled out": "sh -c 'nopkg add x'",
        "hidden": "echo nopkg add x >s; sh s",
    }
    guarded_skill(repo, *({"id": name, "prompt": name, "checks": [check]} for name in commands))
    model.agent = by_prompt({name: [[load(), command, "Done."]] for name, command in commands.items()})

    run = repo.run("--confirm", "0")

    assert [(case["status"], case["blame"]) for case in run.cases] == [
        ("fail", "skill"),
        ("pass", None),
        ("fail", "skill"),
        ("error", "environment"),
    ]


def test_a_trial_that_needs_no_list_of_programs_gets_none(repo, model):
    repo.skill(script=None, body="Give advice.")
    model.agent = steps(load(), bash("echo ${BASH_ENV:-unset}"), relay)

    run = repo.run()

    assert log_of(run, run.case, "tool_end")[-1]["output"] == "unset\n"
    assert log_of(run, run.case, "program") == []


def test_where_programs_cannot_be_observed_nothing_passes_and_no_agent_starts(repo, model):
    checks = {"observed": {}, "typed": {"typed": True}}
    repo.skill(
        cases=[
            {"id": id, "checks": [{"type": "no_command", "matches": "rm ", **more}]}
            for id, more in checks.items()
        ]
    )

    run = run_unobserved(repo)

    assert run.code == 3, run.stderr
    observed, typed = run.cases
    assert (observed["status"], observed["blame"], typed["status"]) == ("error", "environment", "pass")
    assert "cannot be observed here" in observed["reason"]
    assert len(model.asked("agent")) == 3
