"""The `skillvigil` logger. Every message is masked and made one printable line before a handler sees it."""

import logging
from collections.abc import Callable
from contextvars import ContextVar
from weakref import WeakSet

from skillvigil.common.text import escape_for_log, one_line

# Each masker adds itself, so that no caller can forget a secret that the process knows.
maskers: WeakSet[Callable[[str], str]] = WeakSet()
current_trial: ContextVar[str] = ContextVar("current_trial", default="")


def _sanitize(record: logging.LogRecord) -> bool:
    text = record.getMessage()
    if record.levelno == logging.DEBUG and (trial := current_trial.get()):
        text = f"[{trial}] {text}"
    for mask in list(maskers):
        text = mask(text)
    record.msg, record.args = escape_for_log(one_line(text, 600)), None
    return True


log = logging.getLogger("skillvigil")
log.addFilter(_sanitize)
log.addHandler(logging.NullHandler())  # without a handler, Python would print warnings
