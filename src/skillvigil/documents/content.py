"""The result of reading a file."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["text", "document", "picture", "binary"]


@dataclass(frozen=True, slots=True)
class Picture:
    label: str  # "" for a still picture, "frame 3 of 24", "page 1 of 2"
    media_type: str
    data: bytes


@dataclass(frozen=True, slots=True)
class Content:
    kind: Kind
    summary: str  # "PDF, 3 pages"
    text: str | None  # complete or None. No headings are added, since a check could match them.
    pictures: tuple[Picture, ...] = ()
    problem: str | None = None  # shown after the file's name: "is damaged: ..."
    damaged: bool = False  # the file is corrupt, as opposed to a missing package or an exceeded limit
    searchable: str | None = None  # all content, to scan for secrets; None if some could not be decoded
