"""`file`: a test of a file in the workspace."""

import asyncio

from pydantic import Field

from skillvigil.grading.checks.base import Answer, CannotRun, Needle, TextCheck, Trial

MAX_FILE = 32 * 1024 * 1024
# It is read from inside the sandbox, where a link that the agent made cannot lead to the runner's files.
_READ = f'test -e "$0" || exit 3; test "$1" = exists && exit; test -f "$0" && head -c {MAX_FILE + 1} <"$0"'


class File(TextCheck):
    """The file exists, and holds, lacks or matches the given texts."""

    path: Needle = Field(description="From the workspace; `~/` is the trial's home folder.")
    exists: bool = Field(True, description="With false, the file must not exist.")

    async def run(self, trial: Trial) -> Answer:
        workspace, data = trial.workspace, bytearray()
        path = str(workspace.home / self.path[2:]) if self.path.startswith("~/") else self.path
        wanted = "text" if self.contains or self.not_contains or self.matches else "exists"
        try:
            async with asyncio.timeout(60):
                code = await workspace.run(["/bin/sh", "-c", _READ, path, wanted], data.extend)
        except TimeoutError:
            raise CannotRun(f"reading {self.path} took more than 60 s", "environment") from None
        if code == 3:
            return not self.exists, f"{self.path} does not exist"
        if not self.exists:
            return False, f"{self.path} exists"
        if code:
            return False, f"{self.path} is not a file that can be read"
        if len(data) > MAX_FILE:
            raise CannotRun(f"{self.path} is larger than the limit of {MAX_FILE >> 20} MiB")
        return self.test(self.path, data.decode("utf-8-sig", errors="replace"))
