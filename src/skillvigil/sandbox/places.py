"""Where the folders of one trial are, as its commands see them and as the runner does."""

import os
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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
        self.scripts = self.root if stage.sandboxed else SUPERVISOR.parent
        self.repo = stage.snapshot if layout.is_setup and not stage.sandboxed else self.root / "repo"
        self.tools = self.root / "tools" if stage.sandboxed else stage.tools
        self.home = self.tools if layout.is_setup else self.root / "home"
        self.skill_dir = self.place_of(layout.skill) if layout.skill else self.repo
        self.cwd = {"empty": self.root / "work", "skill": self.skill_dir, "repo": self.repo}[layout.start_in]
        self.own_copy = None if layout.is_setup else self.repo if layout.start_in == "repo" else None
        if layout.skill and not self.own_copy:
            self.own_copy = self.skill_dir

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
