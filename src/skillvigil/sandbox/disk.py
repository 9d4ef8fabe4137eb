"""Holds a trial to its share of the disk."""

import asyncio
import shutil
import tempfile
from pathlib import Path

from skillvigil.errors import EnvironmentFault
from skillvigil.sandbox.trees import disk_used

MAX_DISK = 2 * 1024**3
_NEARLY_FULL = 8 * 1024**2


def could_be_filled() -> bool:
    """Whether a trial or two could use up the temporary folder's disk, and stay within their share."""
    return shutil.disk_usage(tempfile.gettempdir()).free < 2 * MAX_DISK


class DiskLimit:
    def __init__(self, folder: Path, named: Path) -> None:
        """`named` is the folder by which a user knows that disk."""
        self._folder = folder
        self._named = named
        self._free_at_start = self._free()

    def may_be_over(self) -> bool:
        """A glance at the whole disk, which spares nearly every command a walk through its folders."""
        free = self._free()
        return free < _NEARLY_FULL or self._free_at_start - free > MAX_DISK // 8

    async def check(self) -> None:
        if await asyncio.to_thread(disk_used, self._folder) > MAX_DISK:
            raise EnvironmentFault(f"the trial wrote more than the limit of {MAX_DISK >> 30} GiB")
        if self._free() < _NEARLY_FULL:
            raise EnvironmentFault(f"the disk of {self._named} is full")

    def _free(self) -> int:
        return shutil.disk_usage(self._folder.parent).free
