"""Stores the finished steps of a forge or repair, so that it can be resumed."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from skillvigil.common.errors import InputError
from skillvigil.parsing import display_path
from skillvigil.records.atomic_write import write_atomically
from skillvigil.records.codec import adapter
from skillvigil.records.lock import lock_folder
from skillvigil.sandbox.file_trees import remove_tree

T = TypeVar("T")


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def load(self, step: str, kind: type[T]) -> T | None:
        file = self.folder / f"steps/{step}.json"
        try:
            return adapter(kind).validate_json(file.read_bytes())  # type: ignore[arg-type,no-any-return]
        except FileNotFoundError:
            return None
        except (OSError, ValidationError):
            raise InputError(
                display_path(file), f"is damaged; remove {display_path(self.folder)} to start anew"
            ) from None

    def save(self, step: str, kind: type, value: T) -> T:
        write_atomically(self.folder / f"steps/{step}.json", adapter(kind).dump_json(value, indent=1))
        return value

    async def run_once(self, step: str, kind: type[T], work: Callable[[], Awaitable[T]]) -> T:
        done = self.load(step, kind)
        return self.save(step, kind, await work()) if done is None else done

    def clear(self) -> None:
        for entry in self.folder.iterdir():
            if entry.is_dir():
                remove_tree(entry)


@contextmanager
def open_journal(out: Path, name: str) -> Iterator[Journal]:
    """Trials and skill discovery ignore `.skillvigil`, so `out` may be a folder of skills."""
    folder = out / ".skillvigil" / name
    with lock_folder(folder):
        write_atomically(folder.parent / ".gitignore", b"*\n")
        yield Journal(folder)
