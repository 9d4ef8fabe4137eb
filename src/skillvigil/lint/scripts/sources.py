"""Reads a skill's scripts, and tells programs from modules and templates."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from skillvigil.common.domain import Skill
from skillvigil.skills.loader import repository_root, text_or_empty

_MAX_SCRIPTS = 200
_SUFFIXES = {".py": "python", ".sh": "shell", ".bash": "shell", ".js": "node", ".mjs": "node", ".cjs": "node"}
_INTERPRETERS = {"python": "python", "uv": "python", "bash": "shell", "sh": "shell", "node": "node"}
_SHEBANG = re.compile(r"#! ?\S*/(?:env +(?:-\S+ +)*)?(python2|[a-z]+)")
_MAIN = {
    "python": re.compile(r"""(?m)^if \(?__name__ *== *["']__main__|^\S.*(?:sys\.argv|\.parse_args\()"""),
    "node": re.compile(r"\A#!|process\.argv|require\.main"),
    "shell": re.compile(r"\A#!"),
}
# Code in these folders is for the agent to copy or read, and may be incomplete on purpose.
_SAMPLES = re.compile(
    r"(?i)(?:^|/)(?:assets|references?|resources|docs?|\w*fixtures?|vendor|third.party)/"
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
    def has_crlf(self) -> bool:
        with self.file.open("rb") as file:
            return b"\r\n" in file.read(4096)

    @property
    def is_program(self) -> bool:
        """Whether it is written to be started, and not only to be imported."""
        return bool(self.language and _MAIN[self.language].search(self.text))


def read_scripts(skill: Skill, paths: Sequence[str]) -> Iterator[Script]:
    root = repository_root(skill)
    for path in paths[:_MAX_SCRIPTS]:
        file = Path(os.path.normpath(skill.folder / path))
        real = Path(os.path.realpath(file))
        # A link out of the repository could lead to a key.
        if real.is_relative_to(root) and (text := text_or_empty(real)):
            shebang = _SHEBANG.match(text)
            language = _INTERPRETERS.get(shebang[1]) if shebang else _SUFFIXES.get(file.suffix.lower())
            yield Script(path, file, text, language or "")
