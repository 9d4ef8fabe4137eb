"""Removes simple obfuscation from a file's text, and searches it for signatures."""

import math
import re
import time
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from string import ascii_lowercase
from typing import Literal
from unicodedata import normalize

from skillvigil.skills.markdown import Line, classify_lines

Kind = Literal["prose", "data", "code"]

SEARCH_RADIUS = 1_000  # characters searched around a trigger word in a long line

_INVISIBLE = re.compile("[\x00\xad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]+")
_LOOKALIKES = dict(zip("аеорсухіѕјοιν’‘“”", "aeopcyxisjoiv''\"\"", strict=True))
_LOOKALIKE = re.compile(f"[{''.join(_LOOKALIKES)}]")
_SPLIT_WORD = re.compile(r"""''(?<=\w'')(?=\w)|""(?<=\w"")(?=\w)|" ?\+ ?"|' ?\+ ?'""")
_QUOTED_PART = re.compile(r"""'(?<=[a-z]')([a-z]{1,4})'|"(?<=[a-z]")([a-z]{1,4})\"""")
_CONTINUATION = re.compile(r"\n(?:(?<=\\\n)|(?<=&&\n)|(?<= \|\n))(?! ?(?:```|~~~))")
_PROSE_WRAP = re.compile(
    rf"{_CONTINUATION.pattern}|\n(?<=[a-z,]\n)(?= ?(?:[a-z]|~/|`[^`]))(?! ?[\w-]+:(?!//))"
)
_LETTERS_ONLY = bytes(byte if chr(byte) in ascii_lowercase else 32 for byte in range(256))


@dataclass(frozen=True, slots=True)
class ScanHit:
    """A match, with the rest of its line."""

    line: int
    text: str
    before: str = ""
    after: str = ""
    literal: bool = False  # reported even if the text around it warns against it

    @property
    def whole(self) -> str:
        return self.before + self.text + self.after


@dataclass(frozen=True)
class Document:
    raw: str
    kind: Kind
    deadline: float = math.inf  # in processor time

    @cached_property
    def lines(self) -> list[str]:
        """Joins a command or sentence that spans lines onto its first line, leaving the others empty."""
        text = _deobfuscate(self.raw)
        lines = text.split("\n")
        groups: dict[int, list[str]] = {}
        first = index = offset = 0
        for found in (_PROSE_WRAP if self.kind == "prose" else _CONTINUATION).finditer(text):
            index, offset = index + text.count("\n", offset, found.end()), found.end()
            if self._continues(index, lines[index - 1]):
                first = first if first + len(groups.get(first, ())) == index else index - 1
                groups.setdefault(first, [lines[first]]).append(lines[index])
        for first, parts in groups.items():
            whole = "".join(part[:-1] if part.endswith("\\") else f"{part} " for part in parts)
            lines[first : first + len(parts)] = [re.sub("  +", " ", whole), *[""] * (len(parts) - 1)]
        return lines

    @cached_property
    def text(self) -> str:
        return "\n".join(self.lines)

    @cached_property
    def lower(self) -> str:
        return self.text.replace("İ", "I").lower()  # `İ` would grow and shift the offsets

    @cached_property
    def markdown(self) -> list[Line]:
        return list(classify_lines(self.raw))

    @cached_property
    def vocabulary(self) -> str:
        """The distinct words, which are much faster to search than the text."""
        return b" ".join(set(self.lower.encode().translate(_LETTERS_ONLY).split())).decode()

    @cached_property
    def raw_lines(self) -> list[str]:
        return self.raw.split("\n")

    @cached_property
    def words_outside_urls(self) -> set[str]:
        return set(re.findall(r"[a-z\d]+", re.sub(r"://\S+", " ", self.lower)))

    @cached_property
    def assignments(self) -> dict[str, set[str]]:
        """The values that each shell variable is given, in lower case."""
        values: dict[str, set[str]] = {}
        for name, value in re.findall(r"\b(\w++)=[\"']?([^\s\"';]{0,500})", self.lower):
            values.setdefault(name, set()).add(value)
        return values

    def is_in_html_comment(self, line: int) -> bool:
        """Whether any part of the line is."""
        last_opened = bisect_right(self._html_comments, (line, math.inf)) - 1
        return last_opened >= 0 and self._html_comments[last_opened][1] >= line

    @cached_property
    def _html_comments(self) -> list[tuple[int, float]]:
        spans = (found.span() for found in re.finditer(r"(?s)(?<!`)<!--.*?(?:-->|\Z)", self.lower))
        return [(self.line_at(start), self.line_at(end - 1)) for start, end in spans]

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def around(self, line: int, reach: int) -> str:
        return "\n".join(text[:SEARCH_RADIUS] for text in self.lines[max(0, line - 1 - reach) : line + reach])

    def windows(self, words: Iterable[str]) -> Iterator[tuple[int, int, int]]:
        """Yields the line, start and end of each span that holds one of the words."""
        windows = set()
        for word in words:
            at = self.lower.find(word)
            while at >= 0:
                line = self.line_at(at)
                first, last = self._line_starts[line - 1], self._line_starts[line] - 1
                step = at - (at - first) % SEARCH_RADIUS
                windows.add((line, max(first, step - SEARCH_RADIUS), min(last, step + 2 * SEARCH_RADIUS)))
                at = self.lower.find(word, min(last, step + SEARCH_RADIUS))
        for number, window in enumerate(sorted(windows)):
            if number % 16 == 0 and time.process_time() > self.deadline:
                raise TimeoutError(0, "its text is far slower to search than ordinary text")
            yield window

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines)]

    def _continues(self, index: int, above: str) -> bool:
        if above.endswith(("\\", "&", "|")):
            return not (above.endswith("|") and above.lstrip().startswith("|"))  # a table row
        in_prose = self.markdown[index].language is None and self.markdown[index - 1].language is None
        return in_prose and not above.startswith("#")


Detector = Callable[[Document], Iterable[ScanHit]]


@dataclass(frozen=True)
class Signature:
    """A lower-case regex that is tried only near its trigger words, which keeps a review fast.

    `words` separates alternatives with `|`. After ` + ` comes a second list, one of which must be near too.
    """

    words: str
    pattern: str

    def __call__(self, document: Document) -> Iterator[ScanHit]:
        words = [word for word, letters in self._triggers if letters in document.vocabulary]
        for line, start, end in document.windows(words) if words else ():
            lower = document.lower[start:end]
            for found in self._compiled.finditer(lower) if self._second_trigger.search(lower) else ():
                text, (first, last) = document.text[start:end], found.span()
                yield ScanHit(line, text[first:last], text[:first], text[last:])

    @cached_property
    def _triggers(self) -> list[tuple[str, str]]:
        words = self.words.partition(" + ")[0].split("|")
        return [(word, max(re.split("[^a-z]", word), key=len)) for word in words]

    @cached_property
    def _second_trigger(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, self.words.partition(" + ")[2].split("|"))))

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.ASCII)


def any_of(*detectors: Detector) -> Detector:
    return lambda document: (hit for detect in detectors for hit in detect(document))


def only_if(detect: Detector, is_wanted: Callable[[ScanHit], object]) -> Detector:
    return lambda document: filter(is_wanted, detect(document))


def _deobfuscate(text: str) -> str:
    if not text.isascii() or "\0" in text:
        text = _LOOKALIKE.sub(lambda c: _LOOKALIKES[c[0]], normalize("NFKC", _INVISIBLE.sub("", text)))
    text = text.replace("${IFS}", " ").replace("$IFS", " ").replace("\t", " ").replace("\r", " ")
    text = re.sub("  +", " ", text).replace(" \n", "\n")
    return _QUOTED_PART.sub(lambda part: part[1] or part[2], _SPLIT_WORD.sub("", text))
