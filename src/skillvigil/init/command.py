"""The `init` command: creates the files that are missing, and says what to do next."""

from collections.abc import Callable, Sequence
from pathlib import Path

from skillvigil.agents import resolve_agents
from skillvigil.common.errors import UsageError, write_error
from skillvigil.common.text import escape_for_log
from skillvigil.init import file_templates
from skillvigil.init.monthly_cost import describe_month
from skillvigil.init.workflow_secrets import workflow_secrets
from skillvigil.parsing import display_path
from skillvigil.records.atomic_write import write_new
from skillvigil.schemas import editor_copies, schema_text
from skillvigil.settings import FILE_NAMES, Settings, find_settings, load_settings
from skillvigil.skills.checkout import open_checkout

_NEXT = """
Next:
  1. See what would be tested:  skillvigil plan
     An agent really uses each skill. In skillvigil.yml, `skip` those that book, pay or send.
  2. {keys}
  3. Commit these files, and push them to the default branch.
  4. Start the first check now:  gh workflow run {workflow}"""
_KEYS = """Give the repository your model's key:  {commands}
     Or, for a small model that needs none, set `model: local` in skillvigil.yml."""
_NO_KEYS = "Your settings need no key."
_SUBMODULES = """

This repository has submodules. If your skills need them, add `submodules: true` under `with:`."""
_UNPUBLISHED = """

The workflow gives your key to {repository}, which is a placeholder: skillvigil is not published.
Before you push, put the address of your own copy in its `uses:` line."""
_OFFER = """

To watch healthy skills every hour as well, with no model call, delete the workflow and run:
  skillvigil init --hourly-probes"""


def init_repository(
    path: Path,
    action: tuple[str, str],
    hourly_probes: bool,
    agents: Sequence[str],
    echo: Callable[[str], None],
) -> None:
    checkout = open_checkout(path)
    inside = checkout.relative_path(checkout.start)
    if "${{" in inside or not inside.isprintable():
        raise UsageError(f"{inside!r} cannot be named in a workflow; rename the folder")
    settings = find_settings(checkout.start, checkout.root) or checkout.start / FILE_NAMES[0]
    workflow = _caller_in(checkout.root, action[0]) or checkout.root / file_templates.WORKFLOW
    secrets = workflow_secrets(_read_settings(settings, agents))
    schemas = {
        name: editor_copies.find_copy(name, settings, checkout.start, checkout.root)
        for name in ("settings", "cases")
    }
    created = [
        _create(workflow, file_templates.workflow(*action, inside, hourly_probes, secrets), echo),
        _create(
            settings,
            editor_copies.editor_line(schemas["settings"], settings) + file_templates.settings(agents),
            echo,
        ),
    ]
    if created[1]:
        for name, copy in schemas.items():
            _create(copy, schema_text(name), echo)
    if any(created):
        offer = _OFFER if created[0] and not hourly_probes else ""
        offer += _SUBMODULES if created[0] and (checkout.root / ".gitmodules").exists() else ""
        commands = "; ".join(f"gh secret set {name}" for names in secrets.values() for name in names)
        keys = _KEYS.format(commands=commands) if commands else _NO_KEYS
        caution = _UNPUBLISHED if created[0] and action[0] == file_templates.REPOSITORY else ""
        names = {"workflow": escape_for_log(workflow.name), "repository": file_templates.REPOSITORY}
        if created[0]:
            echo(f"\n{describe_month(path, hourly_probes)}")
        echo((_NEXT + offer + caution).format(keys=keys, **names))


def _read_settings(file: Path, agents: Sequence[str]) -> Settings:
    settings = load_settings(file if file.exists() else None, {})
    if agents and file.exists() and tuple(agents) != settings.agent:
        raise UsageError(f"--agent: init changes no file, so set `agent` in {display_path(file)} instead")
    settings = settings.model_copy(update={"agent": tuple(agents)}) if agents else settings
    resolve_agents(settings, {})  # refuses an unknown agent before anything is written
    return settings


def _caller_in(root: Path, repository: str) -> Path | None:
    """Finds a renamed workflow that calls ours. A second one would test every skill twice."""
    files = (file for file in sorted(root.glob(".github/workflows/*.y*ml")) if file.is_file())
    return next(
        (file for file in files if file_templates.calls_our_workflow(file.read_bytes(), repository)), None
    )


def _create(file: Path, text: str, echo: Callable[[str], None]) -> bool:
    name = escape_for_log(display_path(file))
    if file.exists() or file.is_symlink():
        echo(f"Kept {name}, which already exists")
        return False
    try:
        write_new(file, text)
    except OSError as error:
        raise write_error(name, error) from None
    echo(f"Wrote {name}")
    return True
