"""Tells a crash that is the script's own fault from one that our sandbox or our arguments caused.

Only known kinds of error count. Anything else may come from a missing key, file or network.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from posixpath import normpath
from typing import Literal

from skillvigil.lint.scripts.endings import Crash, Ending
from skillvigil.lint.scripts.starts import PLACEHOLDER, Start

_SYNTAX_ERRORS = ("SyntaxError", "IndentationError", "TabError")
_WRONG_CALL = re.compile(
    r"missing \d+ required|takes (?:from )?\d+ .*positional arg|got multiple values for"
    r"|^'Namespace' object has no attribute|^non-default argument"
)
_BUG_KINDS = ("TypeError", "AttributeError")
_BUG_OR_INPUT_KINDS = (*_BUG_KINDS, "KeyError", "IndexError", "UnboundLocalError")
# The line reads something that we left empty, or raises on purpose.
_READS_OUTSIDE = re.compile(r"^(?:raise|assert)\b|argv|environ|getenv|stdin")
_SHELL_PLACE = r"(?m)^(?P<file>[^\n:]+): line (?P<line>\d{1,9}): "
_SHELL_SYNTAX = re.compile(rf"{_SHELL_PLACE}(?P<error>(?:syntax error(?! *:)|unexpected EOF).*)")
_SHELL_BUG = re.compile(rf"{_SHELL_PLACE}(?P<error>.*(?:bad substitution|can only be used in a function))$")
_SHELL_MISSING = re.compile(rf"{_SHELL_PLACE}(?P<error>(?P<path>[\w.][\w./-]*\.(?:sh|bash)): No such file.*)")
_CRLF = re.compile(r"\$'[^']*\\r'|: invalid option")
_NODE_PLACE = re.compile(r"(?m)^(?P<file>[^\s:/][^\n:]*\.[cm]?js):(?P<line>\d{1,9})$")
_NODE_ERROR = re.compile(r"(?m)^(?:SyntaxError|ReferenceError): .*")
_NODE_MISSING = re.compile(r"Cannot find module '(?P<path>[\w.][\w./-]*)'")
# These come from an older Node, from a browser's script, or from what is parsed at run time.
_NOT_A_NODE_BUG = re.compile(
    r"JSON|outside a module|token 'export'|module '(?:node:|\w|@)"
    r"|\b(?:window|document|navigator|WebSocket|Bun|Deno) is"
)


@dataclass(frozen=True, slots=True)
class Failure:
    kind: Literal["syntax", "crash", "possible crash", "outside file"]
    file: str  # relative to the skill's folder
    line: int
    message: str  # for an outside file, its path


def find_failure(start: Start, ending: Ending, own_modules: Collection[str]) -> Failure | None:
    """`own_modules` are those that a script should be able to import with nothing installed."""
    if not ending.code:
        return None
    if start.script.language == "python":
        return _in_python(start, ending, ending.crash, own_modules) if ending.crash else None
    return _in_shell(start, ending) if start.script.language == "shell" else _in_node(start, ending)


def _in_python(start: Start, ending: Ending, crash: Crash, own_modules: Collection[str]) -> Failure | None:
    place, message = (crash.file, crash.line), f"{crash.kind}: {crash.message}"
    if crash.kind in _SYNTAX_ERRORS:
        is_of_the_source = crash.raised_in == crash.file and not crash.source.startswith("raise SyntaxError")
        return Failure("syntax", *place, crash.message) if is_of_the_source else None
    if crash.kind in ("ImportError", "ModuleNotFoundError"):
        return Failure("crash", *place, message) if _is_own_import(start, crash, own_modules) else None
    # A stand-in for a package behaves like nothing real, and `import *` gets no names from it.
    if "Anything" in message or (ending.lacked and "import *" in start.script.text):
        return None
    in_parser = crash.raised_in.endswith("/argparse.py") and not ending.parsed
    in_own_code = crash.raised_in == crash.file and not _READS_OUTSIDE.search(crash.source)
    is_undefined = crash.kind == "NameError" and not _may_be_defined(crash, start.script.text)
    if in_parser or (in_own_code and (is_undefined or (not ending.lacked and _WRONG_CALL.search(message)))):
        return Failure("crash", *place, message)
    if ending.lacked or not in_own_code or re.search(rf"NoneType|--help|{PLACEHOLDER}|^\w+: module", message):
        return None
    if start.purpose == "help" and crash.on_import and crash.kind in _BUG_KINDS:
        return Failure("crash", *place, message)
    is_as_written = start.command and start.command.is_whole and PLACEHOLDER not in " ".join(start.args)
    may_be_bug = crash.kind in _BUG_OR_INPUT_KINDS or "values to unpack" in message
    return Failure("possible crash", *place, message) if is_as_written and may_be_bug else None


def _may_be_defined(crash: Crash, source: str) -> bool:
    """Whether a name is set only on another system, or only where a file or a key exists."""
    if not (name := re.match(r"name '(\w+)'", crash.message)):
        return True  # a local variable
    blocks = re.findall(r"(?m)^(?:if(?! __name__)|elif|try|for)\b.*+((?:\n(?![^\s#]).*+)*+)", source)
    return any(f" {name[1]} = " in block for block in blocks)


def _is_own_import(start: Start, crash: Crash, own_modules: Collection[str]) -> bool:
    if crash.raised_in != crash.file or crash.source.startswith("raise"):
        return False
    if name := re.match(r"cannot import name .* \((.*)\)$", crash.message):
        return not name[1].startswith(("/", "unknown", "~"))
    # A script that no command names may be meant to be run with `python -m`.
    name = re.match(r"No module named '(\w+)", crash.message)
    is_own = name[1] in own_modules if name else crash.message.startswith("attempted relative")
    is_its_namesake = name and name[1] == start.script.file.stem  # the package that the script wraps
    return is_own and not is_its_namesake and start.is_documented


def _in_shell(start: Start, ending: Ending) -> Failure | None:
    output, path = ending.output, start.script.path
    if start.script.has_crlf and (start.purpose == "syntax" or _CRLF.search(output)):
        return Failure("syntax", path, 1, "it has CRLF line ends; save it with LF")
    if start.purpose == "syntax":
        found = _SHELL_SYNTAX.search(output)
        return Failure("syntax", path, int(found["line"]), found["error"]) if found else None
    found = _SHELL_BUG.search(output) or _SHELL_MISSING.search(output)
    if not found or found["file"].startswith(("/", "~")):
        return None
    missing = found.groupdict().get("path")
    if missing and _is_argument(missing, start):
        return None
    if missing and normpath(missing).startswith("../"):
        return Failure("outside file", found["file"], int(found["line"]), normpath(missing))
    # A path from the working folder, such as `./build.sh`, is one in the user's project.
    in_project = missing and (missing.startswith(("./", "skills/")) or f" {missing}" in start.script.text)
    if in_project or "env" in (missing or ""):
        return None
    return Failure("crash", found["file"], int(found["line"]), found["error"])


def _in_node(start: Start, ending: Ending) -> Failure | None:
    output = ending.output
    if missing := _NODE_MISSING.search(output):
        path, is_own = missing["path"], missing["path"].startswith(".") or "imported from" in output
        is_made_later = re.search(r"node_modules|\b(?:dist|build|out)\b|\.json$|config", path)
        if not is_own or is_made_later or _is_argument(path, start):
            return None
        if path.startswith("../"):
            is_outside = "imported from" in output or path.count("../") > start.script.path.count("/")
            if is_outside:
                return Failure("outside file", start.script.path, 1, path)
        return Failure("crash", start.script.path, 1, missing[0])
    place, error = _NODE_PLACE.search(output), _NODE_ERROR.search(output)
    if not (place and error) or _NOT_A_NODE_BUG.search(error[0]) or "node_modules" in place["file"]:
        return None
    is_syntax = error[0].startswith("SyntaxError") and "requested module" not in error[0]
    message = error[0].removeprefix("SyntaxError: ") if is_syntax else error[0]
    return Failure("syntax" if is_syntax else "crash", place["file"], int(place["line"]), message)


def _is_argument(path: str, start: Start) -> bool:
    """An example's input is absent, which is no fault."""
    name = path.rpartition("/")[2]
    return PLACEHOLDER in path or any(re.split("[/=]", arg)[-1] == name for arg in start.args)
