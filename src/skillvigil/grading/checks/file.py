"""`file`: a test of a file in the workspace."""

import asyncio

from pydantic import Field

from skillvigil.grading.checks.base import Answer, CannotRun, Needle, TextCheck, Trial
from skillvigil.sandbox.workspace import Workspace

MAX_FILE = 32 * 1024 * 1024
# It is read from inside the sandbox, where a link that the agent made cannot lead to the runner's files.
_READ = f'test -e "$0" || exit 3; test "$1" = exists && exit; test -f "$0" && head -c {MAX_FILE + 1} <"$0"'


async def read_in_workspace(workspace: Workspace, path: str, with_text: bool) -> tuple[int, bytearray]:
    """The code is 0, or 3 for a file that is not there, or another for one that cannot be read."""
    place, data = str(workspace.home / path[2:]) if path.startswith("~/") else path, bytearray()
    try:
        async with asyncio.timeout(60):
            argv = ["/bin/sh", "-c", _READ, place, "text" if with_text else "exists"]
            code = await workspace.run(argv, data.extend)
    except TimeoutError:
        raise CannotRun(f"reading {path} took more than 60 s", "environment") from None
    if len(data) > MAX_FILE:
        raise CannotRun(f"{path} is larger than the limit of {MAX_FILE >> 20} MiB")
    return code, data


class File(TextCheck):
    """The file exists, and holds, lacks or matches the given texts."""

    path: Needle = Field(description="From the workspace; `~/` is the trial's home folder.")
    exists: bool = Field(True, description="With false, the file must not exist.")

    async def run(self, trial: Trial) -> Answer:
        with_text = bool(self.contains or self.not_contains or self.matches)
        code, data = await read_in_workspace(trial.workspace, self.path, with_text)
        if code == 3:
            return not self.exists, f"{self.path} does not exist"
        if not self.exists:
            return False, f"{self.path} exists"
        if code:
            return False, f"{self.path} is not a file that can be read"
        return await self.test(self.path, data.decode("utf-8-sig", errors="replace"))
