"""Skills and plugins that use the server in `mcp_server.py`."""

import os
from pathlib import Path

import pytest

from support import mcp_server
from support.model import Call

SERVER = Path(mcp_server.__file__).read_text()
TOKEN = "tok-4f9c2e7a1b8d6e30"
LOCAL = {"command": "python3", "args": ["ci/server.py"]}
SHIPPED = {"command": "python3", "args": ["${CLAUDE_PLUGIN_ROOT}/server.py"]}
CREATES = [
    {"type": "tool_used", "tool": "mcp__issues__create", "input_match": "Bug", "max": 1},
    {"type": "output", "contains": "#7"},
]

# Each run that imports the SDK costs over a second.
slow = pytest.mark.skipif(not os.environ.get("SKILLVIGIL_ALL_MCP"), reason="run by `make test-mcp`")


def call(tool, title="Bug", server="issues"):
    return Call(f"mcp__{server}__{tool}", {"title": title})


def tracker(repo, servers=None, checks=CREATES, case=None, settings=None, at=None, **text):
    """A skill with one case, and `servers` in its settings."""
    text = {"body": "Call the MCP tool `create`."} | text
    repo.skill("tracker", None, [{"id": "files", "checks": checks, **(case or {})}], at=at, **text)
    repo.write("ci/server.py", SERVER)
    repo.settings(confirm=0, skills={"tracker": {"mcp": servers or {}, **(settings or {})}})


def plugin(repo, defined, servers=None, code=SERVER, **more):
    """The same skill in a plugin, whose `.mcp.json` holds `defined`."""
    tracker(repo, servers, at="desk/skills/tracker", **more)
    repo.write("desk/.claude-plugin/plugin.json", {"name": "desk"})
    repo.write("desk/.mcp.json", defined if isinstance(defined, str) else {"mcpServers": defined})
    repo.write("desk/server.py", code)
