"""Looks for causes outside the skill: a service outage, no network, a full disk or a missing credential."""

import re
import signal
from dataclasses import replace

from skillvigil.common.domain import Fault, Transcript
from skillvigil.engine.network import NetworkChecker
from skillvigil.grading.command_analysis import has_failed
from skillvigil.planning.plan import Target
from skillvigil.records.history import CaseHistory
from skillvigil.sandbox.disk_limit import MAX_DISK, is_temp_disk_low
from skillvigil.trial.decide_verdict import decide
from skillvigil.trial.result import TrialResult

_DISK_FULL = re.compile("o space left on device|Disk quota exceeded")
# Only the shell's own report of SIGXFSZ, since a service may reject an upload with the same words.
_FILE_TOO_LARGE = re.compile(
    r"(?m): line \d+: +\d+ File size limit exceeded|^File size limit exceeded(?:$| ?\(core)"
)
_CREDENTIAL_NAME = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)


async def add_circumstances(
    result: TrialResult, target: Target, network: NetworkChecker, memory: CaseHistory | None
) -> TrialResult:
    env, facts = target.settings.env, result.facts
    failure = f"{facts.evidence} {result.outcome.reason}"
    unset = [name for name in env.optional if name not in target.secrets]
    has_key = any(map(_CREDENTIAL_NAME.search, env.set))  # such as a public demo key
    lacks = not (target.has_secret or has_key) or any(name in failure for name in unset)
    declares_none = not (env.required or env.optional or target.home_files)
    was_keyless = memory is not None and memory.passed_without_credential(if_unknown=declares_none)
    known = replace(facts.circumstances, lacks_credential=lacks, passed_without_credential=was_keyless)
    facts = replace(facts, circumstances=known)
    if result.outcome.status == "fail" and not (result.outcome.breach or facts.fault):
        is_live = result.evidence.network not in ("none", "mocks", "replay")
        services = target.settings.services if is_live else ()
        fault = _find_disk_fault(result.transcript) or await network.find_outage(services, fresh=True)
        facts = replace(facts, fault=fault)
        offline = replace(facts, circumstances=replace(known, offline=True))
        if is_live and decide(offline) != decide(facts) and await network.is_offline():
            facts = offline
    return replace(result, facts=facts, transcript=replace(result.transcript, fault=facts.fault))


def _find_disk_fault(transcript: Transcript) -> Fault | None:
    """Searches command output, since a program that fills the disk often frees the space again."""
    for tool in transcript.commands:
        # A log or manual that a command merely prints may contain the same words.
        if _DISK_FULL.search(tool.output) and (has_failed(tool) or is_temp_disk_low()):
            return Fault("environment", "the disk was full during a command")
        if tool.exit_code == 128 + signal.SIGXFSZ or _FILE_TOO_LARGE.search(tool.output):
            return Fault("environment", f"a file went past a trial's limit of {MAX_DISK >> 30} GiB")
    return None
