"""Parses and scores the diff report that a test skill writes."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import BeforeValidator

from skillvigil.common.domain import Diff, Severity
from skillvigil.common.errors import InputError
from skillvigil.common.text import cut_middle, one_line, pluralize
from skillvigil.masking import Masker
from skillvigil.parsing import LenientModel, parse_yaml, validate

REPORT_NAME = Path("$DIFFS_FILE")  # its name in messages
WARNING_PENALTY = 0.05
_WORST_FIRST: tuple[Severity, ...] = get_args(Severity)
_MAX_VALUE_LENGTH = 2000


def _as_text(value: Any) -> str:
    """Accepts values such as `expected: 3` and `expected: [a, b]` as well as strings."""
    try:
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    except (TypeError, RecursionError):
        raise ValueError("should be text, a number, a list or a mapping") from None


_Text = Annotated[str, BeforeValidator(_as_text)]


class _Entry(LenientModel):
    severity: Annotated[Severity, BeforeValidator(lambda word: _as_text(word).strip().lower())]
    location: _Text = ""
    type: _Text = "difference"
    expected: _Text = ""
    actual: _Text = ""


class _Report(LenientModel):
    diffs: tuple[_Entry, ...]


def parse_report(text: str, mask: Masker) -> tuple[Diff, ...]:
    """Returns masked, truncated diffs, most severe first. Raises `InputError` for an invalid report."""
    data = _parse_json_or_yaml(text)
    if not isinstance(data, dict) or data.get("diffs") is None:
        raise InputError(REPORT_NAME, "holds no list `diffs`; a report of no difference is `diffs: []`")
    try:
        entries = validate(_Report, data, None).diffs
    except InputError as error:
        raise InputError(REPORT_NAME, error.cause) from None
    diffs = (
        Diff(
            location=one_line(mask(entry.location)),
            type=one_line(mask(entry.type), 60),
            severity=entry.severity,
            expected=cut_middle(mask(entry.expected), _MAX_VALUE_LENGTH),
            actual=cut_middle(mask(entry.actual), _MAX_VALUE_LENGTH),
        )
        for entry in entries
    )
    return tuple(sorted(diffs, key=lambda diff: _WORST_FIRST.index(diff.severity)))


def has_critical(diffs: Sequence[Diff]) -> bool:
    return any(diff.severity == "critical" for diff in diffs)


def score(diffs: Sequence[Diff]) -> float:
    warnings = sum(diff.severity == "warning" for diff in diffs)
    # Rounded, or three warnings would miss a threshold of 0.85 by a float's last digit.
    return 0.0 if has_critical(diffs) else max(0.0, round(1 - WARNING_PENALTY * warnings, 2))


def passes(diffs: Sequence[Diff], threshold: float) -> bool:
    """A critical diff fails even a threshold of 0."""
    return not has_critical(diffs) and score(diffs) >= threshold


def summarize_diffs(diffs: Sequence[Diff]) -> str:
    counts = Counter(diff.severity for diff in diffs)
    parts = ", ".join(f"{counts[severity]:,} {severity}" for severity in _WORST_FIRST if counts[severity])
    return f"{pluralize(len(diffs), 'diff')}: {parts}" if diffs else "no diff"


def _parse_json_or_yaml(text: str) -> Any:
    # YAML accepts most JSON, but not the surrogate pairs that `json.dumps` writes for an emoji.
    with suppress(ValueError, RecursionError):
        return json.loads(text, object_pairs_hook=_reject_duplicate_keys)
    return parse_yaml(text, REPORT_NAME)


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError  # a second `diffs` would hide the first; YAML's error then names the key
    return mapping
