"""A user's own program: the prompt on its stdin, the answer on its stdout."""

import itertools
import os
import re
import shlex
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path

from skillvigil.agents.base import AgentType, Say, Task
from skillvigil.agents.driver.launcher import Launcher
from skillvigil.agents.driver.shelf import Shelf
from skillvigil.agents.recorder import Recorder
from skillvigil.domain import Message, Notice
from skillvigil.sandbox.capture import Capture
from skillvigil.sandbox.workspace import Workspace

# A placeholder, or a whole word that may be a path; either may be in quotes.
_PARTS = re.compile(r"""(["']?)\{(\w+)\}\1|(?<![^\s;&|(])(?:"[^"$`\\{]+"|'[^'{]+'|[\w./@+-]+)(?![^\s;&|)])""")


def files_named(command: str) -> Iterator[Path]:
    """The files that a command names by their absolute paths. The sandbox is to show them."""
    paths = (Path(part[0].strip("\"'")) for part in _PARTS.finditer(command))
    return (path for path in paths if path.is_absolute() and _is_file(path))


def anchored(command: str, folder: Path) -> str:
    """With `folder`'s files named by their absolute paths, for trials that get no copy of it."""

    def anchor(part: re.Match[str]) -> str:
        word = part[0].strip("\"'")
        is_there = not part[2] and ("/" in word or "." in word) and _is_file(folder / word)
        return shlex.quote(os.path.normpath(folder / word)) if is_there else part[0]

    return _PARTS.sub(anchor, command)


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 - a word can be too long for a name, and pathlib then raises


class Command(AgentType):
    async def check_health(self) -> None:
        """Nothing is known of its API, and it may need no model at all."""

    @asynccontextmanager
    async def session(self, task: Task, workspace: Workspace, recorder: Recorder) -> AsyncIterator[Say]:
        spec, turns = self.spec, itertools.count(1)
        upstream = self._providers.upstream(spec.base_url or self.default_url, spec.key_env)
        launcher = Launcher(workspace, recorder, upstream, spec.model, task.role)
        shelf = Shelf(task, workspace, ".agents/skills")

        recorder.add(Notice("untyped", {"reason": f"{spec.name} does not report its commands"}))

        async def say(text: str) -> None:
            relay, answer = launcher.relay, Capture(recorder.mask)
            values = {
                "skills_dir": shelf.folder,
                "skill_dir": workspace.skill_dir,
                "workspace": workspace.cwd,
                "model": spec.model,
                "base_url": relay.url,
            }
            variables = {
                spec.key_env: relay.key,
                "OPENAI_BASE_URL": relay.url,
                "SKILLVIGIL_TURN": str(next(turns)),
                "SKILLVIGIL_INSTRUCTIONS": recorder.mask(shelf.instructions(recorder.limit)),
            }
            try:
                script = _filled(spec.command, values, workspace)
                code = await launcher.run(["bash", "-c", script], variables, text, answer)
            finally:
                if said := answer.text().strip():
                    recorder.add(Message("agent", said))
            if code or relay.last_failure:
                raise launcher.failure(f"{spec.name} exited with code {code}")

        async with launcher.open():
            await launcher.furnish(shelf, {})
            recorder.add(Notice("tools_unreported"))
            yield say


def _filled(command: str, values: dict[str, object], workspace: Workspace) -> str:
    """With its placeholders filled in, and the repository's files named by their places in the trial."""
    repository = workspace.stage.repository
    checkout = repository.top or (repository.only[0] if repository.only else repository.root)

    def fill(part: re.Match[str]) -> str:
        if part[2]:
            return shlex.quote(str(values[part[2]])) if part[2] in values else part[0]
        word = part[0].strip("\"'")
        file = Path(os.path.normpath(checkout / word))
        is_in_the_checkout = ("/" in word or "." in word) and file.is_relative_to(checkout) and _is_file(file)
        return shlex.quote(str(workspace.place_of(file))) if is_in_the_checkout else part[0]

    return _PARTS.sub(fill, command)
