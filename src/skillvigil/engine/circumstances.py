"""Before a skill is blamed: is a service down, the runner offline, the disk full or a credential missing?"""

import re
import signal
from dataclasses import replace

from skillvigil.domain import Fault, Transcript
from skillvigil.engine.network import Network
from skillvigil.engine.planning.plan import Target
from skillvigil.grading.commands import has_failed
from skillvigil.records.history import Memory
from skillvigil.sandbox.disk import MAX_DISK, could_be_filled
from skillvigil.trial.decide import decide
from skillvigil.trial.result import TrialResult

_NO_ROOM = re.compile("o space left on device|Disk quota exceeded")
# As a shell reports SIGXFSZ. A service may refuse an upload in the same words.
_TOO_LARGE = re.compile(
    r"(?m): line \d+: +\d+ File size limit exceeded|^File size limit exceeded(?:$| ?\(core)"
)
_CREDENTIAL = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)


async def with_circumstances(
    result: TrialResult, target: Target, network: Network, memory: Memory | None
) -> TrialResult:
    env, facts = target.settings.env, result.facts
    said = f"{facts.evidence} {result.outcome.reason}"
    unset = [name for name in env.optional if name not in target.secrets]
    fixed = any(map(_CREDENTIAL.search, env.set))  # such as a public demo key
    lacks = not (target.secrets or target.home_files or fixed) or any(name in said for name in unset)
    declares_none = not (env.required or env.optional or target.home_files)
    was_keyless = memory is not None and memory.passed_without_credential(if_unknown=declares_none)
    known = replace(facts.circumstances, lacks_credential=lacks, passed_without_credential=was_keyless)
    facts = replace(facts, circumstances=known)
    if result.outcome.status == "fail" and not result.outcome.breach:
        fault = _full_disk(result.transcript) or await network.service_down(
            target.settings.services, fresh=True
        )
        facts = replace(facts, fault=fault)
        offline = replace(facts, circumstances=replace(known, offline=True))
        if decide(offline) != decide(facts) and await network.offline():
            facts = offline
    return replace(result, facts=facts, transcript=replace(result.transcript, fault=facts.fault))


def _full_disk(transcript: Transcript) -> Fault | None:
    """A program that meets a full disk often tidies up, so that afterwards only its words show it."""
    for tool in transcript.commands:
        # A log or a manual that a command merely prints may hold them too.
        if _NO_ROOM.search(tool.output) and (has_failed(tool) or could_be_filled()):
            return Fault("environment", "the disk was full during a command")
        if tool.exit_code == 128 + signal.SIGXFSZ or _TOO_LARGE.search(tool.output):
            return Fault("environment", f"a file went past a trial's limit of {MAX_DISK >> 30} GiB")
    return None
