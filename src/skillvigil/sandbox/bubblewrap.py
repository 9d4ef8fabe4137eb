"""The sandbox `bwrap`: a trial sees the machine's programs, read-only, and nothing of anyone's files."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from skillvigil.errors import EnvironmentFault
from skillvigil.sandbox.interface import MachineView, Mount
from skillvigil.text import one_line

_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys", "/nix", "/snap"),
    # What packages generate as they are installed. The rest of /var holds logs, mail and databases.
    *("/var/lib/texmf", "/var/lib/libreoffice", "/var/lib/ghostscript", "/var/cache/fontconfig"),
    *("/var/lib/dpkg", "/var/lib/rpm", "/var/lib/gems", "/var/lib/ca-certificates"),
    *("/var/lib/aspell", "/var/lib/ispell", "/var/lib/mecab"),
)
_ISOLATE = ("--unshare-pid", "--as-pid-1", "--unshare-ipc", "--cap-drop", "ALL", "--die-with-parent")


class Bubblewrap:
    warning = None

    @property
    def variables(self) -> Mapping[str, str]:
        # The system is read-only, so pip can only install into the home folder.
        return {"PIP_BREAK_SYSTEM_PACKAGES": "1"}

    def seen_at(self, on_host: Path, inside: Path) -> Path:
        return inside

    def share_repository(self, snapshot: Path, repo: Path, own: Path | None) -> None:
        """The mounts do it."""

    def command(self, view: MachineView, tmp: Path, mounts: Sequence[Mount]) -> list[str]:
        program, *machine = _machine_arguments(view)
        # /tmp comes first, because a toolchain may be mounted below it.
        arguments = [program, "--bind", str(tmp), "/tmp", *machine]
        arguments += ["--bind", str(tmp), "/var/tmp", "--bind", str(tmp), "/dev/shm"]
        for mount in mounts:
            option = ("--bind" if mount.writable else "--ro-bind") + ("-try" if mount.optional else "")
            arguments += [option, str(mount.on_host), str(mount.inside)]
        return [*arguments, "--remount-ro", "/dev", "--remount-ro", "/"]


def why_unusable() -> str | None:
    program = shutil.which("bwrap")
    if not program:
        return "bubblewrap is not installed" if sys.platform == "linux" else "bubblewrap needs Linux"
    command = [program, *_ISOLATE, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "true"]
    try:
        probe = subprocess.run(command, capture_output=True, timeout=30, env={"PATH": os.defpath})
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not start: {error}"
    said = one_line(probe.stderr.decode(errors="replace"))
    return f"bubblewrap does not start: {said or f'exit {probe.returncode}'}" if probe.returncode else None


@lru_cache(maxsize=16)
def _machine_arguments(view: MachineView) -> tuple[str, ...]:
    program = shutil.which("bwrap")
    if not program:
        raise EnvironmentFault("bubblewrap is not installed")
    system = [path for path in map(Path, _SYSTEM) if os.access(path, os.R_OK)]
    links = [path for path in system if path.is_symlink()]
    mounts = [(path, ["--symlink", str(path.readlink()), str(path)]) for path in links]
    # From the top down, the nearest folder above a path says whether it is seen already.
    is_seen = dict.fromkeys(links, True)
    for path in sorted({*system, *view.shown, *view.private} - {*links}, key=lambda path: path.parts):
        seen_above = _nearest(path.parents, is_seen)
        if path not in view.private:
            is_seen[path] = True
            if not seen_above:
                mounts.append((path, ["--ro-bind-try", str(path), str(path)]))
        elif path.is_dir():
            is_seen[path] = False
            if seen_above:
                mounts.append((path, ["--size", "65536", "--tmpfs", str(path)]))
    arguments = (argument for _, arguments in mounts for argument in arguments)
    return (program, *_ISOLATE, "--proc", "/proc", "--dev", "/dev", *arguments)


def _nearest(folders: Iterable[Path], is_seen: Mapping[Path, bool]) -> bool:
    return next((is_seen[folder] for folder in folders if folder in is_seen), False)
