"""The input and the output of a lint rule."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

from skillvigil.common.domain import Case, Skill
from skillvigil.common.errors import InputError
from skillvigil.parsing import display_path, find_entries, read_text
from skillvigil.skills.frontmatter import ParsedMarkdown, split
from skillvigil.skills.markdown import Line, classify_lines


@dataclass(frozen=True, slots=True)
class LintHit:
    reason: str
    line: int | None = None
    file: Path | None = None  # SKILL.md, unless given


@dataclass(frozen=True)
class LintInput:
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
        unreadable = self.problem and self.problem.file == display_path(self.skill.file)
        return "" if unreadable else read_text(self.skill.file)

    @cached_property
    def front(self) -> ParsedMarkdown:
        return split(self.text, self.skill.file)

    @cached_property
    def instructions(self) -> dict[Path, list[Line]]:
        """What an agent reads when it loads the skill."""
        skipped = self.text.count("\n") - self.front.body.count("\n")
        texts = {self.skill.file: "\n" * skipped + self.front.body}
        if not self.problem and find_entries(self.skill.folder, "skill.json"):
            for file in find_entries(self.skill.folder, "instruction.md")[-1:]:
                texts[file] = read_text(file)
        return {file: list(classify_lines(text)) for file, text in texts.items()}

    def hit_at(self, key: str, reason: str) -> LintHit:
        """A hit on a key of the front matter."""
        return LintHit(reason, self._key_lines.get(key, 1))

    @cached_property
    def _key_lines(self) -> dict[str, int]:
        lines = enumerate((self.front.raw or "").split("\n"), self.front.first_line)
        keys = ((re.match(r"""["']?([\w-]+)["']?\s*:""", line), number) for number, line in lines)
        return {key[1].lower(): number for key, number in keys if key}
