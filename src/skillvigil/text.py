"""Small operations on untrusted text."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import lru_cache

MAX_SHOWN = 32 * 1024  # of one tool's output, to a model

# What `printable` drops. Masking looks through the same, so that dropping them cannot join up a secret.
CSI = r"\x1b\[[0-?]*[ -/]*[@-~]"
UNPRINTABLE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff"

_ESCAPES = re.compile(CSI)
_UNPRINTABLE = re.compile(f"[{UNPRINTABLE}]")


def cut_mark(omitted: int) -> str:
    return f"\n[... {omitted:,} bytes cut ...]\n"


def cut_middle(text: str, limit: int) -> str:
    """At most `limit` bytes of the text's two ends, with a mark in between."""
    if len(text) * 4 <= limit:
        return text
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return text
    end = max(1, (limit - len(cut_mark(len(data)))) // 2)
    head, tail = data[:end].decode(errors="ignore"), data[-end:].decode(errors="ignore")
    return head + cut_mark(len(data) - 2 * end) + tail


def fold(text: str) -> str:
    return " ".join(text.split())


def one_line(text: str, limit: int = 200) -> str:
    line = fold(printable(text[: limit * 20]))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def printable(text: str) -> str:
    """Without what a terminal would obey or XML would refuse."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub("", _ESCAPES.sub("", text.replace("\r\n", "\n").replace("\r", "\n")))


def for_log(text: str) -> str:
    """Printable, and with nothing that GitHub's runner would take for a command."""
    return re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1: ", printable(text).replace("##[", "## ["))


def encodable(text: str) -> str:
    """JSON and file names can carry lone surrogates, which UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def composed(text: str) -> str:
    """macOS spells `é` and `한` in parts, and other systems whole."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


@lru_cache(maxsize=512)
def name_key(name: str) -> str:
    """Equal for names that macOS and Windows take for the same."""
    return composed(name).lower()


@lru_cache(maxsize=512)
def word_key(word: str) -> str:
    """Equal for `judge_model`, `Judge-Model` and `judgeModel`."""
    return word.lower().replace("_", "").replace("-", "").replace(" ", "")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def did_you_mean(word: str, known: Iterable[str], cutoff: float = 0.5) -> str:
    nearest = get_close_matches(word.lower(), list(known), n=1, cutoff=cutoff)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


def plain_path(path: str) -> str:
    """A relative path or a glob, as typed on any system."""
    return composed(path).replace("\\", "/").removeprefix("./").rstrip("/") or "."


def glob_matches(path: str, pattern: str) -> bool:
    """`*` crosses slashes, `**/` may be empty, and `dir/**` takes in `dir` itself."""
    path, pattern = composed(path), plain_path(pattern)
    forms = {pattern, pattern.replace("**/", "")}
    return path == pattern or any(fits(path, f) or fits(path + "/", f) for f in forms)


def fits(name: str, glob: str) -> bool:
    # Each `[` that is never closed would have `fnmatch` read on to the end.
    closed, bracket, rest = glob.rpartition("]")
    return fnmatchcase(name, closed + bracket + rest.replace("[", "[[]"))
