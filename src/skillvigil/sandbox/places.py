"""Where the folders of one trial are, as its commands see them and as the runner does."""

import os
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from skillvigil.domain import CaseFile, Stub
from skillvigil.sandbox.processes import SUPERVISOR
from skillvigil.sandbox.stage import Stage
from skillvigil.text import encodable

INSIDE = Path("/trial")
WATCHED_SHELL = "watched.bash"


@dataclass(frozen=True, slots=True)
class Layout:
    """What a trial starts with."""

    skill: Path | None = None  # its folder in the checkout
    start_in: Literal["empty", "skill", "repo"] = "empty"
    files: Sequence[CaseFile] = ()
    home_files: Mapping[str, Path] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    stubs: Mapping[str, Stub] = field(default_factory=dict)
    is_setup: bool = False  # it then writes to what the run's trials share


class Places:
    """Paths are as commands see them, except `folder` and what comes from `on_host`."""

    def __init__(self, stage: Stage, layout: Layout) -> None:
        self.stage = stage
        self.layout = layout
        self.folder = stage.scratch / uuid.uuid4().hex[:12]
        self.root = INSIDE if stage.sandboxed else self.folder

    @property
    def supervisor(self) -> Path:
        return self.root / SUPERVISOR.name if self.stage.sandboxed else SUPERVISOR

    @cached_property
    def repo(self) -> Path:
        is_shared = self.layout.is_setup and not self.stage.sandboxed
        return self.stage.snapshot if is_shared else self.root / "repo"

    @property
    def tools(self) -> Path:
        return self.root / "tools" if self.stage.sandboxed else self.stage.tools

    @property
    def home(self) -> Path:
        return self.tools if self.layout.is_setup else self.root / "home"

    @cached_property
    def skill_dir(self) -> Path:
        return self.place_of(self.layout.skill) if self.layout.skill else self.repo

    @cached_property
    def cwd(self) -> Path:
        return {"empty": self.root / "work", "skill": self.skill_dir, "repo": self.repo}[self.layout.start_in]

    @property
    def own_copy(self) -> Path | None:
        """The part of the repository that it may write to."""
        if self.layout.start_in == "repo" and not self.layout.is_setup:
            return self.repo
        return self.skill_dir if self.layout.skill else None

    def place_of(self, in_checkout: Path) -> Path:
        return self.repo / in_checkout.relative_to(self.stage.repository.root)

    def on_host(self, path: Path) -> Path:
        """Where the runner finds a path of the trial. Links in it are the trial's: do not follow them."""
        if self.stage.sandboxed and self.own_copy and path.is_relative_to(self.own_copy):
            return self.folder / "own" / path.relative_to(self.own_copy)
        return self.folder / path.relative_to(self.root)

    def files(self) -> frozenset[str]:
        """All in the working folder, by their paths from there."""
        top = self.on_host(self.cwd)
        paths = (Path(folder, name) for folder, _, names in os.walk(top) for name in names)
        return frozenset(encodable(str(path.relative_to(top))) for path in paths)
