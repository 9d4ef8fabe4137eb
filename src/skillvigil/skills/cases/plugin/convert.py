"""Converts a plugin's case into a `Case`, and works out which skill it tests."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from skillvigil.common.domain import Case, CaseFile, CheckSpec, Scaffold, Skill
from skillvigil.common.mcp_names import servers_named_in
from skillvigil.parsing import error_at
from skillvigil.skills.cases.mcp_mocks import to_setup
from skillvigil.skills.cases.plugin.case_files import PluginCase
from skillvigil.skills.cases.plugin.graders import single_skill, translate_grader
from skillvigil.skills.cases.plugin.scopes import Scope

_COMMAND = re.compile(r"/([\w:-]+)(?=\s|$)")
_UNSUPPORTED = {
    "append_system_prompt": "cannot be honoured: a trial's system prompt is fixed; move it into the prompt",
    "disallowed_tools": "cannot be honoured: a trial's agent keeps all its tools",
}


def candidate_owners(written: PluginCase | None, groups: tuple[str, ...], scope: Scope) -> Iterator[Skill]:
    """Yields likely owners, best first. `groups` are the folders from the suite down to the case."""
    by_folder = [skill for name in reversed(groups) if (skill := scope.find_skill(name))]
    if not written:
        yield from by_folder
        return
    lone = [found for grader in written.graders if (found := single_skill(grader, scope))]
    required = [skill for skill, must_be_used in lone if must_be_used]
    yield from (skill for skill in by_folder if skill in required)
    yield from required
    if (command := _COMMAND.match(written.prompt)) and (skill := scope.find_skill(command[1])):
        yield skill
    yield from by_folder
    for skills in ([*filter(None, map(scope.find_skill, written.front.tags))], [skill for skill, _ in lone]):
        if len({skill.path for skill in skills}) == 1:
            yield skills[0]


def convert_case(written: PluginCase, folder: Path, suite: Path, scope: Scope, owner: Skill) -> Case:
    """Raises `InputError` for a case that cannot run here as its author intended."""
    source, front = written.source, written.front
    if not written.prompt:
        raise error_at(source.file, (), "has no prompt, in prompt.md or as `execution.prompt`")
    if not written.graders:
        raise error_at(source.file, (), "has no grader, in graders/ or under `graders`")
    for key in (key for key in _UNSUPPORTED if getattr(front, key)):
        raise error_at(*written.places[key], _UNSUPPORTED[key])
    if written.context.history_file:
        cause = "cannot be honoured: a trial starts a new conversation; cases.yml has `replies`"
        raise error_at(source.file, ("context", "history_file"), cause)
    if _needs_mocks(written, suite, scope, owner):
        raise error_at(
            source.file, (), "needs the MCP mocks in mocks/, which are not read; cases.yml has `mcp`"
        )
    servers = servers_named_in(" ".join(front.allowed_tools))
    graders = [translate_grader(grader, scope, owner) for grader in written.graders]
    checks = [grader for grader in graders if isinstance(grader, CheckSpec)]
    forbidden = (check.options.get("skills", ()) for check in checks if check.options.get("max") == "0")
    if not owner.model_invocable and any(owner.name in skills for skills in forbidden):
        checks.append(CheckSpec("left-alone", "skill_not_used", {}))  # or the prompt would name the skill
    return Case(
        id=front.name or folder.name,
        prompt=_rewrite_prompt(written, scope),
        expect=tuple(grader for grader in graders if isinstance(grader, str)),
        checks=tuple(checks),
        files=tuple(_fixtures(written, folder)),
        timeout=front.timeout_seconds,
        folder=folder,
        among=tuple(skill.path for skill in scope.skills),
        variables=front.env,
        scaffold=_scaffold(written, folder, suite),
        mcp=to_setup({}, wanted=servers),
    )


def _rewrite_prompt(written: PluginCase, scope: Scope) -> str:
    """Rewrites a leading `/command`: only some agents have them, and skills have no plugin prefix."""
    if not (command := _COMMAND.match(written.prompt)):
        return written.prompt
    if not (skill := scope.find_skill(command[1])):
        raise error_at(written.source.file, (), f"its prompt runs {command[0]}, which is not a skill")
    return f"Use the {skill.name} skill.{written.prompt[command.end() :]}"


def _needs_mocks(written: PluginCase, suite: Path, scope: Scope, owner: Skill) -> bool:
    if written.source.find_siblings("mocks"):
        return True
    # The suite's mocks are shared by every case, and most cases call none.
    mocked = [re.escape(file.stem) for file in suite.glob("mocks/*/*.md")]
    texts = [written.prompt, *(skill.body for skill in (scope.skills if owner.loose else [owner]))]
    return bool(mocked) and any(re.search(rf"\bMCP\b|mcp__|`(?:{'|'.join(mocked)})`", t) for t in texts)


def _fixtures(written: PluginCase, folder: Path) -> Iterator[CaseFile]:
    for index, name in enumerate(written.context.add_dirs):
        place = ("context", "add_dirs", index)
        found = written.source.case_file(name, place)
        if not found.source.is_relative_to(folder.resolve()) or found.source.name.lower() == "graders":
            raise error_at(written.source.file, place, "should be a folder of fixtures inside the case")
        yield found


def _scaffold(written: PluginCase, folder: Path, suite: Path) -> Scaffold | None:
    if not (name := written.context.scaffold_script):
        return None
    place = ("context", "scaffold_script")
    script = written.source.case_file(name, place).source
    if not script.is_file() or not script.is_relative_to(suite.resolve()):
        raise error_at(written.source.file, place, f"should be a script's file inside {suite.name}/")
    # Prefer the path as typed: a symlinked script looks for fixtures beside the symlink.
    typed = Path(os.path.normpath(folder / name))
    usable = typed.is_relative_to(suite) and typed.exists()
    return Scaffold(suite, str(typed.relative_to(suite) if usable else script.relative_to(suite.resolve())))
