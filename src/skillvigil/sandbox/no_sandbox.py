"""The `none` sandbox: a trial has its own folders, but is not confined to them."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from skillvigil.sandbox.interface import HostView, Mount


class NoSandbox:
    def __init__(self, reason: str = "--sandbox none") -> None:
        self.variables: Mapping[str, str] = {}
        self.warning = (
            f"No sandbox ({reason}). Not enforced: a trial can read your files, the keys of running "
            "programs and the checkout's evals/, and can write outside its own folders."
        )

    def visible_path(self, on_host: Path, inside: Path) -> Path:
        return on_host

    def share_repository(self, shared_copy: Path, repo: Path, own_copy: Path | None) -> None:
        """Mounts are not available, so everything except `own_copy` is a symlink into the shared copy."""
        if not own_copy:
            repo.symlink_to(shared_copy)
            return
        for parent in own_copy.relative_to(repo).parents:
            folder = repo / parent
            for entry in list(os.scandir(shared_copy / parent)):
                with suppress(FileExistsError):
                    os.symlink(entry, f"{folder}/{entry.name}")  # noqa: PTH211 - there may be thousands

    def command_prefix(
        self, view: HostView, tmp: Path, mounts: Sequence[Mount], offline: bool = False
    ) -> list[str]:
        return []
