"""Sends outputs, annotations, secret masks and the job summary to the Actions runner."""

import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from skillvigil.common.text import one_line
from skillvigil.masking import MIN_SECRET_LENGTH
from skillvigil.reports.escaping import workflow_command


def set_outputs(outputs: Mapping[str, str]) -> None:
    end = secrets.token_hex(16)
    _append("GITHUB_OUTPUT", "".join(f"{name}<<{end}\n{value}\n{end}\n" for name, value in outputs.items()))


def append_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", f"{markdown}\n\n")


def annotate(level: str, message: str) -> None:
    print(workflow_command(level, one_line(message, 2000), title="skillvigil"), flush=True)


def mask_values(values: Iterable[str]) -> None:
    """Masks each value. GitHub masks whole lines of a secret, but not the part after a `=`."""
    for value in values:
        if len(value) >= MIN_SECRET_LENGTH:
            print(f"::add-mask::{value.replace('%', '%25').replace(chr(13), '%0D')}", flush=True)


@contextmanager
def commands_off() -> Iterator[None]:
    """Keeps the runner from treating anything printed in the block as a workflow command."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"\n::{token}::", flush=True)


def _append(variable: str, text: str) -> None:
    if file := os.environ.get(variable):
        with Path(file).open("a", encoding="utf-8", errors="replace") as stream:
            stream.write(text)
