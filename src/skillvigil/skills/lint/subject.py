"""The input and the output of a lint rule."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

from skillvigil.documents import entries_named, read_text, shown
from skillvigil.domain import Case, Skill
from skillvigil.errors import InputError
from skillvigil.skills.frontmatter import SkillText, split
from skillvigil.skills.markdown import Line, lines_of


@dataclass(frozen=True, slots=True)
class Hit:
    reason: str
    line: int | None = None
    file: Path | None = None  # SKILL.md, unless given


@dataclass(frozen=True)
class Subject:
    skill: Skill
    root: Path
    today: date
    problem: InputError | None  # what kept the skill from being read
    cases: Sequence[Case]
    case_warnings: Sequence[str]
    override_files: Sequence[Path]
    namesake: Skill | None  # another skill of this name in the same folder of skills

    @cached_property
    def text(self) -> str:
        """Empty if SKILL.md cannot be read, so that other rules do not report follow-on problems."""
        unreadable = self.problem and self.problem.file == shown(self.skill.file)
        return "" if unreadable else read_text(self.skill.file)

    @cached_property
    def front(self) -> SkillText:
        return split(self.text, self.skill.file)

    @cached_property
    def instructions(self) -> dict[Path, list[Line]]:
        """What an agent reads when it loads the skill."""
        skipped = self.text.count("\n") - self.front.body.count("\n")
        texts = {self.skill.file: "\n" * skipped + self.front.body}
        if not self.problem and entries_named(self.skill.folder, "skill.json"):
            for file in entries_named(self.skill.folder, "instruction.md")[-1:]:
                texts[file] = read_text(file)
        return {file: list(lines_of(text)) for file, text in texts.items()}

    def at(self, key: str, reason: str) -> Hit:
        """A hit on a key of the front matter."""
        return Hit(reason, self._key_lines.get(key, 1))

    @cached_property
    def _key_lines(self) -> dict[str, int]:
        lines = enumerate((self.front.raw or "").split("\n"), self.front.first_line)
        keys = ((re.match(r"""["']?([\w-]+)["']?\s*:""", line), number) for number, line in lines)
        return {key[1].lower(): number for key, number in keys if key}
