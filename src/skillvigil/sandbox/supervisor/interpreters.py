"""What an interpreter is asked to run. Launchers such as `env` need no entry: they start the interpreter."""

# For each language: the options that take a value, those that give code, and those that only check it.
_OPTIONS = {
    "python": ("-W -X", "-c", ""),
    "shell": ("-o -O +o +O --rcfile --init-file", "-c", "-n"),
    "node": ("-r --require --import --loader --env-file", "-e -p --eval --print", "-c --check"),
    "ruby": ("-I -r", "-e", "-c"),
    "perl": ("-I", "-e -E", "-c"),
    "php": ("-d", "-r", "-l"),
    "lua": ("-l", "-e", ""),
    "r": ("", "-e", ""),
}
_LANGUAGES = {
    **{name: name for name in ("python", "ruby", "perl", "php", "lua")},
    **dict.fromkeys(("sh", "bash", "dash", "zsh", "ksh", "ash", "busybox"), "shell"),
    **dict.fromkeys(("node", "nodejs", "bun", "deno", "tsx", "ts-node"), "node"),
    "pypy": "python",
    "Rscript": "r",
}


def language_of(program: str) -> str | None:
    return _LANGUAGES.get(program.rpartition("/")[2].rstrip("0123456789."))


def program_of(language: str, args: list[str]) -> tuple[str, str, list[str]]:
    """Whether it is a `file`, `code`, a `module`, `stdin` or a `check`; which; and its own arguments."""
    valued, inline, checking = (options.split() for options in _OPTIONS[language])
    kind, place = "file", 2 if language == "node" and args[1:2] == ["run"] else 1
    while place < len(args) and args[place].startswith(("-", "+")) and args[place] != "-":
        option = args[place]
        place += 1
        # A shell's and Python's options run together, as in `-euo pipefail`, `-lc` or `-um`.
        joined = language in ("shell", "python") and option[1:].isalpha() and option[1] not in "WX"
        for one in [option[0] + letter for letter in option[1:]] if joined else [option]:
            if one in checking:
                kind = "check"
            elif one in inline and kind != "check":
                kind = "code"
            elif (language, one) == ("python", "-m"):
                kind = "module"
            elif (language, one) == ("shell", "-s"):
                return "stdin", "", args[place:]
            elif one in valued:
                place += 1
    if place >= len(args) or args[place] == "-":
        return "stdin" if kind == "file" else kind, "", args[place + 1 :]
    return kind, args[place], args[place + 1 :]
