"""Prepares a trial's workspace for its case. This does not count towards the trial's timeout."""

import asyncio

from skillvigil.common.domain import Case, Fault, Scaffold, SetupCommand
from skillvigil.common.text import cut_middle, one_line
from skillvigil.grading.checks import build_check
from skillvigil.sandbox.file_trees import remove_tree
from skillvigil.sandbox.output_capture import OutputCapture
from skillvigil.sandbox.workspace import Workspace

LIMIT_SEC = 120


async def prepare_workspace(case: Case, workspace: Workspace) -> Fault | None:
    if case.scaffold and (fault := await _run_scaffold(case.scaffold, workspace)):
        return fault
    for command in case.setup:
        if fault := await _run_setup(command, workspace):
            return fault
    if case.setup:
        await workspace.stop()  # the agent's sandbox is started with its observers
    if any(build_check(spec).needs_initial_files() for spec in case.checks):
        await workspace.create()
        workspace.initial_files = await asyncio.to_thread(workspace.list_working_files)
    return None


async def _run_setup(command: SetupCommand, workspace: Workspace) -> Fault | None:
    output, name = OutputCapture(workspace.snapshot.mask), f"the case's setup `{one_line(command.text)}`"
    limit = command.timeout or LIMIT_SEC
    try:
        async with asyncio.timeout(limit):
            code = await workspace.shell(command.text, output)
    except TimeoutError:
        return Fault("case", f"{name} took more than {limit:g} s")
    if not code or (command.may_fail and code < 126):
        return None
    printed = cut_middle(output.text().strip(), 1000)
    reason = f"{name} exited with {code}" + (f": {printed}" if printed else "")
    return Fault("environment" if code == 127 else "case", reason)


async def _run_scaffold(scaffold: Scaffold, workspace: Workspace) -> Fault | None:
    """The suite holds the graders as well as the fixtures, so it is removed before the agent starts."""
    suite = await workspace.add_read_only("suite", scaffold.suite)
    output, name = OutputCapture(workspace.snapshot.mask), f"the scaffold script {scaffold.script}"
    try:
        async with asyncio.timeout(LIMIT_SEC):
            code = await workspace.run(["bash", str(suite / scaffold.script)], output)
    except TimeoutError:
        return Fault("case", f"{name} took more than {LIMIT_SEC} s")
    await workspace.stop()
    await asyncio.to_thread(remove_tree, workspace.host_path(suite))
    printed = cut_middle(output.text().strip(), 1000)
    suffix = f": {printed}" if printed else ""
    return Fault("case", f"{name} exited with {code}{suffix}") if code else None
