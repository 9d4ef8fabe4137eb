"""Models of the issues and comments that GitHub's API returns."""

from functools import cached_property
from typing import Any

from pydantic import AwareDatetime, BaseModel

from skillvigil.github import issue_markers

LABEL = "auto-qa"


class Account(BaseModel, frozen=True):
    login: str


class Label(BaseModel, frozen=True):
    name: str


class Post(BaseModel, frozen=True):
    body: str | None = None
    user: Account | None = None

    @property
    def author(self) -> str:
        return self.user.login if self.user else ""


class Comment(Post, frozen=True):
    id: int


class Issue(Post, frozen=True):
    number: int
    title: str = ""
    labels: tuple[Label, ...] = ()
    state: str = "open"
    state_reason: str | None = None
    closed_at: AwareDatetime | None = None
    locked: bool = False
    pull_request: Any = None

    @cached_property
    def hash(self) -> str | None:
        return issue_markers.read(self.body or "")[0]

    @cached_property
    def mark(self) -> issue_markers.IssueMarker | None:
        return issue_markers.read(self.body or "")[1]

    @property
    def is_open(self) -> bool:
        return self.state == "open"

    @property
    def dismissed(self) -> bool:
        """Whether a person closed it without a fix. skillvigil closes issues only as completed."""
        return not self.is_open and self.state_reason in ("not_planned", "duplicate")

    def is_ours(self, login: str) -> bool:
        """Anyone can paste a marker, so it also takes our login or the label, which needs triage access."""
        labelled = any(label.name.lower() == LABEL for label in self.labels)
        return bool(self.hash) and self.pull_request is None and (labelled or self.author == login)
