"""Detects the agent's edits to a skill, by comparing the trial's files with the originals."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher, unified_diff
from pathlib import PurePosixPath

from skillvigil.grading.evidence import SkillEdit

_MIN_SIMILARITY = 0.6
_MAX_LINES = 5000  # comparing takes quadratic time
_TEMPLATE = re.compile(
    r"(?i)(?:^|/)(?:templates?|boilerplate|starter|skeleton|examples?|samples?|assets)(?:/|\.\w+$)|\.template\b"
)


def make_edit(path: str, shipped: str | None, found: str | None, copy: str | None = None) -> SkillEdit:
    """A text of None means that the file does not exist."""
    names = "/dev/null" if shipped is None else f"a/{path}", "/dev/null" if found is None else f"b/{path}"
    old, new = ((text or "").splitlines()[:_MAX_LINES] for text in (shipped, found))
    lines = list(unified_diff(old, new, names[0], copy or names[1], lineterm=""))
    diff = "\n".join(lines) or f"--- a/{path}\n+++ b/{path}\n(line endings, or far down the file)"
    return SkillEdit(path, diff)


def mode_edit(path: str, instructions: str) -> SkillEdit | None:
    """Returns the edit for `chmod +x`, or None if the skill runs the script through an interpreter."""
    name = re.escape(path.rpartition("/")[2])
    if re.search(rf"\b(?:\w*sh|python[\d.]*|node|ruby|perl|uv run|source)(?: -\S+)* \S*{name}", instructions):
        return None
    return SkillEdit(path, f"--- a/{path}\n+++ b/{path}\nold mode 100644\nnew mode 100755")


def find_original(file: str, text: str, scripts: Mapping[str, str]) -> str | None:
    """Returns the script that this file is a copy of, edited or not. Only content counts, not the name."""
    suffix = PurePosixPath(file).suffix
    if same := next((name for name, shipped in scripts.items() if shipped == text), None):
        return same
    words = _words(text)
    scores = {
        name: _similarity(_words(shipped), words)
        for name, shipped in scripts.items()
        if PurePosixPath(name).suffix == suffix
    }
    best = max(scores, key=lambda name: scores[name], default=None)
    return best if best and scores[best] >= _MIN_SIMILARITY else None


def is_template(path: str, instructions: str) -> bool:
    """Whether the script is meant to be copied and changed."""
    name = re.escape(path.rpartition("/")[2])
    told_to = (
        rf"(?i)\b(?:copy|cp|edit|adapt|customi[sz]e|modify|start from)"
        rf"(?: (?!with|using|via|by|run)\w+){{0,3}} \S*{name}"
        rf"|{name}\W* (?:is|as) (?:an?|the|your) (?:\w+ )?"
        r"(?:template|boilerplate|starter|skeleton|starting point)"
    )
    lines = (line for line in instructions.split("\n") if not re.search(r"(?i)\b(?:not|never|don't)\b", line))
    return bool(_TEMPLATE.search(path)) or any(re.search(told_to, line) for line in lines)


def _words(text: str) -> list[str]:
    code = text.partition("\n")[2] if text.startswith("#!") else text
    return code.split()[:_MAX_LINES]


def _similarity(first: list[str], second: list[str]) -> float:
    matcher = SequenceMatcher(None, first, second)
    return matcher.ratio() if first and matcher.quick_ratio() >= _MIN_SIMILARITY else 0
