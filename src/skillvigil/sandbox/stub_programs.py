"""Installs a case's stub programs in a trial."""

import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

import skillvigil
from skillvigil.common.domain import Stub
from skillvigil.sandbox.file_trees import copy_file, copy_tree, fix_line_endings
from skillvigil.sandbox.supervisor_client import INTERPRETER

_PACKAGE = Path(skillvigil.__file__).parent
_MAIN = "sys.argv[0] = 'skillvigil'; from skillvigil.cli import main; main()"


def install_stubs(stubs: Mapping[str, Stub], folder: Path) -> None:
    """Puts the stubs in `folder/bin`, with `skillvigil` itself, since installer skills call its `review`."""
    programs = folder / "bin"
    programs.mkdir(parents=True)
    copies: dict[Path, Path] = {}
    for name, stub in stubs.items():
        source = stub.file.parent if stub.with_folder else stub.file
        if source not in copies:
            copy = copies[source] = folder / str(len(copies))
            copy.mkdir()
            copy_tree(source, copy) if stub.with_folder else copy_file(source, copy / source.name)
        (copies[source] / stub.file.name).chmod(0o755)
        fix_line_endings(copies[source], Path(stub.file.name))
        (programs / name).symlink_to(Path("..", copies[source].name, stub.file.name))
    if "skillvigil" not in stubs:
        path = [str(_PACKAGE.parent), *map(str, skillvigil_folders()[1:])]
        start = f"import sys; sys.path += {path!r}; {_MAIN}"
        launcher = programs / "skillvigil"
        launcher.write_text(f'#!/bin/sh\nexec {shlex.join([INTERPRETER, "-I", "-S", "-c", start])} "$@"\n')
        launcher.chmod(0o755)


def skillvigil_folders() -> list[Path]:
    """The folders of skillvigil and its libraries. They need mounts, as they may be in a hidden checkout."""
    libraries = (Path(entry) for entry in sys.path if entry.endswith(("site-packages", "dist-packages")))
    return [_PACKAGE, *(folder for folder in libraries if folder.is_dir())]
