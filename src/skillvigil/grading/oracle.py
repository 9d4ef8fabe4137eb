"""Runs a test skill (an oracle) in its own workspace, to compare a trial's output with its input."""

import asyncio
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

from skillvigil.common.domain import CaseFile, Diff, Oracle
from skillvigil.common.errors import EnvironmentFault, InputError
from skillvigil.common.text import cut_middle
from skillvigil.grading.checks.base import CannotRun, OracleTimeout, Verifier
from skillvigil.grading.diff_report import REPORT_NAME, has_critical, parse_report
from skillvigil.parsing import read_text
from skillvigil.sandbox.disk_limit import MAX_DISK
from skillvigil.sandbox.file_trees import (
    copy_tree,
    copy_without_external_links,
    disk_used,
    is_hidden_from_trials,
    remove_tree,
)
from skillvigil.sandbox.output_capture import OutputCapture
from skillvigil.sandbox.repo_snapshot import RepoSnapshot
from skillvigil.sandbox.setup_commands import set_up_skill
from skillvigil.sandbox.workspace import Workspace, run_to_completion
from skillvigil.sandbox.workspace_paths import WorkspaceSpec

_REQUEST = files(__package__).joinpath("verifier.md").read_text(encoding="utf-8")
_PATH_VARIABLES = {"INPUT_DIR": "input", "OUTPUT_DIR": "output", "DIFFS_FILE": "diffs.yml"}
_CRASHED = re.compile(r"^Traceback \(most recent|^Node\.js v\d|: command not found$|: syntax error", re.M)


async def run_oracle(
    oracle: Oracle,
    inputs: Sequence[CaseFile],
    output: Path,
    snapshot: RepoSnapshot,
    verifier: Verifier | None = None,
) -> tuple[Diff, ...]:
    """Returns the oracle's diffs. `verifier` runs an oracle that has no script.

    The oracle, `inputs` and `output` may be anywhere on the host, and are never modified.
    Raises `CannotRun` if the oracle gave no report, and `EnvironmentFault` if the machine is to blame.
    """
    folder = oracle.skill.folder
    await set_up_skill(snapshot, folder)
    spec = WorkspaceSpec(folder, home_files=oracle.home_files, network=oracle.network)
    workspace = Workspace(await snapshot.for_skill(folder), spec)
    path_variables = {name: str(workspace.cwd / path) for name, path in _PATH_VARIABLES.items()}
    variables = {**oracle.variables, **oracle.secrets, **path_variables}
    workspace.spec = replace(workspace.spec, variables=variables)
    async with workspace:
        await workspace.create()
        try:
            await run_to_completion(_copy_files, workspace, oracle, inputs, output)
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
    work = workspace.host_path(workspace.cwd)
    for name in ("input", "output"):
        (work / name).mkdir()
    for file in inputs:
        copy_without_external_links(file.source, work / "input" / file.target)
    copy_without_external_links(output, work / "output")
    if not (workspace.snapshot.sandboxed or workspace.snapshot.has_setup or workspace.setup_result):
        # Without a sandbox, the trial could have tampered with the shared copy of the oracle.
        own = workspace.host_path(workspace.skill_dir)
        remove_tree(own)
        copy_tree(oracle.skill.folder, own, leave_out=is_hidden_from_trials)


async def _run_script(oracle: Oracle, workspace: Workspace) -> tuple[int, str]:
    output = OutputCapture(workspace.snapshot.mask)
    try:
        async with asyncio.timeout(oracle.limit_sec or None):
            code = await workspace.shell('"$SKILL_DIR/scripts/verify"', output)
    except TimeoutError:
        raise OracleTimeout(f"{oracle.skill.name} took more than {oracle.limit_sec:g} s") from None
    return code, output.text()


async def _run_agent(oracle: Oracle, workspace: Workspace, verifier: Verifier | None) -> tuple[int, str]:
    if not verifier:
        raise CannotRun(f"no agent was available to follow {oracle.skill.name}", "judge")
    request = _REQUEST.format(name=oracle.skill.name, **workspace.spec.variables)
    return 0, await verifier(oracle, workspace, request)


def _read_report(oracle: Oracle, workspace: Workspace, code: int, printed: str) -> tuple[Diff, ...]:
    def failure(why: str) -> CannotRun:
        suffix = f"; it said: {cut_middle(printed.strip(), 1000)}" if printed.strip() else ""
        return CannotRun(f"{oracle.skill.name} {f'exited with {code} and ' if code else ''}{why}{suffix}")

    file = workspace.host_path(workspace.cwd / _PATH_VARIABLES["DIFFS_FILE"])
    if not os.path.lexists(file):
        raise failure(f"wrote no report to {REPORT_NAME}")
    if file.is_symlink():  # it is read outside the sandbox
        raise failure(f"left a link in place of {REPORT_NAME}")
    try:
        diffs = parse_report(read_text(file), workspace.snapshot.mask)
    except InputError as error:
        line = f"line {error.line}: " if error.line else ""
        cause = workspace.snapshot.mask(error.cause)
        raise failure(f"wrote a report that cannot be read ({line}{cause})") from None
    # Like diff(1), it may exit with 1 when it finds differences. An unfinished report must not pass.
    if code and not (has_critical(diffs) or (code == 1 and diffs and not _CRASHED.search(printed))):
        raise failure("may not have finished its report")
    return diffs
