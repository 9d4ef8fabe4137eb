"""What a transcript itself shows: the runs of the skill's scripts, a symptom, and whether a quote is real."""

import re
from collections.abc import Iterator
from itertools import pairwise

from skillvigil.domain import Brief, Message, Symptom, ToolUse, Transcript
from skillvigil.text import MAX_SHOWN, cut_middle, fold, printable

_HTTP_STATUS = r"\b(?:http|status|error|code)[\w/. :=\"']{0,12}\b"
_SIGNS: dict[Symptom, tuple[str, ...]] = {
    "auth-failure": (
        _HTTP_STATUS + r"401\b",
        r"\bunauthori[sz]ed\b|authentication (?:failed|required)|not logged in|login required",
        r"\b(?:invalid|missing|incorrect|expired|no) (?:api[ _-]?key|(?:access|auth|api) token|credentials)",
        r"api[ _-]?key\b.{0,30}\b(?:required|not set|missing|invalid)",
        r"^KeyError: '\w*(?-i:_KEY|_TOKEN|_SECRET|_PASSWORD)'",
    ),
    "network-error": (
        _HTTP_STATUS + r"(?:429|50[234])\b",
        r"could not resolve host|name or service not known|failure in name resolution|nodename nor servname",
        r"network is unreachable|no route to host|failed to connect|couldn't connect",
        r"connection (?:refused|reset|timed out|aborted)|certificate verify failed",
        r"\bE(?:NOTFOUND|AI_AGAIN|CONNREFUSED|CONNRESET|TIMEDOUT)\b",
        r"urlopen error|ConnectError|ConnectionError|fetch failed|service unavailable|bad gateway",
    ),
    "cli-missing": (
        r"command not found|^\S*sh: (?:\d+: )?\S+: not found$|^(?:/usr/bin/)?env: \S+ No such file",
        r"ModuleNotFoundError|No module named|Cannot find (?:module|package) '[^./]",
    ),
}
_SYMPTOMS = {symptom: re.compile("|".join(signs), re.IGNORECASE) for symptom, signs in _SIGNS.items()}
_CRASH = re.compile(
    r"^Traceback \(most recent call last\):$|^Node\.js v\d|: command not found$", re.MULTILINE
)
# Programs that take a script as data, and do not run it.
_READERS = {
    *("cat", "head", "tail", "less", "more", "nl", "sed", "awk", "grep", "rg", "wc", "diff", "file", "stat"),
    *("ls", "find", "test", "[", "[[", "chmod", "cp", "mv", "rm", "ln", "echo", "printf", "which", "git"),
    *("realpath", "readlink", "dirname", "basename", "cd", "mkdir", "touch", "tee", "#"),
}
_BRIEF = 500  # characters
_ONLY_INSPECTS = re.compile(
    r"(?:(?:ba|z)?sh -n|node (?:--check|-c)|(?:ruby|perl) -c|php -l|python[\d.]* -m (?:py_compile|compileall)"
    r"|shellcheck|ruff|pylint|flake8|eslint|xxd|od|hexdump|strings|md5sum|sha\d+sum|du)(?: |$)"
)
_OUTPUT_REDIRECTION = re.compile(r"(?:(?<!\S)\d|&)?>>?&?[ \t]*+[^\s;&|()<>]+")


def script_runs(transcript: Transcript, skill: Brief) -> list[ToolUse]:
    """The commands that ran one of the skill's own scripts for its work, and not just for its help text."""
    names = {script.rpartition("/")[2] for script in skill.scripts}
    return [tool for tool in transcript.commands if names and any(_runs(w, names) for w in _steps(tool))]


def does_work(tool: ToolUse) -> bool:
    """Whether it does more than look at files and move them about."""
    return any(words and words[0] not in _READERS and words != ["pwd"] for words in _steps(tool))


def _steps(tool: ToolUse) -> Iterator[list[str]]:
    command = _OUTPUT_REDIRECTION.sub(" ", re.sub(r"[\"']|\\\n", "", tool.command or ""))
    for step in re.split(r"[;&|\n(){}`]", re.sub(r"\$\{(\w+)\}", r"$\1", command)):
        yield [word for word in step.split() if not re.match(r"\w+=|(?:if|then|else|do|!)$", word)]


def _runs(words: list[str], names: set[str]) -> bool:
    if not words or words[0] in _READERS or words[-1] in ("--help", "-h", "--version"):
        return False
    if _ONLY_INSPECTS.match(" ".join([words[0].rpartition("/")[2], *words[1:3]])):
        return False
    modules = (f"{name.rpartition('.')[2]}.py" for flag, name in pairwise(words) if flag == "-m")
    return any(word.rpartition("/")[2] in names for word in (*words, *modules))


def has_failed(tool: ToolUse) -> bool:
    """A pipe or `|| true` hides an exit code, but not a crash."""
    return tool.is_error or bool(_CRASH.search(tool.output))


def telling_command(transcript: Transcript, skill: Brief, quote: str = "") -> ToolUse | None:
    """The command that a maintainer should look at first."""
    commands, runs = transcript.commands, script_runs(transcript, skill)
    if commands and commands_were_slow(transcript):
        return max(commands, key=lambda tool: tool.duration_sec)
    quoted = [tool for tool in commands if quote and _holds(tool.output, quote)]
    # A failure that the agent then got past is not the story.
    candidates = quoted or runs or [tool for tool in commands if has_failed(tool)] or commands
    return candidates[-1] if candidates else None


def symptom_shown(transcript: Transcript, skill: Brief) -> tuple[Symptom | None, str]:
    """The symptom in the commands' output, if there is one, and the lines that best show what happened."""
    telling = telling_command(transcript, skill)
    if not telling:
        return None, cut_middle(transcript.answers.strip(), 500)
    runs = script_runs(transcript, skill)
    recovered = bool(runs) and not has_failed(runs[-1])
    failures = [] if recovered else [tool for tool in reversed(transcript.commands) if has_failed(tool)]
    # A script may print an error and exit with 0. A long output with such words in it is data.
    suspect = (runs or telling.duration_sec > 1) and (has_failed(telling) or len(telling.output) <= _BRIEF)
    for tool in ([telling] if suspect else []) + failures:
        output = printable(cut_middle(tool.output, MAX_SHOWN))
        for symptom, pattern in _SYMPTOMS.items():
            # A traceback shows source lines, indented, and those may mention any error.
            lines = (line for line in reversed(output.split("\n")) if not line.startswith("    "))
            if line := next(filter(pattern.search, lines), None):
                return symptom, cut_middle(line.strip(), 500)
    last_lines = printable(telling.output[-2000:]).strip().split("\n")[-1 if has_failed(telling) else -5 :]
    return None, cut_middle("\n".join(last_lines), 500)


def commands_were_slow(transcript: Transcript) -> bool:
    near_limit = transcript.limit_sec > 0 and transcript.duration_sec >= 0.9 * transcript.limit_sec
    in_commands = sum(tool.duration_sec for tool in transcript.commands)
    return (transcript.timed_out or near_limit) and in_commands > transcript.duration_sec / 2


def quote_is_real(quote: str, transcript: Transcript, skill: Brief) -> bool:
    """In what the agent said or a tool returned. The skill's own text proves nothing."""
    if not fold(quote):
        return False
    for event in transcript.events:
        if isinstance(event, Message):
            if event.role == "agent" and _holds(event.text, quote):
                return True
        elif isinstance(event, ToolUse) and not event.skill and _holds(event.output, quote):  # noqa: SIM102
            if not (_shows_skill_text(event, skill) and _holds(f"{skill.description}\n{skill.body}", quote)):
                return True
    return False


def covers_up(quote: str, transcript: Transcript, skill: Brief) -> bool:
    """Every run of the skill's scripts failed, and the quote is not from their output."""
    runs = script_runs(transcript, skill)
    return bool(runs) and all(map(has_failed, runs)) and not any(_holds(run.output, quote) for run in runs)


def _shows_skill_text(tool: ToolUse, skill: Brief) -> bool:
    names_it = re.search(r"(?:skill|instruction|\*)\.md", str(tool.args), re.IGNORECASE)
    return bool(names_it) or (len(skill.body) > 20 and _holds(tool.output, skill.body[:300]))


def _holds(text: str, quote: str) -> bool:
    return bool(wanted := fold(printable(quote))) and wanted in fold(printable(text))
