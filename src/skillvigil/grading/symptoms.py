"""Detects a failure's symptom from command output, without the judge."""

import re

from skillvigil.common.domain import Symptom, Transcript
from skillvigil.common.text import MAX_TOOL_OUTPUT, cut_middle, printable
from skillvigil.grading.command_analysis import has_failed, most_relevant_command
from skillvigil.grading.evidence import Evidence
from skillvigil.grading.mcp_calls import unrecovered_calls

_HTTP_STATUS = r"\b(?:http|status|error|code)[\w/. :=\"']{0,12}\b"
_PATTERNS: dict[Symptom, tuple[str, ...]] = {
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
_SYMPTOMS = {symptom: re.compile("|".join(parts), re.IGNORECASE) for symptom, parts in _PATTERNS.items()}
_SHORT_OUTPUT = 500  # characters


def shows_a_symptom(line: str) -> bool:
    return any(pattern.search(line) for pattern in _SYMPTOMS.values())


def detect_symptom(transcript: Transcript, evidence: Evidence) -> tuple[Symptom | None, str]:
    """Returns the symptom, if any, and the output lines that best show what happened."""
    command = most_relevant_command(transcript, evidence)
    if not evidence.unrecovered_runs and (failed := unrecovered_calls(transcript)):
        output = printable(cut_middle(failed[-1].output, MAX_TOOL_OUTPUT)).strip()
        symptoms = (symptom for symptom, pattern in _SYMPTOMS.items() if pattern.search(output))
        return next(symptoms, None), cut_middle(f"{failed[-1].tool}: {output}", 500)
    if not command:
        return None, cut_middle(transcript.answers.strip(), 500)
    runs = evidence.unedited_runs
    recovered = bool(runs) and not evidence.unrecovered_runs
    failures = [] if recovered else [tool for tool in reversed(transcript.commands) if has_failed(tool)]
    # A script may print an error and exit with 0. In a long output, such words are probably data.
    may_be_error = has_failed(command) or evidence.unrecovered_runs or len(command.output) <= _SHORT_OUTPUT
    is_suspect = (runs or command.duration_sec > 1) and may_be_error
    for tool in [command, *failures] if is_suspect else failures:
        output = printable(cut_middle(tool.output, MAX_TOOL_OUTPUT))
        for symptom, pattern in _SYMPTOMS.items():
            # A traceback shows source lines, indented, and those may mention any error.
            lines = (line for line in reversed(output.split("\n")) if not line.startswith("    "))
            if line := next(filter(pattern.search, lines), None):
                return symptom, cut_middle(line.strip(), 500)
    last_lines = printable(command.output[-2000:]).strip().split("\n")[-1 if has_failed(command) else -5 :]
    return None, cut_middle("\n".join(last_lines), 500)
