"""Finds the signs of an error in output that came with exit code 0, or whose exit code a pipe hid."""

import re
from collections.abc import Iterator
from typing import Any

from skillvigil.grading.network_errors import http_status
from skillvigil.grading.symptoms import shows_a_symptom

_ERROR_LINE = re.compile(
    r"^(?:\w{0,40}error|fatal|usage):|^curl: \(\d+\)|: (?:command not found|No such file or directory)$",
    re.IGNORECASE | re.MULTILINE,
)
_COMPLAINT = re.compile(
    r"(?i)^\W*(?:error|err|fail(?:ed|ure)?|fatal|exception|invalid|unable to|could not|cannot)(?![a-z])"
    r"|(?:rate.limit|quota)\b.{0,20}(?:exceeded|reached)|\b(?:access|permission|request).denied"
    r"|^\W*(?:forbidden|not.found)\W*$"
)
_SHORT_TEXT = 500  # characters; in a longer text, such words are probably data
_MAX_DEPTH = 5
_SUCCESS_KEYS = {"ok", "success", "succeeded", "successful", "status", "result", "response"}
_STATUS_KEYS = {"status", "statuscode", "code", "cod", "httpstatus", "httpcode", "responsecode"}
_ERROR_KEYS = {"error", "errors", "err", "errno", "errcode", "errorcode", "iserror", "haserror", "failed"}


def has_error_message(text: str) -> bool:
    if _ERROR_LINE.search(text):
        return True
    lines = text.split("\n") if len(text) <= _SHORT_TEXT else ()
    return any(_COMPLAINT.search(line) or http_status(line) or shows_a_symptom(line) for line in lines)


def find_error_values(value: Any, path: str = "", depth: int = 0) -> Iterator[str]:
    """The paths of the JSON values that report an error. The items of a list are data, and do not count."""
    if isinstance(value, list) and len(value) == 1 and not depth:  # some services wrap their error in one
        yield from find_error_values(value[0], "[]", 1)
    if not isinstance(value, dict) or depth > _MAX_DEPTH:
        return
    for key, item in value.items():
        name = "*" if key[:1].isdigit() else key[:40].encode(errors="replace").decode()
        if _reports_an_error(re.sub(r"[_-]", "", key.lower()), item):
            yield f"{path}.{name}"
        yield from find_error_values(item, f"{path}.{name}", depth + 1)


def _reports_an_error(key: str, value: Any) -> bool:
    word = str(value).lower() if isinstance(value, str | int) else ""
    if key in _ERROR_KEYS:
        return bool(value) and word not in ("0", "false", "none", "null", "ok")
    if (key in _SUCCESS_KEYS and word == "false") or (
        key in _STATUS_KEYS and re.fullmatch(r"[45]\d\d", word)
    ):
        return True
    return isinstance(value, str) and len(value) <= _SHORT_TEXT and has_error_message(value)
