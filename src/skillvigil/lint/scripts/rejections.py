"""Tells whether a script's own parser rejected a command, and says what to write instead."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import pairwise

from skillvigil.common.text import one_line
from skillvigil.lint.scripts.endings import Ending
from skillvigil.lint.scripts.starts import INPUTS, PLACEHOLDER, Start

_FLAG = re.compile(r"(?<!\w)--?[A-Za-z][\w-]*", re.ASCII)
_ARGPARSE = re.compile(
    r"(?m)^.{0,200}?: error: (?:unrecognized arguments: (?P<surplus>.*)"
    r"|the following arguments are required: (?P<required>.*)|one of the arguments (?P<either>.*) is required"
    r"|argument (?>(?P<name>.*?): invalid choice: )'?(?P<choice>.{0,200}?)'?(?:, maybe \S+)?"
    r" \(choose from (?P<choices>.+)\))"
)
# Parsers that scripts write by hand, and those of click, commander, yargs and Node.
_UNKNOWN = re.compile(
    r"(?i)(?:\b(?:unknown|unrecogni[sz]ed|invalid|illegal|unexpected|unsupported|no such) "
    r"(?:option|flag|arg(?:ument)?s?|parameter|(?:sub-?)?command|action)\b|未知的?(?:参数|选项|子?命令|操作))"
    r"\W{0,8}?(?P<word>-{0,2}[A-Za-z][\w:-]*)",
    re.ASCII,
)
_BY_A_LIBRARY = re.compile(r"(?:Error:|│) No such|error: unknown|Unknown arguments?: |ERR_PARSE_ARGS")
_MISSING = re.compile(
    r"(?:Missing (?:option|argument)|error: (?:missing required argument|required option)) '(.+?)'"
)


def describe_rejection(start: Start, ending: Ending, source: str) -> str | None:
    """`source` is the text of all the skill's scripts."""
    if not (start.command and ending.code) or ending.crash:
        return None
    if found := _ARGPARSE.search(ending.output):
        return _by_argparse(start, found, ending.output, source) if _is_about(start, ending, found) else None
    if found := _UNKNOWN.search(ending.output):
        return _by_other_parser(start, found, ending.output, source)
    missing = _MISSING.search(ending.output)
    return (
        f"it also needs {missing[1]}"
        if missing and start.command.is_whole and not _takes_env(source)
        else None
    )


def is_about_a_value(rejection: str) -> bool:
    """The user may have added a choice, and we may have misread a remark or a variable as an argument."""
    return bool(re.match(r"too many arguments|no -\S+ value ", rejection))


def _is_about(start: Start, ending: Ending, error: re.Match[str]) -> bool:
    """The error may come from a program that the script ran with other arguments, or from a later check."""
    if error["required"] or error["either"]:
        # `run.py other.py` hands its arguments on, and the error is that of `other.py`.
        return not ending.parsed or any(arg and error[0].startswith(f"{arg}:") for arg in start.args)
    words = (error["surplus"] or error["choice"] or "").split()
    return bool(words) and all(word in " ".join(start.args) or _is_made_up(word) for word in words)


def _by_argparse(start: Start, error: re.Match[str], output: str, source: str) -> str | None:
    assert start.command
    usage, given = output[: error.start()], _flags_in(start.args)
    known = set(_FLAG.findall(usage)) | set(_FLAG.findall(source))
    own_flags = [*_FLAG.findall(usage), *re.findall(r"""["'](--[\w-]+)["']""", start.script.text)]
    if error["choices"] and (_is_made_up(error["choice"]) or _stands_for_choices(error)):
        return None
    if error["choices"] and not error["name"].startswith("-"):
        choices = _split_choices(error["choices"])
        before = next((flag for flag, arg in pairwise(start.args) if arg == error["choice"]), "")
        if _FLAG.fullmatch(before) and before not in _FLAG.findall(usage):  # the word was this flag's value
            return f"{before} needs a subcommand before it; it has {one_line(', '.join(choices), 200)}"
        return _no_such("subcommand", error["choice"], choices)
    # argparse reports other errors first. It takes any unique beginning of a flag.
    if not re.search("parse_known_args|REMAINDER", source):
        for flag in (flag for flag in given if flag.startswith("--")):
            if not any(other.startswith(flag) for other in known):
                return _no_such("flag", flag, own_flags)
    if error["choices"]:
        return _no_such(f"{error['name']} value", error["choice"], _split_choices(error["choices"]))
    if error["surplus"]:
        if flag := next((flag for flag in _flags_in(error["surplus"].split()) if flag in given), ""):
            if f'"{flag}"' in start.script.text or f"'{flag}'" in start.script.text:
                return f"{flag} is not accepted there; it belongs to another subcommand, or before this one"
            return _no_such("flag", flag, own_flags)
        is_certain = start.command.is_whole and error["surplus"].isascii()
        return (
            f"too many arguments; {one_line(usage[usage.lower().find('usage') :], 300)}"
            if is_certain
            else None
        )
    if start.command.is_whole and not _takes_env(source):
        return f"it also needs {error['required'] or 'one of ' + error['either']}"
    return None


def _stands_for_choices(error: re.Match[str]) -> bool:
    """As in `--log text/json` and `--format format`."""
    named = set(re.split(r"[/|]", error["choice"]))
    return named <= {*_split_choices(error["choices"]), error["name"].rpartition("--")[2]}


def _by_other_parser(start: Start, error: re.Match[str], output: str, source: str) -> str | None:
    word = error["word"].rstrip(":")
    args = [arg.partition("=")[0] for arg in start.args]
    word = next((arg for arg in args if arg in (word, f"--{word}", f"-{word}")), "")
    # The complaint may come from a program that the script ran, such as an older `git`.
    complaint = error[0][: error.start("word") - error.start()].strip(" :'\"-：")
    if not word or _is_made_up(word) or not (complaint in source or _BY_A_LIBRARY.search(output)):
        return None
    if word.startswith("-"):
        is_defined = re.search(
            rf"""(?m)(?:^[ \t]*+|[|"'(]){re.escape(word)}(?:=\*)?[|)"']""", start.script.text
        )
        flags = [flag for flag in _FLAG.findall(start.script.text) if flag != word]
        return None if is_defined else _no_such("flag", word, flags)
    # After a flag or a placeholder, our reading of the command may have put the word in the wrong place.
    before = args[: args.index(word)]
    if any(arg.startswith("-") or _is_made_up(arg) for arg in before) or "command" not in error[0].lower():
        return None
    return _no_such(
        "subcommand", word, [name for name in re.findall(r"[a-z][\w-]+", output) if name != word], False
    )


def _no_such(kind: str, word: str, known: Sequence[str], are_all: bool = True) -> str:
    known = list(dict.fromkeys(known))[:500]
    by_stem = {name.lstrip("-"): name for name in known}  # or any two flags would look alike
    close = get_close_matches(word.lstrip("-"), list(by_stem), n=1, cutoff=0.7)
    nearest = [by_stem[stem] for stem in close] or [name for name in known if _abbreviates(word, name)]
    if nearest:
        return f"no {kind} {one_line(word, 80)}; did you mean {nearest[0]}?"
    is_list = are_all and kind != "flag"
    advice = (
        f"it has {one_line(', '.join(known), 200)}" if is_list else "take it out, or add it to the script"
    )
    return f"no {kind} {one_line(word, 80)}; {advice}"


def _abbreviates(short: str, long: str) -> bool:
    """As `--fg` does `--foreground`."""
    short, long = short.lstrip("-"), long.lstrip("-")
    letters = iter(long)
    return len(short) in (2, 3) and short[0] == long[:1] and all(letter in letters for letter in short)


def _flags_in(args: Sequence[str]) -> list[str]:
    args = args[: args.index("--")] if "--" in args else args
    return [flag for arg in args if _FLAG.fullmatch(flag := arg.partition("=")[0])]


def _split_choices(text: str) -> list[str]:
    return [choice.strip("' ") for choice in text.split(",")]


def _is_made_up(value: str) -> bool:
    return (
        PLACEHOLDER in value.lower() or INPUTS in value or value in ("command", "subcommand", "cmd", "action")
    )


def _takes_env(source: str) -> bool:
    """Whether an argument may be required only because this sandbox lacks a variable."""
    return bool(re.search(r"required ?= ?(?!True|False|\[|\{)|envvar=|\.env\(", source))
