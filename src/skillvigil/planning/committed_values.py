"""Searches the committed text of skills and cases. A granted value found there is not a secret."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from skillvigil.common.domain import Case, Oracle
from skillvigil.parsing import display_path
from skillvigil.planning.plan import Target
from skillvigil.skills.loader import walk_files

_MAX_FILE_BYTES = 1024**2
_MAX_READ_BYTES = 16 * 1024**2  # for each skill


class PublicText:
    """Covers every skill in the run, since they share one masker."""

    def __init__(self, owners: Sequence[Target | Oracle], private: Iterable[Path]) -> None:
        """`private` lists the credential files, which are never treated as public."""
        self._owners = list({(type(owner), owner.skill.folder): owner for owner in owners}.values())
        self._private = set(map(os.path.realpath, private))

    def has(self, value: str) -> bool:
        return value in self._all_text

    def has_word(self, value: str) -> bool:
        """Matches whole words only, since a short value is a substring of almost any text."""
        word = re.escape(value)
        return bool(re.search(rf"{word}(?<!\w{word})(?!\w)", self._all_text))

    def locate(self, value: str) -> str | None:
        for owner, text in zip(self._owners, self._texts, strict=True):
            if value in text:
                folders = dict.fromkeys(case.folder for case in _get_cases(owner) if case.folder)
                files = [*_public_files(owner), *(file for folder in folders for file in _list_files(folder))]
                found = (file for file, content in self._read(files) if value in content)
                return display_path(next(found, owner.skill.folder))
        return None

    @cached_property
    def _all_text(self) -> str:
        return "\0".join(self._texts)

    @cached_property
    def _texts(self) -> list[str]:
        return ["\0".join(self._iter_texts(owner)) for owner in self._owners]

    def _iter_texts(self, owner: Target | Oracle) -> Iterator[str]:
        yield from (owner.skill.description, owner.skill.body)
        for case in _get_cases(owner):
            yield from (case.prompt, case.background, *case.expect, *case.guard, *case.variables.values())
            yield from (reply.say for reply in case.replies)
            yield from _iter_scalars([check.options for check in case.checks])
        if owner.secrets or owner.home_files:  # reading files is slow, so only when there is a secret
            yield from (content for _, content in self._read(_public_files(owner)))

    def _read(self, files: Iterable[Path]) -> Iterator[tuple[Path, str]]:
        remaining = _MAX_READ_BYTES
        for file in files:
            with suppress(OSError):
                # A symlink could point to a credentials file, whose contents would then look public.
                if file.is_symlink() or not file.is_file():
                    continue
                if self._private and os.path.realpath(file) in self._private:
                    continue
                with file.open("rb") as stream:
                    data = stream.read(_MAX_FILE_BYTES)
                yield file, data.decode(errors="replace")
                if (remaining := remaining - len(data)) <= 0:
                    return


def _get_cases(owner: Target | Oracle) -> tuple[Case, ...]:
    return owner.cases if isinstance(owner, Target) else ()


def _public_files(owner: Target | Oracle) -> list[Path]:
    files = _list_files(owner.skill.folder, ".md")
    for source in dict.fromkeys(file.source for case in _get_cases(owner) for file in case.files):
        files += _list_files(source) or [source]
    return files


def _list_files(folder: Path, suffix: str = "") -> list[Path]:
    paths = (entry.path for entry in walk_files(folder, ("node_modules",)))
    return [Path(path) for path in sorted(paths) if path.lower().endswith(suffix)]


def _iter_scalars(value: object) -> Iterator[str]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, Mapping):
            pending += item.values()
        elif isinstance(item, list | tuple):
            pending += item
        else:
            yield str(item)
