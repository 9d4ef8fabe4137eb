"""Recognises an HTTP status, or the lack of any answer, in a line that a command printed."""

import re

from skillvigil.common.text import MAX_TOOL_OUTPUT, cut_middle, printable

_PHRASES = {
    "too many requests": 429,
    "internal server error": 500,
    "bad gateway": 502,
    "service unavailable": 503,
    "service temporarily unavailable": 503,
    "gateway timeout": 504,
    "gateway time-out": 504,
}
_STATUS = re.compile(
    r"(?i)(?:\bHTTP(?:/[\d.]+|[ _]?error|[ _]code)?|status(?:[ _]?code)?|\berror(?:[ _]code)?|[\"']code"
    r"|\bresponse(?: code)?|\breturned|\banswered|\b(?:responded|failed)(?: with)?)"
    r"[\"' :=(\[]{1,4}([45]\d\d)(?!\w|[.,]\d)"
    r"|\b([45]\d\d):? (?:Client Error|Server Error|Bad Request|Unauthorized|Forbidden|Not Found)"
)
_PHRASE = re.compile(f"(?i){'|'.join(_PHRASES)}")
_NO_ANSWER = re.compile(
    r"(?i)could not resolve (?:host|proxy)|unable to resolve host|name or service not known|gaierror"
    r"|failure in name resolution|nodename nor servname|no such host|network is unreachable|no route to host"
    r"|failed to connect|could(?:n't| not) connect|connection (?:refused|reset|aborted|closed)|timed out"
    r"|(?:Read|Connect)Timeout|TimeoutError|empty reply from server|RemoteDisconnected|socket hang up"
    r"|ConnectError|ConnectionError|fetch failed"
    r"|\b(?-i:E(?:NOTFOUND|AI_AGAIN|CONNREFUSED|CONNRESET|TIMEDOUT|HOSTUNREACH|NETUNREACH))\b"
)
# What a program says about an empty reply or an error page, where it expected JSON.
PARSE_ERROR = re.compile(r"JSONDecodeError|in JSON|of JSON input|not valid JSON|parse error")


def message_lines(output: str) -> list[str]:
    """Leaves out the indented lines of a traceback, whose source code may mention any error."""
    lines = printable(cut_middle(output, MAX_TOOL_OUTPUT)).split("\n")
    has_traceback = "Traceback (most recent call last):" in lines
    return [line[:2000] for line in lines if line.strip() and not (has_traceback and line.startswith("  "))]


def http_status(line: str) -> int | None:
    """The error status, from 400 to 599, that the line reports."""
    if found := _STATUS.search(line):
        return int(found[1] or found[2])
    return _PHRASES.get(phrase[0].lower()) if (phrase := _PHRASE.search(line)) else None


def is_outage(status: int) -> bool:
    return status == 429 or status >= 500


def says_no_answer(line: str) -> bool:
    return bool(_NO_ANSWER.search(line))
