"""Replaces the names that skillvigil uses in its files with words for a reader."""

import json
import re
from collections.abc import Iterable

from skillvigil.common.domain import CheckResult, Notice

_NOTICES = {
    "consent": "The user gave consent",
    "tools_unreported": "This agent does not report its tool calls",
    "unheard": "Part of the transcript is missing",
    "unobserved": "Some programs could not be observed",
    "untyped": "The commands could not be observed",
}
_GUARD_ACTIONS = {"blocked": "A guarded command was blocked", "allowed": "A guarded command was allowed"}


def check_title(check: CheckResult) -> str:
    """A check that its author did not name has an id such as `file_exists-2`."""
    generated = re.fullmatch(rf"{re.escape(check.type)}-(\d+)", check.id)
    return f"check {generated[1]} ({check.type.replace('_', ' ')})" if generated else f"check {check.id}"


def reason_text(reason: str, checks: Iterable[CheckResult]) -> str:
    for check in (check for check in checks if not check.passed):
        reason = reason.replace(f"check {check.id} ", f"{check_title(check)} ")
    return reason


def describe_notice(notice: Notice) -> tuple[str, str]:
    """Returns a title and a text."""
    event, data = str(notice.event), notice.data
    if event == "install_guard" and (title := _GUARD_ACTIONS.get(str(data.get("action")))):
        return title, as_text(data.get("command", ""))
    if event in _NOTICES:
        return _NOTICES[event], as_text(data.get("reason", ""))
    details = "; ".join(f"{name}: {as_text(value)}" for name, value in data.items())
    return event.replace("_", " ").capitalize(), details


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
