"""Flags that several commands share. Their defaults are in settings.py."""

import os
import re
from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from skillvigil.cli import tab_completion
from skillvigil.cli.console_log import log_to_console
from skillvigil.common.domain import parse_shard

F = TypeVar("F", bound=Callable[..., Any])


class _NewFolder(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            os.stat(value)  # noqa: PTH116 - it may still be text
        except FileNotFoundError:
            pass
        except OSError as error:  # such as a loop of links
            self.fail(f"{value}: cannot be written: {error.strerror}", param, ctx)
        return super().convert(value, param, ctx)


FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
NEW_FOLDER = _NewFolder(file_okay=False, path_type=Path)
option = partial(click.option, show_envvar=True)


def group(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    return lambda function: reduce(lambda inner, decorate: decorate(inner), reversed(decorators), function)


def from_command_line(ctx: click.Context) -> dict[str, Any]:
    """The flags that were given on the command line. The API reads the environment itself."""
    given = (name for name in ctx.params if ctx.get_parameter_source(name) == ParameterSource.COMMANDLINE)
    return {name: ctx.params[name] for name in given if ctx.params[name] != ""}


def _verbose(ctx: click.Context, param: click.Parameter, value: bool) -> None:
    log_to_console(verbose=value)


def _shard(ctx: click.Context, param: click.Parameter, value: str | None) -> tuple[int, int] | None:
    if not value:
        return None
    try:
        return parse_shard(value)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _base_url(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    from skillvigil.settings import OpenAiUrl

    inherited = ctx.get_parameter_source("base_url") == ParameterSource.ENVIRONMENT
    return OpenAiUrl(value) if value and inherited else value


def _repository(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    if value is not None and not re.fullmatch(r"[\w-]+/(?!\.+$)[\w.-]+", value, re.ASCII):
        raise click.BadParameter(f"{value!r} is not OWNER/NAME")
    return value


repository = partial(option, "--repo", metavar="OWNER/NAME", envvar="GITHUB_REPOSITORY", callback=_repository)
verbose = option(
    "-v",
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=_verbose,
    help="Log each command, model call, retry and decision on stderr.",
)
path = click.argument("path", default=".", type=click.Path(exists=True, path_type=Path))
config = option("--config", type=FILE, help="Settings, in place of skillvigil.yml.")

overrides = option("--overrides", type=FILE, help="Overrides in k-skill's format.")
skill = option(
    "--skill",
    metavar="NAME",
    multiple=True,
    shell_complete=tab_completion.skills,
    help="A name, path or glob. Repeatable.",
)
changed_since = option("--changed-since", metavar="REF", help="Only skills changed since this git revision.")

selection = group(
    skill,
    option("--case", metavar="GLOB", multiple=True, envvar="CASE_GLOB", help="Cases, by id. Repeatable."),
    option(
        "--cases-per-skill", type=click.IntRange(1), metavar="N", help="Only the first N cases of a skill."
    ),
    changed_since,
    option("--shard", metavar="I/N", callback=_shard, help="Only part I of N, from 1."),
    config,
    overrides,
    option("--cases", type=FOLDER, help="Run the cases in this folder instead of the skills' own."),
)

agents = option(
    "--agent",
    metavar="NAME",
    multiple=True,
    envvar="PROVIDERS",
    shell_complete=tab_completion.agents,
    help="The agent that uses the skills. Repeatable. Default: builtin.",
)

endpoints = group(
    option("--model", metavar="NAME", help="The agent's model, or `local`. Default: gpt-5.5."),
    option(
        "--judge-model",
        metavar="NAME",
        envvar="JUDGE_MODEL",
        help="The judge's model, or an agent CLI. Default: gpt-5.5, or the local model.",
    ),
    option(
        "--base-url",
        metavar="URL",
        envvar="OPENAI_BASE_URL",
        callback=_base_url,
        help="An OpenAI-compatible endpoint.",
    ),
    option("--judge-base-url", metavar="URL", help="The judge's endpoint. Default: --base-url."),
)

models = group(
    endpoints,
    option(
        "--api",
        type=click.Choice(["auto", "chat", "responses"]),
        help="Which OpenAI API to use. Default: auto, which is Responses only on OpenAI's host.",
    ),
    option(
        "--parallel",
        type=click.IntRange(1, 1024),
        metavar="N",
        envvar="MAX_PARALLEL",
        help="Trials at once. Default: 4.",
    ),
    option(
        "--timeout",
        type=click.FloatRange(0, 1e7),
        metavar="SECONDS",
        envvar="CASE_TIMEOUT_SEC",
        help="The time limit of a trial; 0 for none. Default: 180.",
    ),
)

confirm = option(
    "--confirm", type=click.IntRange(0), metavar="N", help="Extra trials of a failed case. Default: 2."
)
budget = group(
    option("--max-trials", type=click.IntRange(0), metavar="N", help="Start no trial after this many."),
    option(
        "--max-tokens", type=click.IntRange(0), metavar="N", help="Start no trial after this many tokens."
    ),
    option(
        "--max-cost", type=click.FloatRange(0), metavar="USD", help="Start no trial after this many dollars."
    ),
)

http = option(
    "--http",
    type=click.Choice(["live", "record", "replay"]),
    help="`record` saves what services answer, and `replay` runs on that, offline. Default: live.",
)
state = option("--state", type=NEW_FOLDER, help="A folder that keeps history and probes between runs.")
sandbox = option(
    "--sandbox",
    type=click.Choice(["auto", "bwrap", "none"]),
    help="The sandbox for trials. Default: auto, which is bwrap where it works.",
)
