"""What `lint` and `review` share: their flags, their output and their exit code."""

import click

from skillvigil.cli import options
from skillvigil.common.errors import Exit
from skillvigil.records.findings import Inspection
from skillvigil.reports.findings import FORMATS

flags = options.group(
    options.path,
    click.option(
        "--format",
        "form",
        type=click.Choice(list(FORMATS)),
        default="text",
        show_default=True,
        help="What to print.",
    ),
    options.skill,
    options.changed_since,
)


def print_findings(inspection: Inspection, form: str) -> Exit:
    click.echo(FORMATS[form](inspection))
    return Exit.FAILED if inspection.failed else Exit.OK
