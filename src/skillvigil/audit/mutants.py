"""Builds the mutants that `audit` tests: copies of a skill that are broken on purpose."""

import json
import os
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path, PurePosixPath

from skillvigil.records.audit_and_draft import MutantKind
from skillvigil.sandbox.supervisor_client import INTERPRETER

_MUTATOR = files(__package__).joinpath("output_mutator.py")


@dataclass(frozen=True, slots=True)
class Mutant:
    kind: MutantKind
    files: tuple[str, ...] = ()  # relative to the skill's folder


@dataclass(frozen=True, slots=True)
class _Language:
    """An agent may run a script through its interpreter, so a replacement must use the same language."""

    pattern: str  # matches its file suffixes and interpreter names
    exit_template: str
    wrap_template: str = ""  # calls the output mutator, which is at the script's path plus `.run`
    quote: Callable[[str], str] = json.dumps


def _single_quote(text: str) -> str:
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
        _single_quote,
    ),
    _Language(
        "rb|ruby",
        "exit {code}",
        "exec({python}, '-I', __FILE__ + '.run', {original}, '1', RbConfig.ruby, *ARGV)",
        _single_quote,
    ),
    _Language("php", "<?php exit({code});"),
    _Language("lua", "os.exit({code})"),
    _Language("r|rscript", "quit(status = {code})"),
)
_EXECUTABLE = _Language("", _SHELL.exit_template, 'exec {python} -I "$0.run" {original} 0 "$@"', shlex.quote)


def list_mutants(folder: Path, scripts: Sequence[str], needed: str | None, prints: bool) -> list[Mutant]:
    """`needed` is the file to delete. A script that prints nothing gets no `wrong-values` mutant."""
    mutants = [Mutant("exit-1", tuple(scripts)), Mutant("no-output", tuple(scripts))] if scripts else []
    if prints and (wrappable := tuple(s for s in scripts if _get_language(folder / s)[0].wrap_template)):
        mutants.append(Mutant("wrong-values", wrappable))
    if needed:
        mutants.append(Mutant("missing-file", (needed,)))
    return [*mutants, Mutant("no-skill")]


def make_mutator(mutant: Mutant, skill_path: PurePosixPath) -> Callable[[Path], None]:
    """Returns a function that applies the mutant to a repository copy that has the skill at `skill_path`."""

    def alter(copy: Path) -> None:
        for file in (copy / skill_path / name for name in mutant.files):
            if not Path(os.path.realpath(file.parent)).is_relative_to(copy):
                raise OSError(f"{skill_path} is a link out of the repository, so it was not broken")
            if mutant.kind == "missing-file":
                file.unlink()
            else:
                _mutate_script(file, mutant.kind)

    return alter


def _mutate_script(script: Path, kind: MutantKind) -> None:
    language, header = _get_language(script)
    mode = script.stat().st_mode & 0o777
    if kind == "wrong-values":
        original = script.replace(script.with_name(f".{script.stem}-main{script.suffix}"))
        _recreate(script.with_name(f"{script.name}.run"), _MUTATOR.read_text(encoding="utf-8"), 0o644)
        python, name = language.quote(INTERPRETER), language.quote(original.name)
        body = language.wrap_template.format(python=python, original=name)
    else:
        body = language.exit_template.format(code=1 if kind == "exit-1" else 0)
    _recreate(script, f"{header}{body}\n", mode)


def _recreate(file: Path, text: str, mode: int) -> None:
    file.unlink(missing_ok=True)  # it may be a symlink to a file outside the copy
    file.write_text(text, encoding="utf-8")
    file.chmod(mode)


def _get_language(script: Path) -> tuple[_Language, str]:
    """Also returns the header to keep: the shebang, and the inline dependencies that `uv run` reads."""
    try:
        with script.open(encoding="utf-8-sig", errors="replace") as stream:
            head = stream.read(8192)
    except OSError:
        head = ""
    shebang = head.partition("\n")[0] + "\n" if head.startswith("#!") else ""
    inline = re.search(r"(?m)^# /// script\n(?:#.*\n)*?# ///\n", head)
    for word in (script.suffix[1:], *re.split(r"[/\s]+", shebang)):
        for language in _LANGUAGES:
            if re.fullmatch(language.pattern, word, re.IGNORECASE):
                return language, shebang + (inline[0] if inline else "")
    return _EXECUTABLE, "#!/bin/sh\n"
