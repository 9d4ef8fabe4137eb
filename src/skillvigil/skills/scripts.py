"""Lists a skill's scripts."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from skillvigil.common.domain import Skill
from skillvigil.skills.loader import (
    SCRIPT_SUFFIXES,
    outside_references,
    repository_root,
    text_or_empty,
    walk_files,
)
from skillvigil.skills.plugins import plugin_root

_MAX_PAGES = 40
_TESTS = re.compile(r"(?:^|/)(?:tests?|__tests__)/|(?:^|/)test_[^/]*\.py$|\.(?:test|spec)\.\w+$")


def find_scripts(skill: Skill) -> tuple[str, ...]:
    """Returns its own scripts (not tests) and others that it mentions, relative to its folder."""
    if skill.loose:
        return ()
    root = repository_root(skill)
    entries = list(walk_files(skill.folder, ("evals", "node_modules")))
    linked = [Path(entry) for entry in entries if entry.name == "scripts" and entry.is_symlink()]
    inside = [link for link in linked if Path(os.path.realpath(link)).is_relative_to(root)]
    entries += (entry for link in inside for entry in walk_files(link, ("node_modules",)))
    own = [os.path.relpath(e, skill.folder) for e in entries if _is_script(e) and Path(e) not in linked]
    own = [path for path in own if not _TESTS.search(path) or path.rpartition("/")[2] in skill.body]
    external = (os.path.relpath(file, skill.folder) for file in _external_scripts(skill, root))
    return tuple(sorted({*own, *external, *_mentioned_under(skill.body, r"(?:CLAUDE_)?SKILL_DIR|baseDir")}))


def _mentioned_under(text: str, folder: str) -> list[str]:
    """Finds the scripts mentioned as `$FOLDER/path`, whether or not they still exist."""
    paths = re.findall(rf"[${{](?:{folder})\}}?\"?/([\w./-]{{1,200}}\w)", text)
    return [path for path in paths if path.lower().endswith(SCRIPT_SUFFIXES) and ".." not in path]


def _external_scripts(skill: Skill, root: Path) -> Iterator[Path]:
    named = (file for file in outside_references(skill) if file.is_relative_to(root))
    yield from (file for file in named if file.suffix.lower() in SCRIPT_SUFFIXES and file.is_file())
    if plugin := plugin_root(skill.folder, root):
        pages = (
            Path(e) for e in walk_files(skill.folder, ("evals", "node_modules")) if e.name.endswith(".md")
        )
        text = "\n".join([skill.body, *map(text_or_empty, islice(pages, _MAX_PAGES))])
        yield from (plugin / path for path in _mentioned_under(text, "CLAUDE_PLUGIN_ROOT"))
        words = {word.rstrip(".+-") for word in re.findall(r"[\w.+-]+", skill.body)}
        yield from (Path(entry) for entry in walk_files(plugin / "bin") if entry.name in words)


def _is_script(entry: os.DirEntry[str]) -> bool:
    if entry.name == "__init__.py":  # an empty one only marks a package
        return os.path.isfile(entry) and entry.stat().st_size > 1  # noqa: PTH113
    has_script_suffix = entry.name.lower().endswith(SCRIPT_SUFFIXES)
    return has_script_suffix or ("." not in entry.name and os.access(entry, os.X_OK))
