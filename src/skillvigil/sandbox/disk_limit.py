"""Enforces a trial's disk quota."""

import asyncio
import shutil
import tempfile
from pathlib import Path

from skillvigil.common.errors import EnvironmentFault
from skillvigil.sandbox.file_trees import disk_used

MAX_DISK = 2 * 1024**3
_NEARLY_FULL = 8 * 1024**2


def is_temp_disk_low() -> bool:
    """Whether two trials could fill the temporary folder's disk without exceeding their quotas."""
    return shutil.disk_usage(tempfile.gettempdir()).free < 2 * MAX_DISK


class DiskLimit:
    def __init__(self, folder: Path, shown_path: Path) -> None:
        self._folder = folder
        self._shown_path = shown_path
        self._free_at_start = self._free_bytes()

    def may_be_over(self) -> bool:
        """A cheap test of free space, which saves walking the trial's folders after most commands."""
        free = self._free_bytes()
        return free < _NEARLY_FULL or self._free_at_start - free > MAX_DISK // 8

    async def check(self) -> None:
        if await asyncio.to_thread(disk_used, self._folder) > MAX_DISK:
            raise EnvironmentFault(f"the trial wrote more than the limit of {MAX_DISK >> 30} GiB")
        if self._free_bytes() < _NEARLY_FULL:
            raise EnvironmentFault(f"the disk of {self._shown_path} is full")

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._folder.parent).free
