"""Lists the runs of a skill's scripts, from the supervisor's reports or else from the commands' text."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from skillvigil.common.domain import SkillSnapshot, ToolUse, Transcript
from skillvigil.grading.command_analysis import (
    HELP_FLAGS,
    guess_scripts_run,
    has_failed,
    is_install_command,
    split_command,
)
from skillvigil.grading.evidence import Evidence, ScriptOutcome, ScriptRun, SkillEdit
from skillvigil.sandbox.program_monitor import GUARD_MESSAGE_PREFIX
from skillvigil.sandbox.script_log import ScriptExecution, ScriptLog
from skillvigil.shell.command_matching import inline_code_index, launched_commands, program_name
from skillvigil.trial.exit_classification import classify_exit, classify_import, printable_output, shows_a_bug
from skillvigil.trial.skill_edits import find_original, is_template, make_edit

_INSTALLING = re.compile(r"(?m)^ *(?:Collecting|Downloading|Installing collected|Building wheel|npm warn) ")


@dataclass(frozen=True, slots=True)
class TimedRun:
    """A run with its times and arguments, which link it to the files that the trial changed."""

    run: ScriptRun
    began: float
    ended: float
    args: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class ScriptRuns:
    timed: Sequence[TimedRun]
    ran: tuple[str, ...] | None = None
    edits: Sequence[SkillEdit] = ()


def observed_runs(
    executions: Sequence[ScriptExecution],
    skill: SkillSnapshot,
    shipped: Mapping[str, str],
    transcript: Transcript,
) -> ScriptRuns:
    """`shipped` holds the scripts' original texts. It is empty if no execution has a text to compare."""
    names, edits = _identify_scripts(executions, shipped)
    commands = transcript.commands
    indexes = {id(e): _command_index(e, commands) for e in executions}
    outputs = {
        index: printable_output(commands[index].output) for index in indexes.values() if index is not None
    }
    failures = [indexes[id(e)] for e in executions if e.exit_code and not (e.imported or e.within)]
    foreign = (e for e in executions if id(e) in edits or not _is_part_of_a_script(e, names))
    last_foreign = {indexes[id(e)]: e.at for e in foreign}
    last_kill = max((n for n, tool in enumerate(commands) if _runs_kill(tool)), default=-1)
    runs: dict[int, TimedRun] = {}
    ran: set[str] = set()
    skipped: set[int] = set()
    for execution in executions:
        key, index = id(execution), indexes[id(execution)]
        if key not in names:
            continue
        output, path, parent = outputs.get(index or 0, ""), names[key], runs.get(id(execution.within))
        file, code = execution.file, execution.exit_code
        if execution.imported:
            ending = classify_import(file, code, output)
        else:
            alone, was_stopped = failures.count(index) <= 1, last_kill >= (index or 0)
            was_stopped = was_stopped or (index is not None and _is_timed_server(commands[index]))
            ending = classify_exit(file, execution.args, code, output, alone=alone, was_stopped=was_stopped)
        ending = _adjust_outcome(ending, execution, None if index is None else commands[index])
        if id(execution.within) in skipped or (_asks_for_help(execution) and ending != "crashed"):
            skipped.add(key)
            continue
        if execution.exists and (execution.name or key not in edits):
            ran.add(path)
        if parent:  # a crash or an edit in a nested script also counts for the script that started it
            crashed = ending == "crashed" and not execution.imported
            outer = replace(parent.run, edited=parent.run.edited or key in edits)
            outer = replace(outer, ending="crashed") if crashed else outer
            runs[id(execution.within)] = replace(parent, run=outer)
        if not (parent and execution.imported):
            then_foreign = last_foreign.get(index, -math.inf) > execution.at
            run = ScriptRun(
                path,
                ending,
                command=index,
                exit_code=128 - code if code and code < 0 else code,
                imported=execution.imported,
                edited=key in edits,
                copied=not execution.name,
                nested=bool(parent),
                followed=then_foreign or _has_inline_fallback(commands, index),
            )
            if ending == "crashed":
                replaced = max(last_foreign.values(), default=-math.inf) > execution.at
                replaced = replaced or any(map(_runs_inline_code, commands[(index or 0) + 1 :]))
                run = replace(run, has_bug=shows_a_bug(file, output), replaced=replaced)
            runs[key] = TimedRun(run, execution.at, execution.ended_at or math.inf, execution.args)
    timed = list(_excuse_templates(list(runs.values()), skill))
    return ScriptRuns(timed, tuple(sorted(ran)), list({edit.path: edit for edit in edits.values()}.values()))


def printed_by_each(log: ScriptLog, evidence: Evidence) -> list[str] | None:
    """What each run of the skill's own scripts printed, or None if that was not observed for all."""
    if (
        log.unobserved
        or not log.observes_output
        or any(r.imported or r.copied for r in evidence.unedited_runs)
    ):
        return None
    own = [e for e in log.executions if e.name and not e.imported and not (e.within and e.within.name)]
    may_lack_some = any(e.name and e.may_reopen_output for e in log.executions)
    if may_lack_some or any(run.edited for run in evidence.runs) or not all(e.traced for e in own):
        return None
    return [e.printed.decode(errors="replace") for e in own if not _asks_for_help(e)]


def guessed_runs(skill: SkillSnapshot, transcript: Transcript, edited: Sequence[str] = ()) -> ScriptRuns:
    """For a trial that was not observed. A script in `edited` is assumed to be fixed after it failed."""
    runs, broken = [], set()
    for index, tool in enumerate(transcript.commands):
        for path in guess_scripts_run(tool, skill.scripts):
            code = (tool.exit_code or 1) if has_failed(tool) else 0
            args = [word for words in split_command(tool) for word in words[1:] if not word.endswith(path)]
            output = printable_output(tool.output)
            ending = classify_exit(path, args, code, output, alone=True, was_stopped=False)
            run = ScriptRun(path, ending, index, tool.exit_code, edited=path in broken and path in edited)
            runs.append(TimedRun(run, tool.at, tool.at + tool.duration_sec, args))
            broken |= {path} if run.went_wrong else set()
    return ScriptRuns(list(_excuse_templates(runs, skill)))


def install_seconds(transcript: Transcript, runs: Sequence[TimedRun]) -> float:
    """Returns how much of the commands' time was spent installing packages."""
    seconds = 0.0
    for index, tool in enumerate(transcript.commands):
        if tool.duration_sec < 0.2:
            continue
        ends_at = tool.at + tool.duration_sec
        own = [timed for timed in runs if timed.run.command == index and not timed.run.nested]
        if tool.exit_code is None and _INSTALLING.search("\n".join(tool.output.strip().split("\n")[-2:])):
            seconds += tool.duration_sec  # a script was killed while it installed its own packages
        elif any(map(is_install_command, split_command(tool))):
            seconds += max(0, tool.duration_sec - sum(min(t.ended, ends_at) - t.began for t in own))
    return round(seconds, 3)


def _identify_scripts(
    executions: Sequence[ScriptExecution], shipped: Mapping[str, str]
) -> tuple[dict[int, str], dict[int, SkillEdit]]:
    """Returns the script that each execution ran, and any edit to it, both keyed by the execution's `id`."""
    names, edits = {}, {}
    known: dict[tuple[str, str | None], tuple[str | None, SkillEdit | None]] = {}
    for execution in executions:
        file, text, name = execution.file, execution.text, execution.name
        if (file, text) not in known:
            name = name or (find_original(file, text, shipped) if text and len(known) < 100 else None)
            differs = name and text is not None and text != shipped.get(name)
            copy = None if execution.name else file
            edit = make_edit(name, shipped.get(name), text, copy) if name and differs else None
            known[file, text] = name, edit
        name, edit = known[file, text]
        if name:
            names[id(execution)] = name
        if edit:
            edits[id(execution)] = edit
    return names, edits


def _is_part_of_a_script(execution: ScriptExecution | None, names: Mapping[int, str]) -> bool:
    """What a skill's script starts, such as the user's tests, is no fallback of the agent's."""
    while execution and id(execution) not in names:
        execution = execution.within
    return execution is not None


def _command_index(execution: ScriptExecution, commands: Sequence[ToolUse]) -> int | None:
    """Finds the command that ran a script. An agent CLI may run several at once, in any order."""
    first, name = execution.command, execution.file.rpartition("/")[2]
    if first >= len(commands):
        return None
    # A command that began after both the script and the first command had ended cannot have run it.
    ended = max(execution.ended_at or math.inf, commands[first].at + commands[first].duration_sec - 0.002)
    latest = min(execution.at + 0.05, ended)
    begun = (n for n in range(first, min(first + 8, len(commands))) if commands[n].at <= latest)
    return next((n for n in begun if name in (commands[n].command or "")), first)


def _adjust_outcome(ending: ScriptOutcome, execution: ScriptExecution, tool: ToolUse | None) -> ScriptOutcome:
    if not execution.exists:
        return "crashed"
    if not execution.traced:
        return "failed" if tool and has_failed(tool) else ending
    if ending == "ok" or (tool and GUARD_MESSAGE_PREFIX not in tool.output):
        # An unchanged copy may crash just because the files beside the original are missing.
        return "failed" if ending == "crashed" and not execution.name else ending
    # Without output, an intended failure looks like any other. One that the guard caused does not count.
    return ending if ending == "crashed" and not tool else "unknown"


def _asks_for_help(execution: ScriptExecution) -> bool:
    return not execution.imported and any(arg in HELP_FLAGS for arg in execution.args[-1:])


def _runs_kill(tool: ToolUse) -> bool:
    steps = split_command(tool) if "kill" in (tool.command or "") else ()
    return any(words[0] in ("kill", "pkill", "killall") for words in steps)


def _is_timed_server(tool: ToolUse) -> bool:
    """Whether `timeout` ended a server, which prints or runs in the background, and not a hung script."""
    command = tool.command or ""
    return "timeout " in command and bool(tool.output.strip() or re.search(r"[^&>]&(?![&>])", command))


def _runs_inline_code(tool: ToolUse) -> bool:
    calls = (launched_commands(words)[-1] for words in split_command(tool))
    has_heredoc = "<<" in (tool.command or "")
    return any(inline_code_index(call) or (has_heredoc and list(call[1:]) == ["-"]) for call in calls)


def _has_inline_fallback(commands: Sequence[ToolUse], index: int | None) -> bool:
    """As in `fill.py || python3 -c ...`."""
    if index is None or "||" not in (command := commands[index].command or ""):
        return False
    fallback = replace(commands[index], command=command.partition("||")[2])
    calls = (launched_commands(words)[-1] for words in split_command(fallback))
    programs = ("python", "node", "cat", "curl")
    return any(inline_code_index(call) or program_name(call[0]) in programs for call in calls)


def _excuse_templates(runs: Sequence[TimedRun], skill: SkillSnapshot) -> Iterator[TimedRun]:
    """A template need not work until it has been filled in."""
    edited = {timed.run.path for timed in runs if timed.run.edited}
    templates = {path for path in edited if is_template(path, skill.body)}
    for timed in runs:
        is_unfilled = timed.run.path in templates and timed.run.went_wrong
        yield replace(timed, run=replace(timed.run, ending="unknown")) if is_unfilled else timed
