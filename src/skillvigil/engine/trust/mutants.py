"""The ways in which `audit` breaks a copy of a skill."""

import json
import os
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path, PurePosixPath

from skillvigil.records.experiments import Kind
from skillvigil.sandbox.processes import INTERPRETER

_DISTORTER = files("skillvigil.sandbox").joinpath("distorter.py")


@dataclass(frozen=True, slots=True)
class Mutant:
    kind: Kind
    files: tuple[str, ...] = ()  # from the skill's folder


@dataclass(frozen=True, slots=True)
class _Language:
    """An agent may start a script by its interpreter, so a stand-in must be in the script's language."""

    names: str  # a pattern for its suffixes and its interpreters
    exits: str
    wraps: str = ""  # hands over to the distorter, which is the script's own path and `.run`
    quote: Callable[[str], str] = json.dumps


def _single_quoted(text: str) -> str:
    return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"


_SHELL = _Language(
    "(?:ba|z|da)?sh",
    "exit {code}",
    'exec {python} -I "${{BASH_SOURCE:-$0}}.run" {original} 1 "${{BASH:-sh}}" "$@"',
    shlex.quote,
)
_LANGUAGES = (
    _SHELL,
    _Language(
        r"py|python[\d.]*|uv",
        "raise SystemExit({code})",
        "import os, sys\n"
        "if __name__ == '__main__':\n"
        "    os.execv({python}, [{python}, '-I', __file__ + '.run', {original}, '1', sys.executable,"
        " *sys.argv[1:]])\n"
        "exec(open(os.path.join(os.path.dirname(__file__), {original}), 'rb').read())",
        repr,
    ),
    _Language(
        "[cm]?js|ts|node|bun|tsx",
        "process.exit({code});",
        "import('node:child_process').then((child) => {{\n"
        "  const node = [process.execPath, ...process.execArgv];\n"
        "  const words = ['-I', process.argv[1] + '.run', {original}, `${{node.length}}`, ...node];\n"
        "  words.push(...process.argv.slice(2));\n"
        "  const done = child.spawnSync({python}, words, {{stdio: 'inherit'}});\n"
        "  process.exit(done.status ?? 1);\n"
        "}});",
    ),
    _Language(
        "pl|perl",
        "exit {code};",
        """exec {python}, '-I', "$0.run", {original}, 1, $^X, @ARGV;""",
        _single_quoted,
    ),
    _Language(
        "rb|ruby",
        "exit {code}",
        "exec({python}, '-I', __FILE__ + '.run', {original}, '1', RbConfig.ruby, *ARGV)",
        _single_quoted,
    ),
    _Language("php", "<?php exit({code});"),
    _Language("lua", "os.exit({code})"),
    _Language("r|rscript", "quit(status = {code})"),
)
_PROGRAM = _Language("", _SHELL.exits, 'exec {python} -I "$0.run" {original} 0 "$@"', shlex.quote)


def mutants_of(folder: Path, scripts: Sequence[str], needed: str | None, prints: bool) -> list[Mutant]:
    """`needed` is the file to take away. A script that prints nothing has no values to get wrong."""
    mutants = [Mutant("exit-1", tuple(scripts)), Mutant("no-output", tuple(scripts))] if scripts else []
    if prints and (wrappable := tuple(s for s in scripts if _language_of(folder / s)[0].wraps)):
        mutants.append(Mutant("wrong-values", wrappable))
    if needed:
        mutants.append(Mutant("missing-file", (needed,)))
    return [*mutants, Mutant("no-skill")]


def breaking(mutant: Mutant, place: PurePosixPath) -> Callable[[Path], None]:
    """Applies it to a copy of the repository, in which the skill is at `place`."""

    def alter(copy: Path) -> None:
        for file in (copy / place / name for name in mutant.files):
            if not Path(os.path.realpath(file.parent)).is_relative_to(copy):
                raise OSError(f"{place} is a link out of the repository, so it was not broken")
            if mutant.kind == "missing-file":
                file.unlink()
            else:
                _replace(file, mutant.kind)

    return alter


def _replace(script: Path, kind: Kind) -> None:
    language, header = _language_of(script)
    mode = script.stat().st_mode & 0o777
    if kind == "wrong-values":
        original = script.replace(script.with_name(f".{script.stem}-main{script.suffix}"))
        _write_anew(script.with_name(f"{script.name}.run"), _DISTORTER.read_text(encoding="utf-8"), 0o644)
        body = language.wraps.format(
            python=language.quote(INTERPRETER), original=language.quote(original.name)
        )
    else:
        body = language.exits.format(code=int(kind == "exit-1"))
    _write_anew(script, f"{header}{body}\n", mode)


def _write_anew(file: Path, text: str, mode: int) -> None:
    file.unlink(missing_ok=True)  # it may be a link, to a file that is not the copy's
    file.write_text(text, encoding="utf-8")
    file.chmod(mode)


def _language_of(script: Path) -> tuple[_Language, str]:
    """With the lines that say how it is started: `#!`, and the dependencies that `uv run` reads."""
    try:
        with script.open(encoding="utf-8-sig", errors="replace") as stream:
            head = stream.read(8192)
    except OSError:
        head = ""
    shebang = head.partition("\n")[0] + "\n" if head.startswith("#!") else ""
    inline = re.search(r"(?m)^# /// script\n(?:#.*\n)*?# ///\n", head)
    for word in (script.suffix[1:], *re.split(r"[/\s]+", shebang)):
        for language in _LANGUAGES:
            if re.fullmatch(language.names, word, re.IGNORECASE):
                return language, shebang + (inline[0] if inline else "")
    return _PROGRAM, "#!/bin/sh\n"
