"""Writes drafted cases and their input files. It never overwrites a file."""

from collections.abc import Collection
from pathlib import Path

import yaml

from skillvigil.draft.drafted_case import DraftedCase
from skillvigil.records.atomic_write import write_new

_HEADER = "# Drafted by a model, and tried on the skill. Read the cases before use.\n"


def write_cases(file: Path, cases: Collection[DraftedCase], first_line: str = "") -> None:
    """Raises `OSError`, and then leaves none of the files."""
    entries = [case.entry_with_inputs for case in cases]
    text = yaml.safe_dump({"cases": entries}, sort_keys=False, allow_unicode=True, width=110)
    inputs = {file.parent / path: content for case in cases for path, content in case.inputs.items()}
    written: list[Path] = []
    try:
        for path, content in {file: first_line + _HEADER + text, **inputs}.items():
            write_new(path, content)
            written.append(path)
    except OSError:
        for path in written:
            path.unlink()
        raise
