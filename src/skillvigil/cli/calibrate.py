import itertools
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from skillvigil.agents import with_judge
from skillvigil.agents.keys import own_secrets
from skillvigil.cli import options
from skillvigil.engine.regrading.calibrate import calibrate
from skillvigil.errors import Exit
from skillvigil.grading.calibration import SHIPPED, read_examples
from skillvigil.masking import Masker
from skillvigil.records.calibration import GradedRow
from skillvigil.reports.calibration import as_json, as_text, row_line
from skillvigil.settings import find_settings, load_settings


@click.command("calibrate")
@click.argument("file", metavar="[FILE.jsonl]", type=options.FILE, required=False)
@click.option("--json", "in_json", is_flag=True, help="Print the figures as JSON.")
@options.config
@options.models
def command(file: Path | None, in_json: bool, config: Path | None, **flags: Any) -> Exit:
    settings = load_settings(config or find_settings(Path.cwd(), Path.cwd()), options.given(flags))
    settings = with_judge(settings, os.environ, settings.agent)
    mask = Masker(own_secrets(settings, os.environ))
    examples = read_examples(file or SHIPPED, mask)
    numbers = itertools.count(1)

    def show(row: GradedRow) -> None:
        with suppress(OSError):  # a closed pipe must not lose the figures
            click.echo(f"[{next(numbers)}/{len(examples)}] {row_line(row)}", err=True)

    result = calibrate(examples, settings, os.environ, mask, show)
    click.echo(json.dumps(as_json(result), indent=2, ensure_ascii=False) if in_json else as_text(result))
    if result.interrupted:
        return Exit.INTERRUPTED
    measured = any(row.verdict != "error" for row in result.rows)
    return Exit.OK if measured and not result.stopped else Exit.UNTESTED
