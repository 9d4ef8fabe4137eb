"""Reads the Markdown that an agent reads to use a skill: its instructions, and the pages that they name."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from skillvigil.common.domain import Skill
from skillvigil.parsing import find_entries
from skillvigil.skills import frontmatter
from skillvigil.skills.loader import text_or_empty

_MAX_PAGES = 60
_NOT_INSTRUCTIONS = re.compile(
    r"(?i)(?:^|/)(?:change-?log|history|release|migrat|evals/|assets/)|template|(?:ex|s)ample.?readme"
)
# Korean and Chinese prose puts no space before a name.
_BACKWARD_STEMS = (re.compile(r"[\w.-]+"), re.compile(r"[\w.-]+", re.ASCII))


def instruction_pages(skill: Skill, text: str, body: str | None = None) -> dict[Path, str]:
    """What an agent reads on loading the skill. `text` is that of SKILL.md, whose front matter is blanked."""
    body = frontmatter.split(text, skill.file).body if body is None else body
    pages = {skill.file: "\n" * (text.count("\n") - body.count("\n")) + body}
    if text and find_entries(skill.folder, "skill.json"):
        pages |= {file: text_or_empty(file) for file in find_entries(skill.folder, "instruction.md")[-1:]}
    return pages


def with_linked_pages(skill: Skill, instructions: dict[Path, str], files: Iterable[str]) -> dict[Path, str]:
    """Adds those of the skill's files that the instructions name, and those that these name in turn."""
    unread: dict[str, list[str]] = {}
    for path in sorted(files):
        name = path.rpartition("/")[2]
        if name.endswith(".md") and name != "SKILL.md" and not _NOT_INSTRUCTIONS.search(path):
            unread.setdefault(name, []).append(path)
    pages, pending = dict(instructions), list(instructions.values())
    while pending and unread:
        for name in _markdown_names(pending.pop(0)):
            for file in (skill.folder / path for path in unread.pop(name, ())):
                if file not in pages and len(pages) < _MAX_PAGES:
                    pages[file] = text_or_empty(file)
                    pending.append(pages[file])
    return pages


def _markdown_names(text: str) -> Iterator[str]:
    """The names that end in `.md`. Searching from that end is ten times as fast as one pattern."""
    for end in re.finditer(r"\.md\b", text, re.ASCII):
        backwards = text[max(0, end.start() - 100) : end.start()][::-1]
        for stem in {found[0][::-1] for name in _BACKWARD_STEMS if (found := name.match(backwards))}:
            yield f"{stem}.md"
