"""The paths of a trial's folders, inside the sandbox and on the host."""

import os
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from skillvigil.common.domain import CaseFile, Network, Stub
from skillvigil.common.text import replace_surrogates
from skillvigil.sandbox.home_layers import HomeLayer
from skillvigil.sandbox.repo_snapshot import SANDBOX_ROOT as SANDBOX_ROOT
from skillvigil.sandbox.repo_snapshot import RepoSnapshot, SkillSetupResult
from skillvigil.sandbox.supervisor_client import SUPERVISOR_DIR

BASH_ENV_SCRIPT = "watched.bash"


@dataclass(frozen=True, slots=True)
class WorkspaceSpec:
    skill: Path | None = None  # the skill's folder in the checkout
    start_in: Literal["empty", "skill", "repo"] = "empty"
    files: Sequence[CaseFile] = ()
    home_files: Mapping[str, Path] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    stubs: Mapping[str, Stub] = field(default_factory=dict)
    # Used when `skill` is None: the skill whose `setup` applies, and a folder in the plugin under test.
    setup_skill: Path | None = None
    plugin_member: Path | None = None
    setup_scope: Literal["run", "skill"] | None = None  # set when running `setup`, whose installs are kept
    offline: bool = False  # only loopback, with no gateway
    network: Network = field(default_factory=Network)


class WorkspacePaths:
    """Paths are as seen inside the sandbox, except `folder`, `skill_source` and names with `on_host`."""

    def __init__(self, snapshot: RepoSnapshot, workspace_spec: WorkspaceSpec) -> None:
        self.snapshot = snapshot
        self.spec = workspace_spec
        self.folder = snapshot.scratch / uuid.uuid4().hex[:12]
        self.root = snapshot.sandbox.visible_path(self.folder, SANDBOX_ROOT)

    @property
    def supervisor(self) -> Path:
        return self.snapshot.sandbox.visible_path(SUPERVISOR_DIR, SANDBOX_ROOT / SUPERVISOR_DIR.name)

    @cached_property
    def repo(self) -> Path:
        on_host = self.snapshot.repo_dir if self.spec.setup_scope == "run" else self.folder / "repo"
        return self.snapshot.sandbox.visible_path(on_host, SANDBOX_ROOT / "repo")

    @property
    def project_dir(self) -> Path:
        """The working folder for `workspace: repo` and for the run's `setup`."""
        top = self.snapshot.source.project_dir
        return self.sandbox_path(top) if top else self.repo

    @cached_property
    def home_on_host(self) -> Path:
        scope = self.spec.setup_scope
        if scope == "skill":  # outside `folder`, so it does not count towards the quota
            return self.snapshot.scratch / f"tools-{self.folder.name}"
        return self.snapshot.setup_home if scope else self.folder / "home"

    @cached_property
    def home(self) -> Path:
        name = {"run": "tools", "skill": "skill-tools", None: "home"}[self.spec.setup_scope]
        return self.snapshot.sandbox.visible_path(self.home_on_host, SANDBOX_ROOT / name)

    @property
    def setup_result(self) -> SkillSetupResult | None:
        skill = self.spec.skill or self.spec.setup_skill
        return self.snapshot.setup_results.get(skill) if skill else None

    @property
    def layers(self) -> list[HomeLayer]:
        """The home layers that HOME falls back to, highest priority first."""
        skill_layers = [self.setup_result.layer] if self.setup_result else []
        run_layers = (
            [self.snapshot.layer] if self.snapshot.has_setup and self.spec.setup_scope != "run" else []
        )
        return [*skill_layers, *run_layers, self.snapshot.toolchains.layer]

    @property
    def skill_source(self) -> Path | None:
        """The host folder that the skill is copied from. The agent cannot have changed it."""
        if not self.spec.skill:
            return None
        shared = self.snapshot.repo_dir / self.spec.skill.relative_to(self.snapshot.source.root)
        return self.setup_result.skill if self.setup_result else shared

    @property
    def plugin(self) -> Path | None:
        member = self.spec.skill or self.spec.plugin_member
        return self.snapshot.find_plugin_root(member) if member else None

    def plugin_data(self, plugin: Path) -> Path:
        return self.home / ".claude/plugins/data" / plugin.name

    def claude_variables(self, skill: Path | None, plugin_member: Path | None = None) -> dict[str, str]:
        """The `CLAUDE_*` path variables that Claude Code sets for a skill in this folder of the checkout."""
        variables = {"CLAUDE_SKILL_DIR": str(self.sandbox_path(skill))} if skill else {}
        if (member := skill or plugin_member) and (plugin := self.snapshot.find_plugin_root(member)):
            variables["CLAUDE_PLUGIN_ROOT"] = str(self.sandbox_path(plugin))
            variables["CLAUDE_PLUGIN_DATA"] = str(self.plugin_data(plugin))
        return variables

    @cached_property
    def skill_dir(self) -> Path:
        return self.sandbox_path(self.spec.skill) if self.spec.skill else self.repo

    @cached_property
    def cwd(self) -> Path:
        folders = {"empty": self.root / "work", "skill": self.skill_dir, "repo": self.project_dir}
        return folders[self.spec.start_in]

    @property
    def writable_copy(self) -> Path | None:
        if self.spec.start_in == "repo" and not self.spec.setup_scope:
            return self.repo
        return self.skill_dir if self.spec.skill else None

    def sandbox_path(self, in_checkout: Path) -> Path:
        return self.repo / in_checkout.relative_to(self.snapshot.source.root)

    def host_path(self, path: Path) -> Path:
        """Converts a sandbox path to a host path. Symlinks in it are untrusted: do not follow them."""
        return self.folder / path.relative_to(self.root)

    def list_working_files(self) -> frozenset[str]:
        top = self.host_path(self.cwd)
        paths = (Path(folder, name) for folder, _, names in os.walk(top) for name in names)
        return frozenset(replace_surrogates(str(path.relative_to(top))) for path in paths)
