"""Where the folders of one trial are, as its commands see them and as the runner does."""

import os
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from skillvigil.domain import CaseFile, Stub
from skillvigil.sandbox.layers import Layer
from skillvigil.sandbox.processes import SUPERVISOR
from skillvigil.sandbox.stage import INSIDE as INSIDE
from skillvigil.sandbox.stage import Installed, Stage
from skillvigil.text import encodable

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
    # Without `skill`: the skill whose `setup` it has the use of, and a folder of the plugin that it tests.
    setup_of: Path | None = None
    plugin_member: Path | None = None
    sets_up: Literal["run", "skill"] | None = None  # what it installs is then kept for trials


class Places:
    """Paths are as commands see them, except `folder` and what comes from `on_host`."""

    def __init__(self, stage: Stage, layout: Layout) -> None:
        self.stage = stage
        self.layout = layout
        self.folder = stage.scratch / uuid.uuid4().hex[:12]
        self.root = stage.sandbox.seen_at(self.folder, INSIDE)

    @property
    def supervisor(self) -> Path:
        return self.stage.sandbox.seen_at(SUPERVISOR, INSIDE / SUPERVISOR.name)

    @cached_property
    def repo(self) -> Path:
        on_host = self.stage.snapshot if self.layout.sets_up == "run" else self.folder / "repo"
        return self.stage.sandbox.seen_at(on_host, INSIDE / "repo")

    @property
    def top(self) -> Path:
        """Where `workspace: repo` and the run's `setup` start."""
        top = self.stage.repository.top
        return self.place_of(top) if top else self.repo

    @cached_property
    def home_on_host(self) -> Path:
        if self.layout.sets_up == "skill":  # beside the folder, whose share of the disk is a trial's
            return self.stage.scratch / f"tools-{self.folder.name}"
        return self.stage.tools if self.layout.sets_up else self.folder / "home"

    @cached_property
    def home(self) -> Path:
        name = {"run": "tools", "skill": "skill-tools", None: "home"}[self.layout.sets_up]
        return self.stage.sandbox.seen_at(self.home_on_host, INSIDE / name)

    @property
    def installed(self) -> Installed | None:
        """What its skill's `setup` left."""
        skill = self.layout.skill or self.layout.setup_of
        return self.stage.installed.get(skill) if skill else None

    @property
    def layers(self) -> list[Layer]:
        """What lies under its HOME, from the top."""
        of_skill = [self.installed.layer] if self.installed else []
        of_run = [self.stage.layer] if self.stage.has_setup and self.layout.sets_up != "run" else []
        return [*of_skill, *of_run, self.stage.toolchains.layer]

    @property
    def skill_source(self) -> Path | None:
        """The runner's path of what its skill is copied from: the skill as it was before the agent came."""
        if not self.layout.skill:
            return None
        shared = self.stage.snapshot / self.layout.skill.relative_to(self.stage.repository.root)
        return self.installed.skill if self.installed else shared

    @property
    def plugin(self) -> Path | None:
        """The folder in the checkout of the plugin that it tests."""
        member = self.layout.skill or self.layout.plugin_member
        return self.stage.plugin_of(member) if member else None

    def plugin_data(self, plugin: Path) -> Path:
        return self.home / ".claude/plugins/data" / plugin.name

    def host_variables(self, skill: Path | None, plugin_member: Path | None = None) -> dict[str, str]:
        """What a host tells the skill in this folder of the checkout about its place."""
        variables = {"CLAUDE_SKILL_DIR": str(self.place_of(skill))} if skill else {}
        if (member := skill or plugin_member) and (plugin := self.stage.plugin_of(member)):
            variables["CLAUDE_PLUGIN_ROOT"] = str(self.place_of(plugin))
            variables["CLAUDE_PLUGIN_DATA"] = str(self.plugin_data(plugin))
        return variables

    @cached_property
    def skill_dir(self) -> Path:
        return self.place_of(self.layout.skill) if self.layout.skill else self.repo

    @cached_property
    def cwd(self) -> Path:
        return {"empty": self.root / "work", "skill": self.skill_dir, "repo": self.top}[self.layout.start_in]

    @property
    def own_copy(self) -> Path | None:
        """The part of the repository that it may write to."""
        if self.layout.start_in == "repo" and not self.layout.sets_up:
            return self.repo
        return self.skill_dir if self.layout.skill else None

    def place_of(self, in_checkout: Path) -> Path:
        return self.repo / in_checkout.relative_to(self.stage.repository.root)

    def on_host(self, path: Path) -> Path:
        """Where the runner finds a path of the trial. Links in it are the trial's: do not follow them."""
        return self.folder / path.relative_to(self.root)

    def files(self) -> frozenset[str]:
        """All in the working folder, by their paths from there."""
        top = self.on_host(self.cwd)
        paths = (Path(folder, name) for folder, _, names in os.walk(top) for name in names)
        return frozenset(encodable(str(path.relative_to(top))) for path in paths)
