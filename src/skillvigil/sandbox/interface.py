"""The interface that every sandbox implements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol


class Mount(NamedTuple):
    on_host: Path
    inside: Path
    writable: bool = False
    optional: bool = False  # skipped if the source does not exist


@dataclass(frozen=True, slots=True)
class HostView:
    """The host paths that trials can and cannot see, in addition to the system folders."""

    visible: frozenset[Path]  # mounted read-only at the same path
    private: frozenset[Path]  # hidden, even inside a visible folder


class Sandbox(Protocol):
    @property
    def warning(self) -> str | None:
        """Describes the isolation that is missing. None if a trial is fully isolated."""

    @property
    def variables(self) -> Mapping[str, str]:
        """Environment variables that programs need in this sandbox."""

    def visible_path(self, on_host: Path, inside: Path) -> Path:
        """The path at which commands find the folder `on_host`, whose mount point is `inside`."""

    def share_repository(self, shared_copy: Path, repo: Path, own_copy: Path | None) -> None:
        """Prepares a trial's `repo` folder: `own_copy` is private, and the rest comes from `shared_copy`."""

    def command_prefix(
        self, view: HostView, tmp: Path, mounts: Sequence[Mount], offline: bool = False
    ) -> list[str]:
        """The command-line prefix that runs a program in this sandbox. `offline` leaves it only loopback."""
