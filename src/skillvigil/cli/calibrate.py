import itertools
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from skillvigil.agents import resolve_judge
from skillvigil.agents.api_keys import run_secrets
from skillvigil.calibrate.grade_examples import calibrate
from skillvigil.calibrate.labelled_transcripts import BUNDLED_EXAMPLES, read_examples
from skillvigil.calibrate.output import as_json, as_text, row_line
from skillvigil.calibrate.scores import GradedRow
from skillvigil.cli import options
from skillvigil.common.errors import Exit
from skillvigil.masking import Masker
from skillvigil.planning.from_flags import given
from skillvigil.settings import find_settings, load_settings


@click.command("calibrate")
@click.argument("file", metavar="[FILE.jsonl]", type=options.FILE, required=False)
@click.option("--json", "in_json", is_flag=True, help="Print the figures as JSON.")
@options.config
@options.models
@options.verbose
def command(file: Path | None, in_json: bool, config: Path | None, **flags: Any) -> Exit:
    settings = load_settings(config or find_settings(Path.cwd(), Path.cwd()), given(flags))
    settings = resolve_judge(settings, os.environ, settings.agent)
    mask = Masker(run_secrets(settings, os.environ))
    examples = read_examples(file or BUNDLED_EXAMPLES, mask)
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
