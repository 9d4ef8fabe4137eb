"""Runs a user's own program as the agent, with the prompt on stdin and the answer on stdout."""

import itertools
import os
import re
import shlex
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path

from skillvigil.agents.base import AgentTask, AgentType, SendMessage
from skillvigil.agents.driver.cli_agent import mcp_config
from skillvigil.agents.driver.launcher import Launcher
from skillvigil.agents.driver.skill_installer import SkillInstaller
from skillvigil.agents.recorder import Recorder
from skillvigil.common.domain import Message, Notice
from skillvigil.sandbox.output_capture import OutputCapture
from skillvigil.sandbox.workspace import Workspace

_MCP_FILE = ".agents/mcp.json"
# A placeholder, or a whole word that may be a path; either may be in quotes.
_WORDS = re.compile(r"""(["']?)\{(\w+)\}\1|(?<![^\s;&|(])(?:"[^"$`\\{]+"|'[^'{]+'|[\w./@+-]+)(?![^\s;&|)])""")


def find_absolute_files(command: str) -> Iterator[Path]:
    """Yields the files that a command names by absolute path, so that the sandbox can mount them."""
    paths = (Path(match[0].strip("\"'")) for match in _WORDS.finditer(command))
    return (path for path in paths if path.is_absolute() and _is_file(path))


def make_paths_absolute(command: str, folder: Path) -> str:
    """Makes the command's paths to files in `folder` absolute, for trials that get no copy of it."""

    def anchor(match: re.Match[str]) -> str:
        word = match[0].strip("\"'")
        exists = not match[2] and ("/" in word or "." in word) and _is_file(folder / word)
        return shlex.quote(os.path.normpath(folder / word)) if exists else match[0]

    return _WORDS.sub(anchor, command)


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 - a word can be too long for a name, and pathlib then raises


class CommandAgent(AgentType):
    async def check_health(self) -> None:
        """Does nothing: the program's API is unknown, and it may need no model."""

    @asynccontextmanager
    async def session(
        self, task: AgentTask, workspace: Workspace, recorder: Recorder
    ) -> AsyncIterator[SendMessage]:
        spec, turns = self.spec, itertools.count(1)
        upstream = self._providers.upstream(spec.base_url or self.default_url, spec.key_env, spec.headers)
        launcher = Launcher(workspace, recorder, upstream, spec.model, task.role)
        installer = SkillInstaller(task, workspace, ".agents/skills")
        recorder.add(Notice("untyped", {"reason": f"{spec.name} does not report its commands"}))

        async def say(text: str) -> None:
            relay, answer = launcher.relay, OutputCapture(recorder.mask)
            values = {
                "skills_dir": installer.folder,
                "skill_dir": workspace.skill_dir,
                "workspace": workspace.cwd,
                "model": spec.model,
                "base_url": relay.url,
                "mcp_config": workspace.home / _MCP_FILE,
            }
            variables = {
                spec.key_env: relay.key,
                "OPENAI_BASE_URL": relay.url,
                "SKILLVIGIL_TURN": str(next(turns)),
                "SKILLVIGIL_INSTRUCTIONS": recorder.mask(installer.instructions(recorder.limit)),
            }
            try:
                script = _expand_command(spec.command, values, workspace)
                code = await launcher.run(["bash", "-c", script], variables, text, answer)
            finally:
                if reply := answer.text().strip():
                    recorder.add(Message("agent", reply))
            if code or relay.last_failure:
                raise launcher.failure(f"{spec.name} exited with code {code}")

        async with launcher.open(), launcher.serve_tools(task.mcp) as mcp_urls:
            wants_file = "{mcp_config}" in spec.command
            await launcher.prepare_workspace(
                installer, {_MCP_FILE: mcp_config(mcp_urls)} if wants_file else {}
            )
            recorder.add(Notice("tools_unreported"))
            yield say


def _expand_command(command: str, values: dict[str, object], workspace: Workspace) -> str:
    """Fills in the placeholders, and replaces repository paths with their paths in the workspace."""
    repository = workspace.snapshot.source
    checkout = repository.project_dir or (repository.only[0] if repository.only else repository.root)

    def fill(match: re.Match[str]) -> str:
        if match[2]:
            return shlex.quote(str(values[match[2]])) if match[2] in values else match[0]
        word = match[0].strip("\"'")
        file = Path(os.path.normpath(checkout / word))
        is_in_the_checkout = ("/" in word or "." in word) and file.is_relative_to(checkout) and _is_file(file)
        return shlex.quote(str(workspace.sandbox_path(file))) if is_in_the_checkout else match[0]

    return _WORDS.sub(fill, command)
