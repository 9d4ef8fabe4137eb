"""Finds mitmproxy, or installs it. Its pins conflict with ours, so it has its own environment."""

import asyncio
import fcntl
import os
import sys
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

from skillvigil.common.errors import EnvironmentFault
from skillvigil.common.text import one_line

VARIABLE = "SKILLVIGIL_MITMDUMP"
# 11.0.2 is the last release for Python 3.11.
VERSION = "12.3.2" if sys.version_info >= (3, 12) else "11.0.2"
REQUIREMENT = f"mitmproxy=={VERSION}"
FOLDER_NAME = f"mitmproxy-{VERSION}-python{sys.version_info.major}.{sys.version_info.minor}"


def find_mitmdump(environ: Mapping[str, str]) -> Path | None:
    if chosen := environ.get(VARIABLE):
        return Path(chosen).absolute()
    folder = _cache_folder(environ)
    is_whole = (folder / ".installed").exists() and (folder / "bin/python").exists()
    return folder / "bin/mitmdump" if is_whole else None


def can_provide_mitmdump(environ: Mapping[str, str]) -> bool:
    return bool(find_mitmdump(environ) or find_spec("uv"))


async def provide_mitmdump(environ: Mapping[str, str], note: Callable[[str], None]) -> Path:
    """Raises `EnvironmentFault`. An interrupted installation is repeated."""
    if found := find_mitmdump(environ):
        return found
    try:
        from uv import find_uv_bin
    except ImportError:
        remedy = "install skillvigil with the extra `http`, as in `pipx install --force '.[documents,http]'`"
        raise EnvironmentFault(f"mocks and recordings need mitmproxy; {remedy}") from None
    folder = _cache_folder(environ)
    note(f"Installing {REQUIREMENT} into {folder}")
    create = ["venv", "--clear", "--python", os.path.realpath(sys.executable), str(folder)]
    install = ["pip", "install", "--python", str(folder), REQUIREMENT]
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with (folder.parent / "mitmproxy.lock").open("w") as lock:
            await asyncio.to_thread(fcntl.flock, lock, fcntl.LOCK_EX)
            for arguments in () if find_mitmdump(environ) else (create, install):
                await _run([find_uv_bin(), "--quiet", *arguments], environ)
            (folder / ".installed").touch()
    except OSError as error:
        raise EnvironmentFault(f"{REQUIREMENT} could not be installed: {one_line(str(error), 400)}") from None
    return folder / "bin/mitmdump"


async def _run(command: list[str], environ: Mapping[str, str]) -> None:
    # Not in the checkout, whose uv.toml could name another index.
    process = await asyncio.create_subprocess_exec(
        *command, cwd="/", env=environ, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT
    )
    try:
        output, _ = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
    if process.returncode:
        raise OSError(output.decode(errors="replace"))


def _cache_folder(environ: Mapping[str, str]) -> Path:
    return (
        Path(environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "skillvigil" / FOLDER_NAME
    )


if __name__ == "__main__":
    asyncio.run(provide_mitmdump(os.environ, print))
