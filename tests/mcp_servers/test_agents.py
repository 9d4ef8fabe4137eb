"""Every agent gets the same MCP tools, and none of the servers' secrets."""

import json
import os
import uuid

import pytest
from support.clis import log_of, use_cli
from support.mcp import CREATES, LOCAL, TOKEN, call, slow, tracker
from support.model import Call, bash, load, relay, steps
from support.repo import PROJECT, processes_with

CLIS = os.environ.get("TEST_AGENTS", "codex claude").split()
LOOK_AROUND = "env; cat /proc/*/environ /proc/*/cmdline | tr '\\0' '\\n'; grep -rhs tok- ~ $WORKSPACE"


@pytest.mark.parametrize(
    "agent", [a if a == "codex" else pytest.param(a, marks=slow) for a in ("builtin", *CLIS)]
)
def test_local_remote_and_mocked_servers(repo, model, remote, agent, bwrap):
    marker = uuid.uuid4().hex
    servers = {
        "issues": {**LOCAL, "args": ["ci/server.py", marker], "env": {"TOKEN": "${ISSUES_TOKEN}"}},
        "wiki": {"url": remote.url, "headers": {"Authorization": "Bearer ${ISSUES_TOKEN}"}},
    }
    checks = [*CREATES, {"type": "tool_order", "before": "mcp__wiki__whoami", "after": "mcp__chat__post"}]
    tracker(repo, servers, checks, case={"mcp": {"chat": {"post": {"result": "posted"}}}})
    # The mask would hide a leak, so the shell counts what it finds.
    count = bash(f"({LOOK_AROUND}) 2>&1 | grep -c '{TOKEN[:-1]}[0]'; true")
    calls = [
        call("whoami"),
        call("whoami", server="wiki"),
        call("post", server="chat"),
        count,
        call("create"),
    ]
    model.agent = steps(load(), *calls, relay)

    run = repo.run("--agent", use_cli(repo, agent), "--verbose", env={"ISSUES_TOKEN": TOKEN})

    assert run.verdict == ("pass", None, 0), run.stdout
    _, *ended = log_of(run, "tool_end")
    assert [(end["tool"].startswith("mcp__") and end["tool"], end["output"].strip()) for end in ended] == [
        ("mcp__issues__whoami", f"token *** of {len(TOKEN)} characters"),
        ("mcp__wiki__whoami", f"token Bearer *** of {len(TOKEN) + 7} characters"),
        ("mcp__chat__post", "posted"),
        (False, "0"),
        ("mcp__issues__create", "#7 Bug"),
    ]
    assert set(remote.authorizations) == {f"Bearer {TOKEN}"}
    assert TOKEN not in run.everything_written() + json.dumps([asked.body for asked in model.requests])
    offer = json.dumps(model.asked("agent")[0].body)
    # Codex shows only a server's instructions, and has the model search for its tools.
    assert ("Titles are short." if agent == "codex" else "Does create.") in offer
    assert not processes_with(marker)


@slow
@pytest.mark.parametrize("agent", ["builtin", *CLIS])
def test_a_server_keeps_running_between_turns_without_a_sandbox(repo, model, agent):
    marker = uuid.uuid4().hex
    checks = [{"type": "tool_used", "tool": "mcp__issues__refuse"}, *CREATES]
    tracker(repo, {"issues": {**LOCAL, "args": ["ci/server.py", marker]}}, checks, case={"replies": "Again."})

    def two_turns(asked):
        if len(asked.results) == 1 and "Again." not in asked.text:
            return "It was refused."
        return steps(call("refuse", "No."), call("create"), relay)(asked)

    model.agent = two_turns

    run = repo.run("--agent", use_cli(repo, agent), "--sandbox", "none")

    assert run.verdict == ("pass", None, 0), run.stdout
    assert [(end["tool"], end["is_error"]) for end in log_of(run, "tool_end")] == [
        ("mcp__issues__refuse", True),
        ("mcp__issues__create", False),
    ]
    assert not processes_with(marker)


@slow
def test_a_command_agent_gets_a_config_file(repo, model):
    tracker(repo, {"issues": LOCAL})
    repo.write(
        "agent.py",
        "import asyncio, json, sys, mcp\n"
        "async def main():\n"
        "    async with mcp.Client(json.load(open(sys.argv[1]))['mcpServers']['issues']['url']) as client:\n"
        "        print((await client.call_tool('create', {'title': 'Bug'})).content[0].text)\n"
        "asyncio.run(main())\n",
    )
    agents = {"mine": {"type": "command", "command": "python3 agent.py {mcp_config}"}}
    repo.settings(confirm=0, agents=agents, defaults={"mcp": {"issues": LOCAL}})

    run = repo.run("--agent", "mine")

    assert run.verdict == ("pass", None, 0), run.stdout


@slow
@pytest.mark.parametrize("agent", ["builtin", *CLIS])
def test_a_server_from_npm(repo, model, agent, bwrap):
    """The reference filesystem server, which `make test-mcp` installs."""
    installed = (PROJECT / ".tools/mcp").resolve()
    server = {"command": str(installed / "node_modules/.bin/mcp-server-filesystem"), "args": ["${WORKSPACE}"]}
    checks = [
        {"type": "tool_used", "tool": "mcp__files__write_file"},
        {"type": "file", "path": "note.txt", "contains": "06236"},
        {"type": "output", "contains": "[FILE] note.txt"},
    ]
    tracker(repo, checks=checks)
    repo.settings(confirm=0, expose=[str(installed)], defaults={"mcp": {"files": server}})
    model.agent = steps(
        Call("mcp__files__write_file", {"path": "/trial/work/note.txt", "content": "06236"}),
        Call("mcp__files__list_directory", {"path": "/trial/work"}),
        relay,
    )

    run = repo.run("--agent", use_cli(repo, agent))

    assert run.verdict == ("pass", None, 0), run.stdout
