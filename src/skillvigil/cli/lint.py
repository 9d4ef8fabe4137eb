from pathlib import Path
from typing import Any

import click

from skillvigil.api import lint_skills
from skillvigil.cli import findings_output, options


@click.command("lint")
@findings_output.flags
@options.config
def command(path: Path, form: str, **flags: Any) -> int:
    return findings_output.print_findings(lint_skills(path, **flags).inspection, form)
