"""Finds a program or library that a trial lacked, from the errors that its commands printed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from skillvigil.common.domain import SkillSnapshot, ToolUse, Transcript
from skillvigil.common.text import cut_middle
from skillvigil.grading.command_analysis import (
    HELP_FLAGS,
    does_work,
    has_failed,
    is_install_command,
    split_command,
)
from skillvigil.grading.evidence import Evidence, ScriptRun
from skillvigil.trial.declared_requirements import (
    aliases_of,
    find_package,
    is_installable,
    mention_pattern,
    role_in_skill,
)
from skillvigil.trial.exit_classification import printable_output

Kind = Literal["program", "python", "node", "library", "privilege", "message"]

_NAME = r"([A-Za-z][\w.+-]{0,60})"
_ABSENT = "(?:not (?:installed|found|available)|required|missing)"
_NEEDS = "(?:install|requires?|needs?|missing|could not find|cannot find)"
_ERROR_PATTERNS: list[tuple[Kind, str]] = [
    ("privilege", r"^(sudo): .*(?:no new privileges|uid|(?:password|terminal) is required|owned by)"),
    ("privilege", r"(?i)(?:cannot|failed to|while trying to) connect to the (docker)"),
    ("privilege", r"\b(sudo|docker): (?:command )?not found$"),
    ("privilege", r"^[EW]: .*(?:lock|Read-only file system).*/var/(?:lib|cache)/(apt|dpkg)"),
    ("program", rf"(?:^|: ){_NAME}: (?:command )?not found$"),
    ("program", rf"env: ['‘]?{_NAME}['’]?: No such file|failed to run command ['‘]{_NAME}['’]"),
    ("program", rf"/{_NAME}: bad interpreter|^xargs: {_NAME}: No such file|\bspawn(?:Sync)? {_NAME} ENOENT"),
    ("program", r"^FileNotFoundError: \[Errno 2\] No such file or directory: '([A-Za-z][\w+-]*)'$"),
    ("python", r"No module named '?([A-Za-z_]\w*)(?:'|$)"),
    ("node", r"Cannot find (?:module|package) '((?:@[\w.-]+/)?\w[\w.-]*)"),
    ("library", r"cannot load such file -- (\w[\w-]*)|^Can't locate ([\w/]+)\.pm in @INC"),
    ("library", r"loading shared libraries: (lib[\w+-]+)|LaTeX Error: File `([\w-]+)\.sty' not found"),
    ("library", r"Executable doesn't exist at .*ms-(playwright)|Could not find (Chrom(?:e|ium))"),
    # A script's own error message counts only if it names a requirement that the skill lists.
    ("message", rf"(?i){_NAME}['`\")]* (?:(?:is|was|are) )?{_ABSENT}"),
    ("message", rf"(?i)\b{_NEEDS}\W+(?:-\S+ )*{_NAME}"),
]
LOCAL_NAMES = {"scripts", "lib", "utils", "util", "helpers", "helper", "common", "core", "config", "shared"}


@dataclass(frozen=True, slots=True)
class MissingRequirement:
    name: str
    is_named: bool  # the skill's text or manifests name it
    decides: bool  # it overrides even a passing outcome
    line: str
    remedy: str = ""


def find_missing_requirement(
    skill: SkillSnapshot, transcript: Transcript, evidence: Evidence
) -> MissingRequirement | None:
    found = [*_from_scripts(skill, transcript, evidence), *_from_commands(skill, transcript, evidence)]
    return min(found, key=lambda one: (not one.decides, not one.is_named), default=None)


def _from_scripts(
    skill: SkillSnapshot, transcript: Transcript, evidence: Evidence
) -> Iterator[MissingRequirement]:
    # A script may say what it lacks, and exit with 0.
    for run in dict.fromkeys([*reversed(evidence.unrecovered_runs), *evidence.unedited_runs[-1:]]):
        tool = run.command_in(transcript)
        if not tool or not (run.went_wrong or len(tool.output) < 500):
            continue
        for kind, name, line in _parse_errors(tool.output):
            free_text = kind == "message"
            if free_text and not is_installable(name, line, run.path, skill):
                continue
            if not run.went_wrong and not _ends_output(line, tool.output):  # the script carried on without it
                continue
            name = find_package(name, skill) if kind == "python" else name
            if _is_skill_file(kind, name, skill):
                continue
            role = "required" if kind == "privilege" else role_in_skill(name, skill)
            failed = run.went_wrong and run.exit_code != 0
            decides = failed and (not free_text or _stopped_script(run, line, evidence))
            if role == "required" or (role == "mentioned" and not free_text and run.went_wrong):
                yield MissingRequirement(name, True, decides, line, _suggest_remedy(kind, name, skill))
            elif not role and not free_text and run.ending == "crashed":
                yield MissingRequirement(name, False, decides, line)


def _ends_output(line: str, output: str) -> bool:
    last_lines = output.strip().split("\n")[-3:]
    return any(line in last for last in last_lines) and "warn" not in line.lower()


def _stopped_script(run: ScriptRun, line: str, evidence: Evidence) -> bool:
    """Only the last script counts: an earlier one may check the machine, and list optional programs."""
    return "install" in line.lower() and run == evidence.unedited_runs[-1]


def _from_commands(
    skill: SkillSnapshot, transcript: Transcript, evidence: Evidence
) -> Iterator[MissingRequirement]:
    """Only software that the skill names counts. What the agent chose itself says nothing about the skill."""
    commands = transcript.commands
    last_run = max((run.command or 0 for run in evidence.unedited_runs), default=-1)
    for index in range(len(commands) - 1, last_run, -1):
        tool, later = commands[index], commands[index + 1 :]
        worked = [other for other in later if not has_failed(other) and does_work(other)]
        errors = [error for error in _parse_errors(tool.output) if error[0] != "message"]
        steps = split_command(tool) if errors else ()
        only_checks = all(words[-1] in HELP_FLAGS or is_install_command(words) for words in steps)
        relevant = errors if has_failed(tool) or len(tool.output) < 500 else []
        for kind, name, line in relevant or _failed_lookups(tool):
            role = role_in_skill(name, skill)
            is_needed = role == "required" or (role == "mentioned" and bool(errors))
            if not is_needed or any(_uses(name, t) for t in worked) or _is_skill_file(kind, name, skill):
                continue
            decides = not (only_checks or evidence.unedited_runs) and (role == "required" or not worked)
            if decides or not evidence.unedited_runs or errors:
                yield MissingRequirement(name, True, decides, line, _suggest_remedy(kind, name, skill))


def _parse_errors(output: str) -> Iterator[tuple[Kind, str, str]]:
    # A traceback shows source lines, indented, and those may mention any error.
    lines = [line[:500] for line in printable_output(output).split("\n") if not line.startswith("    ")][-60:]
    for kind, pattern in _ERROR_PATTERNS:
        for line in reversed(lines):
            for match in re.finditer(pattern, line):
                name = next(filter(None, match.groups())).rstrip(".")
                name = name.replace("/", "::") if line.startswith("Can't locate") else name
                # The same error is raised for a missing file.
                if not line.startswith("FileNotFoundError") or "subprocess.py" in output:
                    yield kind, name, cut_middle(line.strip(), 500)


def _failed_lookups(tool: ToolUse) -> Iterator[tuple[Kind, str, str]]:
    """An agent may look for a program, find none, and stop there."""
    has_lookup = re.search(r"\b(?:which|command -v|type) ", tool.command or "")
    for words in split_command(tool) if has_lookup else ():
        if words[0] in ("which", "type") or words[:2] == ["command", "-v"]:
            for name in (word for word in words[1:] if not word.startswith("-")):
                is_silent = tool.is_error or ">" not in (tool.command or "").replace("2>", "")
                if is_silent and not any(f"/{alias}" in tool.output for alias in aliases_of(name)):
                    yield "program", name, f"`{' '.join(words)}` found no {name}"


def _uses(name: str, tool: ToolUse) -> bool:
    steps = (words for words in split_command(tool) if not is_install_command(words) and words[0] != "which")
    texts = [*map(" ".join, steps), *([tool.command or ""] if "<<" in (tool.command or "") else [])]
    missing = (other for kind, other, _ in _parse_errors(tool.output) if kind != "message")
    return any(map(mention_pattern(name).search, texts)) and name not in missing


def _is_skill_file(kind: Kind, name: str, skill: SkillSnapshot) -> bool:
    """Whether the name is one of the skill's own files, which has moved, rather than a missing package."""
    own = {part.partition(".")[0] for script in skill.scripts for part in script.split("/")}
    is_a_file = name in own or name in LOCAL_NAMES or f"{name}.py" in skill.body
    return (kind == "python" and is_a_file) or name.endswith((".py", ".sh"))


def _suggest_remedy(kind: Kind, name: str, skill: SkillSnapshot) -> str:
    package = aliases_of(name)[0]
    if kind == "privilege":
        advice = "do that part in the job before the run, or use `--sandbox none`"
        return f"{name} cannot work in a trial; {advice}"
    names = f"{re.escape(name)}|{re.escape(package)}"
    told = re.search(rf"(?i)\b(pip3?|npm) (?:install|i) .*(?:{names})", skill.body)
    tool = {"python": "pip", "node": "npm"}.get(kind) or (told[1].lower().rstrip("3") if told else None)
    if tool:
        command = f"pip install {package}" if tool == "pip" else f"npm install {name}"
        return f'add `setup: ["{command}"]` to this skill in skillvigil.yml'
    remedy = (
        f"install it in the job before the run (`sudo apt-get install {package.lower()}`), or with this "
        "skill's `setup` in skillvigil.yml"
    )
    skips = f"; `requires: {{bins: [{name}]}}` skips it where that is missing"
    return remedy + skips if kind == "program" else remedy
