"""Records to JSON and back."""

import json
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from skillvigil.documents import shown
from skillvigil.errors import EnvironmentFault, InputError, NewerFormatError
from skillvigil.records.formats import FORMAT

T = TypeVar("T")


@cache
def adapter(kind: type[Any]) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def encode(record: object) -> bytes:
    kind: type = type(record)
    return adapter(kind).dump_json(record, indent=1) + b"\n"


def read_record(kind: type[T], file: Path) -> T:
    try:
        data = json.loads(file.read_bytes())
        if isinstance(data, dict) and data.get("format", FORMAT) != FORMAT:
            raise NewerFormatError(
                shown(file), f"is in format {data['format']}, which needs a newer skillvigil"
            )
        record: T = adapter(kind).validate_python(data)  # type: ignore[arg-type]
    except OSError as error:
        raise InputError(shown(file), f"cannot be read: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise InputError(shown(file), f"is damaged: {error.msg}", error.lineno) from None
    except ValidationError as errors:
        first = errors.errors()[0]
        raise InputError(
            shown(file), f"is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}"
        ) from None
    except (ValueError, RecursionError):
        raise InputError(shown(file), "is damaged: it is not JSON") from None
    return record


def write_atomically(file: Path, data: bytes | Iterable[bytes]) -> None:
    """A reader sees all of the file or none of it, even if we are killed."""
    partial = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as stream:
            stream.writelines([data] if isinstance(data, bytes) else data)
        partial.replace(file)
    except OSError as error:
        if os.path.lexists(partial):
            partial.unlink()
        raise EnvironmentFault(f"{shown(file)}: cannot be written: {error.strerror}") from None
