"""Formats the difference between two states of a folder as a patch for `git apply`."""

import re
from collections.abc import Iterator
from difflib import unified_diff

from skillvigil.forge.folder_contents import FileData, Files, changes_between


def make_patch(before: Files, after: Files, folder: str = ".") -> str:
    """Supports only text files. `folder` is prefixed to each path."""
    prefix = "" if folder == "." else f"{folder}/"
    changes = changes_between(before, after).items()
    return "".join(line for path, new in changes for line in _file_diff(prefix + path, before.get(path), new))


def lines_changed(before: Files, after: Files) -> int:
    changes = changes_between(before, after).items()
    return sum(line[0] in "+-" for path, new in changes for line in _hunks(before.get(path), new))


def _file_diff(path: str, old: FileData | None, new: FileData | None) -> Iterator[str]:
    yield f"diff --git a/{path} b/{path}\n"
    if old and new and old.executable != new.executable:
        yield f"old mode {_mode(old)}\nnew mode {_mode(new)}\n"
    elif old and not new:
        yield f"deleted file mode {_mode(old)}\n"
    elif new and not old:
        yield f"new file mode {_mode(new)}\n"
    if hunks := _hunks(old, new):
        name = f"{path}\t" if " " in path else path
        yield f"--- {f'a/{name}' if old else '/dev/null'}\n+++ {f'b/{name}' if new else '/dev/null'}\n"
        yield from (line if line[-1] == "\n" else f"{line}\n\\ No newline at end of file\n" for line in hunks)


def _hunks(old: FileData | None, new: FileData | None) -> list[str]:
    # Like git, split only at line feeds.
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", (file and file.text) or "") for file in (old, new))
    return list(unified_diff(before, after))[2:]


def _mode(file: FileData) -> str:
    return "100755" if file.executable else "100644"
