"""Expands `{{ today }}` and `{{ today + 30d }}`. Any other braces are left unchanged."""

import re
from datetime import date, timedelta
from typing import Any

_TODAY = re.compile(r"\{\{\s*+today\s*+(?:([+-])\s*+(\d{1,4})\s*+([dw])\s*+)?\}\}", re.IGNORECASE)


def expand(value: Any, today: date) -> Any:

    def day(match: re.Match[str]) -> str:
        sign, number, unit = match.groups()
        days = int(sign + number) * (7 if unit in "wW" else 1) if sign else 0
        return (today + timedelta(days)).isoformat()

    if isinstance(value, str):
        return _TODAY.sub(day, value)
    if isinstance(value, dict):
        return {key: expand(item, today) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(expand(item, today) for item in value)
    return value


def find_unsupported(text: str) -> str | None:
    """Finds a date template that is not supported, such as `{{ today + 1 month }}`."""
    found = re.search(r"(?i)\{\{\s*+today\s*+[+-][^{}]{1,40}\}\}", text)
    return found[0] if found else None
