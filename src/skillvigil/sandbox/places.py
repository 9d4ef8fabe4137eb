"""The paths of a trial's folders, inside the sandbox and on the host."""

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
    skill: Path | None = None  # the skill's folder in the checkout
    start_in: Literal["empty", "skill", "repo"] = "empty"
    files: Sequence[CaseFile] = ()
    home_files: Mapping[str, Path] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    stubs: Mapping[str, Stub] = field(default_factory=dict)
    # Used when `skill` is None: the skill whose `setup` applies, and a folder in the plugin under test.
    setup_of: Path | None = None
    plugin_member: Path | None = None
    sets_up: Literal["run", "skill"] | None = None  # set when running `setup`, whose installs are kept


class Places:
    """Paths are as seen inside the sandbox, except `folder`, `skill_source` and names with `on_host`."""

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
        """The working folder for `workspace: repo` and for the run's `setup`."""
        top = self.stage.repository.top
        return self.place_of(top) if top else self.repo

    @cached_property
    def home_on_host(self) -> Path:
        if self.layout.sets_up == "skill":  # outside `folder`, so it does not count towards the quota
            return self.stage.scratch / f"tools-{self.folder.name}"
        return self.stage.tools if self.layout.sets_up else self.folder / "home"

    @cached_property
    def home(self) -> Path:
        name = {"run": "tools", "skill": "skill-tools", None: "home"}[self.layout.sets_up]
        return self.stage.sandbox.seen_at(self.home_on_host, INSIDE / name)

    @property
    def installed(self) -> Installed | None:
        skill = self.layout.skill or self.layout.setup_of
        return self.stage.installed.get(skill) if skill else None

    @property
    def layers(self) -> list[Layer]:
        """The home layers that HOME falls back to, highest priority first."""
        skill_layers = [self.installed.layer] if self.installed else []
        run_layers = [self.stage.layer] if self.stage.has_setup and self.layout.sets_up != "run" else []
        return [*skill_layers, *run_layers, self.stage.toolchains.layer]

    @property
    def skill_source(self) -> Path | None:
        """The host folder that the skill is copied from. The agent cannot have changed it."""
        if not self.layout.skill:
            return None
        shared = self.stage.snapshot / self.layout.skill.relative_to(self.stage.repository.root)
        return self.installed.skill if self.installed else shared

    @property
    def plugin(self) -> Path | None:
        member = self.layout.skill or self.layout.plugin_member
        return self.stage.plugin_of(member) if member else None

    def plugin_data(self, plugin: Path) -> Path:
        return self.home / ".claude/plugins/data" / plugin.name

    def host_variables(self, skill: Path | None, plugin_member: Path | None = None) -> dict[str, str]:
        """The `CLAUDE_*` path variables that Claude Code sets for a skill in this folder of the checkout."""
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
        if self.layout.start_in == "repo" and not self.layout.sets_up:
            return self.repo
        return self.skill_dir if self.layout.skill else None

    def place_of(self, in_checkout: Path) -> Path:
        return self.repo / in_checkout.relative_to(self.stage.repository.root)

    def on_host(self, path: Path) -> Path:
        """Converts a sandbox path to a host path. Symlinks in it are untrusted: do not follow them."""
        return self.folder / path.relative_to(self.root)

    def files(self) -> frozenset[str]:
        top = self.on_host(self.cwd)
        paths = (Path(folder, name) for folder, _, names in os.walk(top) for name in names)
        return frozenset(encodable(str(path.relative_to(top))) for path in paths)
