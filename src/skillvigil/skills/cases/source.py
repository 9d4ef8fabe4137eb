"""What every reader of a case file needs."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from skillvigil.documents import Place, problem_at, shown
from skillvigil.domain import Case, CaseFile, Skill
from skillvigil.errors import InputError, LimitError
from skillvigil.masking import may_hold_keys

MAX_CASES = 1_000
MAX_CRITERIA = 100


@dataclass(frozen=True, slots=True)
class Source:
    file: Path
    skill: Skill
    root: Path
    warnings: list[str]

    def each(
        self, entries: Any, place: Place, read: Callable[[Any, Place, str], Case], stem: str
    ) -> Iterator[Case]:
        """One case for each entry of a list. A bad entry spoils no other."""
        if not isinstance(entries, list):
            raise problem_at(self.file, place, "should be a list of cases")
        if len(entries) > MAX_CASES:
            raise LimitError(shown(self.file), f"has more than the limit of {MAX_CASES:,} cases")
        for index, entry in enumerate(entries):
            fields = entry if isinstance(entry, dict) else {}
            given = (fields.get(key) for key in ("id", "name", "eval_name"))
            case_id = next((name for name in given if isinstance(name, str) and name), f"{stem}-{index + 1}")
            try:
                yield read(entry, (*place, index), case_id)
            except InputError as error:
                prompt = fields.get("prompt")
                yield Case(case_id, prompt if isinstance(prompt, str) else "", problem=str(error))

    def case_file(self, name: str, place: Place) -> CaseFile:
        """A listed file or folder, from `evals/` or the skill. It keeps its path in the workspace."""
        path = PurePosixPath(name.replace("\\", "/"))
        for base in (self.file.parent, self.skill.folder):
            if not name.isprintable() or not os.path.exists(base / path):  # noqa: PTH110 - never raises
                continue
            source = (base / path).resolve()
            if obstacle := self.out_of_bounds(source):
                raise problem_at(self.file, place, f"{name!r} {obstacle}")
            if self.file.resolve().is_relative_to(source):
                raise problem_at(self.file, place, f"{name!r} would show the agent its own cases")
            return CaseFile(source, source.name if path.is_absolute() or ".." in path.parts else str(path))
        raise problem_at(self.file, place, f"{name!r} is neither beside this file nor in the skill's folder")

    def out_of_bounds(self, path: Path) -> str | None:
        """Why what the path leads to must not reach a model or a trial. Fixtures in `evals/` may."""
        real, skill = Path(os.path.realpath(path)), self.skill.folder.resolve()
        home = next((folder for folder in (self.root, skill) if real.is_relative_to(folder)), None)
        if not home:
            return "is outside the repository"
        is_fixture = real.is_relative_to(skill if self.skill.loose else skill / self.file.parent.name)
        if not is_fixture and any(map(may_hold_keys, real.relative_to(home).parts)):
            return "may hold the checkout's keys; use `home_files`, or a fixture in evals/"
        return None

    def warn_once(self, message: str) -> None:
        warning = f"{shown(self.file)}: {message}"
        if warning not in self.warnings[-50:]:
            self.warnings.append(warning)
