"""Says how a service's answers differ from the recorded ones."""

import json
import re
from collections.abc import Callable, Iterator, Sequence

from skillvigil.common.domain import Mock, Network
from skillvigil.common.text import one_line
from skillvigil.mocks.exchanges import Exchange, decode_body, encode_body, find_header
from skillvigil.mocks.redaction import Redactor
from skillvigil.mocks.responder import Responder
from skillvigil.mocks.variation import body_fields

_MAX_REQUESTS = 10
_MAX_ITEMS = 5
_MAX_DEPTH = 20
_KINDS = {dict: "an object", list: "a list", str: "text", bool: "a boolean", type(None): "null"}
_ELEMENT = re.compile(r"<([A-Za-z][\w:.-]{0,80})[\s/>]")
_SELECTOR = re.compile(r"""\b(class|id)=["']([^"'<>]{1,300})""")

Shape = dict[str, set[str]]  # the kinds of value at each path


def find_differences(
    recording: Network, live: Sequence[Exchange], redactor: Redactor, with_values: bool = True
) -> list[str]:
    """One line for each request. Values are compared only if no status, field or type has changed."""
    responder = Responder(recording)
    pairs = [(mock, exchange) for exchange in live if (mock := responder.answer(exchange))]
    for compare in (_Comparison.in_form, *([_Comparison.in_values] if with_values else [])):
        lines = []
        for mock, exchange in pairs:
            if found := list(compare(_Comparison(mock, exchange, redactor, responder.variation.generalize))):
                rest = f"; and {len(found) - _MAX_ITEMS:,} more" if found[_MAX_ITEMS:] else ""
                request = one_line(f"{exchange.method} {redactor.url(exchange.url)}")
                lines.append(f"{request}: {one_line('; '.join(found[:_MAX_ITEMS]), 1000)}{rest}")
        if lines:
            return list(dict.fromkeys(lines))[:_MAX_REQUESTS]
    return []


class _Comparison:
    def __init__(
        self, old: Mock, new: Exchange, redactor: Redactor, generalize: Callable[[str], str]
    ) -> None:
        self._old, self._new = old, new
        self._redactor = redactor
        self._generalize = generalize
        self._old_text = decode_body(encode_body(old), old.headers) or ""
        self._new_text = redactor.text(decode_body(new.body, new.headers) or "")

    def in_form(self) -> Iterator[str]:
        old, new = self._old, self._new
        location = self._redactor.url(find_header(new.headers, "location"))
        types = [
            find_header(one.headers, "content-type").partition(";")[0].strip().lower() for one in (old, new)
        ]
        if new.status is None:
            yield f"it gives no answer, and the status was {old.status}"
        elif new.status != old.status:
            yield f"the status is {new.status}, and was {old.status}"
            if location:
                yield f"it redirects to {location}"
        elif (
            _without_query(location) != _without_query(find_header(old.headers, "location"))
            and new.status > 299
        ):
            yield f"it redirects to {location}, and did to {find_header(old.headers, 'location')}"
        elif encode_body(old) and not new.body:
            yield "the body is empty"
        elif (before := self._shape(self._old_text)) and (now := self._shape(self._new_text)):
            yield from _compare_shapes(before, now)
        elif types[0] != types[1] and all(types):
            yield f"the content type is {types[1]}, and was {types[0]}"
        elif before:
            yield "the body is no longer JSON"
        else:
            yield from (
                f"{part} is gone" for part in sorted(_markup(self._old_text) - _markup(self._new_text))
            )

    def in_values(self) -> Iterator[str]:
        before, now = dict(body_fields(self._old_text)), dict(body_fields(self._new_text))
        for name, value in before.items():
            if self._generalize(value) != self._generalize(changed := now.get(name, "")):
                old, new = _from_first_difference(value, changed)
                subject = "the body" if name == "body" else f"`{name.removeprefix('body.')}`"
                yield f'{subject} has "{new}", and had "{old}"'

    def _shape(self, text: str) -> Shape:
        shape: Shape = {}

        def visit(value: object, path: str, depth: int) -> None:
            kind = "an empty list" if value == [] else _KINDS.get(type(value), "a number")
            shape.setdefault(path, set()).add(kind)
            for item in value if isinstance(value, list) and depth else ():
                visit(item, f"{path}[]", depth - 1)
            for key, item in value.items() if isinstance(value, dict) and depth else ():
                visit(item, f"{path}.{self._generalize(key)}", depth - 1)

        try:
            visit(json.loads(text), "", _MAX_DEPTH)
        except (ValueError, RecursionError):
            return {}
        return shape


def _compare_shapes(before: Shape, now: Shape) -> Iterator[str]:
    """Reports the outermost change alone: the fields of an object that is gone are no news."""

    def is_outermost(path: str) -> bool:
        parent = path.removesuffix("[]") if path.endswith("[]") else path.rpartition(".")[0]
        return bool(before.get(parent, set()) & now.get(parent, set()) & {"an object", "a list"})

    def name(path: str) -> str:
        return f"the field `{path.removeprefix('.')}`" if path else "the body"

    lost = [f"{name(path)} is gone" for path in before if path not in now and is_outermost(path)]
    for path in (path for path in before if path in now and before[path].isdisjoint(now[path])):
        lost.append(
            f"{name(path)} is {' or '.join(sorted(now[path]))}, and was {' or '.join(sorted(before[path]))}"
        )
    yield from lost
    # A new field alone seldom breaks a skill, and would hide a changed value.
    yield from (f"{name(path)} is new" for path in now if lost and path not in before and is_outermost(path))


def _markup(text: str) -> set[str]:
    """What a skill that reads XML or HTML goes by."""
    named = {f"the {kind} `{word}`" for kind, words in _SELECTOR.findall(text) for word in words.split()}
    return named | {f"the element `{name}`" for name in _ELEMENT.findall(text)}


def _without_query(url: str) -> str:
    return url.partition("?")[0]


def _from_first_difference(old: str, new: str) -> tuple[str, str]:
    shared = next((n for n, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), None)
    start = max(0, (min(len(old), len(new)) if shared is None else shared) - 30)
    dots = "…" if start else ""
    return one_line(dots + old[start:], 80), one_line(dots + new[start:], 80)
