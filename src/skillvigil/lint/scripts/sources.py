"""Reads a skill's scripts, and tells programs from modules and templates."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from skillvigil.common.domain import Skill
from skillvigil.skills.loader import repository_root, text_or_empty

_MAX_SCRIPTS = 200
_SUFFIXES = {".py": "python", ".sh": "shell", ".bash": "shell", ".js": "node", ".mjs": "node", ".cjs": "node"}
_INTERPRETERS = {"python": "python", "uv": "python", "bash": "shell", "sh": "shell", "node": "node"}
_SHEBANG = re.compile(r"#! ?\S*/(?:env +(?:-\S+ +)*)?(python2|[a-z]+)")
_WORD = re.compile(r"\w+", re.ASCII)
_TREE_LINE = re.compile(r"(?m)^[ \t\xa0│|]{0,80}(?:[├└]|[|`+]-- ).*")
_IMPORT = re.compile(r"\b(?:import|from|require)\b.*")
_MAIN = {
    "python": re.compile(r"""(?m)^if \(?__name__ *== *["']__main__|^\S.*(?:sys\.argv|\.parse_args\()"""),
    "node": re.compile(r"\A#!|process\.argv|require\.main"),
    "shell": re.compile(r"\A#!"),
}
# Code in these folders is for the agent to copy or read, and may be incomplete on purpose.
_SAMPLES = re.compile(
    r"(?i)(?:^|/)(?:assets|references?|resources|docs?|\w*fixtures?|vendor|third.party|PaxHeader)/"
    r"|template|example|sample|snippet|skeleton|boilerplate"
)


@dataclass(frozen=True, slots=True)
class Script:
    path: str  # relative to the skill's folder
    file: Path
    text: str
    language: str  # python, shell or node; empty for any other

    @property
    def is_sample(self) -> bool:
        return bool(_SAMPLES.search(self.path))

    @property
    def is_in_sample_folder(self) -> bool:
        return bool(_SAMPLES.search(self.path[: self.path.rfind("/") + 1]))

    @property
    def has_crlf(self) -> bool:
        with self.file.open("rb") as file:
            return b"\r\n" in file.read(4096)

    @property
    def is_program(self) -> bool:
        """Whether it is written to be started, and not only to be imported."""
        return bool(self.language and _MAIN[self.language].search(self.text))


def read_scripts(skill: Skill, paths: Sequence[str]) -> tuple[list[Script], list[str]]:
    """Also returns a reason for each script that is left unread."""
    root = repository_root(skill)
    scripts, reasons = [], ["past a limit" for _ in paths[_MAX_SCRIPTS:]]
    for path in paths[:_MAX_SCRIPTS]:
        file = Path(os.path.normpath(skill.folder / path))
        real = Path(os.path.realpath(file))
        if not os.path.isfile(real):  # noqa: PTH113 - never raises
            continue
        # A link out of the repository, or to a file such as `.env`, could lead to a key.
        is_script = real.suffix == file.suffix or real.suffix in _SUFFIXES
        is_private = ".git" in real.parts or (
            file.is_symlink() and (real.name.startswith(".") or not is_script)
        )
        if is_private or not real.is_relative_to(root):
            reasons.append("a link out of the repository, or to a private file")
        elif text := text_or_empty(real):
            scripts.append(Script(path, file, text, _language(file, text)))
    return scripts, reasons


def find_unused(scripts: Sequence[Script], text: str, run: Collection[str]) -> set[Path]:
    """The scripts that `text` leads no agent to, not even through another script. `run` are those it runs."""
    text = _TREE_LINE.sub("", text)
    pending = [script for script in scripts if script.path in run or _is_named(script, text)]
    unused = {script.file for script in scripts} - {script.file for script in pending}
    while pending and unused:
        source = pending.pop().text
        imported = set(_WORD.findall(" ".join(_IMPORT.findall(source))))
        named = [
            s
            for s in scripts
            if s.file in unused
            and (_is_named(s, source) or imported.issuperset(_WORD.findall(_import_name(s))))
        ]
        unused -= {script.file for script in named}
        pending += named
    return unused


def _is_named(script: Script, text: str) -> bool:
    name = script.file.name
    return name in text and bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?!\w)", text, re.ASCII))


def _import_name(script: Script) -> str:
    return script.file.parent.name if script.file.stem in ("__init__", "index") else script.file.stem


def _language(file: Path, text: str) -> str:
    shebang, by_suffix = _SHEBANG.match(text), _SUFFIXES.get(file.suffix.lower(), "")
    language = _INTERPRETERS.get(shebang[1], "") if shebang else by_suffix
    # A Python or Node script may begin with a line of shell that finds its interpreter.
    return (by_suffix or language) if language == "shell" else language
