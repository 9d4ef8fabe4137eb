"""`lint` on what a plugin's `.mcp.json` and hooks point to."""

import pytest
from support.mcp import SHIPPED, plugin

from skillvigil.lint.linter import lint
from skillvigil.planning.project import open_project
from skillvigil.planning.selection import Selection

ROOT = "${CLAUDE_PLUGIN_ROOT}"
BROKEN, UNBUILT = ["broken-plugin"], ["unbuilt-plugin"]


def rules_hit(repo):
    return [finding.rule.id for finding in lint(open_project(repo.root), Selection()).findings]


def hooks(command, **more):
    return {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command, **more}]}]}}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (f'python3 "{ROOT}"/server.py --log {ROOT}/new.log', []),
        (f"bash {ROOT}/hooks/gone.sh", BROKEN),
        ("$CLAUDE_PLUGIN_ROOT/scripts/gone || true", BROKEN),
        ('node "${CLAUDE_PLUGIN_ROOT:-${PLUGIN_ROOT}}/gone.mjs"', BROKEN),
        (f"cd {ROOT} && node lib/gone.js", BROKEN),
        (f"node {ROOT}/dist/hook.js", UNBUILT),
        (f"{ROOT}/bin/compiled", UNBUILT),
        (f"python3 {ROOT}/gone.py || python3 {ROOT}/server.py", UNBUILT),
        (f"[ -f {ROOT}/local.sh ] && . {ROOT}/local.sh", []),
        (f"echo run {ROOT}/gone.sh; {ROOT}/hooks/$NAME.sh", []),
        ("./scripts/format.sh", []),  # in the user's project
    ],
)
def test_a_hook(repo, command, expected):
    plugin(repo, {"issues": SHIPPED})
    repo.write("desk/hooks/hooks.json", hooks(command))

    assert rules_hit(repo) == expected


@pytest.mark.parametrize(
    ("server", "expected"),
    [
        ({"command": "npx", "args": ["-y", "a-server.js", "--db", f"{ROOT}/data.db"]}, []),
        ({"command": "node", "args": ["./server.mjs"], "cwd": "."}, BROKEN),
        ({"command": "python", "args": ["-m", "server"], "cwd": f"{ROOT}/servers"}, BROKEN),
        ({"command": "uv", "args": ["run", "--directory", ROOT, "server.py"]}, []),
        ({"command": "uv", "args": ["run", "--directory", f"{ROOT}/gone", "server"]}, BROKEN),
        ({"command": f"{ROOT}/.venv/bin/python", "args": [f"{ROOT}/server.py"]}, UNBUILT),
        ({"type": "http", "url": ""}, []),
        ({"args": ["server.py"]}, BROKEN),
    ],
)
def test_a_server(repo, server, expected):
    plugin(repo, {"issues": SHIPPED, "other": server})

    assert rules_hit(repo) == expected


def test_each_fault_is_reported_once_at_its_line(repo):
    plugin(repo, {"issues": {**SHIPPED, "args": [f"{ROOT}/sever.py"]}})
    repo.skill("second", at="desk/skills/second")
    manifest = {"name": "desk", "mcpServers": "./more.json", **hooks("node", args=[f"{ROOT}/gone.js"])}
    repo.write("desk/.claude-plugin/plugin.json", manifest)
    repo.write("desk/hooks/hooks.json", '{\n"hooks": [}')

    result = repo.cli("lint")

    assert result.code == 1
    for line in (
        "desk/.mcp.json:3: error: the MCP server issues needs sever.py, which the plugin"
        " lacks; did you mean 'server.py'?",
        "desk/.claude-plugin/plugin.json:3: error: mcpServers: ./more.json does not exist",
        "desk/.claude-plugin/plugin.json:10: error: a hook needs gone.js",
        "desk/hooks/hooks.json:2: error: invalid JSON",
    ):
        assert result.stdout.count(line) == 1, result.stdout


def test_an_event_name_in_another_programs_manifest_is_no_file(repo):
    repo.skill("notes", at="desk/skills/notes")
    repo.write("desk/plugin.json", {"hooks": ["before_prompt_build"]})
    assert repo.cli("lint").code == 0
