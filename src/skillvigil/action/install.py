"""The Action's first step: installs skillvigil into its own virtual environment.

It runs before anything is installed, so it imports only the standard library.
"""

import fcntl
import hashlib
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path


def tool_folder(name: str) -> Path:
    """Prefers the runner's tool cache, so that a persistent runner installs each tool only once."""
    with suppress(KeyError, OSError):
        folder = Path(os.environ["RUNNER_TOOL_CACHE"], "skillvigil", name)
        folder.mkdir(parents=True, exist_ok=True)
        return folder
    return Path(os.environ["RUNNER_TEMP"], "skillvigil", name)


def install_once(
    folder: Path, commands: Sequence[Sequence[str | Path]], environ: Mapping[str, str], part: str = "base"
) -> None:
    """Raises `OSError` or `CalledProcessError`. An interrupted installation is repeated."""
    stamp = folder / f".installed-{part}"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists():
            for command in commands:
                subprocess.run(command, cwd=folder, env=environ, stdin=subprocess.DEVNULL, check=True)
            stamp.touch()


def pip_install(python: str | Path, requirement: str) -> list[str | Path]:
    flags = ("--quiet", "--no-compile", "--disable-pip-version-check")
    return [python, "-I", "-m", "pip", "install", *flags, requirement]


def with_constraints(environ: Mapping[str, str], source: Path) -> dict[str, str]:
    """Pins pip to exact versions, so that a dependency's new release cannot break a scheduled run."""
    # Variables, because a flag does not reach the build. A URL, because pip splits them at spaces.
    constraints = (source / "constraints.txt").resolve().as_uri()
    return {**environ, "PIP_CONSTRAINT": constraints, "PIP_BUILD_CONSTRAINT": constraints}


def _fingerprint(source: Path) -> str:
    digest = hashlib.sha256(f"{sys.base_prefix} {sys.version}".encode())
    for file in sorted([source / "pyproject.toml", source / "constraints.txt", *(source / "src").rglob("*")]):
        if file.is_file() and "__pycache__" not in file.parts:
            digest.update(bytes(file.relative_to(source)) + b"\0" + file.read_bytes())
    return digest.hexdigest()[:16]


def main() -> int:
    source = Path(__file__).resolve().parents[3]
    folder = tool_folder(_fingerprint(source))
    python = folder / "bin/python"
    create: list[str | Path] = [sys.executable, "-I", "-m", "venv", folder]
    install = pip_install(python, f"{source}[documents]")
    try:
        install_once(folder, [create, install], with_constraints(os.environ, source))
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"::error title=skillvigil::skillvigil could not be installed: {error}")
        return 1
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as outputs:
        print(f"python={python}", file=outputs)
    return 0


if __name__ == "__main__":
    sys.exit(main())
