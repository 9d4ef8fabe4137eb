"""The symptom that a trial's commands show, with no judge. Pure."""

import re

from skillvigil.domain import Symptom, Transcript
from skillvigil.grading.commands import has_failed, telling_command
from skillvigil.grading.evidence import Evidence
from skillvigil.text import MAX_SHOWN, cut_middle, printable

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
_BRIEF = 500  # characters


def symptom_shown(transcript: Transcript, evidence: Evidence) -> tuple[Symptom | None, str]:
    """The symptom in the commands' output, if there is one, and the lines that best show what happened."""
    telling = telling_command(transcript, evidence)
    if not telling:
        return None, cut_middle(transcript.answers.strip(), 500)
    runs = evidence.shipped
    recovered = bool(runs) and not evidence.unrecovered
    failures = [] if recovered else [tool for tool in reversed(transcript.commands) if has_failed(tool)]
    # A script may print an error and exit with 0. A long output with such words in it is data.
    suspect = (runs or telling.duration_sec > 1) and (
        has_failed(telling) or evidence.unrecovered or len(telling.output) <= _BRIEF
    )
    for tool in ([telling] if suspect else []) + failures:
        output = printable(cut_middle(tool.output, MAX_SHOWN))
        for symptom, pattern in _SYMPTOMS.items():
            # A traceback shows source lines, indented, and those may mention any error.
            lines = (line for line in reversed(output.split("\n")) if not line.startswith("    "))
            if line := next(filter(pattern.search, lines), None):
                return symptom, cut_middle(line.strip(), 500)
    last_lines = printable(telling.output[-2000:]).strip().split("\n")[-1 if has_failed(telling) else -5 :]
    return None, cut_middle("\n".join(last_lines), 500)
