"""Runs the `setup` commands, once, on the copy that every trial starts from."""

import asyncio
from collections.abc import Sequence

from skillvigil.errors import EnvironmentFault
from skillvigil.sandbox.capture import Capture
from skillvigil.sandbox.places import Layout
from skillvigil.sandbox.stage import Stage
from skillvigil.sandbox.workspace import Workspace
from skillvigil.text import cut_middle


async def run_setup(stage: Stage, commands: Sequence[str], limit: float) -> None:
    async with Workspace(stage, Layout(start_in="repo", is_setup=True)) as workspace:
        for command in commands:
            output = Capture(stage.mask)
            try:
                async with asyncio.timeout(limit or None):
                    code = await workspace.shell(command, output)
                failure = f"exited with {code}" if code else ""
            except TimeoutError:
                failure = f"took more than {limit:g} s"
            if failure:
                raise EnvironmentFault(
                    f"setup `{command}` {failure}: {cut_middle(output.text(), 2000).strip()}"
                )
