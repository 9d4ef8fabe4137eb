"""Parses an interpreter's arguments to find what it runs."""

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


def parse_invocation(language: str, args: list[str]) -> tuple[str, str, list[str]]:
    """Returns the kind (`file`, `code`, `module`, `stdin` or `check`), the operand and its arguments."""
    value_options, code_options, check_options = (options.split() for options in _OPTIONS[language])
    kind, index = "file", 2 if language == "node" and args[1:2] == ["run"] else 1
    while index < len(args) and args[index].startswith(("-", "+")) and args[index] != "-":
        option = args[index]
        index += 1
        # Shells and Python accept combined options, as in `-euo pipefail`, `-lc` or `-um`.
        is_combined = language in ("shell", "python") and option[1:].isalpha() and option[1] not in "WX"
        for flag in [option[0] + letter for letter in option[1:]] if is_combined else [option]:
            if flag in check_options:
                kind = "check"
            elif flag in code_options and kind != "check":
                kind = "code"
            elif (language, flag) == ("python", "-m"):
                kind = "module"
            elif (language, flag) == ("shell", "-s"):
                return "stdin", "", args[index:]
            elif flag in value_options:
                index += 1
    if index >= len(args) or args[index] == "-":
        return "stdin" if kind == "file" else kind, "", args[index + 1 :]
    return kind, args[index], args[index + 1 :]
