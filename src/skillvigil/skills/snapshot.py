"""Builds the `SkillSnapshot` that grading reads."""

import re
from collections.abc import Iterator
from pathlib import Path

from skillvigil.common.domain import Skill, SkillSnapshot
from skillvigil.skills import frontmatter
from skillvigil.skills.loader import repository_root, text_or_empty, walk_files
from skillvigil.skills.scripts import find_scripts

_MANIFEST = re.compile(r"requirements[\w.-]*\.txt|pyproject\.toml|package\.json|Gemfile|environment\.ya?ml")
_USUAL_MANIFESTS = ("requirements.txt", "pyproject.toml", "package.json")
_INLINE_MANIFEST = re.compile(r"(?ms)^# /// script$.*?^# ///$")  # PEP 723
_INSTALL_LINE = re.compile(r"(?im)^.{0,200}\b(?:install|requires?|required|dependenc\w+)\b.{0,200}$")
_MAX_FILES = 40
_MAX_CHARS = 16_000


def snapshot_skill(skill: Skill, scripts: tuple[str, ...] | None = None) -> SkillSnapshot:
    return SkillSnapshot(
        skill.name,
        skill.path,
        skill.description,
        skill.body,
        done_when=frontmatter.done_when(skill.body),
        scripts=find_scripts(skill) if scripts is None else scripts,
        requirements="" if skill.loose else "\n".join(filter(None, _dependency_texts(skill)))[:_MAX_CHARS],
    )


def _dependency_texts(skill: Skill) -> Iterator[str]:
    yield " ".join([*skill.needs.programs, *skill.needs.any_program])
    front = text_or_empty(skill.file).partition("\n---")[0]
    yield from re.findall(r"(?im)^ *(?:compatibility|dependenc\w+|requires?\w*):.*(?:\n[ -].*)*", front)
    files = sorted(Path(entry) for entry in walk_files(skill.folder, ("evals", "node_modules")))
    root = repository_root(skill)
    parents = skill.folder.parents[: len(skill.folder.parts) - len(root.parts)]
    above = [folder / name for folder in parents for name in _USUAL_MANIFESTS]
    manifests = [file for file in (*files, *above) if _MANIFEST.fullmatch(file.name)]
    yield from (text_or_empty(file)[:4000] for file in manifests[:_MAX_FILES])
    for script in [file for file in files if file.suffix == ".py"][:_MAX_FILES]:
        yield from _INLINE_MANIFEST.findall(text_or_empty(script)[:4000])
    for page in [file for file in files if file.suffix == ".md" and file != skill.file][:_MAX_FILES]:
        yield from _INSTALL_LINE.findall(text_or_empty(page))
