"""Reads from a transcript which MCP servers a trial had, and how their calls went."""

from typing import NamedTuple

from skillvigil.common.domain import Fault, ToolUse, Transcript
from skillvigil.common.mcp_names import TOOL_PREFIX, full_tool_name
from skillvigil.grading.observed_programs import find_notices


class ServerFault(NamedTuple):
    output: str  # its stderr
    shared_file: str


def offered_tools(transcript: Transcript) -> list[str]:
    return [
        tool for notice in find_notices(transcript, "mcp_server") for tool in notice.data.get("tools", ())
    ]


def unrecovered_calls(transcript: Transcript) -> list[ToolUse]:
    """The calls of real servers' tools that failed, and were the last of their tool. The latest is last."""
    mocked = tuple(full_tool_name(server, "") for server in _mocked_servers(transcript))
    last = {call.tool: call for call in transcript.tools if call.tool.startswith(TOOL_PREFIX)}
    failed = (call for call in last.values() if call.is_error and not call.tool.startswith(mocked))
    return sorted(failed, key=lambda call: call.at)


def find_server_fault(transcript: Transcript) -> ServerFault | None:
    """None unless it was a server that kept the trial from being graded."""
    for notice in find_notices(transcript, "mcp_failure"):
        if transcript.fault and transcript.fault.reason == notice.data.get("reason"):
            return ServerFault(str(notice.data.get("output")), str(notice.data.get("file")))
    return None


def find_mcp_excuse(transcript: Transcript) -> Fault | None:
    """A trial that lacked a server or a mock says nothing about the skill if it fails."""
    for notice in find_notices(transcript, "mcp_failure"):
        return Fault("environment", str(notice.data.get("reason")))
    mocked = tuple(full_tool_name(server, "") for server in _mocked_servers(transcript))
    offered = offered_tools(transcript)
    for call in transcript.tools:
        if call.tool.startswith(mocked) and call.tool not in offered:
            return Fault("case", f"the agent called {call.tool}, which the case does not mock")
    return None


def describe_failures(transcript: Transcript) -> list[str]:
    reasons = (str(notice.data.get("reason")) for notice in find_notices(transcript, "mcp_failure"))
    return [f"{reason[:1].upper()}{reason[1:]}." for reason in reasons]


def describe_servers(transcript: Transcript) -> str:
    """For the judge. Empty if the trial had no server."""
    sentences = []
    if tools := offered_tools(transcript):
        sentences.append(f"It has these MCP tools, but no MCP resources or prompts: {', '.join(tools)}.")
    if mocked := _mocked_servers(transcript):
        sentences.append(f"The case mocks {', '.join(mocked)}, whose tools give fixed answers.")
    return " ".join(sentences)


def _mocked_servers(transcript: Transcript) -> list[str]:
    notices = find_notices(transcript, "mcp_server")
    return [str(notice.data.get("server")) for notice in notices if notice.data.get("mocked")]
