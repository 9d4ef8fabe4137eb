"""A real file system that is small enough to fill, seen only by the processes that join it."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path


class SmallDisk:
    page = os.sysconf("SC_PAGESIZE")

    def __init__(self, path, size):
        """Raises `OSError` where users may not have mounts of their own."""
        self.path = path
        path.mkdir()
        script = f'mount -t tmpfs -o size={size},nr_inodes=400 small "$0" && echo mounted && read _'
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.holder = subprocess.Popen(["unshare", "-rm", "sh", "-c", script, path], **pipes)
        if not self.holder.stdout.readline():
            raise OSError(self.holder.communicate()[1].decode())

    def seen(self, path):
        """Where a process that has not joined finds a path."""
        return Path(f"/proc/{self.holder.pid}/root{path}")

    def fill(self, leaving=0):
        """All but so many pages."""
        with self.seen(self.path / "filler").open("ab") as filler:
            room = (os.fstatvfs(filler.fileno()).f_bavail - leaving) * self.page
            filler.write(bytes(max(room, 0)))

    def use_up_files(self):
        with suppress(OSError):
            for number in range(400):
                self.seen(self.path / f"filler-{number}").touch()

    def free(self):
        for filler in self.seen(self.path).glob("filler*"):
            filler.unlink()

    def files(self, folder):
        top = self.seen(folder)
        return {str(file.relative_to(top)): file.read_bytes() for file in top.rglob("*") if file.is_file()}

    def close(self):
        self.holder.communicate()
