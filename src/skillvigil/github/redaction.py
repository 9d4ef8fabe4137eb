"""Masks secrets again before publishing, including unknown ones that look like API keys."""

import re
from collections.abc import Mapping

from skillvigil.masking import MIN_SECRET_LENGTH, Masker
from skillvigil.records.codec import adapter
from skillvigil.records.formats import RunRecord

_KEY_SUFFIXES = ("_API_KEY", "_TOKEN")  # suffixes, which cover every agent's variable
_KEY_PATTERNS = re.compile(
    r"\b(?:gh[pousr]_\w{36,}|github_pat_\w{50,}|sk-(?:proj|ant|svcacct)-[\w-]{40,}|sk-[A-Za-z0-9]{40,}"
    r"|xox[abprs]-[\w-]{20,}|A[KS]IA[A-Z0-9]{16}\b)"
)


class Redactor(Masker):
    def __init__(self, environ: Mapping[str, str]) -> None:
        values = (value.strip() for name, value in environ.items() if name.endswith(_KEY_SUFFIXES))
        super().__init__((value for value in values if len(value) >= MIN_SECRET_LENGTH), _KEY_PATTERNS)

    def record(self, record: RunRecord) -> RunRecord:
        records = adapter(RunRecord)
        masked: RunRecord = records.validate_python(self.mask_json(records.dump_python(record)))
        return masked
