"""Filters a model's file changes: they must stay in its own folder and must not touch the tests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml

from skillvigil.common.errors import InputError
from skillvigil.common.paths import is_safe_path
from skillvigil.common.text import one_line
from skillvigil.forge.folder_contents import Changes, FileData, Files
from skillvigil.sandbox.file_trees import is_hidden_from_trials
from skillvigil.settings import FILE_NAMES
from skillvigil.skills import frontmatter
from skillvigil.skills.discovery import is_override_file

MAX_FILES = 200
MAX_BYTES = 8 * 1024 * 1024
# These would change which cases run, or how.
_RESERVED = ("evals", ".github", ".claude-plugin", "plugin.json", "pyvenv.cfg", *FILE_NAMES)


@dataclass(frozen=True, slots=True)
class ModelEdit:
    changes: dict[str, FileData | None] = field(default_factory=dict)
    ignored: tuple[str, ...] = ()  # paths whose changes were refused
    fault: str = ""  # why the model stopped early
    answer: str = ""  # its final message, kept for debugging


def filter_changes(
    changes: Changes, present: Files, own_names: Sequence[str], is_frozen: Callable[[str], bool]
) -> ModelEdit:
    """`own_names` are names for the folder itself, which a model may use as a path prefix."""
    admitted: dict[str, FileData | None] = {}
    ignored = []
    if len(changes) > MAX_FILES or sum(len(file.data) for file in changes.values() if file) > MAX_BYTES:
        return ModelEdit(fault=f"it wrote more than the limit of {MAX_FILES} files or {MAX_BYTES >> 20} MiB")
    for given, file in changes.items():
        path = _strip_folder_prefix(given, present, own_names)
        collides = file and any(_is_file_folder_clash(path, other) for other in (*present, *admitted))
        if not is_safe_path(path) or _is_reserved(path, present) or is_frozen(path) or collides:
            ignored.append(one_line(given))
        elif file and path in present and present[path].data != file.data and present[path].executable:
            admitted[path] = replace(file, executable=True)  # a text reply cannot set the mode
        elif file != present.get(path):
            admitted[path] = file
    return ModelEdit(admitted, tuple(ignored))


def normalize_skill(files: Files, name: str, description: str) -> Files:
    """Returns the files with valid front matter in SKILL.md, and with scripts made executable."""
    text = files.get("SKILL.md", FileData(b"")).normalized_text
    try:
        parts = frontmatter.split(text, Path("SKILL.md"))
    except InputError:
        parts = frontmatter.ParsedMarkdown({}, text)
    if parts.invalid or parts.fields.get("name") != name or not parts.fields.get("description"):
        fields = {"name": name, "description": one_line(str(parts.fields.get("description") or description))}
        head = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=1000)
        text = f"---\n{head}---\n\n{parts.body.strip() or description}\n"
    runnable = {path: replace(f, executable=True) for path, f in files.items() if f.data.startswith(b"#!")}
    return {**files, **runnable, "SKILL.md": FileData(text.encode())}


def _is_file_folder_clash(one: str, other: str) -> bool:
    return one.startswith(f"{other}/") or other.startswith(f"{one}/")


def _strip_folder_prefix(path: str, present: Files, own_names: Sequence[str]) -> str:
    for prefix in (".", "$SKILL_DIR", *own_names):
        if not any(known.startswith(f"{prefix}/") for known in present):
            path = path.removeprefix(f"{prefix}/")
    return path


def _is_reserved(path: str, present: Files) -> bool:
    parts = path.lower().split("/")
    is_own_skill = path == "SKILL.md" or (len(parts) == 1 and path in present)
    is_another_skill = parts[-1] == "skill.md" and not is_own_skill
    is_reserved = is_override_file(parts[-1]) or any(part in _RESERVED for part in parts)
    return is_another_skill or is_reserved or any(is_hidden_from_trials(Path(part)) for part in parts)
