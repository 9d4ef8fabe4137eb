"""Turns a folder with a SKILL.md into a `Skill`."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from skillvigil.common.domain import Skill
from skillvigil.common.errors import InputError, LimitError
from skillvigil.common.text import collapse_spaces, one_line, to_nfc
from skillvigil.parsing import display_path, find_entries, read_text
from skillvigil.skills import frontmatter
from skillvigil.skills.checkout import Checkout
from skillvigil.skills.requirements import is_true, read_requirements

MAX_FOLDER_BYTES = 256 * 1024 * 1024
MAX_FOLDER_FILES = 20_000
_MAX_COPY_BYTES = 2 * 1024**3

VENV_MARKERS = ("pyvenv.cfg", "conda-meta")  # a folder with one of these is a virtual environment
SCRIPT_SUFFIXES = (".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".lua", ".r")


def read_skill(file: Path, checkout: Checkout) -> tuple[Skill, InputError | None]:
    """Returns the skill and any error in reading it. An unreadable skill still has a name and a path."""
    folder = file.parent
    skill = Skill(_clean_name(folder.name) or "skill", checkout.relative_path(folder), folder, file)
    try:
        text = frontmatter.split(_read_markdown(file, only_utf8=True), file)
        if not (text.fields or text.body.strip()):
            raise InputError(display_path(file), "is empty")
        name, description = text.fields.get("name"), text.fields.get("description")
        skill = replace(
            skill,
            name=_clean_name(name) if isinstance(name, str) and re.search(r"\w", name) else skill.name,
            description=collapse_spaces(_as_text(description)) or _first_paragraph(text.body),
            body=text.body.strip(),
            model_invocable=not is_true(text.fields.get("disable-model-invocation")),
        )
        beside = find_entries(folder, "skill.json", "instruction.md", "agents")
        by_name = {entry.name.lower(): entry for entry in beside}
        # k-skill generates a stub from skill.json, and keeps the real text beside it.
        if "skill.json" in by_name and "instruction.md" in by_name:
            instructions = _read_markdown(by_name["instruction.md"]).strip()
            skill = replace(skill, body=f"{skill.body}\n\n{instructions}")
        return replace(skill, needs=read_requirements(text.fields, by_name)), None
    except InputError as problem:
        return skill, problem


def check_size(skill: Skill) -> LimitError | None:
    size = 0
    for number, entry in enumerate(walk_files(skill.folder), 1):
        with suppress(OSError):
            size += entry.stat(follow_symlinks=False).st_size
        if number > MAX_FOLDER_FILES or size > MAX_FOLDER_BYTES:
            limit = f"{MAX_FOLDER_BYTES >> 20} MiB or {MAX_FOLDER_FILES:,} files"
            return LimitError(
                display_path(skill.folder), f"is past the limit of {limit} for a skill's folder"
            )
    return None


def why_not_copyable(source: Path) -> str | None:
    if not os.access(source, os.R_OK):
        return "cannot be read"
    if not (source.is_file() or source.is_dir()):
        return "is neither a regular file nor a folder"
    if source.stat().st_size > _MAX_COPY_BYTES:
        return f"is larger than a trial's limit of {_MAX_COPY_BYTES >> 30} GiB"
    return None


def repository_root(skill: Skill) -> Path:
    return Path(os.path.normpath(skill.folder / ("../" * len(Path(skill.path).parts))))


def outside_references(skill: Skill) -> set[Path]:
    """Returns the paths outside its folder that the skill mentions, such as `../shared/terms.md`."""
    return paths_above(skill.body, skill.folder)


def paths_above(text: str, folder: Path) -> set[Path]:
    if "../" not in text:
        return set()
    mentions = re.findall(r"(?<![.\w])(?<!\.\./)(?:\.\./){1,32}[\w@-][\w./@-]*", text)
    return {Path(os.path.normpath(folder / mention.rstrip("."))) for mention in mentions}


def symlink_targets(skill: Skill) -> set[Path]:
    links = (entry for entry in walk_files(skill.folder, ("node_modules",)) if entry.is_symlink())
    return {Path(os.path.realpath(link)) for link in links}


def walk_files(folder: Path, without: tuple[str, ...] = ()) -> Iterator[os.DirEntry[str]]:
    pending = [str(folder)]
    while pending:
        try:
            entries = list(os.scandir(pending.pop()))
        except OSError:
            continue
        if any(entry.name in VENV_MARKERS for entry in entries):
            continue
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                yield entry
            elif entry.name not in (".git", ".skillvigil", *without):
                pending.append(entry.path)


def _clean_name(text: str) -> str:
    return to_nfc(one_line(text))


def _read_markdown(file: Path, only_utf8: bool = False) -> str:
    # The text goes to a model, so a symlink must not be a way to read a key file.
    if file.is_symlink() and not os.path.realpath(file).lower().endswith(".md"):
        raise InputError(display_path(file), "is a link, and not to a Markdown file")
    return read_text(file, only_utf8=only_utf8)


def _as_text(value: object) -> str:
    """Flattens a value such as `description: [beta]`, which YAML does not parse as text."""
    if isinstance(value, dict):
        return " ".join(f"{key}: {_as_text(item)}" for key, item in value.items())
    if isinstance(value, list):
        return " ".join(map(_as_text, value))
    return "" if value is None else str(value)


def _first_paragraph(body: str) -> str:
    lines = [line for line in body[:10_000].split("\n") if not line.startswith("#")]
    return one_line("\n".join(lines).strip().partition("\n\n")[0], 500)


def text_or_empty(file: Path) -> str:
    with suppress(InputError, OSError):
        if file.is_file() and not file.is_symlink():  # a link could lead to a key
            return read_text(file)
    return ""
