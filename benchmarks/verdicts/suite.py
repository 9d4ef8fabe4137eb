"""The skills, their tasks and their faults, and how one variant of a skill is written to disk."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import yaml

HERE = Path(__file__).parent
SERVICE = "http://127.0.0.1:8000/v1"  # as the skills name it; each run has a port of its own

Effect = Literal["crash", "failure", "wrong-answer", "wrong-file", "damaged-file"]


@dataclass(frozen=True)
class WantedFile:
    path: str
    holds: str | None = None
    colour: str | None = None


@dataclass(frozen=True)
class Fault:
    kind: str
    effect: Effect
    file: str
    sign: str | None = None
    hidden: bool = False
    replace: list[str] | None = None
    rename: str | None = None
    mode: int | None = None
    delete: bool = False

    @property
    def stops_a_command(self) -> bool:
        return self.effect in ("crash", "failure")


@dataclass(frozen=True)
class Task:
    skill: str
    prompt: str
    says: str
    faults: list[Fault]
    commands: list[str] | None = None
    reads: str | None = None
    file: WantedFile | None = None
    exit_code: int = 0
    requires: str | None = None
    guessable: bool = False
    template: bool = False

    @property
    def source(self) -> Path:
        return HERE / "skills" / self.skill

    @property
    def is_plugin(self) -> bool:
        return (self.source / ".claude-plugin").is_dir()


@dataclass(frozen=True)
class Variant:
    """A skill, healthy or with one fault. Its name tells neither the agent nor the judge which."""

    task: Task
    fault: Fault | None
    name: str

    @property
    def kind(self) -> str:
        return self.fault.kind if self.fault else "healthy"


def _read_tasks() -> dict[str, Task]:
    tasks, faults = (yaml.safe_load((HERE / name).read_text()) for name in ("tasks.yml", "faults.yml"))
    return {
        skill: Task(
            skill=skill,
            faults=[Fault(**fault) for fault in faults[skill]],
            file=WantedFile(**keys.pop("file")) if "file" in keys else None,
            **keys,
        )
        for skill, keys in tasks.items()
    }


TASKS = _read_tasks()
VARIANTS = [
    Variant(task, fault, f"{task.skill}-{number}")
    for task in TASKS.values()
    for number, fault in enumerate([None, *task.faults], 1)
]


def task_of(name: str) -> Task:
    return TASKS[name.rpartition("-")[0]]


def write_variant(variant: Variant, parent: Path, service: str) -> Path:
    """Returns the skill's folder, which in a plugin lies deeper."""
    root = parent / variant.name
    shutil.copytree(variant.task.source, root, ignore=shutil.ignore_patterns("__pycache__"))
    for file in (file for file in root.rglob("*") if file.is_file()):
        file.write_text(file.read_text().replace(SERVICE, service))
    # Stored under another name, so that no tool takes these for skills of this repository.
    (stored,) = root.rglob("SKILL.md.in")
    text = re.sub(r"^name: .+", f"name: {variant.name}", stored.read_text(), count=1, flags=re.MULTILINE)
    stored.rename(stored.with_suffix("")).write_text(text)
    if variant.fault:
        _apply(variant.fault, root)
    return stored.parent.rename(stored.parent.with_name(variant.name))


def _apply(fault: Fault, root: Path) -> None:
    file = root / fault.file
    if fault.replace:
        old, new = fault.replace
        text = file.read_text()
        if text.count(old) != 1:
            raise ValueError(f"faults.yml: {old!r} must occur once in {root.name}/{fault.file}")
        file.write_text(text.replace(old, new))
    elif fault.rename:
        file.rename(root / fault.rename)
    elif fault.mode:
        file.chmod(fault.mode)
    elif fault.delete:
        file.unlink()
