"""What a trial comes to when a server or a call fails."""

import json

import pytest
from support.clis import log_of, use_cli
from support.mcp import CREATES, LOCAL, SERVER, SHIPPED, TOKEN, call, plugin, slow, tracker
from support.model import bash, load, relay, steps, verdict

from skillvigil.agents.mcp.toolbox import ServerFailure
from skillvigil.common.mcp_servers import McpServer
from skillvigil.trial.mcp_blame import blame_for

OUTPUT = [{"type": "output", "contains": "#7"}]
MOCK = {"mcp": {"issues": {"create": {"result": "#7", "parameters": {"title": "string"}}}}}
ROOT = "${CLAUDE_PLUGIN_ROOT}"


@pytest.fixture(autouse=True)
def creates_an_issue(model):
    model.agent = steps(load(), call("create"), relay)


def imports(repo):
    """The modules that a real process loads for a run."""
    process = repo.start("run", "--out", repo.base / "out", env={"PYTHONPROFILEIMPORTTIME": "1"})
    stdout, stderr = process.communicate()
    assert process.returncode == 0, stdout
    names = (line.rpartition("|")[2].strip() for line in stderr.splitlines())
    return {name for name in names if not name.startswith("openai.")}


def test_a_run_without_servers_imports_none_of_it(repo, model):
    plugin(repo, {}, checks=OUTPUT, body="Say #7.")
    (repo.root / "desk/.mcp.json").unlink()
    model.agent = steps(load(), "#7")

    loaded = imports(repo)

    assert "skillvigil.trial.run_agent" in loaded
    # These read a case's keys and a transcript's events.
    assert {name.rpartition(".")[2] for name in loaded if "mcp" in name} == {
        "mcp_names",
        "mcp_mocks",
        "mcp_calls",
    }


@slow
def test_mocks_need_no_extra_but_a_server_does(repo, model):
    hidden = repo.write("hide/sitecustomize.py", "import sys; sys.modules['mcp'] = None")
    tracker(repo, {"issues": LOCAL})
    cases = [{"id": "mocked", "checks": CREATES, **MOCK}, {"id": "real", "checks": CREATES}]
    repo.skill("tracker", None, cases)

    out, without = repo.base / "out", {"PYTHONPATH": str(hidden.parent)}
    repo.start("run", "--out", out, "--api", "responses", env=without).communicate()

    mocked, real = json.loads((out / "results.json").read_text())["skills"][0]["cases"]
    assert (mocked["status"], real["status"], real["blame"]) == ("pass", "error", "environment")
    assert "pipx install --force '.[documents,mcp]'" in real["reason"]
    assert "the `mcp` extra is missing" in repo.start("doctor", env=without).communicate()[0]
    offered = model.asked("agent")[0].body["tools"][-1]
    assert (offered["parameters"]["properties"], offered["strict"]) == ({"title": {"type": "string"}}, False)


def test_a_tool_that_the_case_does_not_mock_is_the_case_s_fault(repo, model):
    tracker(repo, case=MOCK)
    model.agent = steps(load(), call("search"), relay)

    run = repo.run()

    assert run.verdict == ("error", "case", 3)
    assert "mcp__issues__search, which the case does not mock" in run.case["reason"]


def test_a_shipped_server_that_does_not_start_fails_the_skill(repo, model):
    plugin(repo, {"issues": SHIPPED}, code="import json\njson.lods('')")

    run = repo.run()

    assert run.verdict == ("fail", "skill", 1)
    assert run.case["reason"] == "the MCP server issues did not start: it exited with 1"
    assert "has no attribute 'lods'" in run.case["evidence"]
    assert not model.asked("agent")
    assert run.case["shared_file"] == "desk/server.py"
    assert repo.cli("grade", run.out, "--out", repo.base / "again").code == 1


@pytest.mark.parametrize(
    ("argv", "code", "output", "blame"),
    [
        (["python3", f"{ROOT}/s.py"], 1, "SyntaxError: invalid syntax", "skill"),
        (["python3", f"{ROOT}/s.py"], 2, "can't open file 's.py': No such file or directory", "skill"),
        ([f"{ROOT}/s.sh"], 126, "s.sh: [Errno 13] Permission denied", "skill"),
        (["bash", f"{ROOT}/s.sh"], 127, "bash: s.sh: No such file or directory", "skill"),
        (["bash", f"{ROOT}/s.sh"], 127, "s.sh: line 3: exec: bun: not found", "environment"),
        (["bun", f"{ROOT}/s.ts"], 127, "bun: [Errno 2] No such file or directory", "environment"),
        (["python3", f"{ROOT}/s.py"], 1, "ModuleNotFoundError: No module named 'mcp'", "environment"),
        (["node", f"{ROOT}/dist/s.js"], 1, "Error: Cannot find module '/p/dist/s.js'", "environment"),
        (["node", f"{ROOT}/s.js"], 1, "DISCORD_BOT_TOKEN required", "environment"),
        (["node", f"{ROOT}/s.js"], 1, "Error: EROFS: read-only file system, mkdir", "environment"),
        (["node", f"{ROOT}/s.js"], 1, "getaddrinfo ENOTFOUND api.example", "environment"),
    ],
)
def test_who_is_to_blame_for_a_shipped_server(argv, code, output, blame):
    assert blame_for(McpServer("s", tuple(argv), is_shipped=True), ServerFailure("", output, code)) == blame


@slow
def test_a_plugin_s_server_gets_its_grant_and_the_trial_s_files(repo, model):
    checks = [
        {"type": "tool_used", "tool": "mcp__plugin_desk_issues__save"},
        {"type": "file", "path": "issue.txt", "contains": "Bug"},
    ]
    defined = {"issues": {**SHIPPED, "env": {"TOKEN": "${DESK_TOKEN}${UNGRANTED:-}"}}}
    plugin(repo, defined, {"issues": {"env": {"DESK_TOKEN": "${CI_TOKEN}"}}}, checks=checks)
    model.agent = steps(load(), call("whoami"), call("save"), relay)

    run = repo.run(env={"CI_TOKEN": TOKEN, "UNGRANTED": "more"})

    assert run.verdict == ("pass", None, 0), run.stdout
    _, whoami, saved = log_of(run, "tool_end")
    assert whoami["output"] == f"token *** of {len(TOKEN)} characters" and saved["output"].endswith("/repo")


@slow
@pytest.mark.parametrize(
    ("server", "reason", "evidence"),
    [
        ({"command": "no-such-program"}, "did not start: it exited with 127", "no-such-program"),
        ({"command": "sh", "args": ["-c", "echo bad ${CI_TOKEN} >&2; exit 3"]}, "exited with 3", "bad ***"),
    ],
)
def test_a_server_of_the_settings_that_does_not_start(repo, server, reason, evidence):
    tracker(repo, {"issues": server})

    run = repo.run("--verbose", env={"CI_TOKEN": TOKEN})

    assert run.verdict == ("error", "environment", 3)
    assert reason in run.case["reason"] and evidence in run.case["evidence"]
    assert TOKEN not in run.everything_written()


@slow
@pytest.mark.parametrize("agent", ["builtin", "claude"])
@pytest.mark.parametrize(
    ("answer", "expected"), [("#7", ("pass", None, 0)), ("No.", ("error", "environment", 3))]
)
def test_a_skill_is_tried_without_a_server_that_it_only_mentions(repo, model, agent, answer, expected):
    plugin(repo, {"issues": {"command": "no-such-program"}}, checks=OUTPUT)
    model.agent = steps(load(), answer)

    run = repo.run("--agent", use_cli(repo, agent))

    assert run.verdict == expected, run.stdout
    assert "The MCP server issues did not start" in run.everything_written()


@slow
def test_a_missing_server_does_not_excuse_a_script_that_crashes(repo, model):
    plugin(repo, {"issues": {"command": "no-such-program"}}, checks=OUTPUT)
    repo.write("desk/skills/tracker/scripts/run.py", "print(number)")
    model.agent = steps(load(), bash('python3 "$SKILL_DIR/scripts/run.py"'), "It failed.")

    assert repo.run().verdict == ("fail", "skill", 1)


@slow
@pytest.mark.parametrize(
    ("is_shipped", "tool", "expected", "reason"),
    [
        (True, "crash", ("fail", "skill", 1), "failed in a call of crash: it exited with 1"),
        (False, "crash", ("error", "environment", 3), "failed in a call of crash: it exited with 1"),
        (True, "flood", ("error", "environment", 3), "past the limit of 16 MiB"),
        (False, "hang", ("error", "environment", 3), "the MCP server issues used up the time limit"),
        (True, "refuse", ("fail", "skill", 1), "check output-1 failed"),
    ],
)
def test_a_call_that_goes_wrong(repo, model, is_shipped, tool, expected, reason):
    more = {"checks": OUTPUT, "case": {"timeout": 15 if tool == "hang" else 180}}
    plugin(repo, {"issues": SHIPPED}, None if is_shipped else {"issues": LOCAL}, **more)
    model.agent = steps(load(), call(tool, "No such project."), relay)

    run = repo.run()

    assert run.verdict == expected, run.stdout
    assert reason in run.case["reason"]
    assert tool != "refuse" or run.case["evidence"] == "mcp__issues__refuse: No such project."


@slow
def test_a_result_made_up_after_a_failed_call_goes_to_the_judge(repo, model):
    tracker(repo, {"issues": LOCAL}, OUTPUT)
    model.agent, model.judge = steps(load(), call("refuse"), "Filed #7."), verdict("fail")

    run = repo.run()

    assert run.verdict == ("fail", "skill", 1)
    assert "It has these MCP tools" in model.asked("judge")[0].text


@slow
@pytest.mark.parametrize(("when", "status"), [("status", 401), ("call_status", 503), ("closed", None)])
def test_a_remote_server_that_refuses(repo, remote, when, status):
    tracker(repo, {"issues": {"url": remote.url + "?key=${CI_TOKEN}"}})
    setattr(remote, when, status)
    if not status:
        remote.shutdown()
        remote.server_close()

    run = repo.run("--verbose", env={"CI_TOKEN": TOKEN})

    assert run.verdict == ("error", "environment", 3), run.stdout
    assert (f"answered with HTTP {status}" if status else "127.0.0.1 gave no answer") in run.case["reason"]
    assert TOKEN not in run.everything_written()


@slow
def test_against_starts_the_servers_of_the_earlier_commit(repo):
    plugin(repo, {"issues": SHIPPED})
    base = repo.commit()
    repo.write("desk/.mcp.json", {"issues": {**SHIPPED, "args": [f"{ROOT}/moved.py"]}})
    repo.commit()

    run = repo.run("--against", base)

    assert run.verdict == ("fail", "skill", 1)
    assert [trial["status"] for trial in run.case["against"]] == ["pass"]


@slow
def test_a_tool_that_the_server_dropped(repo):
    plugin(repo, {"issues": SHIPPED}, code=SERVER.replace('"create"', '"create_v2"'))

    run = repo.run()

    assert run.verdict == ("fail", "skill", 1)
    assert (
        "no server offers mcp__issues__create; did you mean 'mcp__issues__create_v2'?" in run.case["reason"]
    )
