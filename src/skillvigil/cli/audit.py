import json
import os
from pathlib import Path
from typing import Any

import click

from skillvigil.audit.auditor import audit
from skillvigil.cli import options
from skillvigil.cli.progress import ConsoleProgress
from skillvigil.common.errors import Exit
from skillvigil.planning.from_flags import plan_from
from skillvigil.reports.audit_and_draft import audit_json, audit_text


@click.command("audit")
@options.path
@click.option("--json", "in_json", is_flag=True, help="Print the findings as JSON.")
@options.selection
@options.agents
@options.models
@options.confirm
@options.budget
@options.sandbox
@options.verbose
def command(path: Path, in_json: bool, **flags: Any) -> Exit:
    plan = plan_from(path, flags)
    progress = ConsoleProgress()
    progress.planned(None, plan.project.settings.agent)
    result = audit(plan, os.environ, progress)
    progress.close()
    click.echo(
        json.dumps(audit_json(result), indent=2, ensure_ascii=False) if in_json else audit_text(result)
    )
    return result.exit_code
