"""Prints the log on standard error: always its warnings, and with `-v` every step."""

import logging
import os
import time

import click

from skillvigil.common.log import log


class _ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        label = "Warning:" if record.levelno >= logging.WARNING else time.strftime("%H:%M:%S")
        click.echo(f"{label} {record.getMessage()}", err=True)


def log_to_console(verbose: bool = False) -> None:
    """GitHub Actions sets RUNNER_DEBUG when a job is run with debug logging."""
    if not any(isinstance(handler, _ConsoleHandler) for handler in log.handlers):
        log.addHandler(_ConsoleHandler())
        log.setLevel(logging.INFO)
        log.propagate = False
    if verbose or os.environ.get("RUNNER_DEBUG") == "1":
        log.setLevel(logging.DEBUG)
