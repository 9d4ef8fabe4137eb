"""Generates the workflow file and the settings file that `init` writes."""

import json
import re
from collections.abc import Mapping, Sequence
from importlib.resources import files

# Where skillvigil is published. A test checks that the docs and qa.yml agree with this.
REPOSITORY = "skillvigil/skillvigil"
REF = "main"
HOURLY = "47 * * * *"
WORKFLOW = ".github/workflows/skillvigil.yml"


def workflow(
    repository: str = REPOSITORY,
    ref: str = REF,
    path: str = ".",
    hourly_probes: bool = False,
    secrets: Mapping[str, Sequence[str]] = {"api-key": ["OPENAI_API_KEY"]},
) -> str:
    """`secrets` maps each secret of the reusable workflow to the variables that it carries."""
    uses = f"{repository}/.github/workflows/qa.yml@{ref}"
    if not re.fullmatch(r"[0-9a-f]{40}", ref):
        uses += " # zizmor: ignore[unpinned-uses]"
    inputs = "" if path == "." else f"      path: {json.dumps(path, ensure_ascii=False)}\n"
    text = _read_template("workflow.yml").replace("<uses>", uses)
    if hourly_probes:
        hourly = f"github.event.schedule == '{HOURLY}'"
        inputs += f"      probe: ${{{{ {hourly} && 'only' || '' }}}}\n"
        inputs += f"      shards: ${{{{ {hourly} && 1 || 0 }}}}\n"
        inputs += f"      retention-days: ${{{{ {hourly} && 3 || 30 }}}}\n"
    schedule = f'    - cron: "{HOURLY}" # probes alone, with no model\n' if hourly_probes else ""
    text = text.replace("<secrets>\n", _secrets_block(secrets))
    return text.replace("<schedule>\n", schedule).replace("<inputs>\n", inputs)


def _secrets_block(secrets: Mapping[str, Sequence[str]]) -> str:
    lines = []
    for name, variables in secrets.items():
        if name == "skill-env":
            lines += [f"      {name}: |", *(f"        {one}=${{{{ secrets.{one} }}}}" for one in variables)]
        else:
            lines.append(f"      {name}: ${{{{ secrets.{variables[0]} }}}}")
    return "".join(f"{line}\n" for line in ["    secrets:", *lines]) if lines else ""


def calls_our_workflow(workflow: bytes, repository: str) -> bool:
    """Other projects have a qa.yml too, so ours is recognized by repository or by `create-issues:`."""
    called = re.findall(rb"(?m)^[ \t]*+uses:\W*+(\S+)/\.github/workflows/qa\.yml@", workflow)
    is_named = any(b"skillvigil" in name.lower() or name == repository.encode() for name in called)
    return is_named or (bool(called) and b"create-issues:" in workflow)


def settings(agents: Sequence[str] = ()) -> str:
    text = _read_template("skillvigil.yml")
    return text.replace("# agent: [builtin]", f"agent: [{', '.join(agents)}]") if agents else text


def _read_template(name: str) -> str:
    return (files(__package__) / "templates" / f"{name}.in").read_text(encoding="utf-8")
