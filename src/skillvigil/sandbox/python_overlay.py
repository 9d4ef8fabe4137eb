"""Sets up Python in a trial: it imports the host's packages, and pip installs into the trial's HOME."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from skillvigil.sandbox.home_layers import HomeLayer, site_packages_in

_PTH = "skillvigil-layers.pth"
# Drops `--user`, which a virtual environment may reject. This environment is `~/.local` anyway.
_PIP_WRAPPER = """#!/bin/sh
for word; do shift; [ "$word" = --user ] || set -- "$@" "$word"; done
exec "${0%/*}/python3" -m pip "$@"
"""


@dataclass(frozen=True, slots=True)
class HostPython:
    program: Path  # with symlinks resolved
    version: str  # as in `lib/python3.12`
    prefix: Path
    venv_config: str | None  # its pyvenv.cfg, if it is a virtual environment
    has_pip: bool

    @property
    def site_packages(self) -> Path:
        return self.prefix / "lib" / self.version / "site-packages"


def without_pyenv_shims(path: Sequence[str], environ: Mapping[str, str]) -> list[str]:
    """Replaces pyenv's shims on PATH. Its pip shim rewrites the others, which fails if they are read-only."""
    resolved = []
    for entry in path:
        pyenv = Path(entry).parent / "libexec/pyenv"
        is_shims = Path(entry).name == "shims" and os.access(pyenv, os.X_OK)
        resolved += _pyenv_bin_folders(pyenv, entry, environ) if is_shims else [entry]
    return resolved


def _pyenv_bin_folders(pyenv: Path, shims: str, environ: Mapping[str, str]) -> list[str]:
    root = pyenv.parents[1]
    env = {name: environ[name] for name in ("HOME", "PYENV_VERSION", "PYENV_DIR") if name in environ}
    env |= {"PATH": os.defpath, "PYENV_ROOT": str(root)}
    try:
        result = subprocess.run(
            [pyenv, "version-name"], env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=30
        )
    except (OSError, subprocess.TimeoutExpired):
        return [shims]
    if result.returncode:  # the shims will report the error, as they do on the host
        return [shims]
    names = os.fsdecode(result.stdout).strip().split(":")
    return [os.path.realpath(root / "versions" / name / "bin") for name in names if name != "system"]


def find_python(path: Sequence[str]) -> HostPython | None:
    """Inspects `python3` without running it. None if its files are not enough, as with a wrapper script."""
    found = shutil.which("python3", path=":".join(path))
    if not found:
        return None
    programs, program = Path(found).parent, Path(os.path.realpath(found))
    has_pip = any(os.path.lexists(programs / name) for name in ("pip", "pip3"))
    with suppress(OSError, UnicodeError):
        config = (programs.parent / "pyvenv.cfg").read_text(encoding="utf-8")
        if versions := list(site_packages_in(programs.parent)):
            version = program.name if program.name in versions else versions[-1]
            return HostPython(program, version, programs.parent, config, has_pip)
    prefix = program.parent.parent
    if os.path.lexists(prefix / "lib" / program.name / "os.py"):
        return HostPython(program, program.name, prefix, None, has_pip)
    return None


def editable_sources(site_packages: Path) -> Iterator[Path]:
    with suppress(OSError):
        for file in site_packages.glob("*.pth"):
            lines = file.read_text(errors="replace").splitlines()
            yield from (Path(line.strip()) for line in lines if line.startswith("/"))
        for file in site_packages.glob("__editable___*_finder.py"):
            mapping = re.search(r"(?m)^MAPPING\b.*", file.read_text(errors="replace"))
            pairs = re.findall(r"'(\w+)': '(/[^']+)'", mapping[0] if mapping else "")
            yield from (Path(path).parent for name, path in pairs if Path(path).stem == name)


def make_overlay(python: HostPython, local: Path) -> None:
    """Makes `~/.local` a virtual environment, because pip cannot write to the host's."""
    programs = local / "bin"
    programs.mkdir(parents=True, exist_ok=True)
    own_config = f"home = {python.program.parent}\ninclude-system-site-packages = true\n"
    (local / "pyvenv.cfg").write_text(python.venv_config or own_config, encoding="utf-8")
    for name in ("python", "python3", python.version):
        (programs / name).symlink_to(python.program)
    if python.has_pip:
        (programs / "pip").write_text(_PIP_WRAPPER)
        (programs / "pip").chmod(0o755)
        (programs / "pip3").symlink_to("pip")


def add_import_layers(
    layers: Sequence[HomeLayer], overlaid: HostPython | None, sources: Sequence[Path], local: Path
) -> None:
    """Adds the layers to the import path with a .pth file, since a script may overwrite PYTHONPATH."""
    versions = {version for layer in layers for version in layer.site_packages}
    for version in versions | ({overlaid.version} if overlaid else set()):
        *setup_sites, host_site = (layer.site_packages.get(version) for layer in layers)
        lines = [_pth_line(site) for site in (*setup_sites, *sources) if site]
        if overlaid and overlaid.venv_config and version == overlaid.version:
            # The system Python of the same version also reads this file, and must keep its own packages.
            lines.append(_pth_line(overlaid.site_packages, unless="sys.prefix == sys.base_prefix or "))
        lines += [_pth_line(host_site)] if host_site else []
        site = local / "lib" / version / "site-packages"
        site.mkdir(parents=True, exist_ok=True)
        (site / _PTH).write_text("".join(lines))


def _pth_line(folder: Path, unless: str = "") -> str:
    path = ascii(str(folder))
    return f"import site, sys; {unless}{path} in sys.path or site.addsitedir({path})\n"
