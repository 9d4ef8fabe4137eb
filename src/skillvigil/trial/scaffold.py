"""Readies a trial's workspace for its case, off the trial's clock."""

import asyncio

from skillvigil.domain import Case, Fault, Scaffold
from skillvigil.grading.checks import build_check
from skillvigil.sandbox.capture import Capture
from skillvigil.sandbox.trees import remove_tree
from skillvigil.sandbox.workspace import Workspace
from skillvigil.text import cut_middle

LIMIT_SEC = 120


async def prepare(case: Case, workspace: Workspace) -> Fault | None:
    if case.scaffold and (fault := await _run(case.scaffold, workspace)):
        return fault
    if any(build_check(spec).lists_files() for spec in case.checks):
        await workspace.make()
        workspace.first_files = await asyncio.to_thread(workspace.files)
    return None


async def _run(scaffold: Scaffold, workspace: Workspace) -> Fault | None:
    """Its fixtures lie beside the graders, so the suite is gone again before the agent comes."""
    suite = await workspace.give("suite", scaffold.suite)
    output, name = Capture(workspace.stage.mask), f"the scaffold script {scaffold.script}"
    try:
        async with asyncio.timeout(LIMIT_SEC):
            code = await workspace.run(["bash", str(suite / scaffold.script)], output)
    except TimeoutError:
        return Fault("case", f"{name} took more than {LIMIT_SEC} s")
    await workspace.stop()
    await asyncio.to_thread(remove_tree, workspace.on_host(suite))
    said = cut_middle(output.text().strip(), 1000)
    return Fault("case", f"{name} exited with {code}" + (f": {said}" if said else "")) if code else None
