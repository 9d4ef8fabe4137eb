"""The `network.allow` list that each skill's passing trials would need."""

import json
from collections.abc import Iterator

from skillvigil.common.hosts import same_host_key, split_port
from skillvigil.masking import MASK
from skillvigil.records.formats import RunRecord

_WEB_PORTS = (80, 443)


def allow_lists(record: RunRecord) -> Iterator[tuple[str, str]]:
    """A skill's path and its setting, for each skill whose passing trials used the open network."""
    for skill in record.skills:
        trials = (t for case in skill.cases if case.network in ("open", "record") for t in case.trials)
        hosts = {_entry(host.host) for trial in trials if trial.status == "pass" for host in trial.hosts}
        if hosts := {host for host in hosts if MASK not in host}:
            yield skill.path, f"network: {{allow: {json.dumps(sorted(hosts))}}}"


def as_settings(record: RunRecord, names: dict[str, str]) -> Iterator[str]:
    """Parts of `skillvigil.yml`, each short enough for one block of a report."""
    entries = [
        f"  {json.dumps(names[path], ensure_ascii=False)}:\n    {text}" for path, text in allow_lists(record)
    ]
    for first in range(0, len(entries), 50):
        yield "\n".join(["skills:", *entries[first : first + 50]])


def _entry(host: str) -> str:
    """Without a port, an entry for loopback would open every server on the machine."""
    name, port = split_port(host)
    return name if port in _WEB_PORTS and same_host_key(name) != "localhost" else host
