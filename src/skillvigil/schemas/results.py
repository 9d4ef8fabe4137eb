"""The schema of `results.json`. It admits further fields, since a later release may add them."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from skillvigil.records.codec import adapter
from skillvigil.records.formats import FORMAT, RunRecord

# Of a field wherever it stands, or of one record's. A field whose name says it all has none.
MEANINGS = {
    "format": "The version of this file's format.",
    "run": "What was run, when, and on which commit.",
    "usage": "The tokens that the models used.",
    "skills": "Every skill that was planned, whatever happened to it.",
    "cases": "One entry for each case and agent.",
    "status": "`error`: it could not be tested. `skip`: it was left out. `flaky`: it failed, then passed.",
    "symptom": "How it went wrong.",
    "blame": "Whose fault it is. Only `fail` with the blame `skill` opens a skill's issue.",
    "reason": "Why it has this status.",
    "evidence": "Words from the transcript that show it.",
    "checks": "The results of the case's deterministic checks.",
    "trials": "The attempts at the case, in order.",
    "dir": "The trial's folder, from the run folder.",
    "path": "From the repository's root.",
    "file": "Its SKILL.md, from the repository's root.",
    "rerun": "A command that runs this case again.",
    "breach": "The agent went ahead without consent.",
    "advisory": "The verdict is the embedded model's.",
    "preexisting": "It fails at the revision of `--against` too.",
    "baseline": "The trials without the skills.",
    "history": "Its earlier results, from the state folder.",
    "via": "Whether an agent ran, or the commands of an earlier pass were replayed.",
    "filters": "The flags that chose among skills or cases.",
    "shard": "This part's number, from 1, and the number of parts.",
    "cannot_run": "Whose fault it is, if the check gave no answer.",
    "CaseRecord.verdict": "The judge's reply, if it was asked.",
    "CaseRecord.command": "The command that tells most; `exit_code` and `output` are its own.",
    "CaseRecord.against": "The trials at the revision of `--against`.",
    "RunInfo.started_at": "ISO 8601, in UTC.",
    "TrialSummary.started_at": "Seconds since the epoch.",
}


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def results() -> dict[str, Any]:
    schema = adapter(RunRecord).json_schema(mode="serialization", schema_generator=_Untitled)
    for record in (schema, *schema["$defs"].values()):
        for name, field in record["properties"].items():
            if meaning := MEANINGS.get(f"{record['title']}.{name}") or MEANINGS.get(name):
                field["description"] = meaning
            if field.get("readOnly"):  # computed, and so not in the files of earlier releases
                record["required"].remove(name)
    schema["properties"]["format"]["const"] = FORMAT
    return {"$schema": _Untitled.schema_dialect, **schema, "title": "results.json"}
