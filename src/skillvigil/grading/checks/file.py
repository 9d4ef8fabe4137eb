"""The `file` check, which tests a file in the workspace."""

import asyncio

from pydantic import Field

from skillvigil.documents import Content, read_content
from skillvigil.grading.checks.base import (
    Answer,
    CannotRun,
    NonEmptyStr,
    TextCheck,
    Trial,
    written_by_scripts,
)
from skillvigil.sandbox.workspace import Workspace

MAX_FILE = 32 * 1024 * 1024
_SIGNATURE_BYTES = 8
# Files are read inside the sandbox, so that a symlink made by the agent cannot reach the host's files.
_READ = f'test -e "$0" || exit 3; test "$1" = exists && exit; test -f "$0" && head -c {MAX_FILE + 1} <"$0"'


async def read_in_workspace(workspace: Workspace, path: str, with_text: bool) -> tuple[int, bytearray]:
    """Returns an exit code and the content. The code is 0 on success, and 3 if the file does not exist."""
    file, data = str(workspace.home / path[2:]) if path.startswith("~/") else path, bytearray()
    try:
        async with asyncio.timeout(60):
            argv = ["/bin/sh", "-c", _READ, file, "text" if with_text else "exists"]
            code = await workspace.run(argv, data.extend)
    except TimeoutError:
        raise CannotRun(f"reading {path} took more than 60 s", "environment") from None
    if len(data) > MAX_FILE:
        raise CannotRun(f"{path} is larger than the limit of {MAX_FILE >> 20} MiB")
    return code, data


def unreadable_file_error(path: str, content: Content) -> CannotRun:
    return CannotRun(f"{path} {content.problem or f'has no text to test ({content.summary})'}")


class FileCheck(TextCheck):
    """The file exists, and its text satisfies every condition."""

    path: NonEmptyStr = Field(description="Relative to the workspace; `~/` is the trial's home folder.")
    exists: bool = Field(True, description="If false, the file must not exist.")

    async def run(self, trial: Trial) -> Answer:
        with_text = self.has_conditions
        code, data = await read_in_workspace(trial.workspace, self.path, with_text)
        if code == 3:
            return not self.exists, f"{self.path} does not exist"
        if not self.exists:
            return False, f"{self.path} exists"
        if code:
            return False, f"{self.path} is not a file that can be read"
        if not with_text:
            return True, f"{self.path} is as expected"
        mask, content = trial.services.mask, await read_content(self.path, bytes(data))
        answer = None if content.text is None else await self.check_text(self.path, content.text, mask)
        if content.kind != "text" and not (content.damaged or (answer and answer[0])):
            # Retry with raw bytes, to find a signature such as %PDF. They cannot prove `not_contains`.
            raw = data.decode(errors="replace")
            seen = raw if content.text is None else f"{raw[:_SIGNATURE_BYTES]}\n{content.text}"
            can_prove = answer or not (self.not_contains or self.not_matches)
            if can_prove and (again := await self.check_text(self.path, seen, mask))[0]:
                return again
        if not answer:
            raise unreadable_file_error(self.path, content)
        return answer

    def from_scripts(self, trial: Trial) -> bool | None:
        return written_by_scripts(trial, self.path) if self.exists else None
