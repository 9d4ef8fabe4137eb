"""Runs `setup` commands: the run's in the shared repository copy, and each skill's in its own copy."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from skillvigil.errors import EnvironmentFault
from skillvigil.sandbox.capture import Capture
from skillvigil.sandbox.layers import read_layer
from skillvigil.sandbox.places import Layout
from skillvigil.sandbox.stage import Installed, SkillSetup, Stage
from skillvigil.sandbox.workspace import Workspace
from skillvigil.text import cut_middle


async def run_setup(stage: Stage) -> None:
    """Call before creating any other workspace. Raises `EnvironmentFault` if a command fails."""
    if stage.has_setup:
        async with Workspace(stage, Layout(start_in="repo", sets_up="run")) as workspace:
            await _run_commands(workspace, stage.setup)


async def set_up_skill(stage: Stage, folder: Path) -> None:
    """Runs the skill's `setup`, at most once. If it failed, every call raises `EnvironmentFault`."""
    if not (setup := stage.repository.setups.get(folder)):
        return
    async with stage.setup_locks[folder]:
        if folder not in stage.installed and folder not in stage.failed_setups:
            try:
                stage.installed[folder] = await _run_skill_setup(stage, folder, setup)
            except EnvironmentFault as error:
                stage.failed_setups[folder] = f"{setup.name}: {error}"
    if folder in stage.failed_setups:
        raise EnvironmentFault(stage.failed_setups[folder])


async def _run_skill_setup(stage: Stage, folder: Path, setup: SkillSetup) -> Installed:
    layout = Layout(folder, "skill", variables=setup.variables, sets_up="skill")
    async with Workspace(await stage.holding(folder), layout) as workspace:
        await _run_commands(workspace, setup.commands)
    home, skill = workspace.home_on_host, workspace.on_host(workspace.skill_dir)
    return Installed(home, skill, await asyncio.to_thread(read_layer, home, workspace.home))


async def _run_commands(workspace: Workspace, commands: Sequence[str]) -> None:
    limit = workspace.stage.setup_limit
    await workspace.start()
    for command in commands:
        output = Capture(workspace.stage.mask)
        try:
            async with asyncio.timeout(limit or None):
                code = await workspace.shell(command, output)
            failure = f"exited with {code}" if code else ""
        except TimeoutError:
            failure = f"took more than {limit:g} s"
        if failure:
            raise EnvironmentFault(f"setup `{command}` {failure}: {cut_middle(output.text(), 2000).strip()}")
