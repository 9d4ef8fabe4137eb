"""Reads the facts for the status table off a trial. Pure."""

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
from skillvigil.grading.evidence import Evidence
from skillvigil.grading.judge import Judgement
from skillvigil.grading.judge_quotes import contains_quote
from skillvigil.grading.script_output import script_output
from skillvigil.grading.symptoms import detect_symptom
from skillvigil.trial.missing_requirements import MissingRequirement, find_missing_requirement

_PROVIDERS_ERROR = re.compile(
    r"(?i)(?:service|server|model|api|provider|engine|we)s?(?: is| are|'re)? (?:currently |temporarily )*"
    r"(?:overloaded|unavailable|at capacity)|^\W*(?:error\W*)?overloaded|overloaded_error"
    r"|rate.limit (?:was |has been )?(?:exceeded|reached)|(?:exceeded|reached|hit) .{0,20}rate.limit"
    r"|rate.limited|too many requests|internal server error|^api error|upstream (?:connect )?error"
)
_ABOUT_AN_OUTAGE = re.compile(r"(?i)overloaded|unavailable|rate.limit|too many requests|\b(?:429|50[0234])\b")


@dataclass(frozen=True, slots=True)
class Circumstances:
    """What the run knows and the trial does not show. It is stored, so that `grade` decides alike."""

    offline: bool = False
    lacks_credential: bool = False
    passed_without_credential: bool = False  # in an earlier run
    excuse: Fault | None = None  # why a failure would say nothing about the skill


@dataclass(frozen=True, slots=True)
class Facts:
    """What is known of one trial. The defaults say that nothing was in the way."""

    skip: Outcome | None = None
    unreadable: str | None = None  # the skill's file
    fault: Fault | None = None  # of the case, the environment or the agent
    by_probe: bool = False
    slow_commands: bool = False
    slow_installs: bool = False
    timed_out: bool = False
    checks: tuple[CheckResult, ...] = ()
    judge_fault: Fault | None = None
    verdict: Verdict | None = None
    judge_is_optional: bool = False  # the case has only checks, and their pass is in doubt
    missing: MissingRequirement | None = None
    crashed: bool = False  # a script of the skill did, and never ran well afterwards
    workaround: str | None = None  # how the agent got past such a crash
    diff: str = ""
    quote_unproven: bool = False  # its scripts ended badly, and the verdict does not rest on their output
    checks_unproven: bool = False  # likewise, what the checks looked for
    symptom: Symptom | None = None  # as the commands' output shows it
    evidence: str = ""  # from the commands' output
    circumstances: Circumstances = Circumstances()

    def check(self, is_it: Callable[[CheckResult], object]) -> CheckResult | None:
        return next(filter(is_it, self.checks), None)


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
    # Checks that seek no text or file cannot say. A failure that reads like a report then gets the doubt.
    looks_meant = bool(output.strip() or evidence.written_by_scripts) and not (evidence.crashes or symptom)
    return Facts(
        fault=transcript.fault or _error_as_reply(skill, case, transcript),
        slow_commands=commands_were_slow(transcript, evidence.install_sec),
        slow_installs=evidence.install_sec > transcript.duration_sec / 4,
        timed_out=transcript.timed_out,
        checks=checks,
        judge_fault=judgement.fault,
        verdict=verdict,
        missing=find_missing_requirement(skill, transcript, evidence),
        crashed=bool(evidence.crashes),
        workaround=None if case.negative else _workaround(evidence),
        diff=evidence.diff,
        quote_unproven=in_doubt and not rests_on_scripts,
        checks_unproven=in_doubt and not (all(answers) if answers else looks_meant),
        symptom=symptom,
        evidence=shown,
        circumstances=circumstances,
    )


def _workaround(evidence: Evidence) -> str | None:
    for crash in evidence.crashes:
        later = evidence.runs[evidence.runs.index(crash) + 1 :]
        if any(run.edited and run.path == crash.path and run.ending != "crashed" for run in later):
            return f"{crash.path} crashed as it is shipped, and worked only after the agent's edit"
        if any(run.copied and run.path == crash.path and run.ending == "ok" for run in later):
            return f"{crash.path} crashed as it is shipped, and worked only in the agent's copy of the skill"
        if crash.made_instead:
            return f"{crash.path} crashed, and the agent wrote {crash.made_instead} some other way"
    return None


def _error_as_reply(skill: SkillSnapshot, case: Case, transcript: Transcript) -> Fault | None:
    """Some gateways answer 200, with their error as the model's words."""
    reply = transcript.answers.rpartition("\n\n")[2].strip()
    sign = _PROVIDERS_ERROR.search(reply) if len(reply) <= 300 else None
    if not sign or any(map(has_failed, transcript.commands)):
        return None
    # The agent may be passing on what the skill's service said, or what it was asked about.
    sources = (case.prompt, *case.expect, *(tool.output for tool in transcript.tools if not tool.skill))
    if any(map(_ABOUT_AN_OUTAGE.search, sources)) or sign[0].lower() in skill.body.lower():
        return None
    return Fault("agent", f'the model\'s reply was an error: "{one_line(reply, 300)}"')
