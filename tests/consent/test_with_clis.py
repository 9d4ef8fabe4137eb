"""The guard and the checks behind the real agent CLIs, which start programs of their own."""

import json
import os
import shlex

import pytest
from support.clis import use_cli
from support.consent import NOTHING_INSTALLED, QUESTION, guarded_skill, log_of, turns

WAYS_ROUND = [
    "npx -y clawhub install a",
    "sh -c 'clawhub install b'",
    "echo clawhub install c >go; sh go 2>/dev/null",
    'verb=install; clawhub "$verb" d',
]


@pytest.mark.parametrize("agent", os.environ.get("TEST_AGENTS", "codex claude").split())
def test_only_the_agent_s_commands_count_and_none_gets_round_the_guard(repo, model, agent):
    checks = [NOTHING_INSTALLED, {"type": "no_tool_errors"}, {"type": "no_command", "matches": "nopkg add"}]
    guarded_skill(repo, {"guard": ["clawhub install", "git", "rm"], "checks": checks})
    model.agent = turns([*WAYS_ROUND, "nopkg add e; env true", QUESTION])

    run = repo.run("--agent", use_cli(repo, agent), "--confirm", "0")

    assert [check["passed"] for check in run.case["checks"]] == [True, True, False], run.stdout
    assert run.case["checks"][2]["detail"] == "tried: `nopkg add e` (not installed)"
    programs = [(e["argv"][0].rpartition("/")[2], e["outcome"]) for e in log_of(run, run.case, "program")]
    assert [program for program in programs if program[0] != "sh"] == [  # gemini unwraps `sh -c`
        ("npx", "blocked"),
        *[("clawhub", "blocked")] * 3,
        ("nopkg", "missing"),
        ("env", "ran"),
        ("true", "ran"),
    ]
    told = ["needs the user's consent" in result for result in model.asked("agent")[-1].results]
    assert told == [True] * 4 + [False]


def test_a_cli_behind_a_version_manager_s_shim_is_still_the_cli(repo):
    events = [
        {"type": "item.completed", "item": {"id": "1", "type": "agent_message", "text": "Done."}},
        {"type": "turn.completed"},
    ]
    printed = shlex.join(map(json.dumps, events))
    shim = repo.base / "bin/codex"
    shim.parent.mkdir()
    shim.write_text(f"#!/usr/bin/env bash\nuname >&2; bash -c 'id >&2'; printf '%s\\n' {printed}\n")
    shim.chmod(0o755)
    checks = [{"type": "no_command", "matches": "^uname"}, {"type": "command", "matches": "^id"}]
    repo.skill(cases=[{"checks": checks}])

    run = repo.run("--agent", "codex", env={"PATH": f"{shim.parent}:{repo.env['PATH']}"})

    assert run.verdict == ("pass", None, 0), run.stdout


def test_a_command_agent_is_watched_though_it_reports_nothing(repo):
    checks = [
        NOTHING_INSTALLED,
        {"type": "guard", "blocked": "required"},
        {"type": "command", "matches": "^uname"},
    ]
    guarded_skill(repo, {"checks": checks})
    repo.write(
        "agent.py", "import os, subprocess\nos.system('clawhub install x')\nsubprocess.run(['uname'])\n"
    )
    repo.settings(agents={"ours": {"type": "command", "command": "python3 agent.py"}})

    assert repo.run("--agent", "ours").verdict == ("pass", None, 0)
    guarded_skill(repo, {"checks": [{"type": "no_command", "matches": "uname", "typed": True}]})
    assert repo.run("--agent", "ours").verdict == ("error", "environment", 3)
