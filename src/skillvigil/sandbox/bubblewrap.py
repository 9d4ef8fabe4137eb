"""The `bwrap` sandbox: a trial sees the host's programs read-only, and no user's files."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path

from skillvigil.common.errors import EnvironmentFault
from skillvigil.common.text import one_line
from skillvigil.sandbox.interface import HostView, Mount

_SYSTEM_FOLDERS = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys", "/nix", "/snap"),
    # Files that packages generate at install time. The rest of /var holds logs, mail and databases.
    *("/var/lib/texmf", "/var/lib/libreoffice", "/var/lib/ghostscript", "/var/cache/fontconfig"),
    *("/var/lib/dpkg", "/var/lib/rpm", "/var/lib/gems", "/var/lib/ca-certificates"),
    *("/var/lib/aspell", "/var/lib/ispell", "/var/lib/mecab"),
)
_ISOLATION = ("--unshare-pid", "--as-pid-1", "--unshare-ipc", "--cap-drop", "ALL", "--die-with-parent")


class Bubblewrap:
    warning = None
    # The system is read-only, so pip can only install into the home folder.
    variables: Mapping[str, str] = {"PIP_BREAK_SYSTEM_PACKAGES": "1"}

    def visible_path(self, on_host: Path, inside: Path) -> Path:
        return inside

    def share_repository(self, shared_copy: Path, repo: Path, own_copy: Path | None) -> None:
        """Nothing to do: the shared copy is bind-mounted."""

    def command_prefix(
        self, view: HostView, tmp: Path, mounts: Sequence[Mount], offline: bool = False
    ) -> list[str]:
        program, *host_arguments = _host_arguments(view)
        # /tmp comes first, because a toolchain may be mounted below it.
        arguments = [program, "--bind", str(tmp), "/tmp", *host_arguments]
        arguments += ["--bind", str(tmp), "/var/tmp", "--bind", str(tmp), "/dev/shm"]
        arguments += ["--unshare-net"] if offline else []
        for mount in mounts:
            option = ("--bind" if mount.writable else "--ro-bind") + ("-try" if mount.optional else "")
            arguments += [option, str(mount.on_host), str(mount.inside)]
        return [*arguments, "--remount-ro", "/dev", "--remount-ro", "/"]


def why_bwrap_unusable() -> str | None:
    program = shutil.which("bwrap")
    if not program:
        return "bubblewrap is not installed" if sys.platform == "linux" else "bubblewrap needs Linux"
    command = [program, *_ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "true"]
    try:
        probe = subprocess.run(command, capture_output=True, timeout=30, env={"PATH": os.defpath})
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not start: {error}"
    reason = one_line(probe.stderr.decode(errors="replace")) or f"exit {probe.returncode}"
    return f"bubblewrap does not start: {reason}" if probe.returncode else None


@lru_cache(maxsize=16)
def _host_arguments(view: HostView) -> tuple[str, ...]:
    program = shutil.which("bwrap")
    if not program:
        raise EnvironmentFault("bubblewrap is not installed")
    system = [path for path in map(Path, _SYSTEM_FOLDERS) if os.access(path, os.R_OK)]
    links = [path for path in system if path.is_symlink()]
    arguments = [program, *_ISOLATION, "--proc", "/proc", "--dev", "/dev"]
    for path in links:
        arguments += ["--symlink", str(path.readlink()), str(path)]
    # Parents come first, because a path inherits the visibility of its nearest mounted parent.
    is_visible = dict.fromkeys(links, True)
    for path in sorted({*system, *view.visible, *view.private} - {*links}, key=lambda path: path.parts):
        parent_is_visible = next((is_visible[p] for p in path.parents if p in is_visible), False)
        if path not in view.private:
            is_visible[path] = True
            if not parent_is_visible:
                arguments += ["--ro-bind-try", str(path), str(path)]
        elif path.is_dir():
            is_visible[path] = False
            if parent_is_visible:
                arguments += [*_size_limit(program), "--tmpfs", str(path)]
    return tuple(arguments)


@cache
def _size_limit(program: str) -> tuple[str, ...]:
    """Bubblewrap has `--size` from 0.7, and Ubuntu 22.04 has 0.6."""
    usage = subprocess.run([program, "--help"], capture_output=True, env={"PATH": os.defpath})
    return ("--size", "65536") if b"--size" in usage.stdout else ()
