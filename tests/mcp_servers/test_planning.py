"""Which servers a case gets, and when it is skipped. No server is started."""

import pytest
from support.mcp import LOCAL, SHIPPED, TOKEN, plugin, tracker
from support.repo import KEY

from skillvigil.common.errors import InputError
from skillvigil.planning.plan import make_plan
from skillvigil.planning.project import open_project
from skillvigil.planning.secrets import build_masker
from skillvigil.planning.selection import Selection

OUTPUT = [{"type": "output", "contains": "#7"}]
REMOTE = {"type": "http", "url": "https://issues.example/mcp"}
MOCK = {"mcp": {"issues": {"create": {"result": "#7"}}}}


def plan_of(repo, **environ):
    return make_plan(open_project(repo.root), Selection(), {"OPENAI_API_KEY": KEY, **environ})


def planned(repo, **environ):
    """The reason why the only case does not run, or else its real servers and whether each is required."""
    (target,) = plan_of(repo, **environ).targets
    (case,) = target.cases
    if outcome := target.known_outcome(case):
        return f"{outcome.status}: {outcome.reason}"
    return case.mcp and {server.name: server.is_required for server in case.mcp.servers}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ({"body": "Write a haiku."}, None),
        ({"body": "Ask the Issues server."}, {"issues": False}),
        ({"body": "Use the MCP tools."}, {"issues": False}),
        ({"front": "allowed-tools: mcp__plugin_desk_issues__create", "body": ""}, {"issues": True}),
        ({"checks": [{"type": "tool_used", "tool": "mcp__issues__create"}], "body": ""}, {"issues": True}),
        ({"case": MOCK}, {}),
        ({"servers": {"issues": {"enabled": False}}}, None),
        ({"servers": {"wikki": {}}}, "error: `mcp.wikki` in the settings has no `command` or `url`"),
        ({"servers": {"wiki": {}}, "body": ""}, {"wiki": True}),
        (
            {"front": "allowed-tools: mcp__wiki__read"},
            "skip: needs its plugin's remote MCP server wiki; allow",
        ),
        ({"front": "allowed-tools: mcp__chat"}, "skip: needs the MCP server chat; define it under `mcp`"),
    ],
)
def test_a_plugin_s_servers(repo, text, expected):
    plugin(repo, {"issues": SHIPPED, "wiki": REMOTE}, **{"checks": OUTPUT} | text)

    found = planned(repo)

    assert found.startswith(expected) if isinstance(expected, str) else found == expected


def test_only_the_settings_grant_a_variable(repo):
    defined = {"issues": {**SHIPPED, "env": {"TOKEN": "${DESK_TOKEN}", "LEVEL": "${LEVEL:-info}"}}}
    plugin(repo, defined)
    assert "needs DESK_TOKEN; grant it under `mcp.issues.env`" in planned(repo, DESK_TOKEN=TOKEN)

    plugin(repo, defined, {"issues": {"env": {"DESK_TOKEN": "${CI_TOKEN}"}}})
    assert planned(repo) == "skip: the MCP server issues needs the variable CI_TOKEN, which is not set"
    assert "a key of the run itself" in planned(repo, CI_TOKEN=f"Bearer {KEY}")
    assert planned(repo, CI_TOKEN=TOKEN) == {"issues": True}
    plan = plan_of(repo, CI_TOKEN=TOKEN)
    assert not plan.targets[0].secrets and TOKEN not in repr(plan)
    assert build_masker(plan, {"CI_TOKEN": TOKEN})(f"a {TOKEN}") == "a ***"


def test_a_mock_needs_neither_the_server_nor_its_secret(repo):
    servers = {"issues": {**LOCAL, "env": {"TOKEN": "${UNSET}"}}}
    tracker(repo, servers, case=MOCK, front="allowed-tools: mcp__issues__create")

    assert planned(repo) == {}


@pytest.mark.parametrize(
    ("network", "expected"),
    [
        ("none", "skip: needs the remote MCP server issues, and its network is closed; mock the server"),
        ({"allow": "a.example"}, "error: `network.allow` does not list the host of the MCP server issues"),
        ({"allow": "*.example:443"}, {"issues": True}),
    ],
)
def test_a_remote_server_is_held_to_the_network_setting(repo, network, expected):
    tracker(repo, {"issues": {"url": "https://${HOST}/mcp"}}, settings={"network": network})

    assert planned(repo, HOST="issues.example") == expected


def test_a_plugin_s_eval_case_gets_the_servers_that_it_allows(repo):
    plugin(repo, {"issues": SHIPPED}, body="")
    (repo.root / "desk/skills/tracker/evals/cases.yml").unlink()
    repo.write("desk/evals/tracker/one/graders/g.md", "---\ntype: regex\npattern: x\n---\n")
    prompt = "---\nallowed_tools: [mcp__plugin_desk_{}__create]\n---\nFile it."

    repo.write("desk/evals/tracker/one/prompt.md", prompt.format("issues"))
    assert planned(repo) == {"issues": True}
    repo.write("desk/evals/tracker/one/prompt.md", prompt.format("chat"))
    assert planned(repo).startswith("skip: needs the MCP server plugin_desk_chat")


def test_servers_from_outside_the_repository_are_not_read(repo):
    plugin(repo, {})
    outside = repo.write("../own.json", {"issues": LOCAL}).resolve()
    repo.write("desk/.claude-plugin/plugin.json", {"name": "desk", "mcpServers": str(outside)})
    assert planned(repo).endswith("own.json leads out of the repository")

    (repo.root / "desk/.mcp.json").unlink()
    (repo.root / "desk/.mcp.json").symlink_to(outside)
    assert planned(repo).endswith(".mcp.json: leads out of the repository")


def test_a_key_typed_into_a_header_is_masked(repo):
    tracker(repo, {"issues": {**REMOTE, "headers": {"Authorization": f"Bearer {TOKEN}"}}})

    assert build_masker(plan_of(repo), {})(TOKEN) == "***"


@pytest.mark.parametrize(
    ("case", "problem"),
    [
        ({}, "mcp__issues__create is no tool of the case's MCP servers, which are: none"),
        ({"mcp": {"issues": {"creat": {"result": "x"}}}}, "does not mock mcp__issues__create; did you mean"),
        ({"mcp": {"issues": {"create": {"result": None}}}}, "needs either `result` or `error`"),
        ({"mcp": {"issues": {"create": {"result": {"id": 7}}}}}, "result: should be text; put it in quotes"),
        ({"mcp": {"issues": {}}}, "mocks no tool"),
        ({"mcp": {"my issues": {"create": {"result": "x"}}}}, "should be a server's name"),
    ],
)
def test_a_mistake_in_a_case(repo, case, problem):
    tracker(repo, case=case)

    found = planned(repo)

    assert found.startswith("error: ") and "cases.yml:" in found and problem in found


@pytest.mark.parametrize(
    ("server", "problem"),
    [
        ({"command": "npx -y server"}, "`command` is only the program; put the rest in `args`"),
        ({**LOCAL, "url": "https://a.example"}, "has a `command`, so it takes no `url`"),
        ({"args": ["x"]}, "has `args`, but no `command`"),
        ({"url": "issues.example/mcp"}, "should be an http:// or https:// address"),
        ({"comand": "x"}, "did you mean 'command'"),
    ],
)
def test_a_mistake_in_the_settings(repo, server, problem):
    tracker(repo, {"issues": server})

    with pytest.raises(InputError, match=r"skillvigil.yml:\d+: skills.tracker.mcp.issues") as raised:
        planned(repo)

    assert problem in str(raised.value)


def test_an_unreadable_file_stops_only_the_skills_that_use_a_server(repo):
    plugin(repo, '{\n"issues": {"command": }\n}', checks=OUTPUT)
    assert ".mcp.json:2: invalid JSON" in planned(repo)

    plugin(repo, "{", checks=OUTPUT, body="Write a haiku.")
    assert planned(repo) is None


@pytest.mark.parametrize("file", ["desk/server.py", "desk/.mcp.json", "ci/server.py"])
def test_a_change_to_a_server_selects_its_skills(repo, file):
    plugin(repo, {"issues": SHIPPED}, {"local": LOCAL})
    repo.skill("other")
    base = repo.commit()
    repo.write(file, (repo.root / file).read_text() + "\n")
    repo.commit()

    assert list(repo.plan("--changed-since", base)) == ["desk/skills/tracker"]
