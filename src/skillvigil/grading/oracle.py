"""Runs a test skill (an oracle) in its own workspace, to compare a trial's output with its input."""

import asyncio
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

from skillvigil.documents import read_text
from skillvigil.domain import CaseFile, Diff, Oracle
from skillvigil.errors import EnvironmentFault, InputError
from skillvigil.grading.checks.base import CannotRun, Verifier
from skillvigil.grading.diffs import REPORT, has_critical, parse_report
from skillvigil.sandbox.capture import Capture
from skillvigil.sandbox.disk import MAX_DISK
from skillvigil.sandbox.places import Layout
from skillvigil.sandbox.setup import set_up_skill
from skillvigil.sandbox.stage import Stage
from skillvigil.sandbox.trees import copy_closed, copy_tree, disk_used, is_hidden, remove_tree
from skillvigil.sandbox.workspace import Workspace, to_its_end
from skillvigil.text import cut_middle

_REQUEST = files(__package__).joinpath("verifier.md").read_text(encoding="utf-8")
_PATH_VARIABLES = {"INPUT_DIR": "input", "OUTPUT_DIR": "output", "DIFFS_FILE": "diffs.yml"}
_CRASHED = re.compile(r"^Traceback \(most recent|^Node\.js v\d|: command not found$|: syntax error", re.M)


async def consult(
    oracle: Oracle, inputs: Sequence[CaseFile], output: Path, stage: Stage, verifier: Verifier | None = None
) -> tuple[Diff, ...]:
    """Returns the oracle's diffs. `verifier` runs an oracle that has no script.

    The oracle, `inputs` and `output` may be anywhere on the host, and are never modified.
    Raises `CannotRun` if the oracle gave no report, and `EnvironmentFault` if the machine is to blame.
    """
    folder = oracle.skill.folder
    await set_up_skill(stage, folder)
    workspace = Workspace(await stage.holding(folder), Layout(folder, home_files=oracle.home_files))
    path_variables = {name: str(workspace.cwd / path) for name, path in _PATH_VARIABLES.items()}
    variables = {**oracle.variables, **oracle.secrets, **path_variables}
    workspace.layout = replace(workspace.layout, variables=variables)
    async with workspace:
        await workspace.make()
        try:
            await to_its_end(_copy_files, workspace, oracle, inputs, output)
        except OSError as error:
            raise EnvironmentFault(f"the oracle's workspace could not be made: {error}") from None
        await workspace.start()
        running = _run_script(oracle, workspace) if oracle.script else _run_agent(oracle, workspace, verifier)
        code, printed = await running
        await workspace.stop()
        return _read_report(oracle, workspace, code, printed)


def _copy_files(workspace: Workspace, oracle: Oracle, inputs: Sequence[CaseFile], output: Path) -> None:
    if disk_used(output, once_copied=True) > MAX_DISK:
        raise EnvironmentFault(f"the trial's files are past the limit of {MAX_DISK >> 30} GiB")
    work = workspace.on_host(workspace.cwd)
    for name in ("input", "output"):
        (work / name).mkdir()
    for file in inputs:
        copy_closed(file.source, work / "input" / file.target)
    copy_closed(output, work / "output")
    if not (workspace.stage.sandboxed or workspace.stage.has_setup or workspace.installed):
        # Without a sandbox, the trial could have tampered with the shared copy of the oracle.
        own = workspace.on_host(workspace.skill_dir)
        remove_tree(own)
        copy_tree(oracle.skill.folder, own, leave_out=is_hidden)


async def _run_script(oracle: Oracle, workspace: Workspace) -> tuple[int, str]:
    output = Capture(workspace.stage.mask)
    try:
        async with asyncio.timeout(oracle.limit_sec or None):
            code = await workspace.shell('"$SKILL_DIR/scripts/verify"', output)
    except TimeoutError:
        raise CannotRun(f"{oracle.skill.name} took more than {oracle.limit_sec:g} s") from None
    return code, output.text()


async def _run_agent(oracle: Oracle, workspace: Workspace, verifier: Verifier | None) -> tuple[int, str]:
    if not verifier:
        raise CannotRun(f"no agent was available to follow {oracle.skill.name}", "judge")
    request = _REQUEST.format(name=oracle.skill.name, **workspace.layout.variables)
    return 0, await verifier(oracle, workspace, request)


def _read_report(oracle: Oracle, workspace: Workspace, code: int, printed: str) -> tuple[Diff, ...]:
    def failure(why: str) -> CannotRun:
        suffix = f"; it said: {cut_middle(printed.strip(), 1000)}" if printed.strip() else ""
        return CannotRun(f"{oracle.skill.name} {f'exited with {code} and ' if code else ''}{why}{suffix}")

    file = workspace.on_host(workspace.cwd / _PATH_VARIABLES["DIFFS_FILE"])
    if not os.path.lexists(file):
        raise failure(f"wrote no report to {REPORT}")
    if file.is_symlink():  # it is read outside the sandbox
        raise failure(f"left a link in place of {REPORT}")
    try:
        diffs = parse_report(read_text(file), workspace.stage.mask)
    except InputError as error:
        line = f"line {error.line}: " if error.line else ""
        cause = workspace.stage.mask(error.cause)
        raise failure(f"wrote a report that cannot be read ({line}{cause})") from None
    # Like diff(1), it may exit with 1 when it finds differences. An unfinished report must not pass.
    if code and not (has_critical(diffs) or (code == 1 and diffs and not _CRASHED.search(printed))):
        raise failure("may not have finished its report")
    return diffs
