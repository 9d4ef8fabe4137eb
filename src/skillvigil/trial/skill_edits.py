"""Compares what a trial ran or left with the skill as it is shipped. Pure."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher, unified_diff
from pathlib import PurePosixPath

from skillvigil.grading.evidence import SkillEdit

_ALIKE = 0.6
_MOST_LINES = 5000  # comparing takes quadratic time
_TEMPLATE = re.compile(
    r"(?i)(?:^|/)(?:templates?|boilerplate|starter|skeleton|examples?|samples?|assets)(?:/|\.\w+$)|\.template\b"
)


def make_edit(path: str, shipped: str | None, found: str | None, copy: str | None = None) -> SkillEdit:
    """None stands for a file that is not there."""
    names = "/dev/null" if shipped is None else f"a/{path}", "/dev/null" if found is None else f"b/{path}"
    old, new = ((text or "").splitlines()[:_MOST_LINES] for text in (shipped, found))
    lines = list(unified_diff(old, new, names[0], copy or names[1], lineterm=""))
    return SkillEdit(
        path, "\n".join(lines) or f"--- a/{path}\n+++ b/{path}\n(line endings, or far down the file)"
    )


def mode_edit(path: str, instructions: str) -> SkillEdit | None:
    """For `chmod +x`. None if the skill runs it through an interpreter, which needs no such permission."""
    name = re.escape(path.rpartition("/")[2])
    if re.search(rf"\b(?:\w*sh|python[\d.]*|node|ruby|perl|uv run|source)(?: -\S+)* \S*{name}", instructions):
        return None
    return SkillEdit(path, f"--- a/{path}\n+++ b/{path}\nold mode 100644\nnew mode 100755")


def find_original(file: str, text: str, scripts: Mapping[str, str]) -> str | None:
    """The script of which this is a copy, changed or not. A name alone proves nothing."""
    suffix = PurePosixPath(file).suffix
    if same := next((name for name, shipped in scripts.items() if shipped == text), None):
        return same
    words = _words(text)
    likeness = {
        name: _likeness(_words(shipped), words)
        for name, shipped in scripts.items()
        if PurePosixPath(name).suffix == suffix
    }
    best = max(likeness, key=lambda name: likeness[name], default=None)
    return best if best and likeness[best] >= _ALIKE else None


def is_template(path: str, instructions: str) -> bool:
    """Whether it is meant to be copied and changed."""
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
    return code.split()[:_MOST_LINES]


def _likeness(first: list[str], second: list[str]) -> float:
    matcher = SequenceMatcher(None, first, second)
    return matcher.ratio() if first and matcher.quick_ratio() >= _ALIKE else 0
