"""Prints docs/reference.md from the CLI, the settings' models, action.yml and the reusable workflow."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click
import yaml
from pydantic import BaseModel

from skillvigil.agents import AGENT_TYPES
from skillvigil.cli import COMMANDS, cli
from skillvigil.grading.checks import CHECKS
from skillvigil.lint.rules import RULES
from skillvigil.lint.scripts.rules import SCRIPT_RULES
from skillvigil.reports import REPORTS
from skillvigil.settings import (
    AgentSettings,
    EnvSettings,
    McpSettings,
    NetworkSettings,
    PriceSettings,
    Settings,
    SkillSettings,
)
from skillvigil.skills.cases.http_mocks import MockEntry

PROJECT = Path(__file__).resolve().parents[1]
SETTINGS: dict[str, type[BaseModel]] = {
    "`skillvigil.yml`": Settings,
    "A skill, under `skills` or `defaults`": SkillSettings,
    "A skill's `env`": EnvSettings,
    "A skill's `network`": NetworkSettings,
    "A server, under a skill's `mcp`": McpSettings,
    "An agent, under `agents`": AgentSettings,
    "A model, under `prices`": PriceSettings,
}
INTRODUCTION = """# Reference

Every [command and flag](#commands), [setting](#settings), [check](#checks) and [lint rule](#lint-rules),
and every input of [the Action](#the-action) and [the workflow](#the-reusable-workflow).
Generated from the code by `make docs`."""

Row = tuple[str, ...]


def table(head: Row, rows: Iterable[Row]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in (head, *rows)]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]])


def code(value: object) -> str:
    if value in (None, (), {}, ""):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def flags(context: click.Context) -> Iterator[Row]:
    for option in context.command.params:
        if isinstance(option, click.Option) and (record := option.get_help_record(context)):
            extra = option.get_help_extra(context)
            remarks = [
                "Required." * option.required,
                f"Default: {extra['default']}." if "default" in extra else "",
                *(f"Also `${name}`." for name in extra.get("envvars", ())),
            ]
            assert option.help, f"{record[0]} of {context.info_name} has no help"
            yield code(record[0]), " ".join(filter(None, [option.help, *remarks]))


def long_name(cell: str) -> str:
    """`--verbose` for `-v, --verbose`, and `--skill` for `--skill NAME`."""
    return cell.strip("`").split(", ")[-1].split()[0]


def commands() -> Iterator[str]:
    root = click.Context(cli, info_name="skillvigil")
    contexts = [click.Context(cli.get_command(root, name) or cli, root, name) for name in COMMANDS]
    uses = Counter(row for context in contexts for row in flags(context))
    shared = [row for row, times in uses.items() if times > 2]
    yield "## Commands\n\n`PATH` is a repository, a folder of skills or one skill; the default is `.`."
    yield table(("command", "does"), ((f"[`{name}`](#{name})", text) for name, text in COMMANDS.items()))
    yield "### Shared flags"
    yield table(("flag", "meaning"), shared)
    for context in contexts:
        usage = " ".join([context.command_path, *context.command.collect_usage_pieces(context)])
        yield f"### `{context.info_name}`\n\n`{usage}`: {context.command.help}"
        if own := [row for row in flags(context) if row not in shared]:
            yield table(("flag", "meaning"), own)
        if names := [code(long_name(row[0])) for row in flags(context) if row in shared]:
            yield f"[Shared flags](#shared-flags): {', '.join(names)}."


def keys(model: type[BaseModel]) -> Iterator[Row]:
    for name, field in model.model_fields.items():
        assert field.description, f"{name} has no description"
        default = None if field.is_required() or field.default_factory else field.default
        choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
        one_of = f"One of {', '.join(map(code, choices))}. " if len(choices) > 1 else ""
        yield code(field.alias or name), code(default), one_of + field.description


def interface(declared: dict[str, Any]) -> Iterator[str]:
    rows = ((code(n), code(i.get("default")), i["description"]) for n, i in declared["inputs"].items())
    yield table(("input", "default", "meaning"), rows)
    for kind in ("secret", "output"):
        if items := declared.get(f"{kind}s"):
            yield table((kind, "meaning"), ((code(n), item["description"]) for n, item in items.items()))


def parts() -> Iterator[str]:
    yield "## Agents"
    kinds = (
        (code(name), code(kind.default_model), ", ".join(map(code, kind.key_variables or ["OPENAI_API_KEY"])))
        for name, kind in AGENT_TYPES.items()
    )
    yield table(("type", "default model", "key"), kinds)
    yield "## Checks"
    checks = (
        (code(name), ", ".join(row[0] for row in keys(check)), " ".join((check.__doc__ or "").split()))
        for name, check in CHECKS.items()
    )
    yield table(("type", "keys", "passes when"), checks)
    yield "## HTTP mocks"
    yield "The keys of a [mock](services.md#mock-a-service), in a case's `http` or in a recording."
    yield table(("key", "default", "meaning"), keys(MockEntry))
    yield "## Lint rules"
    yield table(("rule", "severity", "when"), ((code(r.id), r.severity, r.summary) for r in RULES))
    yield "`lint --run-scripts` adds these:"
    yield table(("rule", "severity", "when"), ((code(r.id), r.severity, r.summary) for r in SCRIPT_RULES))
    yield "## Reports"
    formats = ((code(name), code(file) if file else "none") for name, (file, _) in REPORTS.items())
    yield table(("format", "file in the run folder"), formats)


def blocks() -> Iterator[str]:
    yield INTRODUCTION
    yield from commands()
    yield "## Settings\n\n[Settings](settings.md) has an example, and says which value wins."
    for title, model in SETTINGS.items():
        yield f"### {title}\n\n" + table(("key", "default", "meaning"), keys(model))
    yield from parts()
    yield "## The Action\n\nAn empty input leaves its setting to `skillvigil.yml`."
    yield from interface(yaml.safe_load((PROJECT / "action.yml").read_text()))
    yield "## The reusable workflow"
    workflow = yaml.safe_load((PROJECT / ".github/workflows/qa.yml").read_text())
    yield from interface(workflow[True]["workflow_call"])  # YAML 1.1 reads `on` as true


if __name__ == "__main__":
    print("\n\n".join(blocks()))
