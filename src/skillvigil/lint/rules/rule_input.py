"""The input and the output of a lint rule."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

from skillvigil.common.domain import Case, Skill
from skillvigil.common.errors import InputError
from skillvigil.lint.mentions import Mention, find_anchored_scripts, find_mentions
from skillvigil.parsing import display_path, read_text
from skillvigil.skills.frontmatter import ParsedMarkdown, split
from skillvigil.skills.loader import MAX_FOLDER_FILES, walk_files
from skillvigil.skills.pages import instruction_pages, with_linked_pages
from skillvigil.skills.plugins import plugin_root


@dataclass(frozen=True, slots=True)
class LintHit:
    reason: str
    line: int | None = None
    file: Path | None = None  # SKILL.md, unless given
    is_warning: bool = False  # although its rule is an error


@dataclass(frozen=True, eq=False)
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
    def instructions(self) -> dict[Path, str]:
        """What an agent reads when it loads the skill."""
        return instruction_pages(self.skill, self.text, self.front.body)

    @cached_property
    def files(self) -> dict[str, os.DirEntry[str]]:
        """The skill's files, by their paths in its folder."""
        entries = walk_files(self.skill.folder, ("node_modules", "__pycache__"))
        start = len(os.path.join(self.skill.folder, ""))  # noqa: PTH118 - there may be thousands
        return {entry.path[start:]: entry for entry in islice(entries, MAX_FOLDER_FILES)}

    @cached_property
    def pages(self) -> dict[Path, str]:
        """The instructions, and the Markdown that they link to."""
        return with_linked_pages(self.skill, self.instructions, self.files)

    def is_followed(self, page: Path) -> bool:
        """Whether an agent acts on this page. Any other may be a plan, a report or a README for people."""
        top = page.relative_to(self.skill.folder).parts[0].lower()
        if page in self.instructions or top in ("references", "reference"):
            return True
        is_beside = page.parent == self.skill.folder and not top.startswith("readme")
        return is_beside and any(m.kind == "needed" and found == page for m, found in self.mentions)

    @cached_property
    def is_inside_a_skill(self) -> bool:
        above = (folder for folder in self.skill.folder.parents if folder.is_relative_to(self.root))
        # A repository that is one skill may hold others as well.
        return any(folder != self.root and (folder / "SKILL.md").exists() for folder in above)

    @cached_property
    def plugin(self) -> Path | None:
        return plugin_root(self.skill.folder, self.root)

    @cached_property
    def mentions(self) -> list[tuple[Mention, Path | None]]:
        """Each path that the text names, with its file if there is one."""
        found: list[Mention] = []
        for file, text in self.pages.items():
            is_loaded = file in self.instructions
            found += (
                find_mentions(file, text, self.skill.folder.name)
                if is_loaded
                else find_anchored_scripts(file, text)
            )
        locate = cache(self._locate)
        return [(mention, locate(mention.path, mention.anchor)) for mention in found]

    def _locate(self, path: str, anchor: str) -> Path | None:
        """Tries the path relative to the skill, its plugin and the repository, as an agent would."""
        folder = self.skill.folder
        if anchor == "plugin" and self.plugin:
            bases = [self.plugin]
        else:
            above = folder.parents[: len(folder.parts) - len(self.root.parts)]
            bases = [folder, *([] if path.startswith("../") else above)]
        if path.removeprefix("./").startswith(f"{folder.name}/"):
            bases.append(folder.parent)
        if self.skill.file.is_symlink():
            bases.append(self.skill.file.resolve().parent)
        return next((base / path for base in bases if os.path.exists(f"{base}/{path}")), None)  # noqa: PTH110 - never raises

    def miscased(self, key: str) -> str | None:
        """How the front matter spells `key`, if only with capitals. A run reads that, but agents do not."""
        written = self.front.written_keys
        return None if key in written else next((other for other in written if other.lower() == key), None)

    def hit_at(self, key: str, reason: str) -> LintHit:
        """A hit on a key of the front matter."""
        return LintHit(reason, self._key_lines.get(key, 1))

    @cached_property
    def _key_lines(self) -> dict[str, int]:
        lines = enumerate((self.front.raw or "").split("\n"), self.front.first_line)
        keys = ((re.match(r"""["']?([\w-]+)["']?\s*:""", line), number) for number, line in lines)
        return {key[1].lower(): number for key, number in keys if key}
