"""Makes bad outputs by mutating good ones, so that a test skill that accepts everything loses."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from skillvigil.forge.folder_contents import FileData, Files
from skillvigil.forge.goldens import Golden, GoldenSplit


def _drop_a_line(text: str, rng: random.Random) -> str:
    lines = text.split("\n")
    # Only lines with words: dropping a blank line or a separator may be harmless.
    if len(with_words := [n for n, line in enumerate(lines) if re.search(r"\w", line)]) > 1:
        del lines[rng.choice(with_words)]
    return "\n".join(lines)


def _change_a_number(text: str, rng: random.Random) -> str:
    """Changes the first digit, so that no rounding tolerance accepts the result."""
    if not (starts := [found.start() for found in re.finditer(r"(?<![0-9.])[0-9]", text)]):
        return text
    at = rng.choice(starts)
    return text[:at] + rng.choice("123456789".replace(text[at], "")) + text[at + 1 :]


def _change_a_word(text: str, rng: random.Random) -> str:
    if not (words := list(re.finditer(r"[^\W\d_]{2,}", text))):
        return text
    word = rng.choice(words)
    other = "".join(rng.choices("bcdfghjkmpqvwxz", k=max(3, len(word[0]))))
    return text[: word.start()] + (other.upper() if word[0].isupper() else other) + text[word.end() :]


def _cut_short(text: str, _: random.Random) -> str:
    return text[: len(text.rstrip()) // 2]


# Order and whitespace are not mutated, because many tasks allow them to vary.
_TEXT_MUTATIONS: dict[str, Callable[[str, random.Random], str]] = {
    "line-dropped": _drop_a_line,
    "number-changed": _change_a_number,
    "word-changed": _change_a_word,
    "cut-short": _cut_short,
}


def add_bad_outputs(goldens: GoldenSplit, seed: int) -> GoldenSplit:
    """Adds bad outputs to goldens that have none. No output is borrowed from another part of the split."""
    parts = (goldens.shown, goldens.unseen, goldens.held_back)
    return GoldenSplit(
        *(tuple(g if g.bad else with_bad_outputs(g, part, seed) for g in part) for part in parts)
    )


def with_bad_outputs(golden: Golden, others: Sequence[Golden], seed: int) -> Golden:
    bad: dict[str, Files] = {}
    seen = [_without_whitespace(golden, golden.good)]
    for name, output in _mutations(golden, others, random.Random(f"{seed}:{golden.id}")):
        if (normalized := _without_whitespace(golden, output)) not in seen:
            seen.append(normalized)
            bad[name] = output
    return replace(golden, bad=bad)


def _mutations(golden: Golden, others: Sequence[Golden], rng: random.Random) -> Iterator[tuple[str, Files]]:
    good = golden.good
    created = [path for path, file in good.items() if golden.input.get(path) != file]
    missing = rng.choice(created)
    yield "file-missing", {path: file for path, file in good.items() if path != missing}
    yield "file-empty", {**good, rng.choice(created): FileData(b"")}
    for name, mutate in _TEXT_MUTATIONS.items():
        for path in rng.sample(created, len(created)):
            if (text := good[path].text) and (mutated := mutate(text, rng)) != text:
                yield name, {**good, path: replace(good[path], data=mutated.encode())}
                break
    if binary := [path for path in created if good[path].text is None]:
        path = rng.choice(binary)
        yield "binary-cut-short", {**good, path: FileData(good[path].data[: len(good[path].data) // 2])}
    if different := [other for other in others if other.input != golden.input]:
        yield "for-another-input", rng.choice(different).good


def _without_whitespace(golden: Golden, output: Files) -> dict[str, list[bytes]]:
    return {path: file.data.split() for path, file in golden.with_inputs(output).items()}
