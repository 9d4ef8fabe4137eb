"""What a kind of sandbox must offer. `kinds.py` picks one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol


class Mount(NamedTuple):
    on_host: Path
    inside: Path
    writable: bool = False
    optional: bool = False  # it may not exist


@dataclass(frozen=True, slots=True)
class MachineView:
    """What the trials of a run see of the machine, beyond its system folders."""

    shown: frozenset[Path]  # read-only, each where it is
    private: frozenset[Path]  # unseen, even inside a folder that is shown


class Sandbox(Protocol):
    @property
    def warning(self) -> str | None:
        """What is not enforced. None if a trial can reach only what it is given."""

    @property
    def variables(self) -> Mapping[str, str]:
        """What programs need to be told in order to work in it."""

    def seen_at(self, on_host: Path, inside: Path) -> Path:
        """Where commands find a folder of the runner's that is to be mounted at `inside`."""

    def share_repository(self, snapshot: Path, repo: Path, own: Path | None) -> None:
        """Readies a trial's `repo` folder, in which `own` is its copy and the rest is the snapshot's."""

    def command(self, view: MachineView, tmp: Path, mounts: Sequence[Mount]) -> list[str]:
        """The start of a command line that runs a program in it."""
