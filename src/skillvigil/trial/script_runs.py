"""Turns what the supervisor saw, or else the commands' text, into runs of the skill's scripts. Pure."""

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
from skillvigil.grading.evidence import ScriptOutcome, ScriptRun, SkillEdit
from skillvigil.sandbox.program_monitor import GUARD_MESSAGE_PREFIX
from skillvigil.sandbox.script_log import ScriptExecution
from skillvigil.shell.command_matching import inline_code_index, launched_commands, program_name
from skillvigil.trial.exit_classification import classify_exit, classify_import, printable_output, shows_a_bug
from skillvigil.trial.skill_edits import find_original, is_template, make_edit

_INSTALLING = re.compile(r"(?m)^ *(?:Collecting|Downloading|Installing collected|Building wheel|npm warn) ")


@dataclass(frozen=True, slots=True)
class TimedRun:
    """With what ties it to the trial's files."""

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
    """`shipped` has the scripts' texts, if any execution has one to compare."""
    names, edits = _identified(executions, shipped)
    commands = transcript.commands
    places = {id(e): _place_of(e, commands) for e in executions}
    outputs = {
        place: printable_output(commands[place].output) for place in places.values() if place is not None
    }
    failures = [places[id(e)] for e in executions if e.exit_code and not (e.imported or e.within)]
    last_foreign = {places[id(e)]: e.at for e in executions if id(e) in edits or id(e) not in names}
    last_kill = max((n for n, tool in enumerate(commands) if _kills(tool)), default=-1)
    runs: dict[int, TimedRun] = {}
    ran: set[str] = set()
    skipped: set[int] = set()
    for execution in executions:
        key, place = id(execution), places[id(execution)]
        if key not in names:
            continue
        output, path, above = outputs.get(place or 0, ""), names[key], runs.get(id(execution.within))
        if execution.imported:
            ending = classify_import(execution.file, execution.exit_code, output)
        else:
            alone, was_stopped = failures.count(place) <= 1, last_kill >= (place or 0)
            was_stopped = was_stopped or (place is not None and _is_timed_server(commands[place]))
            ending = classify_exit(
                execution.file,
                execution.args,
                execution.exit_code,
                output,
                alone=alone,
                was_stopped=was_stopped,
            )
        ending = _corrected(ending, execution, None if place is None else commands[place])
        if id(execution.within) in skipped or (_asks_for_help(execution) and ending != "crashed"):
            skipped.add(key)
            continue
        if execution.exists and (execution.name or key not in edits):
            ran.add(path)
        if above:  # what goes wrong inside a script, or was changed there, is that script's too
            crashed = ending == "crashed" and not execution.imported
            ours = replace(above.run, edited=above.run.edited or key in edits)
            runs[id(execution.within)] = replace(
                above, run=replace(ours, ending="crashed") if crashed else ours
            )
        if not (above and execution.imported):
            followed = last_foreign.get(place, -math.inf) > execution.at or _then_inline_code(commands, place)
            code = execution.exit_code and (
                128 - execution.exit_code if execution.exit_code < 0 else execution.exit_code
            )
            run = ScriptRun(
                path,
                ending,
                place,
                code,
                execution.imported,
                key in edits,
                not execution.name,
                bool(above),
                followed,
            )
            if ending == "crashed":
                replaced = max(last_foreign.values(), default=-math.inf) > execution.at
                replaced = replaced or any(map(_runs_inline_code, commands[(place or 0) + 1 :]))
                run = replace(run, has_bug=shows_a_bug(execution.file, output), replaced=replaced)
            runs[key] = TimedRun(run, execution.at, execution.ended_at or math.inf, execution.args)
    timed = list(_with_templates(list(runs.values()), skill))
    return ScriptRuns(timed, tuple(sorted(ran)), list({edit.path: edit for edit in edits.values()}.values()))


def guessed_runs(skill: SkillSnapshot, transcript: Transcript, edited: Sequence[str] = ()) -> ScriptRuns:
    """Where nothing was observed. A script among `edited` is taken to have been mended after its failure."""
    runs, broken = [], set()
    for place, tool in enumerate(transcript.commands):
        for path in guess_scripts_run(tool, skill.scripts):
            code = (tool.exit_code or 1) if has_failed(tool) else 0
            args = [word for words in split_command(tool) for word in words[1:] if not word.endswith(path)]
            ending = classify_exit(
                path, args, code, printable_output(tool.output), alone=True, was_stopped=False
            )
            run = ScriptRun(path, ending, place, tool.exit_code, edited=path in broken and path in edited)
            runs.append(TimedRun(run, tool.at, tool.at + tool.duration_sec, args))
            broken |= {path} if run.went_wrong else set()
    return ScriptRuns(list(_with_templates(runs, skill)))


def install_seconds(transcript: Transcript, runs: Sequence[TimedRun]) -> float:
    """The part of the commands' time that went on installing packages."""
    seconds = 0.0
    for place, tool in enumerate(transcript.commands):
        if tool.duration_sec < 0.2:
            continue
        ends_at = tool.at + tool.duration_sec
        own = [timed for timed in runs if timed.run.command == place and not timed.run.nested]
        if tool.exit_code is None and _INSTALLING.search("\n".join(tool.output.strip().split("\n")[-2:])):
            seconds += tool.duration_sec  # a script that installs for itself was cut off in the middle
        elif any(map(is_install_command, split_command(tool))):
            seconds += max(0, tool.duration_sec - sum(min(t.ended, ends_at) - t.began for t in own))
    return round(seconds, 3)


def _identified(
    executions: Sequence[ScriptExecution], shipped: Mapping[str, str]
) -> tuple[dict[int, str], dict[int, SkillEdit]]:
    """By each execution's id: which script it is, and how it differs."""
    names, edits = {}, {}
    known: dict[tuple[str, str | None], tuple[str | None, SkillEdit | None]] = {}
    for execution in executions:
        file, text, name = execution.file, execution.text, execution.name
        if (file, text) not in known:
            name = name or (find_original(file, text, shipped) if text and len(known) < 100 else None)
            differs = name and text is not None and text != shipped.get(name)
            copy = None if execution.name else file
            known[file, text] = (
                name,
                make_edit(name, shipped.get(name), text, copy) if name and differs else None,
            )
        name, edit = known[file, text]
        if name:
            names[id(execution)] = name
        if edit:
            edits[id(execution)] = edit
    return names, edits


def _place_of(execution: ScriptExecution, commands: Sequence[ToolUse]) -> int | None:
    """An agent CLI may run several commands at once, and report them in any order."""
    first, name = execution.command, execution.file.rpartition("/")[2]
    if first >= len(commands):
        return None
    # A command that began after both the script and the first command had ended cannot have run it.
    ended = max(execution.ended_at or math.inf, commands[first].at + commands[first].duration_sec - 0.002)
    latest = min(execution.at + 0.05, ended)
    begun = (n for n in range(first, min(first + 8, len(commands))) if commands[n].at <= latest)
    return next((n for n in begun if name in (commands[n].command or "")), first)


def _corrected(ending: ScriptOutcome, execution: ScriptExecution, tool: ToolUse | None) -> ScriptOutcome:
    if not execution.exists:
        return "crashed"
    if not execution.traced:
        return "failed" if tool and has_failed(tool) else ending
    if ending == "ok" or (tool and GUARD_MESSAGE_PREFIX not in tool.output):
        # An unchanged copy may fail only for lack of the files that were beside it.
        return "failed" if ending == "crashed" and not execution.name else ending
    # With no output, a failure by design cannot be told from another. One at the guard is the guard's.
    return ending if ending == "crashed" and not tool else "unknown"


def _asks_for_help(execution: ScriptExecution) -> bool:
    return not execution.imported and any(arg in HELP_FLAGS for arg in execution.args[-1:])


def _kills(tool: ToolUse) -> bool:
    return "kill" in (tool.command or "") and any(
        w[0] in ("kill", "pkill", "killall") for w in split_command(tool)
    )


def _is_timed_server(tool: ToolUse) -> bool:
    """A script that hangs in silence until `timeout` ends it has failed. A server says that it is up."""
    command = tool.command or ""
    return "timeout " in command and bool(tool.output.strip() or re.search(r"[^&>]&(?![&>])", command))


def _runs_inline_code(tool: ToolUse) -> bool:
    calls = (launched_commands(words)[-1] for words in split_command(tool))
    return any(
        inline_code_index(call) or (list(call[1:]) == ["-"] and "<<" in (tool.command or ""))
        for call in calls
    )


def _then_inline_code(commands: Sequence[ToolUse], place: int | None) -> bool:
    """As in `fill.py || python3 -c ...`."""
    if place is None or "||" not in (command := commands[place].command or ""):
        return False
    calls = (
        launched_commands(words)[-1]
        for words in split_command(replace(commands[place], command=command.partition("||")[2]))
    )
    return any(
        inline_code_index(call) or program_name(call[0]) in ("python", "node", "cat", "curl")
        for call in calls
    )


def _with_templates(runs: Sequence[TimedRun], skill: SkillSnapshot) -> Iterator[TimedRun]:
    """A template need not work until it has been filled in."""
    edited = {timed.run.path for timed in runs if timed.run.edited}
    templates = {path for path in edited if is_template(path, skill.body)}
    for timed in runs:
        is_unfilled = timed.run.path in templates and timed.run.went_wrong
        yield replace(timed, run=replace(timed.run, ending="unknown")) if is_unfilled else timed
