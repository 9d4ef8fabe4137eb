"""The skills of a trial, installed where a CLI looks for them."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from skillvigil.agents.base import Task, conditions
from skillvigil.domain import Skill
from skillvigil.sandbox.workspace import Workspace

_IN_A_PROJECT = (".agents", ".claude", ".codex", ".gemini", ".github", ".opencode")


class Shelf:
    """Each is a link to the skill's place in the trial's repository, so `$SKILL_DIR` is the same folder."""

    def __init__(self, task: Task, workspace: Workspace, under_home: str) -> None:
        self.folder = workspace.home / under_home
        self._task = task
        self._workspace = workspace
        self._links: dict[str, Skill] = {}
        # The skill under test has first call on its name.
        for skill in sorted(task.listed, key=lambda skill: skill.folder != workspace.layout.skill):
            name = re.sub(r"[^\w.-]+", "-", skill.name).strip(".-")[:60] or "skill"
            self._links[f"{name}-{len(self._links)}" if name in self._links else name] = skill

    def install(self) -> None:
        """Before any process of the trial starts, so no link on the way is the trial's."""
        folder = _own_folder(self._workspace, self.folder)
        for name, skill in self._links.items():
            (folder / name).symlink_to(self._place(skill))
        if self._workspace.layout.start_in == "repo":
            self._hide_rivals()

    def _hide_rivals(self) -> None:
        """A CLI also finds the project's own skills: stale copies of ours, and ones that must never run."""
        on_host = self._workspace.on_host
        root = on_host(self._workspace.repo)
        for file in [file for folder in _IN_A_PROJECT for file in root.glob(f"{folder}/skills/*/SKILL.md")]:
            offered, real = self._task.loadable.get(file.parent.name), file.parent.resolve()
            is_ours = real in (on_host(self._place(s)).resolve() for s in (*self._task.listed, offered) if s)
            if not is_ours and real.is_relative_to(root):
                (real / file.name).unlink(missing_ok=True)

    def named(self, name: object) -> Skill | None:
        name = str(name).strip().removeprefix("/")
        return self._links.get(name) or next((s for s in self._task.listed if s.name == name), None)

    def read_in(self, text: str) -> Skill | None:
        """The skill whose SKILL.md a command or a tool's arguments name."""
        for folder in re.findall(r"(?<![\w.-])([\w.-]+)[\"'}]{0,2}/(?i:skill\.md)", text):
            by_place = (s for s in self._task.listed if self._place(s).name == folder)
            if skill := self._links.get(folder) or next(by_place, None):
                return skill
        return None

    def instructions(self, limit: float) -> str:
        """What the builtin agent is told too. It goes beside the CLI's own prompt, and not in the user's."""
        return "\n".join(self._instructions(limit))

    def _instructions(self, limit: float) -> Iterator[str]:
        task = self._task
        if task.instructions:
            yield task.instructions
            return
        yield "Report what really happened. Never make up a result, and do not rewrite a skill's scripts."
        yield (
            f"The skills in {self.folder} are links. A skill's relative paths, and {{baseDir}}, "
            "start at the real folder that its link leads to: run its files from there."
        )
        if plugin := self._workspace.plugin:
            yield f"${{CLAUDE_PLUGIN_ROOT}} is {self._workspace.place_of(plugin)}."
        yield conditions(limit)
        yield f"Today is {task.today}."
        if skill := task.intended:
            yield f"The user has the skill {skill.name} in mind."
            yield f"Its text is {self._place(skill) / skill.file.name}, and that folder is $SKILL_DIR."
        if task.files:
            yield f"In your working folder: {', '.join(task.files)}"

    def _place(self, skill: Skill) -> Path:
        return self._workspace.place_of(skill.folder)


def _own_folder(workspace: Workspace, place: Path) -> Path:
    """Makes it. A link from `expose` on the way would lead to the user's own files."""
    folder = workspace.on_host(place)
    if not Path(os.path.realpath(folder)).is_relative_to(workspace.folder):
        raise OSError(f"{place} leads out of the workspace; take it out of `expose`")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def write_home(workspace: Workspace, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        file = _own_folder(workspace, (workspace.home / name).parent) / Path(name).name
        file.unlink(missing_ok=True)
        file.write_text(text, encoding="utf-8")
