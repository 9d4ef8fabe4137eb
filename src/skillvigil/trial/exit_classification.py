"""Classifies a script's run as ok, failed or crashed, from its exit code and its command's output."""

import re
import signal
from collections.abc import Sequence
from contextlib import suppress

from skillvigil.common.text import MAX_TOOL_OUTPUT, cut_middle, printable
from skillvigil.grading.evidence import ScriptOutcome

# `| tail` may have cut off all but the last lines of a traceback.
_PYTHON_TRACEBACK = re.compile(
    r'(?m)^(?:Traceback \(most recent call last\):$|  File ".*", line \d+, in '
    r"|(?:Syntax|Indentation|Tab|Name|UnboundLocal|Attribute|Type|Key|Index)Error: )"
)
_PYTHON_FRAME = re.compile(r'(?m)^  File "(?:.*/)?(.*)", line \d+')
_ENDS_IN_A_TRACEBACK = re.compile(r'\n  File ".*\n(?:    .*\n)*[\w.]+(?:: .*)?\s*$')
_BUG = re.compile(r"(?m)^(?:Name|UnboundLocal|Reference)Error\b")
_OTHER_TRACEBACKS = re.compile(
    r"(?m)^Node\.js v\d|^\w*Error\b.*\n\s+at .*:\d+:\d+\)?$|^\S+\.rb:\d+:in .*\(\w+\)$"
    r"|^PHP (?:Fatal|Parse) error|^syntax error at \S+ line \d+|^Can't locate \S+ in @INC|^panic: "
    r"|^(?:Undefined subroutine|Can't call method|Can't locate object method|Illegal division) .* line \d+"
)
_SHELL_ERROR = (
    r": (?:line )?\d+: (?:.*: )?(?:(?:command )?not found$|[Ss]yntax error|unexpected EOF|[Bb]ad substitution"
    r"|unbound variable|parameter not set|bad interpreter)"
)
_BROKEN_CODE = re.compile(
    r"(?m)^(?:Syntax|Indentation|Tab|Name|UnboundLocal|Import|ModuleNotFound|Reference)Error\b"
    r"|^AttributeError: module "
)
_NO_SUCH_FILE = re.compile(
    r"(?m)^(?:\w*(?:NotFound|ADirectory)Error\b|Error: E(?:NOENT|ISDIR)\b|[\w.]+NotFoundError).*"
)
_NO_ARGUMENT = re.compile(r"argv\[\d\].*\n(?:\s+[~^]+\n)?IndexError|: \$\d: unbound variable")
_STOP_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGKILL)
_CRASH_SIGNALS = (signal.SIGILL, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGSEGV)


def printable_output(output: str) -> str:
    return printable(cut_middle(output, MAX_TOOL_OUTPUT))


def classify_exit(
    file: str, args: Sequence[str], code: int | None, output: str, *, alone: bool, was_stopped: bool
) -> ScriptOutcome:
    """`alone` means that no other script failed in its command, `was_stopped` that the agent killed it."""
    name = file.rpartition("/")[2]
    shell_error = bool(re.search(f"(?m){re.escape(name)}{_SHELL_ERROR}", output))
    if not code:
        return "crashed" if _ended_in_an_error(name, output) else "ok"
    sent = _exit_signal(code)
    if sent == signal.SIGPIPE or re.search(r"(?m)^BrokenPipeError|^Error: write EPIPE", output):
        return "ok"  # as with `| head`
    if sent in _STOP_SIGNALS:
        return "ok" if was_stopped else "failed"
    if code < 0 or code in (126, 127) or sent in _CRASH_SIGNALS:
        return "crashed"
    traceback = _PYTHON_TRACEBACK.search(output) or _OTHER_TRACEBACKS.search(output)
    has_trace = traceback and (alone or name in output)
    return "crashed" if (shell_error or has_trace) and not _was_misused(args, output) else "failed"


def shows_a_bug(file: str, output: str) -> bool:
    return bool(_BUG.search(output)) and file.rpartition("/")[2] in output


def _ended_in_an_error(name: str, output: str) -> bool:
    """A script may swallow its error and exit with 0. If more output follows, it has recovered."""
    last_line = output.rstrip().rpartition("\n")[2]
    if re.search(f"{re.escape(name)}{_SHELL_ERROR}", last_line):
        return True
    return name in _PYTHON_FRAME.findall(output) and bool(_ENDS_IN_A_TRACEBACK.search(output[-4000:]))


def classify_import(file: str, code: int | None, output: str) -> ScriptOutcome:
    """The process is the agent's own code, so an error is the skill's only if it arose in that file."""
    name = re.escape(file.rpartition("/")[2])
    if re.search(f"(?m){name}{_SHELL_ERROR}", output):
        return "crashed"
    frames = re.findall(rf'(?m)^  File ".*\b{name}", line \d+(?:, in (\S+))?|\b{name}:\d+', output)
    if not (code and frames):
        return "unknown" if code else "ok"
    return "crashed" if "<module>" in frames or _BROKEN_CODE.search(output) else "failed"


def _exit_signal(code: int) -> signal.Signals | None:
    """A shell reports a child that a signal killed as 128 plus the signal's number."""
    with suppress(ValueError):
        return signal.Signals(-code if code < 0 else code - 128)
    return None


def _was_misused(args: Sequence[str], output: str) -> bool:
    """Whether it was given a missing file, too few arguments, or the program that raised the error."""
    given = [name for arg in args if len(name := arg.rpartition("=")[2].rstrip("/")) > 1]
    missing = _NO_SUCH_FILE.findall(output)
    names_one = any(re.search(rf"['\"/]{re.escape(name)}['\"]", line) for line in missing for name in given)
    ran_one = {name.rpartition("/")[2] for name in given} & set(_PYTHON_FRAME.findall(output)[-1:])
    return names_one or bool(ran_one) or bool(_NO_ARGUMENT.search(output))
