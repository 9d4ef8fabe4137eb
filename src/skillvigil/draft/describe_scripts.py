"""Gathers the source and the help of a skill's scripts, for the drafter to read."""

import asyncio
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from skillvigil.common.domain import Skill
from skillvigil.common.errors import EnvironmentFault
from skillvigil.common.text import cut_middle
from skillvigil.lint.scripts.sources import Script, read_scripts
from skillvigil.sandbox.output_capture import OutputCapture
from skillvigil.sandbox.repo_snapshot import RepoSnapshot
from skillvigil.sandbox.setup_commands import set_up_skill
from skillvigil.sandbox.workspace import Workspace
from skillvigil.sandbox.workspace_paths import WorkspaceSpec
from skillvigil.skills.scripts import find_scripts

_MAX_CHARS = 200_000  # of all sources
_MAX_CHARS_EACH = 60_000
_MAX_HELP_BYTES = 4_000
_MAX_HELPS = 20
_HELP_SECONDS = 10
_INTERPRETERS = {"python": "python3", "shell": "bash", "node": "node"}
# A script with no sign of help would take the flag for its input, or do its real work.
_HAS_HELP = re.compile(r"--help|\b(?:argparse|click|typer|docopt|commander|yargs)\b")
_IS_TEST = re.compile(r"(?:^|/)(?:tests?/|test[_-]|conftest\.)|[._-]test\.\w+$")


def list_scripts(skill: Skill, files: Collection[str]) -> list[Script]:
    """The scripts among the files. Those that the skill's text names come first."""
    paths = sorted(set(find_scripts(skill)).intersection(files))
    scripts, _ = read_scripts(skill, [path for path in paths if not _IS_TEST.search(path)])
    return sorted(scripts, key=lambda script: script.file.name not in skill.body)


def without_a_case(skill: Skill, scripts: Sequence[Script], ran: Collection[str]) -> list[str]:
    """Leaves out the modules that are only imported, and the samples that the text does not name."""
    meant = (s for s in scripts if (s.is_program and not s.is_sample) or s.path in skill.body)
    return [script.path for script in meant if script.path not in ran]


async def describe_scripts(
    skill: Skill, scripts: Sequence[Script], snapshot: RepoSnapshot, variables: Mapping[str, str]
) -> list[dict[str, str]]:
    with_help = [script for script in scripts if script.is_program and _HAS_HELP.search(script.text)]
    helps = {s.path: await _read_help(skill, s, snapshot, variables) for s in with_help[:_MAX_HELPS]}
    described, room = [], _MAX_CHARS
    for script in scripts:
        limit = min(room, _MAX_CHARS_EACH)
        source = cut_middle(snapshot.mask(script.text), limit) if limit > 1000 else ""
        room -= len(source)
        described.append({"path": script.path, "help": helps.get(script.path, ""), "source": source})
    return described


async def _read_help(
    skill: Skill, script: Script, snapshot: RepoSnapshot, variables: Mapping[str, str]
) -> str:
    """The drafter can do without it, and a trial will report why the script cannot start."""
    output = OutputCapture(snapshot.mask, _MAX_HELP_BYTES)
    spec = WorkspaceSpec(skill.folder, "skill", variables=variables, offline=True)
    with suppress(TimeoutError, EnvironmentFault):
        await set_up_skill(snapshot, skill.folder)
        async with Workspace(snapshot, spec) as workspace, asyncio.timeout(_HELP_SECONDS):
            await workspace.run([_INTERPRETERS[script.language], f"./{script.path}", "--help"], output)
    return output.text()
