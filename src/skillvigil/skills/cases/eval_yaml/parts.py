"""The checks, fixtures and warnings that the `eval.yaml` formats have in common."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from skillvigil.common.domain import CaseFile, CheckSpec
from skillvigil.common.errors import InputError
from skillvigil.common.text import did_you_mean
from skillvigil.parsing import KeyPath, LenientModel, error_at, validate
from skillvigil.skills.cases.case_source import IGNORED_KEY, CaseSource

Options = TypeVar("Options", bound=LenientModel)

_LABELS = ("id", "name", "description", "version", "tags", "type", "skill", "schemaVersion", "$schema")


@dataclass(frozen=True, slots=True)
class Place:
    """A value's position in an eval file."""

    source: CaseSource
    keys: tuple[str | int, ...]

    def __truediv__(self, key: str | int) -> "Place":
        return Place(self.source, (*self.keys, key))

    def error(self, cause: str) -> InputError:
        return error_at(self.source.file, self.keys, cause)

    def check(self, kind: str, **options: Any) -> CheckSpec:
        given = {key: value for key, value in options.items() if value != ()}
        return CheckSpec("", kind, given, self.source.file, self.keys, needs_skills=kind == "tool_order")

    def skill_check(self, name: str, used: bool = True) -> CheckSpec:
        is_own = name in (self.source.skill.name, self.source.skill.folder.name)
        return self.check("skill_used" if used else "skill_not_used", **({} if is_own else {"skill": name}))

    def refuse(self, entry: LenientModel, reasons: Mapping[str, str]) -> None:
        """Raises for a key that would change the result, and warns of any other unknown key."""
        extra = self.source.normalize_keys(entry.model_extra or {}, (*reasons, *_LABELS), self.keys)
        for key, value in extra.items():
            if key in reasons and reasons[key] and value:
                raise (self / key).error(f"cannot be honoured: {reasons[key]}")
            if key not in reasons and key not in _LABELS:
                hint = did_you_mean(str(key), type(entry).model_fields, cutoff=0.8)
                self.source.warn_once(f"{IGNORED_KEY} {key!r}{hint}")

    def fixture(self, name: str, target: str, *bases: Path) -> CaseFile:
        return CaseFile(self.source.case_file(name, self.keys, bases).source, self._target(target))

    def inline_fixture(self, text: str, target: str) -> CaseFile:
        if self._target(target) == ".":
            raise self.error(f"{target!r} should be a file's path")
        return CaseFile(self.source.file, self._target(target), text)

    def _target(self, path: str) -> str:
        target = posixpath.normpath(path.replace("\\", "/"))
        if target.startswith("/") or ".." in target.split("/") or not target.isprintable():
            raise self.error(f"{path!r} should be a path inside the workspace")
        return target


def place_in(source: CaseSource, keys: KeyPath = ()) -> Place:
    return Place(source, tuple(keys))


def each(items: Iterable[Any], place: Place) -> Iterator[tuple[Any, Place]]:
    return ((item, place / index) for index, item in enumerate(items))


def read_options(model: type[Options], data: Any, place: Place, under: KeyPath = ("config",)) -> Options:
    """Refuses a grader's unknown option, which could change what it means."""
    options = validate(model, data, place.source.file, (*place.keys, *under))
    for key in options.model_extra or ():
        raise place.error(f"a grader with {key!r} cannot be enforced")
    for key in (key for key, value in (data or {}).items() if value is None):
        raise place.error(f"{key!r} has no value; put a text in quotes if it holds a `#`")
    return options


def graded_by(parts: Iterable[CheckSpec | str], place: Place) -> list[CheckSpec | str]:
    if not (found := list(parts)):
        raise place.error("the grader tests nothing; give it a `config`")
    return found


def single_line_anchors(pattern: str) -> str:
    """In .NET and Go, `^` and `$` match only at the ends of the text, unless the pattern says `(?m)`."""
    return f"(?-m:{pattern})" if re.search(r"(?<![\\\[])[$^]", pattern) else pattern


def warn_of_run_settings(source: CaseSource, keys: Iterable[str]) -> None:
    if names := ", ".join(sorted(keys)):
        source.warn_once(f"the run's own settings hold in place of {names}")
