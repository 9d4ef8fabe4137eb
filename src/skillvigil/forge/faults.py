"""Bad outputs, made from good ones. Without them a test skill that never complains would look perfect."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from skillvigil.forge.files import File, Files
from skillvigil.forge.goldens import Golden, Split


def _drop_a_line(text: str, chance: random.Random) -> str:
    lines = text.split("\n")
    # Not a line of mere layout, such as a rule.
    if len(worded := [n for n, line in enumerate(lines) if re.search(r"\w", line)]) > 1:
        del lines[chance.choice(worded)]
    return "\n".join(lines)


def _change_a_number(text: str, chance: random.Random) -> str:
    """Its first digit, so that no tolerance for rounding lets it through."""
    if not (places := [found.start() for found in re.finditer(r"(?<![0-9.])[0-9]", text)]):
        return text
    at = chance.choice(places)
    return text[:at] + chance.choice("123456789".replace(text[at], "")) + text[at + 1 :]


def _change_a_word(text: str, chance: random.Random) -> str:
    if not (words := list(re.finditer(r"[^\W\d_]{2,}", text))):
        return text
    word = chance.choice(words)
    other = "".join(chance.choices("bcdfghjkmpqvwxz", k=max(3, len(word[0]))))
    return text[: word.start()] + (other.upper() if word[0].isupper() else other) + text[word.end() :]


def _cut_short(text: str, _: random.Random) -> str:
    return text[: len(text.rstrip()) // 2]


# Order and spacing are left alone: for many tasks a change in them is harmless.
_OF_TEXT: dict[str, Callable[[str, random.Random], str]] = {
    "line-dropped": _drop_a_line,
    "number-changed": _change_a_number,
    "word-changed": _change_a_word,
    "cut-short": _cut_short,
}


def with_faults(goldens: Split, seed: int) -> Split:
    """A golden borrows only from its own part of the split, so nothing leaks between the parts."""
    parts = (goldens.shown, goldens.unseen, goldens.held_back)
    return Split(*(tuple(g if g.bad else seeded(g, part, seed) for g in part) for part in parts))


def seeded(golden: Golden, others: Sequence[Golden], seed: int) -> Golden:
    bad: dict[str, Files] = {}
    met = [_substance(golden, golden.good)]
    for name, output in _faults(golden, others, random.Random(f"{seed}:{golden.id}")):
        if (substance := _substance(golden, output)) not in met:
            met.append(substance)
            bad[name] = output
    return replace(golden, bad=bad)


def _faults(golden: Golden, others: Sequence[Golden], chance: random.Random) -> Iterator[tuple[str, Files]]:
    good = golden.good
    made = [path for path, file in good.items() if golden.input.get(path) != file]
    lost = chance.choice(made)
    yield "file-missing", {path: file for path, file in good.items() if path != lost}
    yield "file-empty", {**good, chance.choice(made): File(b"")}
    for name, spoil in _OF_TEXT.items():
        for path in chance.sample(made, len(made)):
            if (text := good[path].text) and (spoiled := spoil(text, chance)) != text:
                yield name, {**good, path: replace(good[path], data=spoiled.encode())}
                break
    if binary := [path for path in made if good[path].text is None]:
        path = chance.choice(binary)
        yield "binary-cut-short", {**good, path: File(good[path].data[: len(good[path].data) // 2])}
    if strangers := [other for other in others if other.input != golden.input]:
        yield "for-another-input", chance.choice(strangers).good


def _substance(golden: Golden, output: Files) -> dict[str, list[bytes]]:
    return {path: file.data.split() for path, file in golden.as_left(output).items()}
