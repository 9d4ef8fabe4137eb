"""Small operations on untrusted text."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import lru_cache

MAX_TOOL_OUTPUT = 32 * 1024  # bytes of one tool's output that a model is shown

# What `printable` removes. Masking skips the same characters, so removing them cannot rejoin a secret.
CSI = r"\x1b\[[0-?]*[ -/]*[@-~]"
UNPRINTABLE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff"

_ESCAPES = re.compile(CSI)
_UNPRINTABLE = re.compile(f"[{UNPRINTABLE}]")


def cut_mark(omitted: int) -> str:
    return f"\n[... {omitted:,} bytes cut ...]\n"


def cut_middle(text: str, limit: int) -> str:
    """Shortens the text to `limit` bytes by replacing its middle with a marker."""
    if len(text) * 4 <= limit:
        return text
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return text
    end = max(1, (limit - len(cut_mark(len(data)))) // 2)
    head, tail = data[:end].decode(errors="ignore"), data[-end:].decode(errors="ignore")
    return head + cut_mark(len(data) - 2 * end) + tail


def collapse_spaces(text: str) -> str:
    return " ".join(text.split())


def one_line(text: str, limit: int = 200) -> str:
    line = collapse_spaces(printable(text[: limit * 20]))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def printable(text: str) -> str:
    """Removes terminal escapes, control characters and what XML forbids."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub("", _ESCAPES.sub("", text.replace("\r\n", "\n").replace("\r", "\n")))


def escape_for_log(text: str) -> str:
    """Makes the text printable, and escapes what GitHub's runner would read as a workflow command."""
    return re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1: ", printable(text).replace("##[", "## ["))


def replace_surrogates(text: str) -> str:
    """Replaces lone surrogates, which JSON and file names can hold but UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def to_nfc(text: str) -> str:
    """Normalizes to NFC, because macOS decomposes characters such as `é` and `한`."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


@lru_cache(maxsize=512)
def name_key(name: str) -> str:
    """A key that is equal for file names that macOS and Windows treat as the same."""
    return to_nfc(name).lower()


@lru_cache(maxsize=512)
def word_key(word: str) -> str:
    """A key that is equal for `judge_model`, `Judge-Model` and `judgeModel`."""
    return word.lower().replace("_", "").replace("-", "").replace(" ", "")


def pluralize(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def did_you_mean(word: str, known: Iterable[str], cutoff: float = 0.5) -> str:
    nearest = get_close_matches(word.lower(), list(known), n=1, cutoff=cutoff)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


def normalize_path(path: str) -> str:
    """Normalizes a relative path or glob that was typed on any operating system."""
    return to_nfc(path).replace("\\", "/").removeprefix("./").rstrip("/") or "."


def glob_matches(path: str, pattern: str) -> bool:
    """`*` crosses slashes, `**/` may be empty, and `dir/**` also matches `dir` itself."""
    path, pattern = to_nfc(path), normalize_path(pattern)
    forms = {pattern, pattern.replace("**/", "")}
    return path == pattern or any(safe_fnmatch(path, f) or safe_fnmatch(path + "/", f) for f in forms)


def safe_fnmatch(name: str, glob: str) -> bool:
    # Escape unclosed `[`: `fnmatch` would scan to the end of the pattern for each one.
    closed, bracket, rest = glob.rpartition("]")
    return fnmatchcase(name, closed + bracket + rest.replace("[", "[[]"))
