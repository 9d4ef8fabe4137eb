"""Finds settings and overrides that apply to no skill. A skill that they were meant to stop would run."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from skillvigil.common.errors import InputError
from skillvigil.common.globs import GlobSet
from skillvigil.common.text import did_you_mean, name_key, normalize_path
from skillvigil.parsing import display_path
from skillvigil.planning.project import Project
from skillvigil.skills.discovery import discover, relative_paths
from skillvigil.skills.loader import read_skill, text_or_empty
from skillvigil.skills.overrides import skill_key

_MAX_HINTS = 20  # each compares a name with every skill's
_STOPS_A_SKILL = re.compile(r"(?i)\b(?:(?:force.?)?skip|side.?effects|login|destructive|exclude)\b\W?\s*:")


def unused_settings(project: Project) -> list[str]:
    unused, checkout = _find_unused(project), project.checkout
    if unused and checkout.start != checkout.root:  # they may be for skills outside PATH
        with suppress(InputError):
            found = discover(replace(checkout, start=checkout.root), project.settings.exclude)
            skills = tuple(read_skill(file, checkout)[0] for file in found.skill_files)
            project = replace(project, skills=skills, used_excludes=frozenset(found.used_excludes))
            still_unused = _find_unused(project)
            unused = {text: name for text, name in unused.items() if text in still_unused}
    names = [skill.name for skill in project.skills]
    hinted = (
        text + (_hint(text, name, project, names) if number < _MAX_HINTS else "")
        for number, (text, name) in enumerate(unused.items())
    )
    return [*_unread_files(project), *_excluded_path(project), *hinted]


def _find_unused(project: Project) -> dict[str, str]:
    """Maps each warning to the name that it is about. Those that would have stopped a skill come first."""
    keys = {key for skill in project.skills for key in project.settings_keys_of(skill)}
    named = (
        {skill_key(n) for skill in project.skills for n in project.names_of(skill)}
        if project.overrides
        else ()
    )
    found = [
        (False, f"exclude: {glob!r} in the settings matches no folder", glob)
        for glob in project.settings.exclude
        if glob not in project.used_excludes and not os.path.isdir(project.base / _fixed_part(glob))  # noqa: PTH112
    ]
    for key, entry in project.settings.skills.items():
        if normalize_path(key) not in keys:
            stops = entry and (entry.skip or entry.side_effects or entry.login)
            found.append((not stops, f"skills.{normalize_path(key)} in the settings matches no skill", key))
    for name, override in project.overrides.items():
        if name not in named:
            stops = override.force_skip or any(override.category_override.values())
            found.append((not stops, f"{name!r} in the overrides matches no skill", name))
    return {text: name for _, text, name in sorted(found, key=lambda entry: entry[0])}


def _fixed_part(glob: str) -> str:
    """A folder may exist and not be reached, as in `node_modules` or under another excluded folder."""
    return normalize_path(glob).removesuffix("/**").lstrip("/")


def _hint(text: str, name: str, project: Project, names: list[str]) -> str:
    if not text.startswith("exclude"):
        return did_you_mean(name.rpartition("/")[2], names)
    parts = name_key(normalize_path(name)).split("/")
    meant = (skill.path for skill in project.skills if name_key(skill.folder.name) in parts[-2:])
    path = next(meant, None)
    return f"; did you mean {path!r}?" if path else did_you_mean(name, (s.path for s in project.skills), 0.8)


def _excluded_path(project: Project) -> Iterator[str]:
    checkout = project.checkout
    folders = (
        folder for folder in (checkout.start, *checkout.start.parents) if checkout.root in folder.parents
    )
    paths = [path for folder in folders for path in relative_paths(folder, checkout)]
    if globs := GlobSet(glob.lstrip("/") for glob in project.settings.exclude).matching(paths):
        yield f"exclude: {globs[0]!r} does not apply to {display_path(checkout.start)}, which is PATH"


def _unread_files(project: Project) -> Iterator[str]:
    for file in project.unread_settings:
        if _STOPS_A_SKILL.search(text_or_empty(file)):
            wanted = "into a folder named config" if "overrides" in file.name.lower() else "to PATH or above"
            yield f"{display_path(file)}: is not read, so it stops no skill; move it {wanted}"
