"""The command line: it parses and prints. Each command is one file, and one line below."""

import gc
import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING

import click

from skillvigil import __version__
from skillvigil.cli.streams import SafeStream
from skillvigil.common import signals
from skillvigil.common.errors import Exit, require_posix, to_user_error

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

COMMANDS = {
    "run": "Test skills with an agent, and say which are broken.",
    "plan": "Show what would run and what is skipped, with no model call.",
    "report": "Merge run folders and print a report.",
    "publish": "Post a run to GitHub as issues, a pull request comment and a summary.",
    "remember": "Add the run folders of several shards to a state folder.",
    "grade": "Judge a run's stored trials again, with no agent call.",
    "lint": "Find faults in skills and their cases, with no model call.",
    "review": "Rate skills for security by reading them, with no model call.",
    "forge": "Build a skill and its test skill from a task and examples, tests first.",
    "repair": "Fix a skill whose cases fail, and write the patch.",
    "init": "Write the workflow and the settings for a repository.",
    "audit": "Break copies of skills, and say whether their cases notice.",
    "draft": "Write cases for skills, keeping those that need the skill to pass.",
    "calibrate": "Measure how often the judge is right, on labelled transcripts.",
    "doctor": "Check the keys, models, agents, sandbox and token.",
    "schema": "Print the JSON Schema of skillvigil.yml, cases.yml or results.json.",
    "completion": "Print the script that makes Tab complete in bash, zsh or fish.",
}


class _Commands(click.Group):
    """Imports a command only when it is called, so that `--help` is instant."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        require_posix()
        from skillvigil.cli.console_log import log_to_console

        log_to_console()
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        command.help = command.help or COMMANDS[cmd_name]
        return command

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        named = [
            CompletionItem(name, help=job) for name, job in COMMANDS.items() if name.startswith(incomplete)
        ]
        return named + click.Command.shell_complete(self, ctx, incomplete)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group("skillvigil", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="skillvigil")
def cli() -> None:
    """Continuous QA for Agent Skills: an issue only when a skill is really broken, with proof."""


def main() -> None:
    signals.install_handlers()
    output = SafeStream(sys.stdout)
    sys.stdout, sys.stderr = output.as_text(), SafeStream(sys.stderr).as_text()
    # Most objects come from imports and live to the end, so collecting often, or at exit, is waste.
    gc.set_threshold(20_000)
    code = _exit_code()
    with signals.deferred():
        sys.stdout.flush()
        if output.failure and not isinstance(output.failure, BrokenPipeError):  # `| head` is no fault
            _complain(f"the output: cannot be written: {output.failure.strerror}")
            code = code or Exit.UNTESTED
        gc.freeze()
        sys.exit(Exit.INTERRUPTED if signals.stop_requested() else code)


def _exit_code() -> int:
    try:
        return int(cli.main(prog_name="skillvigil", standalone_mode=False) or Exit.OK)
    except click.ClickException as error:
        error.show()
        return Exit.USAGE
    except (click.Abort, KeyboardInterrupt):
        return Exit.INTERRUPTED
    except Exception as error:
        if known := to_user_error(error):
            _complain(str(known))
            return known.exit_code
        if os.environ.get("SKILLVIGIL_DEBUG"):
            raise
        _complain(
            f"a fault in skillvigil: {error!r}. Please report it; SKILLVIGIL_DEBUG=1 shows where it is."
        )
        return Exit.INTERNAL


def _complain(message: str) -> None:
    from skillvigil.common.text import escape_for_log

    click.echo(f"Error: {escape_for_log(message)}", err=True)
