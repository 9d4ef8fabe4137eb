"""Keeps a copy of a schema in the user's repository, so that editors find it offline."""

import os
from pathlib import Path

from skillvigil.records.atomic_write import write_atomically
from skillvigil.schemas import file_name, schema_text

FOLDER = ".skillvigil-schemas"


def find_copy(name: str, file: Path, home: Path, top: Path) -> Path:
    """Returns the nearest copy between the file and `top`, or else the path for a new one in `home`."""
    above = (folder for folder in file.resolve().parents if folder.is_relative_to(top.resolve()))
    copies = (folder / FOLDER / file_name(name) for folder in above)
    return next(filter(os.path.lexists, copies), home.resolve() / FOLDER / file_name(name))


def editor_line(copy: Path, file: Path) -> str:
    return f"# yaml-language-server: $schema={os.path.relpath(copy, file.resolve().parent)}\n"


def write_if_missing(name: str, copy: Path) -> None:
    if not os.path.lexists(copy):
        write_atomically(copy, schema_text(name).encode())
