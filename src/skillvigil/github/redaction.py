"""A second look for secrets. The run masked those it knew of; an issue is public and is mailed out."""

import re
from collections.abc import Mapping

from skillvigil.masking import SHORTEST_SECRET, Masker
from skillvigil.records.codec import adapter
from skillvigil.records.formats import RunRecord

_KEY_VARIABLES = ("_API_KEY", "_TOKEN")  # their endings, so that every agent's is among them
_KEY_SHAPES = re.compile(
    r"\b(?:gh[pousr]_\w{36,}|github_pat_\w{50,}|sk-(?:proj|ant|svcacct)-[\w-]{40,}|sk-[A-Za-z0-9]{40,}"
    r"|xox[abprs]-[\w-]{20,}|A[KS]IA[A-Z0-9]{16}\b)"
)


class Redactor(Masker):
    def __init__(self, environ: Mapping[str, str]) -> None:
        values = (value.strip() for name, value in environ.items() if name.endswith(_KEY_VARIABLES))
        super().__init__((value for value in values if len(value) >= SHORTEST_SECRET), _KEY_SHAPES)

    def record(self, record: RunRecord) -> RunRecord:
        records = adapter(RunRecord)
        masked: RunRecord = records.validate_python(self.within(records.dump_python(record)))
        return masked
