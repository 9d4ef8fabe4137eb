"""Finds the host that a failure comes from: one that gave no answer, 429 or any 5xx."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from skillvigil.common.domain import ToolUse, Transcript
from skillvigil.grading.command_analysis import commands_were_slow, has_failed, most_relevant_command
from skillvigil.grading.evidence import Connection, Evidence
from skillvigil.grading.network_errors import (
    PARSE_ERROR,
    http_status,
    is_outage,
    message_lines,
    says_no_answer,
)

_EXCEPTION = re.compile(r"[\w.]*(?:Error|Exception)\b(?: \[\w+\])?:|\S+: (?:line )?\d+: ")
_RETRY = re.compile(r"(?i)\bretry(?:ing| \d| in)|\battempt \d|\bwarn(?:ing)?\b|falling back")
_URL = re.compile(r"\b(https?)://(?:[^\s/@]{1,200}@)?([\w.-]{1,253})(?::(\d{1,5}))?")
_UNRESOLVED = re.compile(
    r"(?:(?:not|Failed to) resolve(?: host| proxy)?:?|getaddrinfo E\w+|resolve host address)"
    r" \W?([\w.-]{1,253}\w)"
)
_SHORT_OUTPUT = 2000  # characters; in a longer output of a command that succeeded, an error's words are data


@dataclass(frozen=True, slots=True)
class HostFailure:
    host: str
    status: int | None = None  # None if it gave no answer

    def __str__(self) -> str:
        return f"{self.host} answered {self.status}" if self.status else f"{self.host} gave no answer"


def find_host_failure(transcript: Transcript, evidence: Evidence) -> HostFailure | None:
    """What would explain a failure of this trial. A command that the agent recovered from explains none."""
    was_slow = commands_were_slow(transcript, evidence.install_sec)
    for tool in _suspect_commands(transcript, evidence):
        connections = _connections_of(tool, transcript, evidence)
        if was_slow and connections and connections[-1].failed:
            return HostFailure(connections[-1].host)
        if failure := _read_failure(tool, connections):
            return failure
    return None


def may_hide_a_host_failure(transcript: Transcript, evidence: Evidence) -> bool:
    """Whether a command that contacted a host failed or printed nothing, with no status, like `curl -s`."""
    for tool in _suspect_commands(transcript, evidence):
        lines = message_lines(tool.output)
        is_unexplained = not (any(map(http_status, lines)) or _ends_in_own_error(lines))
        if is_unexplained and (has_failed(tool) or not lines) and _connections_of(tool, transcript, evidence):
            return True
    return False


def _suspect_commands(transcript: Transcript, evidence: Evidence) -> list[ToolUse]:
    if not (command := most_relevant_command(transcript, evidence)):
        return []
    if evidence.unedited_runs:
        return [command]
    # With no script to go by, the agent's last use of the network counts, whatever failed before it.
    online = (tool for tool in reversed(transcript.commands) if _connections_of(tool, transcript, evidence))
    return [command if commands_were_slow(transcript) else next(online, command)]


def _connections_of(tool: ToolUse, transcript: Transcript, evidence: Evidence) -> Sequence[Connection]:
    """The latest comes last. Where none could be observed, the addresses in the command and output count."""
    if evidence.connections is None:
        urls = _URL.findall(f"{tool.command}\n{tool.output[-_SHORT_OUTPUT:]}")
        ports = {"http": "80", "https": "443"}
        hosts = {f"{name.lower()}:{port or ports[scheme]}" for scheme, name, port in urls}
        return [Connection(hosts.pop(), None)] if len(hosts) == 1 else []
    if not evidence.connections:
        return []
    commands = transcript.commands
    index = commands.index(tool)
    own = [connection for connection in evidence.connections if connection.command == index]
    # An agent CLI may run several commands at once, so an earlier one may not have ended yet.
    running = {n for n in range(index) if commands[n].at + commands[n].duration_sec > tool.at + 0.01}
    return own or [connection for connection in evidence.connections if connection.command in running]


def _read_failure(tool: ToolUse, connections: Sequence[Connection]) -> HostFailure | None:
    lines = message_lines(tool.output)
    if _ends_in_own_error(lines) or not (has_failed(tool) or len(tool.output) <= _SHORT_OUTPUT):
        return None
    # The last message about the network decides. A warning counts only if nothing follows it.
    for line in reversed([*(line for line in lines[:-1] if not _RETRY.search(line)), *lines[-1:]]):
        if status := http_status(line):
            answered = [connection for connection in connections if not connection.failed]
            host = _named_or_last(answered, line) if is_outage(status) else None
            return HostFailure(host, status) if host else None
        if says_no_answer(line):
            silent = [connection for connection in connections if connection.failed] or connections
            unresolved = _UNRESOLVED.search(line)  # with no name server in reach, no question is even sent
            host = _named_or_last(silent, line) or (unresolved[1].lower() if unresolved else None)
            return HostFailure(host) if host else None
    reached_none = bool(connections) and all(connection.failed for connection in connections)
    return HostFailure(connections[-1].host) if reached_none and (has_failed(tool) or not lines) else None


def _ends_in_own_error(lines: Sequence[str]) -> bool:
    """Whether the last exception is about something other than the network or an unreadable reply."""
    last = next((n for n in reversed(range(len(lines))) if _EXCEPTION.match(lines[n])), None)
    if last is None or lines[last].startswith("Error:"):  # a script's own message
        return False
    return not any(
        http_status(line) or says_no_answer(line) or PARSE_ERROR.search(line) for line in lines[last:]
    )


def _named_or_last(connections: Sequence[Connection], line: str) -> str | None:
    hosts = [connection.host for connection in reversed(connections)]
    named = (host for host in hosts if host in line)
    by_name = (host for host in hosts if (host.rpartition(":")[0] or host) in line)
    return next(named, None) or next(by_name, None) or next(iter(hosts), None)
