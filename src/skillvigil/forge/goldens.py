"""Reads goldens (known inputs with good and bad outputs) and splits them for training and validation."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from skillvigil.common.errors import InputError, LimitError
from skillvigil.common.paths import is_safe_path
from skillvigil.common.text import did_you_mean, pluralize
from skillvigil.forge.folder_contents import Files, digest, in_folder, read_files
from skillvigil.parsing import display_path
from skillvigil.sandbox.file_trees import is_hidden_from_trials
from skillvigil.skills.loader import walk_files

MIN_GOLDENS = 3
MAX_GOLDENS = 300
MAX_BYTES = 128 * 1024 * 1024
_PARTS = ("input", "good", "bad")
_HINT = "each golden is a folder with input/, good/ and optionally bad/NAME/"


@dataclass(frozen=True, slots=True)
class Golden:
    id: str
    input: Files
    good: Files
    bad: dict[str, Files] = field(default_factory=dict)

    def with_inputs(self, output: Files) -> Files:
        """The inputs with the output on top, as a trial would leave its folder."""
        return {**self.input, **output}

    @property
    def files(self) -> Files:
        bad = (in_folder(f"bad/{name}", output) for name, output in self.bad.items())
        parts = (in_folder("input", self.input), in_folder("good", self.good), *bad)
        return {f"{self.id}/{path}": file for part in parts for path, file in part.items()}


@dataclass(frozen=True, slots=True)
class GoldenSplit:
    shown: tuple[Golden, ...]  # to the models that write the test skill
    unseen: tuple[Golden, ...]  # used only to score the tournament, to catch memorized answers
    held_back: tuple[Golden, ...]  # from every prompt and ranking in phases 1 and 2

    @property
    def training(self) -> tuple[Golden, ...]:
        return (*self.shown, *self.unseen)

    @property
    def all(self) -> tuple[Golden, ...]:
        return (*self.training, *self.held_back)


def golden_files(goldens: Sequence[Golden]) -> Files:
    return {path: file for golden in goldens for path, file in golden.files.items()}


def split_goldens(goldens: Sequence[Golden], seed: int) -> GoldenSplit:
    shuffled = random.Random(seed).sample(list(goldens), len(goldens))
    held = len(shuffled) // 3
    unseen = held + max(1, (len(shuffled) - held) // 3)
    parts = (shuffled[unseen:], shuffled[held:unseen], shuffled[:held])
    return GoldenSplit(*(tuple(sorted(part, key=lambda golden: golden.id)) for part in parts))


def duplicate_warnings(goldens: Sequence[Golden]) -> list[str]:
    """Returns a warning for each duplicate input, because holding back a duplicate proves nothing."""
    first: dict[str, str] = {}
    pairs = ((first.setdefault(digest(golden.input), golden.id), golden.id) for golden in goldens)
    return [f"the goldens {one} and {other} have the same input" for one, other in pairs if one != other]


def read_goldens(folder: Path) -> list[Golden]:
    if not folder.is_dir():
        raise InputError(display_path(folder), f"is not a folder of goldens; {_HINT}")
    folders = _list_folders(folder)
    if {"input", "good"} <= {entry.name.lower() for entry in folders}:
        raise InputError(display_path(folder), "is one golden; give the folder that holds several")
    if len(folders) > MAX_GOLDENS:
        raise LimitError(display_path(folder), f"holds more than the limit of {MAX_GOLDENS} goldens")
    if sum(entry.stat(follow_symlinks=False).st_size for entry in walk_files(folder)) > MAX_BYTES:
        raise LimitError(
            display_path(folder), f"is larger than the limit of {MAX_BYTES >> 20} MiB for goldens"
        )
    goldens = [_read_golden(entry) for entry in folders]
    if len(goldens) < MIN_GOLDENS:
        count = pluralize(len(goldens), "golden")
        cause = f"holds {count}, too few to hold a third back: give {MIN_GOLDENS} or more"
        raise InputError(display_path(folder), f"{cause}; {_HINT}")
    return goldens


def _read_golden(folder: Path) -> Golden:
    parts = {part.name.lower(): part for part in _list_folders(folder)}
    for name, part in parts.items():
        if name not in _PARTS:
            raise InputError(
                display_path(part), f"is no part of a golden{did_you_mean(name, _PARTS)} ({_HINT})"
            )
    for name in ("input", "good"):
        if name not in parts:
            raise InputError(display_path(folder), f"has no folder {name}/; {_HINT}")
    golden = Golden(folder.name, _read_part(parts["input"]), _read_part(parts["good"]))
    for name, files in (("input", golden.input), ("good", golden.good)):
        if not files:
            raise InputError(display_path(parts[name]), "is empty; a golden needs a file here")
    if golden.with_inputs(golden.good) == golden.input:
        raise InputError(display_path(parts["good"]), "is the same as input/, so doing nothing would pass")
    for entry in _list_entries(parts["bad"]) if "bad" in parts else ():
        if not entry.is_dir():
            raise InputError(display_path(entry), "should be in a folder of its own, as in bad/NAME/FILE")
        golden.bad[entry.name] = _read_part(entry)
        if golden.with_inputs(golden.bad[entry.name]) == golden.with_inputs(golden.good):
            raise InputError(display_path(entry), "is the same as good/, so no test could tell them apart")
    return golden


def _list_entries(folder: Path) -> list[Path]:
    try:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX")))
    except OSError as error:
        raise InputError(display_path(folder), f"cannot be read: {error.strerror}") from None
    for entry in entries:
        _check_path(entry, entry.name)
    return entries


def _list_folders(folder: Path) -> list[Path]:
    return [entry for entry in _list_entries(folder) if entry.is_dir()]


def _read_part(folder: Path) -> Files:
    for path in map(Path, walk_files(folder)):
        _check_path(path, str(path.relative_to(folder)))
        if is_hidden_from_trials(path):
            raise InputError(
                display_path(path), "is a kind of file that no trial may see; rename or remove it"
            )
    return {path: file for path, file in read_files(folder).items() if Path(path).name != ".gitkeep"}


def _check_path(path: Path, name: str) -> None:
    if path.is_symlink():
        raise InputError(display_path(path), "is a link; goldens go to a model, so put a copy there")
    if not is_safe_path(name):
        raise InputError(display_path(path), "has a quote, a backslash or a control character in its name")
