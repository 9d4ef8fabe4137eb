"""Installs a trial's skills where an agent CLI looks for them."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from skillvigil.agents.base import AgentTask, describe_limits
from skillvigil.common.domain import Skill
from skillvigil.sandbox.workspace import Workspace

_PROJECT_FOLDERS = (".agents", ".claude", ".codex", ".gemini", ".github", ".opencode")


class SkillInstaller:
    """Symlinks each skill to its folder in the trial's repository, so `$SKILL_DIR` is the same folder."""

    def __init__(self, task: AgentTask, workspace: Workspace, under_home: str) -> None:
        self.folder = workspace.home / under_home
        self._task = task
        self._workspace = workspace
        self._links: dict[str, Skill] = {}
        # If names collide, the skill under test keeps its name.
        for skill in sorted(task.listed, key=lambda skill: skill.folder != workspace.spec.skill):
            name = re.sub(r"[^\w.-]+", "-", skill.name).strip(".-")[:60] or "skill"
            self._links[f"{name}-{len(self._links)}" if name in self._links else name] = skill

    def install(self) -> None:
        """Must run before any trial process starts, so that the trial cannot redirect a path by symlink."""
        folder = _make_folder(self._workspace, self.folder)
        for name, skill in self._links.items():
            (folder / name).symlink_to(self._path_of(skill))
        if self._workspace.spec.start_in == "repo":
            self._hide_other_skills()

    def _hide_other_skills(self) -> None:
        """Hides the project's other skills from the CLI: they may be stale copies, or must never run."""
        on_host = self._workspace.host_path
        root = on_host(self._workspace.repo)
        files = [file for folder in _PROJECT_FOLDERS for file in root.glob(f"{folder}/skills/*/SKILL.md")]
        for file in files:
            real = file.parent.resolve()
            offered = filter(None, (*self._task.listed, self._task.loadable.get(file.parent.name)))
            is_offered = any(on_host(self._path_of(skill)).resolve() == real for skill in offered)
            if not is_offered and real.is_relative_to(root):
                (real / file.name).unlink(missing_ok=True)

    def find_by_name(self, name: object) -> Skill | None:
        name = str(name).strip().removeprefix("/")
        return self._links.get(name) or next((s for s in self._task.listed if s.name == name), None)

    def find_by_skill_file(self, text: str) -> Skill | None:
        """Returns the skill whose SKILL.md appears in a command or in a tool's arguments."""
        for folder in re.findall(r"(?<![\w.-])([\w.-]+)[\"'}]{0,2}/(?i:skill\.md)", text):
            by_path = (s for s in self._task.listed if self._path_of(s).name == folder)
            if skill := self._links.get(folder) or next(by_path, None):
                return skill
        return None

    def instructions(self, limit: float) -> str:
        """Returns the text to append to the CLI's system prompt. The built-in agent is told the same."""
        task = self._task
        if task.instructions:
            return task.instructions
        lines = [
            "Report what really happened. Never make up a result, and do not rewrite a skill's scripts.",
            f"The skills in {self.folder} are links. A skill's relative paths, and {{baseDir}}, "
            "start at the real folder that its link leads to: run its files from there.",
        ]
        if plugin := self._workspace.plugin:
            lines.append(f"${{CLAUDE_PLUGIN_ROOT}} is {self._workspace.sandbox_path(plugin)}.")
        lines += [describe_limits(limit), f"Today is {task.today}."]
        if skill := task.intended:
            file = self._path_of(skill) / skill.file.name
            lines.append(f"The user has the skill {skill.name} in mind.")
            lines.append(f"Its text is {file}, and that folder is $SKILL_DIR.")
        if task.files:
            lines.append(f"In your working folder: {', '.join(task.files)}")
        return "\n".join(lines)

    def _path_of(self, skill: Skill) -> Path:
        return self._workspace.sandbox_path(skill.folder)


def _make_folder(workspace: Workspace, path: Path) -> Path:
    """Creates the folder, unless a symlink from `expose` would put it among the user's own files."""
    folder = workspace.host_path(path)
    if not Path(os.path.realpath(folder)).is_relative_to(workspace.folder):
        raise OSError(f"{path} leads out of the workspace; take it out of `expose`")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def write_home_files(workspace: Workspace, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        file = _make_folder(workspace, (workspace.home / name).parent) / Path(name).name
        file.unlink(missing_ok=True)
        file.write_text(text, encoding="utf-8")
