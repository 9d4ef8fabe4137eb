"""A file's text with simple disguises taken off, and the search for signs in it."""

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

from skillvigil.skills.markdown import Line, lines_of

Kind = Literal["prose", "data", "code"]

REACH = 1_000  # how far from its trigger word a sign is looked for, in a long line

_INVISIBLE = re.compile("[\x00\xad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]+")
_LOOKALIKES = dict(zip("аеорсухіѕјοιν’‘“”", "aeopcyxisjoiv''\"\"", strict=True))
_LOOKALIKE = re.compile(f"[{''.join(_LOOKALIKES)}]")
_SPLIT_WORD = re.compile(r"""''(?<=\w'')(?=\w)|""(?<=\w"")(?=\w)|" ?\+ ?"|' ?\+ ?'""")
_QUOTED_PART = re.compile(r"""'(?<=[a-z]')([a-z]{1,4})'|"(?<=[a-z]")([a-z]{1,4})\"""")
_RUNS_ON = re.compile(r"\n(?:(?<=\\\n)|(?<=&&\n)|(?<= \|\n))(?! ?(?:```|~~~))")
_RUNS_ON_IN_PROSE = re.compile(
    rf"{_RUNS_ON.pattern}|\n(?<=[a-z,]\n)(?= ?(?:[a-z]|~/|`[^`]))(?! ?[\w-]+:(?!//))"
)
_LETTERS_ONLY = bytes(byte if chr(byte) in ascii_lowercase else 32 for byte in range(256))


@dataclass(frozen=True, slots=True)
class Spot:
    """Where a sign was seen, with the rest of its line."""

    line: int
    text: str
    before: str = ""
    after: str = ""
    literal: bool = False  # no words around it make it harmless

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
        """A command or sentence that runs over lines stands whole on its first; the others are left empty."""
        text = _undisguised(self.raw)
        lines = text.split("\n")
        groups: dict[int, list[str]] = {}
        first = index = offset = 0
        for found in (_RUNS_ON_IN_PROSE if self.kind == "prose" else _RUNS_ON).finditer(text):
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
        return self.text.replace("İ", "I").lower()  # the one letter that would grow, and shift all after it

    @cached_property
    def markdown(self) -> list[Line]:
        return list(lines_of(self.raw))

    @cached_property
    def vocabulary(self) -> str:
        """Each word once: far less to search than the text."""
        return b" ".join(set(self.lower.encode().translate(_LETTERS_ONLY).split())).decode()

    def line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def around(self, line: int, reach: int) -> str:
        return "\n".join(text[:REACH] for text in self.lines[max(0, line - 1 - reach) : line + reach])

    def windows(self, words: Iterable[str]) -> Iterator[tuple[int, int, int]]:
        """The line, start and end of each stretch that holds one of the words."""
        windows = set()
        for word in words:
            at = self.lower.find(word)
            while at >= 0:
                line = self.line_at(at)
                first, last = self._starts[line - 1], self._starts[line] - 1
                step = at - (at - first) % REACH
                windows.add((line, max(first, step - REACH), min(last, step + 2 * REACH)))
                at = self.lower.find(word, min(last, step + REACH))
        for number, window in enumerate(sorted(windows)):
            if number % 16 == 0 and time.process_time() > self.deadline:
                raise TimeoutError(0, "its text is far slower to search than ordinary text")
            yield window

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines)]

    def _continues(self, index: int, above: str) -> bool:
        if above.endswith(("\\", "&", "|")):
            return not (above.endswith("|") and above.lstrip().startswith("|"))  # a table's row is whole
        in_prose = self.markdown[index].language is None and self.markdown[index - 1].language is None
        return in_prose and not above.startswith("#")


Detector = Callable[[Document], Iterable[Spot]]


@dataclass(frozen=True)
class Sign:
    """A pattern, in lower case. It is tried only near its trigger words, which keeps a review fast.

    `words` has `|` between its choices. After ` + ` come further words, one of which must be near too.
    """

    words: str
    pattern: str

    def __call__(self, document: Document) -> Iterator[Spot]:
        words = [word for word, letters in self._triggers if letters in document.vocabulary]
        for line, start, end in document.windows(words) if words else ():
            lower = document.lower[start:end]
            for found in self._compiled.finditer(lower) if self._also.search(lower) else ():
                text, (first, last) = document.text[start:end], found.span()
                yield Spot(line, text[first:last], text[:first], text[last:])

    @cached_property
    def _triggers(self) -> list[tuple[str, str]]:
        words = self.words.partition(" + ")[0].split("|")
        return [(word, max(re.split("[^a-z]", word), key=len)) for word in words]

    @cached_property
    def _also(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, self.words.partition(" + ")[2].split("|"))))

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.ASCII)


def any_of(*detectors: Detector) -> Detector:
    return lambda document: (spot for detect in detectors for spot in detect(document))


def _undisguised(text: str) -> str:
    if not text.isascii() or "\0" in text:
        text = _LOOKALIKE.sub(lambda c: _LOOKALIKES[c[0]], normalize("NFKC", _INVISIBLE.sub("", text)))
    text = text.replace("${IFS}", " ").replace("$IFS", " ").replace("\t", " ").replace("\r", " ")
    text = re.sub("  +", " ", text).replace(" \n", "\n")
    return _QUOTED_PART.sub(lambda part: part[1] or part[2], _SPLIT_WORD.sub("", text))
