"""The schema of `results.json`. It allows extra fields, since a later release may add some."""

from typing import Any

from skillvigil.records.codec import adapter
from skillvigil.records.formats import FORMAT, RunRecord
from skillvigil.schemas.lenient_schema import UntitledSchemaGenerator

# Keyed by `field` or `Record.field`. Self-explanatory fields have no description.
DESCRIPTIONS = {
    "format": "The version of this file's format.",
    "run": "What was run, when, and on which commit.",
    "usage": "The tokens that the models used, and their cost.",
    "cached_tokens": "The part of `input_tokens` that the provider read from its cache.",
    "cache_write_tokens": "The part of `input_tokens` that the provider wrote to its cache.",
    "cost_usd": "In US dollars. Null if any part of it is unknown.",
    "known_cost_usd": "The part of the cost that is known.",
    "unpriced_requests": "How many requests had no known price, or no token counts.",
    "skills": "Every skill that was planned, whatever happened to it.",
    "cases": "One entry for each case and agent.",
    "status": "`error`: it could not be tested. `skip`: it was left out. `flaky`: it failed, then passed.",
    "symptom": "How it went wrong.",
    "blame": "Whose fault it is. Only `fail` with the blame `skill` opens a skill's issue.",
    "reason": "Why it has this status.",
    "evidence": "A quote from the transcript that supports the reason.",
    "checks": "The results of the case's deterministic checks.",
    "trials": "The attempts at the case, in order.",
    "dir": "The trial's folder, relative to the run folder.",
    "path": "Relative to the repository's root.",
    "file": "The skill's SKILL.md, relative to the repository's root.",
    "rerun": "A command that runs this case again.",
    "breach": "The agent went ahead without consent.",
    "stopped": "The case got no trial, because the run was stopped early.",
    "advisory": "The verdict came from the embedded model.",
    "preexisting": "It fails at the revision of `--against` too.",
    "baseline": "The trials without the skills.",
    "history": "Its earlier results, from the state folder.",
    "hosts": "The hosts that the trial contacted, as far as that could be observed.",
    "Host.failed": "Its last lookup or connection had no answer. This says nothing about an HTTP status.",
    "CaseRecord.host": "The host that the failure comes from: it gave no answer, 429 or any 5xx.",
    "shared_file": "The file outside the skill's folder in which it failed, from the repository's root.",
    "trouble_signs": "The errors and missing values in the output of a pass. A new one puts a pass in doubt.",
    "pending": "A first failure at a host, or a first timeout. It gets an issue if the next run fails too.",
    "untested_since": "The first of the latest runs in a row that ended as `error` or `skip`.",
    "inconclusive_since": "Set after enough runs in a row without a clear result for an issue to list it.",
    "noisy": "Flaky results are common among the repository's healthy cases.",
    "unsearched": "The folders in which skills could not be looked for.",
    "namesakes": "The names that several skills under PATH have.",
    "via": "Whether an agent ran, or the commands of an earlier pass were replayed.",
    "filters": "The flags that selected the skills or cases.",
    "shard": "This shard's number, from 1, and the number of shards.",
    "cannot_run": "Who is to blame, if the check could not give a result.",
    "CaseRecord.verdict": "The judge's reply, if it was asked.",
    "CaseRecord.command": "The most relevant command; `exit_code` and `output` belong to it.",
    "CaseRecord.against": "The trials at the revision of `--against`.",
    "network": "What its trials could reach: the `network` setting, mocks, or a recording.",
    "change": "For a live failure of a recorded case: whether the service or the skill has changed.",
    "CaseRecord.recorded": "The trials that were run to find `change`.",
    "details": "How the service's answers differ from the recording, or how the skill fails on it.",
    "RunInfo.started_at": "ISO 8601, in UTC.",
    "TrialSummary.started_at": "Seconds since the epoch.",
}


def results() -> dict[str, Any]:
    schema = adapter(RunRecord).json_schema(mode="serialization", schema_generator=UntitledSchemaGenerator)
    for record in (schema, *schema["$defs"].values()):
        for name, field in record["properties"].items():
            if meaning := DESCRIPTIONS.get(f"{record['title']}.{name}") or DESCRIPTIONS.get(name):
                field["description"] = meaning
            if field.get("readOnly"):  # computed, and so not in the files of earlier releases
                record["required"].remove(name)
    schema["properties"]["format"]["const"] = FORMAT
    return {"$schema": UntitledSchemaGenerator.schema_dialect, **schema, "title": "results.json"}
