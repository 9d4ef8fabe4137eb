"""Tells whether a request is a recorded one, apart from what varies between runs."""

import json
import re
from collections.abc import Iterator, Sequence
from urllib.parse import parse_qsl

from skillvigil.common.text import word_key
from skillvigil.masking import MASK
from skillvigil.mocks.url_patterns import is_like

Fields = list[tuple[str, str]]  # names and values, sorted
Changes = list[tuple[str, str]]  # each recorded value that varied, with the new one

_CLOCK = r"(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:Z|[+-]\d\d:?\d\d)?)?"
_MONTH, _DAY = "(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_RANDOM = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=\d{0,127}[a-f])[0-9a-f]{16,128}"
_NONCE_NAME = re.compile(
    r"|.*(?:nonce|timestamp|signature)|sig|rand|rnd|random|nocache|cachebust(?:er)?"
    r"|(?:request|req|trace|correlation)id|idempotencykey"
)
_SHORT_NONCE_NAMES = ("t", "ts", "cb")  # only for a number: `t` may be a title too
_FORM = re.compile(r"[\w.%\[\]+-]+=[^&\s]*(?:&[^&\s]*)*")
_BOUNDARY = re.compile(r"--([^\r\n]{1,70})\r\n")


class Variation:
    def __init__(self, years: Sequence[int] = (), answers: str = "") -> None:
        """A date varies only in these years. An id that is in the recorded `answers` is no random one."""
        year = f"(?:{'|'.join(map(str, years)) or '(?!)'})"
        dates = (
            rf"{year}[-/.](?:{_MONTH}|[1-9])[-/.](?:{_DAY}|[1-9]){_CLOCK}|\d\d?[-/.]\d\d?[-/.]{year}"
            rf"|{year}{_MONTH}{_DAY}(?:T?\d{{4}}(?:\d\d)?Z?)?|{year}-{_MONTH}"
        )
        since_1970 = r"(?:1[7-9]|2[01])\d{8}(?:\d{3}|\.\d{1,9})?"
        kinds = f"(?P<date>{dates})|(?P<time>{since_1970})|(?P<random>{_RANDOM})" if years else "(?!)"
        self._varying = re.compile(rf"(?i)(?<![a-z0-9])(?:{kinds})(?![a-z0-9])")
        self._has_nonces = bool(years)
        self._answers = answers

    def compare(self, recorded: Fields, sent: Fields) -> Changes | None:
        """None if they differ in anything else. In `recorded`, `*` is any text."""
        if [name for name, _ in recorded] != [name for name, _ in sent]:
            return None
        changes: Changes = []
        for (name, old), (_, new) in zip(recorded, sent, strict=True):
            if self._has_nonces and old == MASK and not new:  # a redacted value was there
                return None
            if is_like(new, old):
                continue
            if self._has_nonces and _is_nonce(word_key(name.rpartition(".")[2]), old, new):
                changes.append((old, new))
            elif (varied := self._compare_values(old, new)) is None:
                return None
            else:
                changes += varied
        return changes

    def generalize(self, text: str) -> str:
        """Replaces what varies with its kind. A date keeps its spelling, which a service may insist on."""

        def kind(found: re.Match[str]) -> str:
            spelling = re.sub(r"\d+", "0", re.sub(r"(:\d\d)\.\d+", r"\1", found[0]))
            return f"<{spelling if found.lastgroup == 'date' else found.lastgroup}>"

        return self._varying.sub(kind, text)

    def _compare_values(self, old: str, new: str) -> Changes | None:
        if not is_like(self.generalize(new), self.generalize(old)):
            return None
        pairs = zip(self._varying.finditer(old), self._varying.finditer(new), strict=False)
        varied = [(before, now) for before, now in pairs if before[0] != now[0]]
        if any(now.lastgroup == "random" and now[0] in self._answers for _, now in varied):
            return None
        return [(before[0], now[0]) for before, now in varied]


def _is_nonce(name: str, *values: str) -> bool:
    if name in _SHORT_NONCE_NAMES:
        return all(re.fullmatch(r"[\d.]+", value) for value in values)
    return bool(_NONCE_NAME.fullmatch(name))


def apply_changes(answer: str, changes: Changes) -> str:
    """A service repeats the date or the nonce that it was asked for, and a skill may look for it."""
    swaps = {old: new for old, new in changes if len(old) >= 6}
    # A date is often asked for in one spelling, and answered in another.
    for old, new in list(swaps.items()):
        if all(re.fullmatch(r"\d{4}-\d\d-\d\d", day) for day in (old, new)):
            swaps.setdefault(old.replace("-", ""), new.replace("-", ""))
        elif all(re.fullmatch(r"\d{8}", day) for day in (old, new)):
            swaps.setdefault(*(f"{day[:4]}-{day[4:6]}-{day[6:]}" for day in (old, new)))
    if not swaps:
        return answer
    sought = "|".join(map(re.escape, sorted(swaps, key=len, reverse=True)))
    return re.sub(rf"(?<!\d)(?:{sought})(?!\d)", lambda found: swaps[found[0]], answer)


def body_fields(body: str) -> Fields:
    """The fields of JSON or a form, so that their order and spacing do not count. Else the whole text."""
    try:
        return sorted(_flatten(json.loads(body), "body"))
    except (ValueError, RecursionError):
        if _FORM.fullmatch(body):
            return sorted(parse_qsl(body, keep_blank_values=True, errors="backslashreplace"))
        boundary = _BOUNDARY.match(body)
        return [("body", body.replace(boundary[1], "") if boundary else body)]


def _flatten(value: object, path: str) -> Iterator[tuple[str, str]]:
    if value and isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flatten(item, f"{path}.{key}")
    else:
        yield path, value if isinstance(value, str) else json.dumps(value)
