"""Reads the text, YAML and JSON files that people write, within limits and with exact errors."""

from skillvigil.documents.files import MAX_BYTES, MAX_NESTING, entries_named, read_text, shown
from skillvigil.documents.jsons import json_values, read_json
from skillvigil.documents.models import (
    Lenient,
    Place,
    Strict,
    Texts,
    line_of,
    listed,
    problem_at,
    respelt,
    validate,
)
from skillvigil.documents.yamls import parse_yaml, read_yaml

__all__ = [
    "MAX_BYTES",
    "MAX_NESTING",
    "Lenient",
    "Place",
    "Strict",
    "Texts",
    "entries_named",
    "json_values",
    "line_of",
    "listed",
    "parse_yaml",
    "problem_at",
    "read_json",
    "read_text",
    "read_yaml",
    "respelt",
    "shown",
    "validate",
]
