"""What the job has installed, worked out once for a run: what works in its shell is to work in a trial."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from skillvigil.sandbox.environment import (
    LIBRARY_VARIABLES,
    PATH_VARIABLES,
    inherited_variables,
    search_path,
)
from skillvigil.sandbox.exposure import expanded, real, users_folders
from skillvigil.sandbox.interface import MachineView
from skillvigil.sandbox.layers import LINKED_FOLDERS, NODE_MODULES, Layer, installed_in, site_packages_in
from skillvigil.sandbox.processes import INTERPRETER
from skillvigil.sandbox.python import Python, editable_sources, find_python, without_pyenv_shims
from skillvigil.skills.reading import ENVIRONMENT_SIGNS

_PART_OF_NODE = ("npm", "corepack")


@dataclass(frozen=True, slots=True)
class Library:
    """A folder of code that a variable such as PYTHONPATH lists."""

    path: Path
    in_copy: bool  # the trial finds it in its copy of the repository


@dataclass(frozen=True, slots=True)
class Toolchains:
    variables: Mapping[str, str]
    path: Sequence[str]
    libraries: Mapping[str, Sequence[Library]]  # by their variables
    python: Python | None
    editable: Sequence[Path]  # folders of the checkout that `pip install -e` made importable
    layer: Layer
    view: MachineView


def find_toolchains(
    environ: Mapping[str, str],
    checkout: Path,
    hidden: Collection[Path],
    programs: Collection[Path] = (),
    exposed: Collection[str] = (),
) -> Toolchains:
    """`programs` are single files to show as well, and `exposed` the entries of `expose`."""
    home, hidden = Path.home(), [real(folder) for folder in (checkout, *hidden)]
    private = [*hidden, real(home), real(Path(tempfile.gettempdir()))]
    path = without_pyenv_shims(search_path(environ), environ)
    python = find_python(path)
    user_sites = site_packages_in(Path(environ.get("PYTHONUSERBASE") or home / ".local"))
    sites = [*user_sites.values(), *([python.site_packages] if python else [])]
    editable = (real(source) for site in sites for source in editable_sources(site))
    libraries = {
        name: list(_libraries(environ.get(name, ""), checkout, hidden)) for name in LIBRARY_VARIABLES
    }
    linked = [*((NODE_MODULES, root) for root in _node_roots(environ, path)), *_in_home(environ)]
    links = {
        f"{place}/{name}": f"{folder}/{name}"
        for place, folder in reversed(linked)
        for name in installed_in(folder)
        if name not in _PART_OF_NODE
    }
    further = [folder for folder in map(expanded, exposed) if os.access(folder, os.R_OK)]
    links |= {str(folder.relative_to(home)): str(folder) for folder in further if home in folder.parents}
    needed = {
        *_installations(environ, dict.fromkeys([*search_path(environ), *path]), private),
        *_with_libraries(programs, private),
        *user_sites.values(),
        *(folder for _, folder in linked),
        *(library.path for listed in libraries.values() for library in listed if not library.in_copy),
    }
    never_whole = [*private, *users_folders()]
    shown = {p for p in needed if not any(folder.is_relative_to(real(p)) for folder in never_whole)}
    # A link is mounted as the folder that it leads to, in which nothing private could then be covered.
    further += map(real, further[:])
    shown |= {p for p in further if p == real(p) or not any(f.is_relative_to(real(p)) for f in private)}
    return Toolchains(
        variables=inherited_variables(environ),
        path=path,
        libraries=libraries,
        python=python,
        editable=[source for source in dict.fromkeys(editable) if _is_copied(source, checkout)],
        layer=Layer(home, user_sites, links),
        view=MachineView(frozenset(shown), frozenset(private)),
    )


def _libraries(listed: str, checkout: Path, hidden: Sequence[Path]) -> Iterator[Library]:
    for folder in (real(Path(entry)) for entry in listed.split(":") if entry):
        if _is_copied(folder, checkout):
            yield Library(folder, in_copy=True)
        elif _in_an_environment(folder) or not (
            any(map(folder.is_relative_to, hidden)) or _has_cases(folder)
        ):
            yield Library(folder, in_copy=False)


def _is_copied(folder: Path, checkout: Path) -> bool:
    return folder.is_relative_to(checkout) and not _in_an_environment(folder)


def _in_an_environment(folder: Path) -> bool:
    return any(os.path.lexists(above / sign) for above in folder.parents[:4] for sign in ENVIRONMENT_SIGNS)


def _has_cases(folder: Path) -> bool:
    with suppress(OSError):
        return any(any(folder.glob(f"{depth}SKILL.md")) for depth in ("", "*/", "skills/*/"))
    return False


def _node_roots(environ: Mapping[str, str], path: Sequence[str]) -> list[Path]:
    """Where `npm install -g` may have put packages. Asking npm would take longer than a trial's start."""
    prefixes = [environ.get("NPM_CONFIG_PREFIX"), environ.get("npm_config_prefix")]
    with suppress(OSError):
        config = (Path.home() / ".npmrc").read_text(errors="replace")
        prefixes += re.findall(r"""(?m)^\s*prefix\s*=\s*["']?([^"'\r\n]+)""", config)
    folders = [expanded(prefix.strip().replace("${HOME}", "~")) for prefix in prefixes if prefix]
    if node := shutil.which("node", path=":".join(path)):
        folders += [real(Path(node)).parent.parent, *(Path(entry).parent for entry in path)]
    roots = (real(folder / "lib/node_modules") for folder in folders if folder.is_absolute())
    return [root for root in dict.fromkeys(roots) if os.access(root, os.R_OK)]


def _in_home(environ: Mapping[str, str]) -> Iterator[tuple[str, Path]]:
    """Each of `LINKED_FOLDERS` that the job has, with its place on the machine."""
    moved = {".cache": environ.get("XDG_CACHE_HOME"), ".local/share": environ.get("XDG_DATA_HOME")}
    for place in LINKED_FOLDERS:
        above, _, name = place.rpartition("/")
        folders = (Path(base, name) for base in (moved.get(above), f"{Path.home()}/{above}") if base)
        yield from ((place, real(folder)) for folder in folders if os.access(folder, os.R_OK))


def _installations(
    environ: Mapping[str, str], path: Iterable[str], private: Sequence[Path]
) -> Iterator[Path]:
    """What PATH's programs need beyond the system's folders, such as pyenv, nvm or a virtual environment."""
    yield real(Path("/etc/resolv.conf"))  # often a link into /run; without it, no DNS
    yield Path(sys.base_prefix)
    yield from _installation(Path(INTERPRETER).parent, private)
    yield from filter(os.path.isdir, (Path.home() / name for name in (".rustup", ".TinyTeX")))
    for name in PATH_VARIABLES:
        yield from (Path(entry) for entry in environ.get(name, "").split(":") if entry.startswith("/"))
    for folder in map(Path, path):
        yield from _installation(folder, private)
        if real(folder).parent not in (Path("/usr"), Path("/")):
            with suppress(OSError):
                targets = {Path(os.path.realpath(e)).parent for e in os.scandir(folder) if e.is_symlink()}
                yield from (found for target in targets for found in _installation(target, private))


def _with_libraries(programs: Iterable[Path], private: Sequence[Path]) -> Iterator[Path]:
    for program in programs:
        yield program
        if program.parent.name in ("bin", ".bin"):
            yield from _installation(program.parent, private)
            yield from _installation(real(program).parent, private) if program.is_symlink() else ()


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
