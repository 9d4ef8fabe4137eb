"""What the commands `forge` and `repair` share."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import click

from skillvigil.cli import options
from skillvigil.common.log import log
from skillvigil.common.text import escape_for_log
from skillvigil.forge import output
from skillvigil.forge.model_calls import ForgeContext
from skillvigil.forge.result import RESULT_FILE, ForgeResult
from skillvigil.records.atomic_write import write_atomically
from skillvigil.records.codec import encode

shared = options.group(
    click.option(
        "--max-cycles", type=click.IntRange(1, 100), default=5, metavar="N", help="Of the author. Default: 5."
    ),
    click.option(
        "--max-calls",
        type=click.IntRange(0),
        default=500,
        metavar="N",
        help="Model requests in all, with retries and earlier starts. Default: 500.",
    ),
    options.config,
    options.agents,
    options.models,
    click.option(
        "--confirm", type=click.IntRange(0), metavar="N", help="More tries to confirm a result. Default: 2."
    ),
    options.sandbox,
    options.verbose,
)


def say(text: str) -> None:
    with suppress(OSError):  # a closed pipe must not end the work
        click.echo(escape_for_log(text))


def begin(context: ForgeContext) -> None:
    if context.sandbox_warning:
        log.warning(f"{context.sandbox_warning} That holds for the code that the model writes.")


def conclude(context: ForgeContext, result: ForgeResult, out: Path) -> ForgeResult:
    notes = tuple(filter(None, [*result.notes, context.sandbox_warning]))
    result = replace(result, spent=context.budget.phases, notes=notes)
    write_atomically(out / RESULT_FILE, encode(result))
    say(f"\n{output.summary(result)}")
    return result
