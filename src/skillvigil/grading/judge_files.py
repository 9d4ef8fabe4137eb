"""Reads a trial's files for the judge, within limits on text and images."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from skillvigil.common.text import MAX_TOOL_OUTPUT, cut_middle
from skillvigil.documents import Content, read_content
from skillvigil.grading.judge_quotes import contains_quote
from skillvigil.masking import Masker

MAX_PICTURES = 12
MAX_PICTURES_PER_FILE = 4
MAX_DOCUMENTS = 12  # each needs a subprocess to read
MAX_TEXT = 128 * 1024


@dataclass(frozen=True, slots=True)
class JudgeFile:
    path: str
    content: Content
    unseen: bool = False  # it has images, but the judge gets none of them

    def without_pictures(self) -> "JudgeFile":
        if not self.content.pictures:
            return self
        return JudgeFile(self.path, replace(self.content, pictures=()), unseen=True)

    def is_source_of(self, quote: str) -> bool:
        """Whether the quote is from this file. For a file with no text, its name counts as a quote."""
        content = self.content
        is_blank = content.text is not None and not content.text.strip()
        is_named = self.path.rpartition("/")[2] in quote and len(quote) <= len(self.path) + 60
        if is_named and (content.pictures or content.damaged or is_blank):
            return True
        return contains_quote(content.text or "", quote)


async def read_judge_files(files: Mapping[str, bytes], mask: Masker) -> list[JudgeFile]:
    """`files` must be ordered with the most important first."""
    shown = []
    pictures, documents, room = MAX_PICTURES, MAX_DOCUMENTS, MAX_TEXT
    for path, data in files.items():
        if documents <= 0 and (b"\0" in data or data.startswith(b"%PDF")):
            problem = f"was not read: the judge gets at most {MAX_DOCUMENTS} documents and pictures"
            shown.append(JudgeFile(path, Content("binary", "not text", None, problem=problem)))
            continue
        content = await read_content(path, data, pictures=min(pictures, MAX_PICTURES_PER_FILE))
        pictures -= len(content.pictures)
        documents -= content.kind in ("document", "picture")
        if content.text:
            content = replace(
                content, text=cut_middle(mask(content.text), min(MAX_TOOL_OUTPUT, max(room, 500)))
            )
            room -= len((content.text or "").encode(errors="replace"))
        unseen = content.kind == "picture" and not (content.pictures or content.damaged)
        shown.append(JudgeFile(path, content, unseen))
    return shown
