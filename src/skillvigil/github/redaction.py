"""Masks secrets again before publishing, including unknown ones that look like API keys."""

from collections.abc import Mapping
from typing import TypeVar

from skillvigil.masking import MIN_SECRET_LENGTH, Masker
from skillvigil.masking.credentials import KEY_SHAPES
from skillvigil.records.codec import adapter

T = TypeVar("T")
_KEY_SUFFIXES = ("_API_KEY", "_TOKEN")  # suffixes, which cover every agent's variable


class Redactor(Masker):
    def __init__(self, environ: Mapping[str, str]) -> None:
        values = (value.strip() for name, value in environ.items() if name.endswith(_KEY_SUFFIXES))
        super().__init__((value for value in values if len(value) >= MIN_SECRET_LENGTH), KEY_SHAPES)

    def record(self, record: T) -> T:
        kind: type = type(record)
        records = adapter(kind)
        masked: T = records.validate_python(self.mask_json(records.dump_python(record)))
        return masked
