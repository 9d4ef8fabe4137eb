"""Finds what a draft relies on that a trial provides and a user's agent does not."""

import re
from collections.abc import Iterator

from skillvigil.forge.folder_contents import Files
from skillvigil.sandbox.repo_snapshot import SANDBOX_ROOT

_VARIABLES = ("SKILL_DIR", "CLAUDE_SKILL_DIR", "WORKSPACE")
_TRIAL_PATH = re.compile(rf"(?<![\w./}})-]){SANDBOX_ROOT}/(?:repo|work|home)\b")
# Linux leaves it unset, but it is a common variable, so a default makes it safe.
_BARE_TMPDIR = re.compile(r"""\$TMPDIR\b|\$\{TMPDIR\}|environ\[["']TMPDIR""")


def unportable_parts(files: Files) -> tuple[str, ...]:
    return tuple(
        f"{path} relies on {what}" for path, file in files.items() for what in _find(path, file.text or "")
    )


def newly_unportable(before: Files, after: Files) -> str | None:
    """What a patch makes a skill rely on. A skill may be written for Claude Code, which has its variable."""
    added = _relied_on(after) - _relied_on(before)
    return min(added - {"the variable CLAUDE_SKILL_DIR"}, default=None)


def _relied_on(files: Files) -> set[str]:
    return {what for path, file in files.items() for what in _find(path, file.text or "")}


def _find(path: str, text: str) -> Iterator[str]:
    is_script = not path.lower().endswith(".md")
    for name in _VARIABLES:
        if _looks_up(name, text) or _expands(name, text, is_script):
            yield f"the variable {name}"
    if (use := _BARE_TMPDIR.search(text)) and not (is_script and _is_set("TMPDIR", text[: use.start()])):
        yield "the variable TMPDIR, with no default"
    if found := _TRIAL_PATH.search(text):
        yield f"the path {found[0]}"


def _looks_up(name: str, text: str) -> bool:
    """A fallback does not help, since no trial ever takes it."""
    lookup = rf"(?i:env|environ|getenv|printenv)\W{{1,4}}(?:(?:get|fetch|var)\W{{1,4}})?{name}\b"
    destructured = rf"\b{name}\b[^={{}}]{{0,200}}\}}\s*=\s*process\.env"
    quoted = rf"""|["']{name}["']""" if "_" in name else ""  # "WORKSPACE" may be a word or a file
    return bool(re.search(f"{lookup}|{destructured}{quoted}", text))


def _expands(name: str, text: str, is_script: bool) -> bool:
    """A script may set the name itself. Instructions may not, as an agent can leave that step out."""
    if not (use := re.search(rf"\$\{{?{name}\b", text)):
        return False
    return not (is_script and _is_set(name, text[: use.start()]))


def _is_set(name: str, before: str) -> bool:
    """The assignment must have ended, since its own value may use the name."""
    return bool(re.search(rf"(?m)^[^#\n]{{0,40}}(?<![\w{{]){name} *=.*(?:;|&&|\n)", before))
