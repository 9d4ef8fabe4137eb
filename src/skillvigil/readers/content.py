"""What a file holds."""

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
    text: str | None  # whole or None. It has no headings of ours, which a check could take for the file's.
    pictures: tuple[Picture, ...] = ()
    problem: str | None = None  # follows the file's name: "is damaged: ..."
    damaged: bool = False  # the file is at fault, and not our installation or one of our limits
    searchable: str | None = None  # all that it holds, for a search for secrets; None unless that is whole
