"""The validated arguments of `forge`."""

import re
from dataclasses import dataclass
from pathlib import Path

from skillvigil.common.errors import InputError, LimitError, UsageError
from skillvigil.forge.folder_contents import FileData, digest, in_folder
from skillvigil.forge.goldens import GoldenSplit, golden_files
from skillvigil.forge.tester_scoring import MinScore
from skillvigil.parsing import display_path, read_text

MAX_NAME_LENGTH = 64 - len("-test")
MAX_TASK_BYTES = 64 * 1024


@dataclass(frozen=True, slots=True)
class ForgeSpec:
    name: str
    task: str
    goldens: GoldenSplit
    candidates: int
    bar: MinScore
    max_cycles: int
    seed: int

    @property
    def tester(self) -> str:
        return f"{self.name}-test"

    @property
    def identity(self) -> str:
        """A hash of the task, the goldens and the seed. A journal is resumed only if it matches."""
        files = {"task": FileData(f"{self.seed}\n{self.task}".encode())}
        return digest(files | in_folder("goldens", golden_files(self.goldens.all)))


def validate_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name) or len(name) > MAX_NAME_LENGTH:
        rule = f"up to {MAX_NAME_LENGTH} lower-case letters and digits, with single hyphens between them"
        raise UsageError(f"{name!r} cannot be a skill's name: use {rule}")
    if name in ("evals", "goldens"):
        raise UsageError(f"{name!r} cannot be the skill's name: forge has a folder of that name")
    return name


def read_task(file: Path) -> str:
    task = read_text(file).strip()
    if not task:
        raise InputError(display_path(file), "is empty; it should say what the skill is to do")
    if len(task.encode()) > MAX_TASK_BYTES:
        raise LimitError(
            display_path(file), f"is larger than the limit of {MAX_TASK_BYTES >> 10} KiB for a task"
        )
    return task
