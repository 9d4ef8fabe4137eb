"""Runs `setup` commands: the run's in the shared repository copy, and each skill's in its own copy."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from skillvigil.common.errors import EnvironmentFault
from skillvigil.common.text import cut_middle
from skillvigil.sandbox.home_layers import read_layer
from skillvigil.sandbox.output_capture import OutputCapture
from skillvigil.sandbox.repo_snapshot import RepoSnapshot, SkillSetup, SkillSetupResult
from skillvigil.sandbox.workspace import Workspace
from skillvigil.sandbox.workspace_paths import WorkspaceSpec


async def run_setup(snapshot: RepoSnapshot) -> None:
    """Call before creating any other workspace. Raises `EnvironmentFault` if a command fails."""
    if snapshot.has_setup:
        async with Workspace(snapshot, WorkspaceSpec(start_in="repo", setup_scope="run")) as workspace:
            await _run_commands(workspace, snapshot.setup)


async def set_up_skill(snapshot: RepoSnapshot, folder: Path) -> None:
    """Runs the skill's `setup`, at most once. If it failed, every call raises `EnvironmentFault`."""
    if not (setup := snapshot.source.setups.get(folder)):
        return
    async with snapshot.setup_locks[folder]:
        if folder not in snapshot.setup_results and folder not in snapshot.failed_setups:
            try:
                snapshot.setup_results[folder] = await _run_skill_setup(snapshot, folder, setup)
            except EnvironmentFault as error:
                snapshot.failed_setups[folder] = f"{setup.name}: {error}"
    if folder in snapshot.failed_setups:
        raise EnvironmentFault(snapshot.failed_setups[folder])


async def _run_skill_setup(snapshot: RepoSnapshot, folder: Path, setup: SkillSetup) -> SkillSetupResult:
    workspace_spec = WorkspaceSpec(folder, "skill", variables=setup.variables, setup_scope="skill")
    async with Workspace(await snapshot.for_skill(folder), workspace_spec) as workspace:
        await _run_commands(workspace, setup.commands)
    home, skill = workspace.home_on_host, workspace.host_path(workspace.skill_dir)
    return SkillSetupResult(home, skill, await asyncio.to_thread(read_layer, home, workspace.home))


async def _run_commands(workspace: Workspace, commands: Sequence[str]) -> None:
    limit = workspace.snapshot.setup_timeout
    await workspace.start()
    for command in commands:
        output = OutputCapture(workspace.snapshot.mask)
        try:
            async with asyncio.timeout(limit or None):
                code = await workspace.shell(command, output)
            failure = f"exited with {code}" if code else ""
        except TimeoutError:
            failure = f"took more than {limit:g} s"
        if failure:
            raise EnvironmentFault(f"setup `{command}` {failure}: {cut_middle(output.text(), 2000).strip()}")
