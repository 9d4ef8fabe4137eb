"""Reduces a trial's transcript, evidence, checks and verdict to the facts that `decide` needs."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from skillvigil.common.domain import (
    Case,
    CheckResult,
    Fault,
    Outcome,
    SkillSnapshot,
    Symptom,
    Transcript,
    Verdict,
)
from skillvigil.common.text import one_line
from skillvigil.grading.command_analysis import commands_were_slow, has_failed
from skillvigil.grading.error_signs import has_error_message
from skillvigil.grading.evidence import Evidence
from skillvigil.grading.judge import Judgement
from skillvigil.grading.judge_quotes import contains_quote
from skillvigil.grading.mcp_calls import ServerFault, find_server_fault
from skillvigil.grading.observed_programs import find_notices
from skillvigil.grading.script_output import script_output
from skillvigil.grading.symptoms import detect_symptom
from skillvigil.trial.failing_host import HostFailure, find_host_failure
from skillvigil.trial.missing_requirements import MissingRequirement, find_missing_requirement
from skillvigil.trial.network_gaps import NetworkGap, find_network_gap

_PROVIDER_ERROR = re.compile(
    r"(?i)(?:service|server|model|api|provider|engine|we)s?(?: is| are|'re)? (?:currently |temporarily )*"
    r"(?:overloaded|unavailable|at capacity)|^\W*(?:error\W*)?overloaded|overloaded_error"
    r"|rate.limit (?:was |has been )?(?:exceeded|reached)|(?:exceeded|reached|hit) .{0,20}rate.limit"
    r"|rate.limited|too many requests|internal server error|^api error|upstream (?:connect )?error"
)
_ABOUT_AN_OUTAGE = re.compile(r"(?i)overloaded|unavailable|rate.limit|too many requests|\b(?:429|50[0234])\b")


@dataclass(frozen=True, slots=True)
class Circumstances:
    """Facts from outside the trial. They are stored, so that `grade` later reaches the same outcome."""

    offline: bool = False
    lacks_credential: bool = False
    passed_without_credential: bool = False  # in an earlier run
    excuse: Fault | None = None  # why a failure would say nothing about the skill


@dataclass(frozen=True, slots=True)
class Facts:
    """Everything that decides one trial's outcome. The defaults describe a trial with no problem."""

    skip: Outcome | None = None
    unreadable: str | None = None  # why SKILL.md cannot be read
    fault: Fault | None = None  # of the case, the environment or the agent
    server_fault: ServerFault | None = None  # set if `fault` is that of an MCP server
    by_probe: bool = False
    slow_commands: bool = False
    slow_installs: bool = False
    timed_out: bool = False
    checks: tuple[CheckResult, ...] = ()
    judge_fault: Fault | None = None
    verdict: Verdict | None = None
    judge_is_optional: bool = False  # the case has only checks, and their pass is in doubt
    missing: MissingRequirement | None = None
    scripts_unused: bool = False  # the case asks for the skill's scripts, and none ran
    crashed: bool = False  # a script of the skill crashed, and never succeeded afterwards
    workaround: str | None = None  # how the agent got past such a crash
    diff: str = ""
    quote_unproven: bool = False  # the scripts failed, and the judge's quote is not from their output
    checks_unproven: bool = False  # the scripts failed, and what the checks matched is not from them
    symptom: Symptom | None = None  # as the commands' output shows it
    evidence: str = ""  # from the commands' output
    host_failure: HostFailure | None = None
    shared_file: str = ""
    network_gap: NetworkGap | None = None
    circumstances: Circumstances = Circumstances()

    def check(self, predicate: Callable[[CheckResult], object]) -> CheckResult | None:
        return next(filter(predicate, self.checks), None)


def gather_facts(
    skill: SkillSnapshot,
    case: Case,
    transcript: Transcript,
    evidence: Evidence,
    checks: tuple[CheckResult, ...],
    judgement: Judgement,
    circumstances: Circumstances,
) -> Facts:
    symptom, shown = detect_symptom(transcript, evidence)
    in_doubt = evidence.scripts_failed and not case.negative
    output = script_output(transcript, evidence) if in_doubt else ""
    verdict = judgement.verdict
    rests_on_scripts = verdict and (
        contains_quote(output, verdict.quote)
        or not set(judgement.quoted_files).isdisjoint(evidence.written_by_scripts)
    )
    answers = {check.from_scripts for check in checks} - {None}
    # If no check matches text or a file, a failure whose output looks like a report is taken as intended.
    looks_intended = bool(output.strip() or evidence.written_by_scripts) and not (evidence.crashes or symptom)
    # A scanner exits 1 when it finds something, and the case may say what it must then print.
    prints_expected = any(c.type == "script_output" and c.passed and c.from_scripts for c in checks)
    in_doubt = in_doubt and not (prints_expected and looks_intended and not has_error_message(output))
    return Facts(
        fault=transcript.fault or _provider_error_in_reply(skill, case, transcript),
        server_fault=find_server_fault(transcript),
        slow_commands=commands_were_slow(transcript, evidence.install_sec),
        slow_installs=evidence.install_sec > transcript.duration_sec / 4,
        timed_out=transcript.timed_out,
        checks=checks,
        judge_fault=judgement.fault,
        verdict=verdict,
        missing=find_missing_requirement(skill, transcript, evidence),
        scripts_unused=case.needs_script and _no_script_ran(transcript, evidence),
        crashed=bool(evidence.crashes),
        workaround=None if case.negative else _find_workaround(evidence),
        diff=evidence.diff,
        quote_unproven=in_doubt and not rests_on_scripts,
        checks_unproven=in_doubt and not (all(answers) if answers else looks_intended),
        symptom=symptom,
        evidence=shown,
        host_failure=None if case.negative else find_host_failure(transcript, evidence),
        shared_file=evidence.shared_file,
        network_gap=find_network_gap(evidence),
        circumstances=circumstances,
    )


def _no_script_ran(transcript: Transcript, evidence: Evidence) -> bool:
    if evidence.ran is None:  # only the commands' text can tell, if the agent reports them
        return not (evidence.runs or find_notices(transcript, "tools_unreported"))
    return not (evidence.ran or evidence.crashes)  # a script that is missing crashes without running


def _find_workaround(evidence: Evidence) -> str | None:
    for crash in evidence.crashes:
        later = evidence.runs[evidence.runs.index(crash) + 1 :]
        if any(run.edited and run.path == crash.path and run.ending != "crashed" for run in later):
            return f"{crash.path} crashed as it is shipped, and worked only after the agent's edit"
        if any(run.copied and run.path == crash.path and run.ending == "ok" for run in later):
            return f"{crash.path} crashed as it is shipped, and worked only in the agent's copy of the skill"
        if crash.made_instead:
            return f"{crash.path} crashed, and the agent wrote {crash.made_instead} some other way"
    return None


def _provider_error_in_reply(skill: SkillSnapshot, case: Case, transcript: Transcript) -> Fault | None:
    """Some gateways answer with status 200, and put their error in the model's reply."""
    reply = transcript.answers.rpartition("\n\n")[2].strip()
    match = _PROVIDER_ERROR.search(reply) if len(reply) <= 300 else None
    if not match or any(map(has_failed, transcript.commands)):
        return None
    # The agent may be repeating what the skill's service said, or what it was asked about.
    sources = (case.prompt, *case.expect, *(tool.output for tool in transcript.tools if not tool.skill))
    if any(map(_ABOUT_AN_OUTAGE.search, sources)) or match[0].lower() in skill.body.lower():
        return None
    return Fault("agent", f'the model\'s reply was an error: "{one_line(reply, 300)}"')
