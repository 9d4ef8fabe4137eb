"""Finds the tools installed on the host, so that what works in the host's shell works in a trial."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from skillvigil.sandbox.exposed_folders import expand_path, real_path, user_data_folders
from skillvigil.sandbox.home_layers import (
    LINKED_FOLDERS,
    NODE_MODULES,
    HomeLayer,
    list_packages,
    site_packages_in,
)
from skillvigil.sandbox.inherited_env import (
    LIBRARY_VARIABLES,
    PATH_VARIABLES,
    inherited_variables,
    search_path,
)
from skillvigil.sandbox.interface import HostView
from skillvigil.sandbox.python_overlay import HostPython, editable_sources, find_python, without_pyenv_shims
from skillvigil.sandbox.supervisor_client import INTERPRETER
from skillvigil.skills.loader import VENV_MARKERS

_BUNDLED_WITH_NODE = ("npm", "corepack")


@dataclass(frozen=True, slots=True)
class LibraryFolder:
    """A folder of code that a variable such as PYTHONPATH lists."""

    path: Path
    in_copy: bool  # the trial finds it in its copy of the repository


@dataclass(frozen=True, slots=True)
class Toolchains:
    variables: Mapping[str, str]
    path: Sequence[str]
    libraries: Mapping[str, Sequence[LibraryFolder]]  # by variable name
    python: HostPython | None
    editable: Sequence[Path]  # folders of the checkout that `pip install -e` made importable
    layer: HomeLayer
    view: HostView


def find_toolchains(
    environ: Mapping[str, str],
    checkout: Path,
    hidden: Collection[Path],
    programs: Collection[Path] = (),
    exposed: Collection[str] = (),
) -> Toolchains:
    """`programs` are single files to make visible too. `exposed` is the `expose` setting."""
    home, hidden = Path.home(), [real_path(folder) for folder in (checkout, *hidden)]
    private = [*hidden, real_path(home), real_path(Path(tempfile.gettempdir()))]
    path = without_pyenv_shims(search_path(environ), environ)
    python = find_python(path)
    user_sites = site_packages_in(Path(environ.get("PYTHONUSERBASE") or home / ".local"))
    sites = [*user_sites.values(), *([python.site_packages] if python else [])]
    editable = (real_path(source) for site in sites for source in editable_sources(site))
    libraries = {name: _find_libraries(environ.get(name, ""), checkout, hidden) for name in LIBRARY_VARIABLES}
    linked = [*((NODE_MODULES, root) for root in _node_roots(environ, path)), *_find_linked_folders(environ)]
    links = {
        f"{name_in_home}/{name}": f"{folder}/{name}"
        for name_in_home, folder in reversed(linked)
        for name in list_packages(folder)
        if name not in _BUNDLED_WITH_NODE
    }
    extra = [folder for folder in map(expand_path, exposed) if os.access(folder, os.R_OK)]
    links |= {str(folder.relative_to(home)): str(folder) for folder in extra if home in folder.parents}
    needed = {
        *_needed_folders(environ, dict.fromkeys([*search_path(environ), *path]), private),
        *_program_paths(programs, private),
        *user_sites.values(),
        *(folder for _, folder in linked),
        *(library.path for listed in libraries.values() for library in listed if not library.in_copy),
    }
    protected = [*private, *user_data_folders()]
    shown = {p for p in needed if not any(folder.is_relative_to(real_path(p)) for folder in protected)}
    # A symlink is mounted as its target folder, and private paths in that could not be hidden.
    extra += map(real_path, extra[:])
    shown |= {
        p for p in extra if p == real_path(p) or not any(f.is_relative_to(real_path(p)) for f in private)
    }
    return Toolchains(
        variables=inherited_variables(environ),
        path=path,
        libraries=libraries,
        python=python,
        editable=[source for source in dict.fromkeys(editable) if _is_copied(source, checkout)],
        layer=HomeLayer(home, user_sites, links),
        view=HostView(frozenset(shown), frozenset(private)),
    )


def _find_libraries(listed: str, checkout: Path, hidden: Sequence[Path]) -> list[LibraryFolder]:
    libraries = []
    for folder in (real_path(Path(entry)) for entry in listed.split(":") if entry):
        is_hidden = any(map(folder.is_relative_to, hidden))
        if _is_copied(folder, checkout):
            libraries.append(LibraryFolder(folder, in_copy=True))
        elif _is_in_virtualenv(folder) or not (is_hidden or _has_skills(folder)):
            libraries.append(LibraryFolder(folder, in_copy=False))
    return libraries


def _is_copied(folder: Path, checkout: Path) -> bool:
    return folder.is_relative_to(checkout) and not _is_in_virtualenv(folder)


def _is_in_virtualenv(folder: Path) -> bool:
    return any(os.path.lexists(above / sign) for above in folder.parents[:4] for sign in VENV_MARKERS)


def _has_skills(folder: Path) -> bool:
    with suppress(OSError):
        return any(any(folder.glob(f"{depth}SKILL.md")) for depth in ("", "*/", "skills/*/"))
    return False


def _node_roots(environ: Mapping[str, str], path: Sequence[str]) -> list[Path]:
    """The folders that `npm install -g` may have used. Asking npm would be too slow."""
    prefixes = [environ.get("NPM_CONFIG_PREFIX"), environ.get("npm_config_prefix")]
    with suppress(OSError):
        config = (Path.home() / ".npmrc").read_text(errors="replace")
        prefixes += re.findall(r"""(?m)^\s*prefix\s*=\s*["']?([^"'\r\n]+)""", config)
    folders = [expand_path(prefix.strip().replace("${HOME}", "~")) for prefix in prefixes if prefix]
    if node := shutil.which("node", path=":".join(path)):
        folders += [real_path(Path(node)).parent.parent, *(Path(entry).parent for entry in path)]
    roots = (real_path(folder / "lib/node_modules") for folder in folders if folder.is_absolute())
    return [root for root in dict.fromkeys(roots) if os.access(root, os.R_OK)]


def _find_linked_folders(environ: Mapping[str, str]) -> Iterator[tuple[str, Path]]:
    xdg = {".cache": environ.get("XDG_CACHE_HOME"), ".local/share": environ.get("XDG_DATA_HOME")}
    for relative in LINKED_FOLDERS:
        parent, _, name = relative.rpartition("/")
        folders = (Path(base, name) for base in (xdg.get(parent), f"{Path.home()}/{parent}") if base)
        yield from ((relative, real_path(folder)) for folder in folders if os.access(folder, os.R_OK))


def _needed_folders(
    environ: Mapping[str, str], path: Iterable[str], private: Sequence[Path]
) -> Iterator[Path]:
    """The non-system folders that programs on PATH need, such as pyenv, nvm or a virtual environment."""
    yield real_path(Path("/etc/resolv.conf"))  # often a symlink into /run, and DNS needs it
    yield Path(sys.base_prefix)
    yield from _installation_paths(Path(INTERPRETER).parent, private)
    yield from filter(os.path.isdir, (Path.home() / name for name in (".rustup", ".TinyTeX")))
    for name in PATH_VARIABLES:
        yield from (Path(entry) for entry in environ.get(name, "").split(":") if entry.startswith("/"))
    for folder in map(Path, path):
        yield from _installation_paths(folder, private)
        if real_path(folder).parent not in (Path("/usr"), Path("/")):
            with suppress(OSError):
                targets = {Path(os.path.realpath(e)).parent for e in os.scandir(folder) if e.is_symlink()}
                yield from (found for target in targets for found in _installation_paths(target, private))


def _program_paths(programs: Iterable[Path], private: Sequence[Path]) -> Iterator[Path]:
    for program in programs:
        yield program
        if program.parent.name in ("bin", ".bin"):
            yield from _installation_paths(program.parent, private)
            yield from _installation_paths(real_path(program).parent, private) if program.is_symlink() else ()


def _installation_paths(programs: Path, private: Sequence[Path]) -> Iterator[Path]:
    """A folder of programs and its libraries. Never yields a folder that also contains user data."""
    if not os.access(programs, os.R_OK) or (programs / "evals").exists():
        return
    yield programs
    prefix = programs.parent
    if "node_modules" in programs.parts:
        yield Path(*programs.parts[: programs.parts.index("node_modules") + 1])
    elif any((prefix / sign).exists() for sign in (*VENV_MARKERS, "versions", "installs")):
        yield prefix
    elif programs.name in ("bin", "sbin") and not (prefix / "evals").exists() and prefix not in private:
        libraries = (prefix / name for name in ("lib", "lib64", "libexec", "include"))
        yield from filter(Path.is_dir, libraries)
