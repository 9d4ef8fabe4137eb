"""Makes a skill's starts in a sandbox with no network, no key and an empty HOME."""

import asyncio
import json
import os
import re
import shutil
import sys
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pydantic import ValidationError

from skillvigil.common.errors import EnvironmentFault
from skillvigil.common.text import one_line, printable
from skillvigil.lint.rules.rule_input import LintInput
from skillvigil.lint.scripts.endings import Ending
from skillvigil.lint.scripts.skillvigil_starter import main as starter
from skillvigil.lint.scripts.skillvigil_starter import python_script
from skillvigil.lint.scripts.starts import INPUTS, PLACEHOLDER, Start
from skillvigil.records.codec import adapter, from_json
from skillvigil.sandbox.inherited_env import PROXIES
from skillvigil.sandbox.output_capture import OutputCapture
from skillvigil.sandbox.repo_snapshot import RepoSnapshot
from skillvigil.sandbox.supervisor_client import INTERPRETER
from skillvigil.sandbox.workspace import Workspace
from skillvigil.sandbox.workspace_paths import WorkspaceSpec

SECONDS_PER_START = 5
MAX_STARTS = 300  # for one skill
_SECONDS_PER_LINE = SECONDS_PER_START * 3  # of the starter's reply
_MAX_STOPS_PER_SCRIPT = 2
_MAX_STOPS_PER_SKILL = 10
_MAX_WATCHED_FILES = 500
_MAX_CHARS = 16_000  # of a text in a reply
_MAX_REPLY_BYTES = MAX_STARTS * 200_000
# Importing the starter here caches its bytecode, which the read-only sandbox could not write.
STARTER = Path(python_script.__file__).parent
_VARIABLES = {
    **dict.fromkeys(PROXIES, ""),  # an address may hold a password
    "NODE_EXTRA_CA_CERTS": "",  # reading them triples the time that Node takes to start
    "OPENBLAS_NUM_THREADS": "1",  # NumPy's threads would not survive a fork
    # Package managers would otherwise wait for the network, and try again.
    **dict.fromkeys(("npm_config_offline", "PIP_NO_INDEX", "UV_OFFLINE"), "true"),
}
_MAIN = f"import sys; sys.path[0] = sys.argv[1]; from {STARTER.name}.main import main; main()"


class SkillStarter:
    def __init__(
        self, snapshot: RepoSnapshot, subject: LintInput, variables: Mapping[str, str], own_modules: Set[str]
    ) -> None:
        self._snapshot = snapshot
        variables = {**variables, **_VARIABLES}
        self._spec = WorkspaceSpec(subject.skill.folder, "skill", variables=variables, offline=True)
        self._own_modules = own_modules
        self._files = [path for path in subject.files if not path.endswith(".md")][:_MAX_WATCHED_FILES]

    async def run(self, starts: Sequence[Start]) -> list[Ending]:
        """Returns an ending for each start. After a script has spoiled the sandbox, a new one takes over."""
        endings: dict[int, Ending] = {}
        stops: Counter[str] = Counter()  # by script
        pending = list(range(len(starts)))[:MAX_STARTS]
        while pending and stops.total() < _MAX_STOPS_PER_SKILL:
            ended = await self._run_in_one_sandbox([starts[n] for n in pending])
            endings |= zip(pending, ended, strict=False)
            if ended[-1].stopped in ("time", "processes", "installer", "sandbox"):
                last = starts[pending[len(ended) - 1]]
                # A script that ignores `--help` is unlikely to have a parser for its commands to reach.
                stops[last.script.path] += _MAX_STOPS_PER_SCRIPT if last.purpose == "help" else 1
            pending = [
                n for n in pending[len(ended) :] if stops[starts[n].script.path] < _MAX_STOPS_PER_SCRIPT
            ]
        return [endings.get(n, Ending(stopped="skipped")) for n in range(len(starts))]

    async def _run_in_one_sandbox(self, starts: Sequence[Start]) -> list[Ending]:
        """Returns the endings of the first starts, and at least one."""
        async with Workspace(self._snapshot, self._spec) as workspace:
            lines = await self._ask_starter(workspace, starts)
        endings = []
        with suppress(ValidationError, ValueError, RecursionError):
            for line in lines:
                endings.append(_relative(adapter(Ending).validate_python(from_json(line)), workspace))
        is_complete = len(endings) == len(starts) or (endings and endings[-1].spoiled_sandbox)
        return endings if is_complete else [*endings, Ending(stopped="sandbox")]

    async def _ask_starter(self, workspace: Workspace, starts: Sequence[Start]) -> list[bytes]:
        """Returns a line for each start that ended. Raises `EnvironmentFault` if the starter never ran."""
        await workspace.start()
        argv = [*self._choose_python(starts), "-c", _MAIN, str(STARTER.parent)]
        request = json.dumps(self._request(workspace, starts)).encode()
        reply, errors, newlines = bytearray(), OutputCapture(self._snapshot.mask), 0
        # The starter keeps the time itself, unless a script has stopped it or filled the disk.
        with suppress(TimeoutError, EnvironmentFault):
            async with asyncio.timeout(_SECONDS_PER_LINE * 4) as limit:

                def receive(data: bytes) -> None:
                    nonlocal newlines
                    if newlines <= len(starts) and len(reply) < _MAX_REPLY_BYTES and not limit.expired():
                        reply.extend(data)
                        if b"\n" in data:
                            newlines += data.count(b"\n")
                            limit.reschedule(asyncio.get_running_loop().time() + _SECONDS_PER_LINE)

                await workspace.run(argv, receive, errors, stdin=request)
        _, ready, lines = bytes(reply).partition(f"{starter.READY}\n".encode())
        if not ready:
            said = one_line(errors.text().strip().rpartition("\n")[2]) or "it gave no answer"
            raise EnvironmentFault(f"`python3` must be Python 3.8 or later, and work in the sandbox: {said}")
        return lines.splitlines()[: len(starts)]

    def _choose_python(self, starts: Sequence[Start]) -> list[str]:
        if all(start.script.language != "python" for start in starts):
            return [INTERPRETER, "-I", "-S"]  # which starts in a fraction of the time
        is_installed = shutil.which("python3", path=":".join(self._snapshot.toolchains.path))
        return ["python3" if is_installed else INTERPRETER]

    def _request(self, workspace: Workspace, starts: Sequence[Start]) -> dict[str, Any]:
        return {
            "repo": str(workspace.repo),
            "own_modules": list(self._own_modules),
            "standard_modules": list(sys.stdlib_module_names),
            "files": [f"{workspace.skill_dir}/{path}" for path in self._files],
            "placeholder": PLACEHOLDER,
            "seconds": SECONDS_PER_START,
            "starts": [_describe(start, workspace, number) for number, start in enumerate(starts)],
        }


def _describe(start: Start, workspace: Workspace, number: int) -> dict[str, Any]:
    script = os.path.normpath(workspace.skill_dir / start.script.path)
    inputs = f"{workspace.root}/work/{number}"
    program = {"python": ["python"], "node": ["node"], "shell": ["bash"]}[start.script.language]
    if start.purpose == "syntax":
        program += ["-O", "extglob", "-n"]  # a script may turn that option on as it runs
    # `python -m a.b` is run from the folder that holds `a`.
    above_module = script.rpartition("/" + start.module.replace(".", "/"))[0]
    return {
        "argv": [*program, script, *(arg.replace(INPUTS, inputs) for arg in start.args)],
        "script": script,
        "module": start.module,
        "cwd": above_module if start.module else str(workspace.skill_dir),
        "inputs": {path.replace(INPUTS, inputs): content for path, content in start.inputs.items()},
    }


def _relative(ending: Ending, workspace: Workspace) -> Ending:
    """Takes the sandbox's paths out, so that a message is the same on every machine."""
    skill, up = workspace.skill_dir, os.path.relpath(workspace.repo, workspace.skill_dir)

    def shorten(text: str) -> str:
        text = re.sub(
            r"file://(/\S+)", lambda url: unquote(url[1]), text[:_MAX_CHARS]
        )  # as Node writes paths
        text = printable(text).replace(f"{skill}/", "")
        return text.replace(f"{workspace.repo}/", f"{up}/").replace(str(workspace.home), "~")

    if crash := ending.crash:
        paths = {name: shorten(getattr(crash, name)) for name in ("message", "file", "raised_in")}
        crash = replace(crash, **paths)  # type: ignore[arg-type]
    imported = tuple(map(shorten, ending.imported))
    return replace(ending, output=shorten(ending.output), crash=crash, imported=imported)
