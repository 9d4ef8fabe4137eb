import re
from pathlib import Path

import click

from skillvigil.cli import options
from skillvigil.common.errors import UsageError, write_error
from skillvigil.common.text import escape_for_log
from skillvigil.github import init_templates
from skillvigil.parsing import display_path
from skillvigil.records.atomic_write import write_new
from skillvigil.schemas import editor_copies, schema_text
from skillvigil.settings import FILE_NAMES, find_settings
from skillvigil.skills.checkout import open_checkout

_NEXT = """
Next:
  1. See what would be tested:  skillvigil plan
     An agent really uses each skill. In skillvigil.yml, `skip` those that book, pay or send.
  2. Give the repository your model's key:  gh secret set OPENAI_API_KEY
     Or, for a small model that needs none, set `model: local` in skillvigil.yml.
  3. Commit these files, and push them to the default branch.
  4. Start the first check now:  gh workflow run {workflow}"""
_UNPUBLISHED = """

The workflow gives your key to {repository}, which is a placeholder: skillvigil is not published.
Before you push, put the address of your own public copy in its `uses:` line."""
_OFFER = """

To watch healthy skills every hour as well, with no model call, delete the workflow and run:
  skillvigil init --hourly-probes"""


def _action(ctx: click.Context, param: click.Parameter, value: str) -> tuple[str, str]:
    parts = re.fullmatch(r"([A-Za-z0-9][\w.-]*/[\w.-]+)(?:@([\w./+-]+))?", value, re.ASCII)
    if not parts:
        raise click.BadParameter(f"{value!r} is not OWNER/NAME or OWNER/NAME@REF")
    return parts[1], parts[2] or init_templates.REF


@click.command("init")
@options.path
@click.option(
    "--action",
    metavar="OWNER/NAME[@REF]",
    default=f"{init_templates.REPOSITORY}@{init_templates.REF}",
    show_default=True,
    callback=_action,
    help="Where the workflow finds skillvigil. A commit as REF pins it.",
)
@click.option("--hourly-probes", is_flag=True, help="Also replay the probes every hour, with no model.")
def command(path: Path, action: tuple[str, str], hourly_probes: bool) -> None:
    checkout = open_checkout(path)
    inside = checkout.relative_path(checkout.start)
    if "${{" in inside or not inside.isprintable():
        raise UsageError(f"{inside!r} cannot be named in a workflow; rename the folder")
    settings = find_settings(checkout.start, checkout.root) or checkout.start / FILE_NAMES[0]
    workflow = _caller_in(checkout.root, action[0]) or checkout.root / init_templates.WORKFLOW
    schemas = {
        name: editor_copies.find_copy(name, settings, checkout.start, checkout.root)
        for name in ("settings", "cases")
    }
    created = [
        _create(workflow, init_templates.workflow(*action, inside, hourly_probes)),
        _create(
            settings, editor_copies.editor_line(schemas["settings"], settings) + init_templates.settings()
        ),
    ]
    if created[1]:
        for name, copy in schemas.items():
            _create(copy, schema_text(name))
    if any(created):
        offer = _OFFER if created[0] and not hourly_probes else ""
        caution = _UNPUBLISHED if created[0] and action[0] == init_templates.REPOSITORY else ""
        names = {"workflow": escape_for_log(workflow.name), "repository": init_templates.REPOSITORY}
        click.echo((_NEXT + offer + caution).format(**names))


def _caller_in(root: Path, repository: str) -> Path | None:
    """One that was renamed. A second would test every skill twice."""
    files = (file for file in sorted(root.glob(".github/workflows/*.y*ml")) if file.is_file())
    return next(
        (file for file in files if init_templates.calls_our_workflow(file.read_bytes(), repository)), None
    )


def _create(file: Path, text: str) -> bool:
    name = escape_for_log(display_path(file))
    if file.exists() or file.is_symlink():
        click.echo(f"Kept {name}, which already exists")
        return False
    try:
        write_new(file, text)
    except OSError as error:
        raise write_error(name, error) from None
    click.echo(f"Wrote {name}")
    return True
