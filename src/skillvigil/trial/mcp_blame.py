"""Decides whose fault the failure of an MCP server is."""

import re

from skillvigil.agents.mcp.toolbox import ServerFailure
from skillvigil.common.errors import ServerBlame
from skillvigil.common.mcp_servers import McpServer
from skillvigil.grading.symptoms import shows_a_symptom
from skillvigil.skills.plugin_parts import is_built, path_in_plugin
from skillvigil.skills.plugin_servers import named_paths

# A server that says this lacks something that a user's machine would give it.
_LACKS_SOMETHING = re.compile(
    r"Read-only file system|\bEROFS\b|readonly database|unable to open database|No space left"
    r"|\b[A-Z][A-Z0-9_]{0,80}_(?:KEY|TOKEN|SECRET|PASSWORD|URL)\b|(?i:environment variable|not installed)"
    r"|: not found$"
    r"|(?i:\b(?:pip3?|npm|uv|bun) (?:install|sync)\b)|^ImportError: .*(?:site|dist)-packages"
)
_LACKS_A_FILE = re.compile(r"No such file|Cannot find module|Module not found")


def blame_for(server: McpServer, failure: ServerFailure) -> ServerBlame:
    """The skill is to blame only if its plugin ships the server, and nothing points at the machine."""
    if not server.is_shipped or failure.is_doubtful:
        return "environment"
    # A traceback shows source lines, indented, and those may mention any error.
    lines = [line for line in failure.output.split("\n") if not line.startswith("    ")]
    if any(shows_a_symptom(line) or _LACKS_SOMETHING.search(line) for line in lines):
        return "environment"
    program = server.argv[0]
    if failure.exit_code in (126, 127) and not (path_in_plugin(program) or program.startswith("./")):
        return "skill" if program in ("bash", "sh") and not _needs_a_build(server) else "environment"
    return "environment" if _LACKS_A_FILE.search(failure.output) and _needs_a_build(server) else "skill"


def _needs_a_build(server: McpServer) -> bool:
    """A plugin's hooks, which no trial runs, may fill its data folder."""
    return any(map(is_built, named_paths(server))) or "PLUGIN_DATA" in " ".join(server.argv)
