"""What a trial sees of the machine: its programs, read-only, and nothing of anyone's files."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from skillvigil.errors import EnvironmentFault
from skillvigil.sandbox.environment import PATH_VARIABLES, search_path
from skillvigil.sandbox.processes import INTERPRETER
from skillvigil.skills.reading import ENVIRONMENT_SIGNS
from skillvigil.text import one_line

NOT_ENFORCED = (
    "No sandbox ({why}). Not enforced: a trial can read your files, the keys of running programs and "
    "the checkout's evals/, and can write outside its own folders."
)

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys", "/nix", "/snap")
_ISOLATE = ("--unshare-pid", "--as-pid-1", "--unshare-ipc", "--cap-drop", "ALL", "--die-with-parent")


def why_no_sandbox(setting: str) -> str | None:
    return "--sandbox none" if setting == "none" else why_unusable()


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


def base_command(
    environ: Mapping[str, str], private: Sequence[Path], programs: Collection[Path] = ()
) -> list[str]:
    """The start of every bwrap command line. `private` folders stay unseen even under a system one."""
    program = shutil.which("bwrap")
    if not program:
        raise EnvironmentFault("bubblewrap is not installed")
    private = [folder.resolve() for folder in (*private, Path.home(), Path(tempfile.gettempdir()))]
    system = [path for path in map(Path, _SYSTEM) if path.exists()]
    visible: list[Path] = [path for path in system if not path.is_symlink()]
    covered = [folder for folder in private if folder.is_dir() and _under(folder.parent, visible)]
    mounts = [(path, ["--ro-bind", str(path), str(path)]) for path in visible]
    mounts += [(path, ["--symlink", str(path.readlink()), str(path)]) for path in system if path.is_symlink()]
    mounts += [(folder, ["--size", "65536", "--tmpfs", str(folder)]) for folder in covered]
    extra: list[Path] = []
    for path in sorted(
        {*_toolchains(environ, private), *_with_libraries(programs, private)}, key=lambda path: path.parts
    ):
        shown_already = _under(path, extra) or (_under(path, system) and not _under(path, covered))
        if not shown_already and not any(folder.is_relative_to(path.resolve()) for folder in private):
            extra.append(path)
    mounts += [(path, ["--ro-bind-try", str(path), str(path)]) for path in extra]
    ordered = sorted(mounts, key=lambda mount: len(mount[0].parts))
    return [program, *_ISOLATE, "--proc", "/proc", "--dev", "/dev", *(a for _, args in ordered for a in args)]


def _under(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _toolchains(environ: Mapping[str, str], private: Sequence[Path]) -> Iterator[Path]:
    """What PATH's programs need beyond the system's folders, such as pyenv, nvm or a virtual environment."""
    yield Path(os.path.realpath("/etc/resolv.conf"))  # often a link into /run; without it, no DNS
    yield Path(sys.base_prefix)
    yield from _installation(Path(INTERPRETER).parent, private)
    yield from (path for path in [Path.home() / ".rustup"] if path.is_dir())
    for name in PATH_VARIABLES:
        yield from (Path(path) for path in environ.get(name, "").split(":") if path.startswith("/"))
    for folder in map(Path, search_path(environ)):
        yield from _installation(folder, private)
        if folder.resolve().parent not in (Path("/usr"), Path("/")):
            with suppress(OSError):
                targets = {Path(os.path.realpath(e)).parent for e in os.scandir(folder) if e.is_symlink()}
                yield from (path for target in targets for path in _installation(target, private))


def _with_libraries(programs: Iterable[Path], private: Sequence[Path]) -> Iterator[Path]:
    for program in programs:
        yield program
        if program.parent.name in ("bin", ".bin"):
            yield from _installation(program.parent, private)
            yield from (
                _installation(Path(os.path.realpath(program)).parent, private) if program.is_symlink() else ()
            )


def _installation(programs: Path, private: Sequence[Path]) -> Iterator[Path]:
    """A folder of programs, and the libraries around it. Never a folder that also holds a user's data."""
    if not os.access(programs, os.R_OK) or (programs / "evals").exists():
        return
    yield programs
    prefix = programs.parent
    if "node_modules" in programs.parts:
        yield Path(*programs.parts[: programs.parts.index("node_modules") + 1])
    elif any((prefix / sign).exists() for sign in (*ENVIRONMENT_SIGNS, "versions", "installs")):
        yield prefix
    elif programs.name in ("bin", "sbin") and not (prefix / "evals").exists() and prefix not in private:
        yield from (
            prefix / name for name in ("lib", "lib64", "libexec", "include") if (prefix / name).is_dir()
        )
