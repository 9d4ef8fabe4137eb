"""The pages of the manual, and the fenced blocks in them."""

import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

from support.repo import PROJECT

PAGES = sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md"), *PROJECT.glob("examples/*/README.md")])


@dataclass
class Block:
    page: Path
    line: int
    language: str
    text: str
    notes: dict  # from `<!-- key: value -->` on the lines above it
    output: str = ""  # of a shell block: the text block that follows it

    def __str__(self):
        return f"{self.page.relative_to(PROJECT)}:{self.line}"

    @property
    def file(self):
        """The file that it is an example of."""
        named = (
            re.match(r"(?:#.*\n)*?# ([\w./-]+\.yml|\$\w+)\n", self.text) if self.language == "yaml" else None
        )
        return self.notes.get("file") or (named[1] if named else "")

    @property
    def is_workflow(self):
        return self.language == "yaml" and bool(re.search(r"(?m)^jobs:", self.text))


def blocks_of(page):
    found, command = [], None
    tokens = MarkdownIt().parse(page.read_text())
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "heading_open":
            command = None
        if token.type not in ("fence", "code_block"):
            continue
        above = before.content if before and before.type == "html_block" else ""
        notes = dict(re.findall(r"<!-- (\w[\w ]*): (.*?) -->", above))
        block = Block(page, token.map[0] + 1, token.info.strip(), token.content, notes)
        if command and block.language == "text" and not notes:
            command.output = block.text
        else:
            found.append(block)
        command = block if block.language == "sh" and "tested by" not in notes else None
    return found


BLOCKS = [block for page in PAGES for block in blocks_of(page)]


def shown_for(test):
    """The blocks that say `<!-- tested by: FILE::TEST -->`, so that the test can use their very text."""
    texts = [block.text for block in BLOCKS if re.search(rf"::{test}\b", block.notes.get("tested by", ""))]
    assert texts, f"no example names {test}"
    return texts


def shows(output, excerpt):
    """Each line of the excerpt is a line of the output, in that order. `...` stands for any text."""
    lines = iter(output.splitlines())
    patterns = (".*".join(map(re.escape, line.rstrip().split("..."))) for line in excerpt.splitlines())
    return all(any(re.fullmatch(pattern, line.rstrip()) for line in lines) for pattern in patterns)
