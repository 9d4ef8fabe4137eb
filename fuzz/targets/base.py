import json
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

# Values that a byte's change seldom reaches.
ODD_JSON = [
    "null",
    "true",
    "[]",
    "{}",
    '""',
    "-1",
    "1e999",
    "NaN",
    "9" * 400,
    '"\\ud83d"',
    '"\\u0000"',
    "[1]",
    '{"a": null}',
    "[" * 600 + "]" * 600,
]
ODD_YAML = [
    "&a ",
    "*a",
    "<<: ",
    "!!int ",
    "!!binary ",
    "!!set ",
    "!!timestamp ",
    "? ",
    "|\n  ",
    "---\n",
    "\t",
]
ODD_TEXT = ["\r", "\x85", "\u2028", "\ufeff", "\u00a0", "“", "İ", "ß", "٣", "²", "\x1b[", "\0"]


@dataclass(frozen=True)
class Target:
    check: Callable[[str], None]
    seeds: tuple[str, ...]
    words: tuple[str, ...]


TARGETS: dict[str, Target] = {}
SCRATCH = tempfile.TemporaryDirectory()  # outside the checkout, whose settings would count


def target(*seeds: object, words=()):
    """A seed that is not text is given as JSON. The seeds' own words join the fuzzer's dictionary."""
    texts = tuple(seed if isinstance(seed, str) else json.dumps(seed) for seed in seeds)
    own = re.findall(r"[\w.-]{3,40}", " ".join(texts))

    def register(check):
        vocabulary = dict.fromkeys(word[:60] for word in (*words, *ODD_TEXT, *own))
        TARGETS[check.__name__] = Target(check, texts, tuple(vocabulary))
        return check

    return register


def lines(*values: object) -> str:
    return "".join(json.dumps(value) + "\n" for value in values)


def saved(path: str, text: str) -> Path:
    file = Path(SCRATCH.name, path)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())
    return file
