"""Lint rules for the files that a plugin's MCP servers and hooks are started from."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from skillvigil.common.errors import InputError
from skillvigil.common.text import did_you_mean, one_line
from skillvigil.lint.rules.rule_input import LintHit, LintInput
from skillvigil.parsing import error_at
from skillvigil.shell.command_matching import shell_script
from skillvigil.shell.parser import parse_commands
from skillvigil.shell.passive_programs import PASSIVE_PROGRAMS
from skillvigil.skills.loader import SCRIPT_SUFFIXES
from skillvigil.skills.plugin_parts import Definition, find_definitions, is_built, path_in_plugin
from skillvigil.skills.plugin_servers import read_plugin_servers
from skillvigil.skills.plugins import may_define

_MAX_COMMANDS = 1000
_FOLDER_FLAGS = ("--directory", "--project", "--cwd", "--prefix")
_TESTS = ("test", "[", "[[")
# The shell parser would put the default in its place.
_ROOT_WITH_DEFAULT = re.compile(r"\$\{(\w{0,20}PLUGIN_ROOT):?-(?:[^{}]|\$\{\w+\}){0,200}\}")


class _Needed(NamedTuple):
    path: str  # from the plugin's root
    is_certain: bool  # no build, download or fallback would explain its absence


def broken_plugin(subject: LintInput) -> Iterator[LintHit]:
    return (hit for hit, is_certain in _faults_of(subject) if is_certain)


def unbuilt_plugin(subject: LintInput) -> Iterator[LintHit]:
    return (hit for hit, is_certain in _faults_of(subject) if not is_certain)


@lru_cache(maxsize=1)  # both rules ask for one skill in turn
def _faults_of(subject: LintInput) -> list[tuple[LintHit, bool]]:
    if subject.plugin and may_define(subject.plugin, "mcpServers", "hooks"):
        return list(_find_faults(subject.plugin, subject.root))
    return []


def _find_faults(plugin: Path, root: Path) -> Iterator[tuple[LintHit, bool]]:
    if read := read_plugin_servers(plugin, root):
        yield from ((_to_hit(error), True) for error in read.errors)
        for name, server in read.servers.items():
            folder = path_in_plugin(server.cwd)
            needed = [_Needed(folder, True)] if folder else []
            needed += _needed_by(server.argv, folder) if server.argv else ()
            yield from _missing(needed, plugin, read.definitions[name], f"the MCP server {name}")
    for found in find_definitions(plugin, root, "hooks"):
        if isinstance(found, InputError):
            yield _to_hit(found), True
            continue
        for hook in islice(_command_hooks(found), _MAX_COMMANDS):
            command, args = hook.value["command"], hook.value.get("args")
            argv = [command, *map(str, args)] if isinstance(args, list) else ["sh", "-c", command]
            where = Definition(command, hook.file, (*hook.place, "command"))
            yield from _missing([*_needed_by(argv, None)], plugin, where, "a hook")


def _command_hooks(found: Definition) -> Iterator[Definition]:
    """Searches at any depth, since each agent nests its hooks in its own way."""
    value = found.value
    if isinstance(value, dict) and isinstance(value.get("command"), str):
        yield found
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _command_hooks(Definition(item, found.file, (*found.place, key)))


def _needed_by(argv: Sequence[str], folder: str | None) -> Iterator[_Needed]:
    """`folder` is the working folder, if that is in the plugin."""
    script = _ROOT_WITH_DEFAULT.sub(r"${\1}", shell_script(argv) or "")
    commands = parse_commands(script) if script else [list(argv)]
    tested = {path_in_plugin(word) for words in commands if words[0] in _TESTS for word in words}
    has_fallback = bool(tested - {None}) or bool(re.search(r"\|\|(?!\s*(?:true|:|exit|echo)\b)", script))
    for words in commands:
        if words[0] == "cd":
            folder = path_in_plugin(words[-1])
        elif words[0] not in (*_TESTS, *PASSIVE_PROGRAMS):
            for path, is_certain in _paths_run_by(words, folder):
                if path not in tested and not re.search(r"[$*?{]", path):
                    yield _Needed(path, is_certain and not (has_fallback or is_built(path)))


def _paths_run_by(words: Sequence[str], folder: str | None) -> Iterator[_Needed]:
    """Leaves out other arguments, such as a log or a database, which the program may create."""
    for index, word in enumerate(words):
        path, is_script = path_in_plugin(word), word.endswith(SCRIPT_SUFFIXES)
        if not path and folder and re.fullmatch(r"[\w.][\w./-]*", word) and (index or "/" in word):
            path = os.path.normpath(f"{folder}/{word}") if is_script or not index else None
        if path and index and words[index - 1] in _FOLDER_FLAGS:
            folder = path
            yield _Needed(path, True)
        elif path and (is_script or not index):  # a program with no suffix may be compiled or downloaded
            yield _Needed(path, is_script or path.startswith(("hooks/", "scripts/")))


def _missing(
    needed: Sequence[_Needed], plugin: Path, where: Definition, user: str
) -> Iterator[tuple[LintHit, bool]]:
    for path, is_certain in needed:
        if not os.path.exists(file := plugin / path):  # noqa: PTH110 - never raises
            parent = next(parent for parent in file.parents if os.path.isdir(parent))  # noqa: PTH112
            names = _list_names(parent) if Path(os.path.realpath(parent)).is_relative_to(plugin) else ["."]
            hint = did_you_mean(file.name, names, cutoff=0.8) if parent == file.parent else ""
            reason = f"{user} needs {one_line(path)}, which the plugin lacks{hint}"
            line = error_at(where.file, where.place, "").line
            # A submodule that is not checked out is an empty folder.
            yield LintHit(reason, line, where.file), is_certain and (bool(names) or parent == file.parent)
            return


def _list_names(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)[:500]  # noqa: PTH208
    except OSError:
        return []


def _to_hit(error: InputError) -> LintHit:
    return LintHit(one_line(error.cause, 400), error.line, Path(error.file).absolute())
