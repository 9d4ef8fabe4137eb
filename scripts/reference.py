"""Prints docs/reference.md from the CLI and the settings' models."""

import json
from collections.abc import Iterator

import click
from pydantic import BaseModel

from skillvigil.cli import COMMANDS, cli
from skillvigil.settings import AgentSettings, EnvSettings, Settings, SkillSettings

SECTIONS: dict[str, type[BaseModel]] = {
    "`skillvigil.yml`": Settings,
    "A skill, under `skills` or `defaults`": SkillSettings,
    "A skill's `env`": EnvSettings,
    "An agent, under `agents`": AgentSettings,
}


def keys(model: type[BaseModel]) -> Iterator[str]:
    yield "| key | default | meaning |\n|---|---|---|"
    for name, field in model.model_fields.items():
        plain = (
            not field.is_required() and not field.default_factory and field.default not in (None, (), {}, "")
        )
        default = f"`{json.dumps(field.default)}`" if plain else ""
        yield f"| `{field.alias or name}` | {default} | {field.description} |"


def blocks() -> Iterator[str]:
    yield "# Reference\n\nGenerated from the code by `make docs`."
    for title, model in SECTIONS.items():
        yield f"## {title}\n\n" + "\n".join(keys(model))
    root = click.Context(cli, info_name="skillvigil", terminal_width=110)
    for name in COMMANDS:
        command = cli.get_command(root, name)
        assert command
        usage = command.get_help(click.Context(command, root, name))
        yield f"## `skillvigil {name}`\n\n```text\n{usage}\n```"


if __name__ == "__main__":
    print("\n\n".join(blocks()))
