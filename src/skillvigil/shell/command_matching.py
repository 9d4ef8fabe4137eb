"""Matches commands through launchers: `npx -y clawhub install x` also runs `clawhub install x`."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

_Args = Sequence[str]

SCRIPT_EXTENSION = re.compile(r"\.(?:sh|bash|zsh|py|[mc]?[jt]s|rb|pl|php)$")
_MAX_LAUNCHERS = 16


@dataclass(frozen=True, slots=True)
class _LauncherSyntax:
    """A program whose first positional argument is another program."""

    value_options: str = ""  # options that take a value
    code_options: str = ""  # options that run inline code instead of a file
    operands: int = 0  # positional arguments before the program


_SHELL = _LauncherSyntax("-o -O +o +O --rcfile --init-file")
_NODE = _LauncherSyntax("-r --require --import --loader", "-e -p --eval --print -c --check")
_NPX = _LauncherSyntax("-p --package --registry --cache --prefix -w --workspace", "-c --call")
_UV = _LauncherSyntax("--from --with --python -p --spec --index-url --project --directory")
SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "ash")
_LAUNCHERS: dict[str, _LauncherSyntax] = {
    **dict.fromkeys((*SHELLS, "source", "."), _SHELL),
    **dict.fromkeys(("node", "nodejs", "bun", "bun run", "deno run", "tsx", "ts-node"), _NODE),
    **dict.fromkeys(("npx", "npx-cli", "npm exec", "npm x", "bunx", "bun x", "pnpx"), _NPX),
    **dict.fromkeys(("pnpm dlx", "pnpm exec", "yarn dlx", "yarn exec"), _NPX),
    **dict.fromkeys(("uvx", "uv run", "pipx run", "poetry run"), _UV),
    **dict.fromkeys(("ruby", "perl", "php"), _LauncherSyntax("-I", "-e -E -c")),
    **dict.fromkeys(("nohup", "setsid", "time", "stdbuf", "busybox", "builtin"), _LauncherSyntax()),
    **dict.fromkeys(("sudo", "doas"), _LauncherSyntax("-u -g -p --user --group", "-l -v")),
    "python": _LauncherSyntax("-W -X", "-c"),
    "env": _LauncherSyntax("-u -C --unset --chdir"),
    "exec": _LauncherSyntax("-a"),
    "command": _LauncherSyntax(code_options="-v -V"),
    "nice": _LauncherSyntax("-n"),
    "timeout": _LauncherSyntax("-s -k --signal --kill-after", operands=1),
}


@dataclass(frozen=True, slots=True)
class CommandPattern:
    """A program and its first arguments, as in `clawhub install`."""

    text: str
    program: str
    words: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> "CommandPattern":
        """Raises `ValueError` for a text that no program could ever match."""
        try:
            words = shlex.split(text)
        except ValueError as error:
            raise ValueError(f"is not a command: {str(error).lower()}") from None
        if not words or not program_name(words[0]):
            raise ValueError("should name a program")
        if re.search(r"[|;&<>*$^\\]", words[0]) or {"|", "&&", "||", ";", ">", "*", ".*"} & set(words):
            raise ValueError("should be a program and its first arguments, with no wildcard or shell syntax")
        return cls(text, words[0].rpartition("/")[2], tuple(words[1:]))

    def matches(self, args: _Args) -> bool:
        return any(
            self.matches_program(call[0]) and self._matches_arguments(call[1:])
            for call in launched_commands(args)
        )

    def matches_program(self, program: str) -> bool:
        file = program.rpartition("/")[2]
        return self.program in (file, _strip_version(file), program_name(file))

    def _matches_arguments(self, given: _Args) -> bool:
        # A help request is no match. Right after the program, `-h` often means something else: `df -h`.
        if tuple(given) == (*self.words, "--help") or (self.words and tuple(given) == (*self.words, "-h")):
            return False
        options = [word for word in self.words if word.startswith("-")]
        if not all(any(option in (arg, arg.partition("=")[0]) for arg in given) for option in options):
            return False
        wanted = [word for word in self.words if not word.startswith("-")]
        may_be_a_value = False
        for arg in given:
            if not wanted:
                break
            if wanted[0] in (arg, _strip_version(arg)):
                wanted.pop(0)
            elif not (arg.startswith("-") or may_be_a_value or len(wanted) < len(self.words) - len(options)):
                return False  # another subcommand, as in `clawhub search install`
            may_be_a_value = arg.startswith("-") and "=" not in arg
        return not wanted


def program_name(path: str) -> str:
    """Strips the folder, the version and a script's extension."""
    name = SCRIPT_EXTENSION.sub("", _strip_version(path.rpartition("/")[2]))
    return re.sub(r"^(python|pip)[\d.]+$", r"\1", name)


def _strip_version(word: str) -> str:
    return re.sub(r"(?<=.)(?:@|==)[\w.^~*-]*$", "", word, count=1) if len(word) < 256 else word


def launched_commands(args: _Args) -> list[_Args]:
    """Returns the command itself, then each command that it launches."""
    calls: list[_Args] = []
    while args and len(calls) < _MAX_LAUNCHERS:
        calls.append(args)
        index, is_code = _find_operand(args)
        args = () if is_code else args[index:]
    return calls


def inline_code_index(args: _Args) -> int | None:
    """Returns the index of CODE in `sh -c CODE`, `python -c CODE` and the like."""
    index, is_code = _find_operand(args)
    return index if is_code and index < len(args) else None


def shell_script(args: _Args) -> str | None:
    index = inline_code_index(args) if args and program_name(args[0]) in SHELLS else None
    return None if index is None else args[index]


def _find_operand(args: _Args) -> tuple[int, bool]:
    """Returns the index of what a launcher runs (past the end if none), and whether it is inline code."""
    name = program_name(args[0])
    index = 2 if f"{name} {''.join(args[1:2])}" in _LAUNCHERS else 1
    launcher = _LAUNCHERS.get(" ".join([name, *args[1:index]]))
    if not launcher:
        return len(args), False
    is_code = False
    while index < len(args) and re.match("[-+]" if launcher is _SHELL else r"-|\w+=", args[index]):
        option = args[index]
        if launcher is _SHELL:  # shell options can be combined, as in `-euo pipefail` or `-lc`
            is_code = is_code or bool(re.fullmatch(r"-[a-z]*[cn][a-z]*", option))
            option = "-o" if re.fullmatch(r"-[a-z]*o", option) else option
        if option in launcher.code_options.split():
            return index + 1, True
        index += 2 if option in launcher.value_options.split() else 1
    return index + launcher.operands, is_code
