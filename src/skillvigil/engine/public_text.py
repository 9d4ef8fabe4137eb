"""What the skills and their cases say in the open. A granted value that stands there is no secret."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from skillvigil.documents import shown
from skillvigil.domain import Case, Oracle
from skillvigil.engine.planning.plan import Target
from skillvigil.skills.reading import files_in

_LONGEST_FILE = 1024**2
_MOST_READ = 16 * 1024**2  # of one skill


class PublicText:
    """One masker serves the whole run, so the text of any skill in it counts.

    Each SKILL.md and case is in memory already. Further files are read only for a skill with a grant.
    """

    def __init__(self, holders: Sequence[Target | Oracle], private: Iterable[Path]) -> None:
        """`private` files hold the secrets themselves, and never count."""
        self._holders = list({(type(holder), holder.skill.folder): holder for holder in holders}.values())
        self._private = set(map(os.path.realpath, private))

    def has(self, value: str) -> bool:
        return value in self._everything

    def has_word(self, value: str) -> bool:
        """A short value is inside some word of nearly any text."""
        word = re.escape(value)
        return bool(re.search(rf"{word}(?<!\w{word})(?!\w)", self._everything))

    def place_of(self, value: str) -> str | None:
        if not self.has(value):
            return None
        for holder, text in zip(self._holders, self._texts, strict=True):
            if value in text:
                folders = dict.fromkeys(case.folder for case in _cases_of(holder) if case.folder)
                files = [*_files_of(holder), *(file for folder in folders for file in _files_in(folder))]
                found = (file for file, content in self._read(files) if value in content)
                return shown(next(found, holder.skill.folder))
        return None

    @cached_property
    def _everything(self) -> str:
        return "\0".join(self._texts)

    @cached_property
    def _texts(self) -> list[str]:
        return ["\0".join(self._said_by(holder)) for holder in self._holders]

    def _said_by(self, holder: Target | Oracle) -> Iterator[str]:
        yield from (holder.skill.description, holder.skill.body)
        for case in _cases_of(holder):
            yield from (case.prompt, case.background, *case.expect, *case.guard, *case.variables.values())
            yield from (reply.say for reply in case.replies)
            yield from _scalars([check.options for check in case.checks])
        if holder.secrets or holder.home_files:
            yield from (content for _, content in self._read(_files_of(holder)))

    def _read(self, files: Iterable[Path]) -> Iterator[tuple[Path, str]]:
        room = _MOST_READ
        for file in files:
            with suppress(OSError):
                # A link could lead to a credentials file, all of which would then seem public.
                if file.is_symlink() or not file.is_file():
                    continue
                if self._private and os.path.realpath(file) in self._private:
                    continue
                with file.open("rb") as stream:
                    data = stream.read(_LONGEST_FILE)
                yield file, data.decode(errors="replace")
                if (room := room - len(data)) <= 0:
                    return


def _cases_of(holder: Target | Oracle) -> tuple[Case, ...]:
    return holder.cases if isinstance(holder, Target) else ()


def _files_of(holder: Target | Oracle) -> list[Path]:
    """The skill's Markdown, and the files that its cases put into the workspace."""
    files = _files_in(holder.skill.folder, ".md")
    for source in dict.fromkeys(file.source for case in _cases_of(holder) for file in case.files):
        files += _files_in(source) or [source]
    return files


def _files_in(folder: Path, suffix: str = "") -> list[Path]:
    paths = (entry.path for entry in files_in(folder, ("node_modules",)))
    return [Path(path) for path in sorted(paths) if path.lower().endswith(suffix)]


def _scalars(value: object) -> Iterator[str]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, Mapping):
            pending += item.values()
        elif isinstance(item, list | tuple):
            pending += item
        else:
            yield str(item)
