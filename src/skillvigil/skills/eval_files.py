"""Decides which skill each of other tools' eval files belongs to, wherever the repository keeps it."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from skillvigil.common.domain import Skill
from skillvigil.common.errors import EmptyFileError, InputError
from skillvigil.common.text import did_you_mean, name_key
from skillvigil.parsing import display_path, read_text
from skillvigil.skills.cases import is_standard_file
from skillvigil.skills.cases.case_source import NOT_READ, TEST_FOLDERS, file_key
from skillvigil.skills.cases.eval_formats import EvalFile, declared_skill, find_reader, read_data, task_files
from skillvigil.skills.checkout import Checkout
from skillvigil.skills.discovery import discover, is_named_as_evals
from skillvigil.skills.loader import read_skill

_BACKUP = re.compile(r"(?<![a-z])(?:copy|old|bak|backup|orig)(?![a-z])|\(\d+\)")
_RESULTS = re.compile(r"result|report|schema|metadata|params")
_USUAL_NAME = re.compile(r"(?:(?:.*\.)?evals?|trigger_tests)\.\w+")
_FORMATS = "it is in none of the formats that docs/eval-formats.md lists"


@dataclass(slots=True)
class _Index:
    by_skill: dict[Path, list[EvalFile]] = field(default_factory=lambda: defaultdict(list))  # by its folder
    criteria: set[Path] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)


@dataclass
class EvalFiles:
    checkout: Checkout
    skills: Sequence[Skill]  # those under PATH
    exclude: tuple[str, ...]
    candidates: Sequence[Path]  # those under PATH

    def of(self, skill: Skill) -> Sequence[EvalFile]:
        return () if skill.loose else self._index.by_skill.get(skill.folder, ())

    @property
    def criteria_files(self) -> set[Path]:
        """The files that trials must not see."""
        return self._index.criteria

    @property
    def warnings(self) -> list[str]:
        """About the files that belong to no skill."""
        return self._index.warnings

    @cached_property
    def _index(self) -> _Index:
        index = _Index()
        for path in self._repository[1]:
            enclosing = next((folder for folder in path.parents if folder in self._folders), None)
            if (enclosing and is_standard_file(path, enclosing)) or not (file := self._open(path, enclosing)):
                continue
            owners = self._find_owners(file, enclosing)
            if owners == [enclosing] and not self._is_a_usual_place(path, enclosing):
                # A skill about evals may ship one for its own use.
                file = EvalFile(path, unread="if it tests this skill, move it into the skill's evals/")
            if file.data or file.error:
                index.criteria.update((path, *task_files(path, file.data)))
            for folder in owners:
                index.by_skill[folder].append(file)
            if not owners and path.is_relative_to(self.checkout.start):
                index.warnings.append(
                    f"{display_path(path)}{NOT_READ}{file.unread or self._why_no_owner(file)}"
                )
        return index

    def _why_no_owner(self, file: EvalFile) -> str:
        name = declared_skill(file.data) or file.path.parent.name
        if name.lower() in TEST_FOLDERS:
            return "it names no skill; give it a `skill`, or move it into a folder named after one"
        return f"no skill is named {name!r}{did_you_mean(name, self._by_name, cutoff=0.7)}"

    def _open(self, path: Path, enclosing: Path | None) -> EvalFile | None:
        """Returns None for a file that is no eval file, such as a model's `configs/eval.yaml`."""
        real, name = Path(os.path.realpath(path)), file_key(path.name)
        if name == "eval_metadata.json":  # skill-creator's record of one run of a case
            return None
        named = is_named_as_evals(name)
        if not any(real.is_relative_to(home) for home in (self.checkout.root, enclosing) if home):
            return EvalFile(path, unread="it is a link out of the repository") if named else None
        expected = named and not _RESULTS.search(name) and self._is_a_usual_place(path, enclosing)
        if name.endswith(".jsonl"):
            return EvalFile(path, unread=_FORMATS) if expected else None
        try:
            data = read_data(path)
        except EmptyFileError:
            data = None
        except InputError as error:
            if (expected and _USUAL_NAME.fullmatch(name)) or _mentions_cases(path):
                return EvalFile(path, error=error)
            return EvalFile(path, unread=error.cause) if expected else None
        if not (reader := find_reader(data, named)):
            return EvalFile(path, unread=_FORMATS if data else "it has no cases") if expected else None
        if _BACKUP.search(name):
            return EvalFile(path, data, unread="its name is that of a backup")
        if name.startswith("cases."):
            return EvalFile(path, data, unread="move it into the skill's evals/")
        return EvalFile(path, data, reader)

    def _is_a_usual_place(self, path: Path, enclosing: Path | None) -> bool:
        folders = self._folders_above(path, enclosing)
        return path.parent == enclosing or any(name.lower() in TEST_FOLDERS for name in folders)

    def _folders_above(self, path: Path, enclosing: Path | None) -> list[str]:
        """Their names, from the file up to its skill or the repository's root."""
        top = enclosing or self.checkout.root
        return [folder.name for folder in path.parents if not top.is_relative_to(folder)]

    def _find_owners(self, file: EvalFile, enclosing: Path | None) -> list[Path]:
        path = file.path
        if enclosing in (path.parent, path.parent.parent):
            return [enclosing] if enclosing else []
        declared = declared_skill(file.data)
        folders = self._folders_above(path, enclosing)
        for name in filter(None, (declared, path.name.partition(".")[0], *folders)):
            # A skill named `evals` or `test` does not own every file under such a folder.
            if (name == declared or name.lower() not in TEST_FOLDERS) and name_key(name) in self._by_name:
                return _nearest(self._by_name[name_key(name)], path)
        if enclosing:
            return [enclosing]
        is_the_only_suite = (
            len(self._folders) == 1 and not declared and path.parent.name.lower() in TEST_FOLDERS
        )
        return list(self._folders) if is_the_only_suite else []

    @cached_property
    def _repository(self) -> tuple[Sequence[Skill], Sequence[Path]]:
        """A skill that is run alone still has its files elsewhere, and must not get a namesake's."""
        checkout = self.checkout
        if checkout.start != checkout.root:
            with suppress(InputError):
                found = discover(replace(checkout, start=checkout.root), self.exclude)
                files = sorted({*found.eval_files, *self.candidates})
                others = set(found.skill_files) - {skill.file for skill in self.skills} if files else ()
                return [*self.skills, *(read_skill(file, checkout)[0] for file in sorted(others))], files
        return self.skills, sorted(set(self.candidates))

    @cached_property
    def _folders(self) -> set[Path]:
        return {skill.folder for skill in self._repository[0]}

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for skill in self._repository[0]:
            for name in {name_key(skill.name), name_key(skill.folder.name)}:
                found[name].append(skill.folder)
        return dict(found)


def _nearest(folders: list[Path], file: Path) -> list[Path]:
    """Of skills with one name, those that share most folders with the file, such as a plugin's."""
    shared = {folder: len(set(folder.parts) & set(file.parts)) for folder in folders}
    most = max(shared.values())
    return [folder for folder in folders if shared[folder] == most]


def _mentions_cases(path: Path) -> bool:
    """Whether a file that cannot be parsed was meant as an eval file."""
    with suppress(InputError):
        return bool(
            re.search(r'(?m)^stimuli:|^scenarios:|"(?:evals|expected_behavior)"\s*:', read_text(path))
        )
    return False
