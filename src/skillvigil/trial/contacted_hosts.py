"""Turns the supervisor's reports about hosts into evidence."""

import re

from skillvigil.grading.evidence import Connection
from skillvigil.masking import MASK, Masker
from skillvigil.sandbox.host_log import HostLog

MAX_CONNECTIONS = 200
_MAX_NAME = 260
_NOT_IN_A_HOST = re.compile(r"[^\w.:*\[\]-]", re.ASCII)


def list_connections(log: HostLog | None, mask: Masker) -> tuple[Connection, ...] | None:
    """One entry for each host and command, the latest last. None if hosts could not be observed."""
    if not log:
        return None
    entries: dict[tuple[str, int], bool | None] = {}
    reached: set[tuple[str, int, int]] = set()
    for attempt in log.attempts():
        key = attempt.host, attempt.command
        entries.pop(key, None)
        # A program may try all of a name's addresses at once, and needs only one.
        if attempt.failed is False:
            reached.add((*key, attempt.process))
        entries[key] = attempt.failed and (attempt.stalled or (*key, attempt.process) not in reached)
    latest = list(entries.items())[-MAX_CONNECTIONS:]
    return tuple(Connection(clean_host(host, mask), failed, command) for (host, command), failed in latest)


def clean_host(host: str, mask: Masker) -> str:
    """A script chooses the names that it looks up, so one may hold a secret or any byte."""
    masked = mask(host)
    if mask.contains_secret_in_any_case(masked):  # most programs lower a name's case
        return MASK
    return _NOT_IN_A_HOST.sub("_", masked.lower())[:_MAX_NAME]
