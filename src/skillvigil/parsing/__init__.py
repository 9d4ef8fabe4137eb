"""Parses user-written text, YAML and JSON files, with size limits and precise error messages."""

from skillvigil.parsing.json_parser import iter_json_rows, read_json
from skillvigil.parsing.text_files import MAX_BYTES, display_path, find_entries, read_text
from skillvigil.parsing.validation import (
    KeyPath,
    LenientModel,
    StrictModel,
    StringList,
    empty_as_true,
    error_at,
    normalize_keys,
    validate,
    wrap_string,
)
from skillvigil.parsing.yaml_parser import parse_yaml, read_yaml

__all__ = [
    "MAX_BYTES",
    "KeyPath",
    "LenientModel",
    "StrictModel",
    "StringList",
    "display_path",
    "empty_as_true",
    "error_at",
    "find_entries",
    "iter_json_rows",
    "normalize_keys",
    "parse_yaml",
    "read_json",
    "read_text",
    "read_yaml",
    "validate",
    "wrap_string",
]
