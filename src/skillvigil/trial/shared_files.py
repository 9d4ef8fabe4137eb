"""Finds the file outside a skill's folder, such as a shared helper, in which its command went wrong."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from skillvigil.common.domain import Transcript
from skillvigil.grading.command_analysis import has_failed, most_relevant_command
from skillvigil.grading.evidence import Evidence
from skillvigil.grading.network_errors import http_status, message_lines
from skillvigil.sandbox.workspace import Workspace
from skillvigil.skills.loader import SCRIPT_SUFFIXES
from skillvigil.trial.exit_classification import printable_output

# Python prints the innermost frame last, and then the error, which may name a file that it lacked.
_PYTHON = re.compile(
    r"(?m)^  File \"(.{1,500})\", line \d|^ImportError: .{0,300} \((/.{1,500})\)$"
    r"|^FileNotFoundError: .{0,100}'(/.{1,500})'$|: can't open file '(.{1,500})'"
)
_SHELL = re.compile(
    r"(?m)^([^:\n]{1,500}): (?:line )?\d+: (?:(?:\.: cannot open )?([^:\n]{0,500}/[^:\n]{1,200}):)?"
)
# Node and Ruby print the innermost frame first.
_STACK = re.compile(
    r"(?m)(?:^|^\s+at (?:[^(\n]{0,200}\()?|^\s+from )(?:file://)?(/[^:\n]{1,500}):\d"
    r"|Cannot find module '(/[^'\n]{1,500})'"
)
# When a helper loses a function, the traceback ends in its caller, and only the message names the helper.
_PYTHON_MODULE = re.compile(r"(?m)^AttributeError: module '([\w.]{1,200})' has no attribute")
_NODE_MODULE = re.compile(
    r"(?m)^file://(/[^:\n]{1,500}):\d+\n(?:.*\n){1,3}SyntaxError: The requested module '(\.[^'\n]{1,500})'"
)
_PACKAGE_FOLDERS = {"node_modules", "site-packages"}
_MAX_PLACES = 50


def find_shared_file(transcript: Transcript, evidence: Evidence, workspace: Workspace) -> str:
    """Returns its path from the repository's root. It is empty if the skill's own files may be at fault."""
    tool = most_relevant_command(transcript, evidence)
    if not (tool and workspace.spec.skill):
        return ""
    went_wrong = has_failed(tool) or evidence.unrecovered_runs
    output = printable_output(tool.output) if went_wrong else ""
    places = [*_modules_lacking_a_name(output, workspace), *_places_of_error(output)][:_MAX_PLACES]
    files = (_in_repository(path, workspace) for path in [*places, *_script_at_fault(evidence, workspace)])
    file = next(filter(None, files), None)
    if not file or file.is_relative_to(workspace.skill_dir.relative_to(workspace.repo)):
        return ""
    # A shared client that reports a status has done its work.
    return "" if any(map(http_status, message_lines(tool.output))) else file.as_posix()


def _modules_lacking_a_name(output: str, workspace: Workspace) -> Iterator[str]:
    for importer, module in _NODE_MODULE.findall(output):
        yield os.path.normpath(Path(importer).parent / module)
    for module in _PYTHON_MODULE.findall(output.rstrip().rpartition("\n")[2]):
        parts = tuple(module.split("."))
        if parts[0] not in sys.stdlib_module_names:
            files = _python_modules(workspace.snapshot.repo_dir).get(parts[-1], {})
            found = [file for file, name in files.items() if name[-len(parts) :] == parts]
            if len(found) == 1:
                yield str(workspace.repo / found[0])


@lru_cache(maxsize=1)
def _python_modules(repo: Path) -> Mapping[str, Mapping[Path, tuple[str, ...]]]:
    """Maps a module's last name to the files of that name, each with its full name from the root."""
    modules: defaultdict[str, dict[Path, tuple[str, ...]]] = defaultdict(dict)
    for folder, _, names in os.walk(repo):
        for file in (Path(folder, name).relative_to(repo) for name in names if name.endswith(".py")):
            name = (file.parent if file.stem == "__init__" else file.with_suffix("")).parts
            if name:
                modules[name[-1]][file] = name
    return modules


def _places_of_error(output: str) -> Iterator[str]:
    """The files that the output names as the place of an error, the innermost first."""
    yield from ("".join(groups) for groups in reversed(_PYTHON.findall(output)))
    yield from ("".join(groups) for groups in _STACK.findall(output))
    for script, missing in _SHELL.findall(output):
        yield from filter(None, (missing, script))


def _script_at_fault(evidence: Evidence, workspace: Workspace) -> list[str]:
    """The script that went wrong last, or else the only one that ran."""
    paths = [run.path for run in evidence.unrecovered_runs[-1:]] or {run.path for run in evidence.runs}
    return [f"{workspace.skill_dir}/{path}" for path in paths] if len(paths) == 1 else []


def _in_repository(path: str, workspace: Workspace) -> Path | None:
    """Follows symlinks in the copy of the repository that no trial can change."""
    shipped = Path(os.path.realpath(workspace.snapshot.repo_dir))
    for seen in (Path(path), workspace.cwd / path, workspace.skill_dir / path):
        root = next((root for root in (workspace.repo, shipped) if seen.is_relative_to(root)), None)
        if not root or not _PACKAGE_FOLDERS.isdisjoint(seen.parts):
            continue
        real = Path(os.path.realpath(shipped / seen.relative_to(root)))
        was_deleted = path.startswith("/") and path.endswith(SCRIPT_SUFFIXES)
        if real.is_relative_to(shipped) and (was_deleted or os.path.isfile(real)):  # noqa: PTH113
            return real.relative_to(shipped)
    return None
