"""Writes files atomically. Uses `os.path`, as pathlib is slow and every trial makes three writes."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from skillvigil.common.errors import EnvironmentFault
from skillvigil.parsing import display_path


def write_atomically(file: Path | str, data: bytes | Iterable[bytes]) -> None:
    folder, name = os.path.split(file)
    partial = os.path.join(folder, f".{name}.{os.getpid()}")
    try:
        if folder and not os.path.isdir(folder):
            os.makedirs(folder, exist_ok=True)
        with _removed_on_failure(partial):
            with open(partial, "wb") as stream:
                stream.writelines([data] if isinstance(data, bytes) else data)
            os.replace(partial, file)
    except OSError as error:
        raise EnvironmentFault(f"{display_path(Path(file))}: cannot be written: {error.strerror}") from None


def write_new(file: Path, text: str) -> None:
    """Never overwrites. On `OSError` it leaves no partial file, which a retry would refuse to replace."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch(exist_ok=False)
    with _removed_on_failure(file):
        file.write_text(text, encoding="utf-8", newline="")


@contextmanager
def _removed_on_failure(file: Path | str) -> Iterator[None]:
    try:
        yield
    except BaseException:
        with suppress(OSError):
            os.unlink(file)
        raise
