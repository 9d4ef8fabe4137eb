"""The sandbox `none`: a trial has its own folders, and nothing keeps it in them."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from skillvigil.sandbox.interface import MachineView, Mount


@dataclass(frozen=True, slots=True)
class NoSandbox:
    why: str = "--sandbox none"

    @property
    def warning(self) -> str:
        return (
            f"No sandbox ({self.why}). Not enforced: a trial can read your files, the keys of running "
            "programs and the checkout's evals/, and can write outside its own folders."
        )

    @property
    def variables(self) -> Mapping[str, str]:
        return {}

    def seen_at(self, on_host: Path, inside: Path) -> Path:
        return on_host

    def share_repository(self, snapshot: Path, repo: Path, own: Path | None) -> None:
        """With nothing to mount, links to the snapshot surround the trial's own copy."""
        if not own:
            repo.symlink_to(snapshot)
            return
        for above in own.relative_to(repo).parents:
            folder = repo / above
            for entry in list(os.scandir(snapshot / above)):
                with suppress(FileExistsError):
                    os.symlink(entry, f"{folder}/{entry.name}")  # noqa: PTH211 - there may be thousands

    def command(self, view: MachineView, tmp: Path, mounts: Sequence[Mount]) -> list[str]:
        return []
