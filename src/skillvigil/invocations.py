"""What a list of arguments really asks for: `npx -y clawhub install x` is `clawhub install x`. Pure."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

Args = Sequence[str]

SCRIPT_ENDING = re.compile(r"\.(?:sh|bash|zsh|py|[mc]?[jt]s|rb|pl|php)$")
_MOST_LAUNCHERS = 16


@dataclass(frozen=True, slots=True)
class _Launcher:
    """A program whose first plain argument is another program."""

    valued: str = ""  # its options that take a value
    inline: str = ""  # those after which it runs code from its arguments, and no file
    operands: int = 0  # plain arguments before the program


_SHELL = _Launcher("-o -O +o +O --rcfile --init-file")
_NODE = _Launcher("-r --require --import --loader", "-e -p --eval --print -c --check")
_NPX = _Launcher("-p --package --registry --cache --prefix -w --workspace", "-c --call")
_UV = _Launcher("--from --with --python -p --spec --index-url --project --directory")
SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "ash")
_LAUNCHERS: dict[str, _Launcher] = {
    **dict.fromkeys((*SHELLS, "source", "."), _SHELL),
    **dict.fromkeys(("node", "nodejs", "bun", "bun run", "deno run", "tsx", "ts-node"), _NODE),
    **dict.fromkeys(("npx", "npx-cli", "npm exec", "npm x", "bunx", "bun x", "pnpx"), _NPX),
    **dict.fromkeys(("pnpm dlx", "pnpm exec", "yarn dlx", "yarn exec"), _NPX),
    **dict.fromkeys(("uvx", "uv run", "pipx run", "poetry run"), _UV),
    **dict.fromkeys(("ruby", "perl", "php"), _Launcher("-I", "-e -E -c")),
    **dict.fromkeys(("nohup", "setsid", "time", "stdbuf", "busybox", "builtin"), _Launcher()),
    **dict.fromkeys(("sudo", "doas"), _Launcher("-u -g -p --user --group", "-l -v")),
    "python": _Launcher("-W -X", "-c"),
    "env": _Launcher("-u -C --unset --chdir"),
    "exec": _Launcher("-a"),
    "command": _Launcher(inline="-v -V"),
    "nice": _Launcher("-n"),
    "timeout": _Launcher("-s -k --signal --kill-after", operands=1),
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

    def matches(self, args: Args) -> bool:
        return any(self.names(call[0]) and self._takes(call[1:]) for call in invocations(args))

    def names(self, program: str) -> bool:
        file = program.rpartition("/")[2]
        return self.program in (file, _unversioned(file), program_name(file))

    def _takes(self, given: Args) -> bool:
        # Straight after a program's name, `-h` is as often something else: `df -h`, `shutdown -h`.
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
            if wanted[0] in (arg, _unversioned(arg)):
                wanted.pop(0)
            elif not (arg.startswith("-") or may_be_a_value or len(wanted) < len(self.words) - len(options)):
                return False  # another subcommand, as in `clawhub search install`
            may_be_a_value = arg.startswith("-") and "=" not in arg
        return not wanted


def program_name(path: str) -> str:
    """Without its folder, version or a script's ending."""
    name = SCRIPT_ENDING.sub("", _unversioned(path.rpartition("/")[2]))
    return re.sub(r"^(python|pip)[\d.]+$", r"\1", name)


def _unversioned(word: str) -> str:
    return re.sub(r"(?<=.)(?:@|==)[\w.^~*-]*$", "", word, count=1) if len(word) < 256 else word


def invocations(args: Args) -> list[Args]:
    """The program itself, then whatever it launches."""
    return list(islice(_launched(args), _MOST_LAUNCHERS))


def _launched(args: Args) -> Iterator[Args]:
    while args:
        yield args
        place, is_code = _operand(args)
        args = () if is_code else args[place:]


def inline_code(args: Args) -> int | None:
    """The place of the code in `sh -c CODE`, `python -c CODE` and the like."""
    place, is_code = _operand(args)
    return place if is_code and place < len(args) else None


def shell_script(args: Args) -> str | None:
    place = inline_code(args) if args and program_name(args[0]) in SHELLS else None
    return None if place is None else args[place]


def _operand(args: Args) -> tuple[int, bool]:
    """Where a launcher's program or code stands; past the end for any other program."""
    name = program_name(args[0])
    place = 2 if f"{name} {''.join(args[1:2])}" in _LAUNCHERS else 1
    launcher = _LAUNCHERS.get(" ".join([name, *args[1:place]]))
    if not launcher:
        return len(args), False
    is_code = False
    while place < len(args) and re.match("[-+]" if launcher is _SHELL else r"-|\w+=", args[place]):
        option = args[place]
        if launcher is _SHELL:  # its options run together, as in `-euo pipefail` or `-lc`
            is_code = is_code or bool(re.fullmatch(r"-[a-z]*[cn][a-z]*", option))
            option = "-o" if re.fullmatch(r"-[a-z]*o", option) else option
        if option in launcher.inline.split():
            return place + 1, True
        place += 2 if option in launcher.valued.split() else 1
    return place + launcher.operands, is_code
