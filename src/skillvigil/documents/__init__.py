"""Parses user-written text, YAML and JSON files, with size limits and precise error messages."""

from skillvigil.documents.files import MAX_BYTES, entries_named, read_text, shown
from skillvigil.documents.jsons import json_values, read_json
from skillvigil.documents.models import Lenient, Place, Strict, Texts, listed, problem_at, respelt, validate
from skillvigil.documents.yamls import parse_yaml, read_yaml

__all__ = [
    "MAX_BYTES",
    "Lenient",
    "Place",
    "Strict",
    "Texts",
    "entries_named",
    "json_values",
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
