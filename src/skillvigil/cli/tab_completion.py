"""What Tab offers for a flag's value. Nothing is imported before it is pressed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import click

from skillvigil.common.errors import SkillvigilError


def skills(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from skillvigil.planning.project import open_project

    with suppress(SkillvigilError, OSError):
        found = open_project(_path(ctx), ctx.params.get("config")).skills
        return _beginning(typed, (skill.path if "/" in typed else skill.name for skill in found))
    return []


def agents(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from skillvigil.agents import BUILT_IN_AGENTS
    from skillvigil.settings import find_settings, load_settings
    from skillvigil.skills.checkout import open_checkout

    names = list(BUILT_IN_AGENTS)
    with suppress(SkillvigilError, OSError):
        checkout = open_checkout(_path(ctx))
        names += load_settings(
            ctx.params.get("config") or find_settings(checkout.start, checkout.root), {}
        ).agents
    return _beginning(typed, names)


def _path(ctx: click.Context) -> Path:
    # click stops at the flag that lacks its value, and leaves PATH among the arguments, as it was typed.
    return Path(ctx.args[0] if ctx.args else ctx.params.get("path") or ".").expanduser()


def _beginning(typed: str, names: Iterable[str]) -> list[str]:
    """A name is a stranger's text, and bash puts it on the line unquoted, so only plain ones are offered."""
    return sorted({name for name in names if name.startswith(typed) and re.fullmatch(r"[\w./+-]+", name)})
