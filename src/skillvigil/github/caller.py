"""The two files that set a repository up: the workflow that calls ours, and its settings."""

import json
import re
from importlib.resources import files

# Where skillvigil is published. The docs and qa.yml name it too, and a test keeps them the same.
REPOSITORY = "skillvigil/skillvigil"
REF = "main"
HOURLY = "47 * * * *"
WORKFLOW = ".github/workflows/skillvigil.yml"


def workflow(
    repository: str = REPOSITORY, ref: str = REF, path: str = ".", hourly_probes: bool = False
) -> str:
    pinned = re.fullmatch(r"[0-9a-f]{40}", ref)
    uses = f"{repository}/.github/workflows/qa.yml@{ref}" + (
        "" if pinned else " # zizmor: ignore[unpinned-uses]"
    )
    inputs = "" if path == "." else f"      path: {json.dumps(path, ensure_ascii=False)}\n"
    text = _template("workflow.yml").replace("<uses>", uses)
    if hourly_probes:
        hourly = f"github.event.schedule == '{HOURLY}'"
        inputs += (
            f"      probe: ${{{{ {hourly} && 'only' || '' }}}}\n      shards: ${{{{ {hourly} && 1 || 0 }}}}\n"
        )
    schedule = f'    - cron: "{HOURLY}" # probes alone, with no model\n' * hourly_probes
    return text.replace("<schedule>\n", schedule).replace("<inputs>\n", inputs)


def calls_us(workflow: bytes, repository: str) -> bool:
    """Other projects have a qa.yml too. At an unknown address, ours is known by an input of its own."""
    called = re.findall(rb"(?m)^[ \t]*+uses:\W*+(\S+)/\.github/workflows/qa\.yml@", workflow)
    return any(
        b"skillvigil" in name.lower() or name == repository.encode() or b"create-issues:" in workflow
        for name in called
    )


def settings() -> str:
    return _template("skillvigil.yml")


def _template(name: str) -> str:
    return (files(__package__) / "templates" / f"{name}.in").read_text(encoding="utf-8")
