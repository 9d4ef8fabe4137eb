"""What the Action's steps share: how they start, read their flags and describe an error."""

import sys
import traceback
from pathlib import Path

import click

from skillvigil.action import workflow_commands
from skillvigil.action.inputs import Inputs
from skillvigil.cli import run
from skillvigil.cli.console_log import log_to_console
from skillvigil.common import signals
from skillvigil.common.errors import Exit, to_user_error


def start() -> None:
    log_to_console()
    signals.install_handlers()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]


def parse_flags(inputs: Inputs, run_dir: Path) -> click.Context:
    """Parses the inputs as flags of `run`, so that `args` apply to the plan and to lint too."""
    words = [f"--out={run_dir}", *inputs.flags, *inputs.args, "--", inputs.path]
    return run.command.make_context("run", words)


def describe_error(error: BaseException) -> tuple[Exit, str]:
    if known := to_user_error(error):
        return known.exit_code, str(known)
    if isinstance(error, click.ClickException):
        return Exit.USAGE, error.format_message()
    if isinstance(error, click.Abort | KeyboardInterrupt):
        return Exit.INTERRUPTED, "the job was cancelled"
    with workflow_commands.commands_off():
        traceback.print_exception(error, file=sys.stdout)
    return Exit.INTERNAL, f"a fault in skillvigil: {error!r}. Please report it."
