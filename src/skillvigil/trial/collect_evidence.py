"""Collects a trial's script runs, edits to the skill and changed files, before its workspace is removed."""

import asyncio
import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from skillvigil.agents.recorder import Recorder
from skillvigil.common.domain import Case, SkillSnapshot, Transcript
from skillvigil.common.text import cut_middle, pluralize
from skillvigil.grading.command_analysis import paths_mentioned_in
from skillvigil.grading.evidence import Evidence, MadeFile, ScriptRun, SkillEdit
from skillvigil.masking import Masker
from skillvigil.sandbox.host_log import HostLog
from skillvigil.sandbox.script_log import ScriptLog
from skillvigil.sandbox.workspace import Workspace
from skillvigil.skills.loader import SCRIPT_SUFFIXES
from skillvigil.trial.changed_files import (
    MAX_LISTED,
    ChangedFile,
    FileSearch,
    find_changed,
    read_file,
    select_files,
)
from skillvigil.trial.contacted_hosts import list_connections
from skillvigil.trial.exit_classification import printable_output
from skillvigil.trial.script_runs import ScriptRuns, TimedRun, guessed_runs, install_seconds, observed_runs
from skillvigil.trial.shared_files import find_shared_file
from skillvigil.trial.skill_edits import make_edit, mode_edit

_MAX_SCRIPT_BYTES = 256 * 1024  # the same limit as in the supervisor
_MAX_EDITS = 20
_CLOCK_TICK = 0.01  # the resolution of file timestamps, in seconds
_MAX_DIFF = 8000
_SUGGEST_SETUP_SEC = 10
_SETTINGS = re.compile(r"(?i)(?<![a-z])(?:config|settings|credentials|env)(?![a-z])")
_NOT_FOUND = re.compile(r"(?m)^.*(?:No such file|ENOENT).*")
_SUDO = re.compile(rb"(?m)^[\s$`]*sudo |[\"']sudo[\"']|&& sudo ")
_DOCUMENTED = re.compile(r"(?m)(?:^|[\s`\"'])(?:\./)?(scripts/[\w./-]{1,200}\w)")


def start_observing(skill: SkillSnapshot, workspace: Workspace, recorder: Recorder) -> ScriptLog:
    watched = (*skill.scripts, *_documented_but_absent(skill))
    scripts = {Path(os.path.normpath(workspace.skill_dir / script)): script for script in watched}
    folders = [workspace.root, *([Path("/tmp")] if workspace.snapshot.sandboxed else [])]
    log = workspace.script_log = ScriptLog(scripts, folders, lambda: recorder.commands)
    if scripts and not workspace.snapshot.sandboxed and _uses_sudo(skill, workspace):
        log.unobserved = "the skill uses sudo, which does not work in an observed process"
    elif scripts or workspace.snapshot.sandboxed:  # outside the sandbox, observing would take away `sudo`
        log.hosts = HostLog(lambda: recorder.commands)
    return log


def _documented_but_absent(skill: SkillSnapshot) -> set[str]:
    """Returns the scripts that SKILL.md names but the skill lacks: deleted ones, or the user's own."""
    paths = (path for path in _DOCUMENTED.findall(skill.body) if path.endswith(SCRIPT_SUFFIXES))
    return {path for path in paths if ".." not in path} - set(skill.scripts)


def evidence_from_log(skill: SkillSnapshot, transcript: Transcript) -> Evidence:
    """Infers the evidence of a trial for which only the transcript is available."""
    runs = guessed_runs(skill, transcript).timed
    return Evidence(runs=tuple(timed.run for timed in runs), install_sec=install_seconds(transcript, runs))


async def collect_evidence(
    skill: SkillSnapshot,
    case: Case,
    transcript: Transcript,
    workspace: Workspace,
    log: ScriptLog,
    has_secret: bool,
) -> tuple[Evidence, dict[str, bytes]]:
    """Returns the evidence and the files for the judge, both masked. `transcript` must be unmasked."""
    if log.started_at is None:  # no process was started
        return Evidence(ran=(), network=case.network.mode), {}
    await workspace.stop()
    mask = workspace.snapshot.mask
    evidence, found = await asyncio.to_thread(_examine_workspace, skill, case, transcript, workspace, log)
    contents, kept, notes = await select_files(found, mask, has_secret)
    files = (MadeFile(mask(file.path), file.size, mask(file.path) in kept) for file in found)
    listed = sorted(files, key=lambda file: not file.kept)[:MAX_LISTED]
    evidence = replace(evidence, files=tuple(listed), notes=(*evidence.notes, *notes))
    if workspace.gateway:
        from skillvigil.trial.gateway_evidence import add_gateway_log

        evidence = add_gateway_log(evidence, case, workspace.gateway, mask)
    return _mask_evidence(evidence, mask), contents


def _examine_workspace(
    skill: SkillSnapshot, case: Case, transcript: Transcript, workspace: Workspace, log: ScriptLog
) -> tuple[Evidence, list[ChangedFile]]:
    """Returns the evidence without its `files`, and the changed files, the most important first."""
    search = find_changed(_folders_to_search(workspace), log.started_at or 0)
    left, found = _find_edits(search, skill, workspace, transcript)
    left = {**_find_mode_edits(search, skill, workspace, log), **left}
    if log.unobserved:
        runs = guessed_runs(skill, transcript, [edit.path for edit in left])
    else:
        needs_texts = any(execution.text is not None for execution in log.executions)
        shipped = _shipped_texts(skill.scripts if needs_texts else (), workspace)
        made = {file.path for file in search.files}
        absent = _documented_but_absent(skill) - made
        users_own = {path for path in absent if os.path.lexists(workspace.host_path(workspace.cwd) / path)}
        executions = [execution for execution in log.executions if execution.name not in users_own]
        runs = observed_runs(executions, skill, shipped, transcript)
    by_scripts = {file.path for file in search.files if file.size and _changed_during(runs.timed, file)}
    edits = {edit: file for edit, file in left.items() if not (file and file.path in by_scripts)}
    found = _rank_files([file for file in found if file not in edits.values()], case, transcript)
    inputs = {file.target for file in case.files}
    by_agent = [file for file in found if file.path not in by_scripts and file.path not in inputs]
    # The skill may tell the agent to fill in its settings.
    configs = {e for e in edits if _SETTINGS.search(e.path) and paths_mentioned_in(skill.body, [e.path])}
    fixes = {edit: file for edit, file in edits.items() if edit not in configs}
    timed = _mark_workarounds(runs, fixes, by_agent, transcript)
    evidence = Evidence(
        ran=runs.ran,
        runs=tuple(reversed(dict.fromkeys(reversed(timed)))),  # a loop may run one script a thousand times
        edits=tuple({edit.path: edit for edit in (*edits, *runs.edits)}.values())[:_MAX_EDITS],
        written_by_scripts=tuple(file.path for file in found[:MAX_LISTED] if file.path in by_scripts),
        install_sec=install_seconds(transcript, runs.timed),
        connections=list_connections(log.hosts, workspace.snapshot.mask),
    )
    notes = (*search.notes, *_notes(evidence, log, len(found)))
    return replace(
        evidence, notes=notes, shared_file=find_shared_file(transcript, evidence, workspace)
    ), found


def _folders_to_search(workspace: Workspace) -> dict[Path, str]:
    folders = {workspace.host_path(workspace.cwd): ""}
    if workspace.spec.skill and not workspace.skill_dir.is_relative_to(workspace.cwd):
        folders[workspace.host_path(workspace.skill_dir)] = "$SKILL_DIR/"
    return {**folders, workspace.folder / "tmp": "$TMPDIR/"}


def _find_edits(
    search: FileSearch, skill: SkillSnapshot, workspace: Workspace, transcript: Transcript
) -> tuple[dict[SkillEdit, ChangedFile | None], list[ChangedFile]]:
    """Returns the edits in the skill's folder with their files, and all files whose content changed."""
    if not (original := workspace.skill_source):
        return {}, search.files
    own = workspace.host_path(workspace.skill_dir)
    edits: dict[SkillEdit, ChangedFile | None] = {}
    unchanged = set()
    outputs = (printable_output(tool.output) for tool in transcript.commands)
    not_found = " ".join(line for output in outputs for line in _NOT_FOUND.findall(output))
    # If the agent works in the skill's folder, a new script there is its own work, not an edit.
    works_there = workspace.cwd == workspace.skill_dir
    for file in [file for file in search.files if file.real.is_relative_to(own)][:MAX_LISTED]:
        path = file.real.relative_to(own).as_posix()
        old, new = (_read_inside(folder, path) for folder in (original, own))
        is_new_script = path.endswith(SCRIPT_SUFFIXES) and not (works_there and "/" not in path)
        was_missed = bool(paths_mentioned_in(not_found, [path])) and not works_there
        if old == new and old is not None:
            unchanged.add(file)
        elif new is not None and b"\0" not in new and (old is not None or is_new_script or was_missed):
            edits[make_edit(path, _decode(old), _decode(new))] = file
    for path in skill.scripts:
        is_gone = not path.startswith("../") and not os.path.lexists(own / path)
        if is_gone and (old := _read_inside(original, path)) is not None:
            edits[make_edit(path, _decode(old), None)] = None
    return edits, [file for file in search.files if file not in unchanged]


def _find_mode_edits(
    search: FileSearch, skill: SkillSnapshot, workspace: Workspace, log: ScriptLog
) -> dict[SkillEdit, ChangedFile]:
    """Finds the scripts that could not be started until the agent ran `chmod`."""
    own = workspace.host_path(workspace.skill_dir)
    refused = {own / e.name: e.name for e in log.executions if e.name and e.exit_code == 126}
    changed = (file for file in search.files if file.real in refused and os.access(file.real, os.X_OK))
    return {edit: file for file in changed if (edit := mode_edit(refused[file.real], skill.body))}


def _shipped_texts(scripts: Sequence[str], workspace: Workspace) -> dict[str, str]:
    texts = {}
    shared = workspace.snapshot.repo_dir / workspace.skill_dir.relative_to(workspace.repo)
    for script in scripts:
        paths = (os.path.realpath(folder / script) for folder in (workspace.skill_source, shared) if folder)
        file = next((Path(path) for path in paths if os.path.isfile(path)), None)  # noqa: PTH113
        if file and file.is_relative_to(workspace.snapshot.scratch):  # a symlink could point anywhere
            with file.open("rb") as stream:
                texts[script] = stream.read(_MAX_SCRIPT_BYTES).decode(errors="replace")
    return texts


def _read_inside(folder: Path, path: str) -> bytes | None:
    """Follows no symlink. A path from the trial may pass through one in the skill, and lead anywhere."""
    file = folder.resolve() / path
    return read_file(file, _MAX_SCRIPT_BYTES) if Path(os.path.realpath(file)) == file else None


def _decode(data: bytes | None) -> str | None:
    return None if data is None else data.decode(errors="replace")


def _uses_sudo(skill: SkillSnapshot, workspace: Workspace) -> bool:
    folder = workspace.spec.skill
    texts = (read_file(folder / script, _MAX_SCRIPT_BYTES) or b"" for script in skill.scripts if folder)
    return any(map(_SUDO.search, (skill.body.encode(), *texts)))


def _changed_during(runs: Sequence[TimedRun], file: ChangedFile) -> bool:
    own = (timed for timed in runs if not timed.run.edited)
    return any(timed.began <= time <= timed.ended for timed in own for time in file.times)


def _rank_files(files: Sequence[ChangedFile], case: Case, transcript: Transcript) -> list[ChangedFile]:
    """Files that the case or the answer names come first. Temporary files are dropped unless named."""

    def words(*texts: object) -> set[str]:
        return set(re.findall(r"[\w.+-]*\w", " ".join(map(str, texts))))

    asked = words(case.prompt, case.expect, [check.options for check in case.checks], transcript.answers)
    typed = words(*(f"{tool.args} {tool.output[-2000:]}" for tool in transcript.tools if not tool.skill))

    def rank(file: ChangedFile) -> tuple[bool, bool, bool, int, str]:
        name = words(file.real.name)
        is_code = file.path.endswith(SCRIPT_SUFFIXES)
        return not name <= asked, is_code, not name <= typed, file.path.count("/"), file.path

    wanted = (f for f in files if not f.path.startswith("$TMPDIR/") or words(f.real.name) <= asked | typed)
    return sorted(wanted, key=rank)


def _mark_workarounds(
    runs: ScriptRuns,
    edits: Mapping[SkillEdit, ChangedFile | None],
    others: Sequence[ChangedFile],
    transcript: Transcript,
) -> list[ScriptRun]:
    """Marks the runs where, after a crash, the agent edited the skill or wrote the script's result."""
    edited_at = [file.times[1] for file in edits.values() if file]
    by_name = {file.real.name: file for file in reversed(others)}
    crashed_at: dict[str, float] = {}
    marked = []
    for timed in runs.timed:
        run = timed.run
        since = crashed_at.get(run.path, math.inf)
        if any(since < time <= timed.began + _CLOCK_TICK for time in edited_at):
            run = replace(run, edited=True)
        elif run.ending == "crashed" and not run.edited:
            crashed_at.setdefault(run.path, timed.ended)
            given = (by_name.get(re.split("[/=]", arg)[-1]) for arg in timed.args)
            later = (file.path for file in given if file and file.size and file.times[1] > timed.ended)
            later = (path for path in later if not _was_written_before(path, run, transcript))
            run = replace(run, made_instead=next(later, None))
        marked.append(run)
    return marked


def _was_written_before(path: str, run: ScriptRun, transcript: Transcript) -> bool:
    """A file that the agent wrote before the run is the script's input, which the agent may correct."""
    *earlier, own = [tool.command or "" for tool in transcript.commands[: (run.command or 0) + 1]] or [""]
    typed = " ".join([*earlier, own.partition(run.path.rpartition("/")[2])[0]])
    return bool(re.search(rf"(?:>|\btee) *\S*{re.escape(path.rpartition('/')[2])}", typed))


def _notes(evidence: Evidence, log: ScriptLog, files: int) -> Iterator[str]:
    if log.unobserved:
        yield f"Which scripts ran was read off the commands' text, since {log.unobserved}."
    if files > MAX_LISTED:
        yield f"Only {MAX_LISTED} of {pluralize(files, 'file')} are listed."
    if evidence.install_sec >= _SUGGEST_SETUP_SEC:
        yield f"{evidence.install_sec:.0f} s went on installing packages; `setup` would do that once."


def _mask_evidence(evidence: Evidence, mask: Masker) -> Evidence:
    runs = (replace(run, made_instead=run.made_instead and mask(run.made_instead)) for run in evidence.runs)
    return replace(
        evidence,
        runs=tuple(runs),
        edits=tuple(SkillEdit(mask(e.path), cut_middle(mask(e.diff), _MAX_DIFF)) for e in evidence.edits),
        written_by_scripts=mask.all(evidence.written_by_scripts),
        notes=mask.all(evidence.notes),
        shared_file=mask(evidence.shared_file),
    )
