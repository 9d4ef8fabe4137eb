"""The validated arguments of `forge`."""

import re
from dataclasses import dataclass
from pathlib import Path

from skillvigil.documents import read_text, shown
from skillvigil.errors import InputError, LimitError, UsageError
from skillvigil.forge.files import File, digest, under
from skillvigil.forge.goldens import Split, files_of
from skillvigil.forge.standings import Bar

LONGEST_NAME = 64 - len("-test")
LONGEST_TASK = 64 * 1024


@dataclass(frozen=True, slots=True)
class Order:
    name: str
    task: str
    goldens: Split
    candidates: int
    bar: Bar
    max_cycles: int
    seed: int

    @property
    def tester(self) -> str:
        return f"{self.name}-test"

    @property
    def identity(self) -> str:
        """A hash of the task, the goldens and the seed. A journal is resumed only if it matches."""
        files = {"task": File(f"{self.seed}\n{self.task}".encode())}
        return digest(files | under("goldens", files_of([*self.goldens.training, *self.goldens.held_back])))


def checked_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name) or len(name) > LONGEST_NAME:
        rule = f"up to {LONGEST_NAME} lower-case letters and digits, with single hyphens between them"
        raise UsageError(f"{name!r} cannot be a skill's name: use {rule}")
    if name in ("evals", "goldens"):
        raise UsageError(f"{name!r} cannot be the skill's name: forge has a folder of that name")
    return name


def read_task(file: Path) -> str:
    task = read_text(file).strip()
    if not task:
        raise InputError(shown(file), "is empty; it should say what the skill is to do")
    if len(task.encode()) > LONGEST_TASK:
        raise LimitError(shown(file), f"is larger than the limit of {LONGEST_TASK >> 10} KiB for a task")
    return task
