"""Saves the recording of a passing trial, and holds a live failure against its case's recording."""

import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from skillvigil.common.domain import Fault, Network, Skill
from skillvigil.common.errors import EnvironmentFault, InputError
from skillvigil.engine.job import Job
from skillvigil.masking import MIN_SECRET_LENGTH, Masker
from skillvigil.masking.credentials import is_secret_name
from skillvigil.mocks.differences import find_differences
from skillvigil.mocks.recording_writer import NotRecordable, write_recording
from skillvigil.mocks.redaction import Redactor
from skillvigil.parsing import display_path
from skillvigil.planning.plan import Plan
from skillvigil.records.atomic_write import write_atomically
from skillvigil.records.formats import Change
from skillvigil.skills.cases.recording_files import recording_file
from skillvigil.skills.cases.recordings import read_recording
from skillvigil.skills.loader import outside_references, paths_above, text_or_empty
from skillvigil.skills.scripts import find_scripts
from skillvigil.trial.result import TrialResult

_MAX_ROUNDS = 5
_REJECTIONS = (400, 401, 403, 406, 415, 422)

# Runs one more trial of the case, with this network. Returns None if the run has no trial left.
RunTrial = Callable[[Network], Awaitable[TrialResult | None]]


def save_recording(job: Job, result: TrialResult, plan: Plan, mask: Masker) -> TrialResult:
    """Returns the result with a note, or with the fault that kept it from being recorded."""
    target, root = job.target, _root_of(job, plan)
    file = recording_file(target.skill, job.case)
    if target.has_secret and not target.settings.record:
        note = "It was not recorded, since an account's answers may be personal. `record: true` allows it."
        return replace(result, evidence=result.evidence.with_note(note))
    try:
        if not Path(os.path.realpath(file.parent)).is_relative_to(os.path.realpath(root)):
            raise NotRecordable(f"{display_path(file.parent)} leads out of the repository")
        redactor = _make_redactor(job, result, mask)
        digest = _digest(target.skill, root)
        write_atomically(file, write_recording(result.exchanges, redactor, plan.today, digest))
    except (NotRecordable, EnvironmentFault) as error:
        reason = mask(f"it passed, but was not recorded: {error}")
        fault = Fault("case" if isinstance(error, NotRecordable) else "environment", reason)
        return replace(result, facts=replace(result.facts, fault=fault))
    note = f"Recorded in {mask(display_path(file))}."
    if error_status := next((one.status for one in result.exchanges if (one.status or 0) >= 400), None):
        note += f" It holds an answer with status {error_status}. If that is not usual, record it again."
    return replace(result, evidence=result.evidence.with_note(note))


async def find_change(job: Job, plan: Plan, mask: Masker, run_trial: RunTrial) -> Change | str | None:
    """Returns what has changed since the recording, or why that is not known. None without a recording."""
    try:
        if not (recording := read_recording(job.target.skill, job.case, _root_of(job, plan))):
            return None
    except InputError as error:
        return mask(str(error))
    if job.case.mcp and any(server.url for server in job.case.mcp.servers):
        return "a remote MCP server is not in the recording"
    day, needed = str(recording.network.recorded_on), 1 + plan.project.settings.confirm
    was_edited = recording.skill_digest != _digest(job.target.skill, _root_of(job, plan))
    if not (replayed := await _vote(run_trial, recording.network, needed)):
        return "its trials on the recording disagreed, or the budget ran out"
    if (outcome := replayed.outcome).status != "pass":
        if not was_edited and any(mock.status >= 400 for mock in recording.network.mocks):
            return "it fails on the recording too, but that holds an error status and may never have worked"
        # An agent may word a request in another way, so a new request alone says nothing about the skill.
        asks_otherwise = replayed.evidence.unanswered and was_edited
        has_failed = (outcome.status, outcome.blame) == ("fail", "skill") or asks_otherwise
        return Change("skill", day, (outcome.reason,)) if has_failed else outcome.reason
    for _ in range(needed):  # the agent may slip, and never make the recorded request
        if not (live := await run_trial(replace(job.case.network, mode="record"))):
            return "it passes on the recording, and then the budget ran out"
        redactor, has_failed = _make_redactor(job, live, mask), live.outcome.status == "fail"
        if not (
            found := find_differences(recording.network, live.exchanges, redactor, with_values=has_failed)
        ):
            continue
        # A recording holds no request headers, so it cannot show that an edit has broken one.
        if was_edited and any(exchange.status in _REJECTIONS for exchange in live.exchanges):
            return mask(f"the skill has been edited since, and the service rejects a request ({found[0]})")
        return Change("service", day, mask.all(found))
    return "it passes on the recording, but no difference in the service's answers was found"


async def _vote(run_trial: RunTrial, network: Network, needed: int) -> TrialResult | None:
    """An agent slips and a judge errs, so the passes or the others must lead by `needed`."""
    lead = 0
    for _ in range(_MAX_ROUNDS * needed):
        if not (result := await run_trial(network)):
            break
        if abs(lead := lead + (1 if result.outcome.status == "pass" else -1)) == needed:
            return result
    return None


def _root_of(job: Job, plan: Plan) -> Path:
    return job.target.skill.folder if job.target.skill.loose else plan.project.checkout.root


def _make_redactor(job: Job, result: TrialResult, mask: Masker) -> Redactor:
    target = job.target
    # A short value that is committed anyway, such as MAX_TOKENS=100, would only damage the answers.
    fixed = {name: text for name, text in target.settings.env.set.items() if len(text) >= MIN_SECRET_LENGTH}
    variables = {**fixed, **target.secrets}
    granted = [value.strip() for name, value in variables.items() if is_secret_name(name)]
    return Redactor(result.exchanges, mask, granted, has_account=target.has_secret)


def _digest(skill: Skill, root: Path) -> str:
    """Covers the shared files that the skill or its scripts name, since an edit to one is the skill's too."""
    digest = sha256(skill.body.encode(errors="replace"))
    scripts = [] if skill.loose else [skill.folder / path for path in sorted(find_scripts(skill))]
    named = set() if skill.loose else outside_references(skill)
    for script in scripts:
        text = text_or_empty(script)
        named |= paths_above(text, script.parent) | paths_above(text, skill.folder)
    shared = (path for path in named if path.is_relative_to(root) and os.path.isfile(path))  # noqa: PTH113 - never raises
    for file in (*scripts, *sorted(shared)):
        with suppress(OSError):
            digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:12]
