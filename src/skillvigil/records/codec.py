"""Encodes records as JSON, and decodes and validates them."""

import json
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from pydantic import TypeAdapter, ValidationError

from skillvigil.common.errors import InputError, LimitError, NewerFormatError
from skillvigil.masking import Masker
from skillvigil.parsing import display_path
from skillvigil.records.formats import FORMAT

T = TypeVar("T")

MAX_STORED_FILE = 2 * 1024**3


@cache
def adapter(kind: type[Any]) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def encode(record: object) -> bytes:
    kind: type = type(record)
    return adapter(kind).dump_json(record, indent=1) + b"\n"


def open_stored(file: Path) -> BinaryIO:
    """Checks size and type first, since a downloaded artifact or a restored cache may contain anything."""
    if file.stat().st_size > MAX_STORED_FILE:
        raise LimitError(display_path(file), f"is larger than the limit of {MAX_STORED_FILE >> 30} GiB")
    if not file.is_file():
        raise InputError(display_path(file), "is not a regular file")
    return file.open("rb")


def from_json(data: bytes) -> Any:
    """Replaces lone surrogates, which JSON escapes can express but UTF-8 cannot encode."""
    value = json.loads(data)
    return Masker().mask_json(value) if b"\\ud" in data or b"\\uD" in data else value


def describe_first_error(errors: ValidationError) -> str:
    first = errors.errors()[0]
    return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"


def read_record(kind: type[T], file: Path) -> T:
    try:
        with open_stored(file) as stream:
            data = from_json(stream.read())
        if isinstance(data, dict) and data.get("format", FORMAT) != FORMAT:
            cause = f"is in format {data['format']}, which needs a newer skillvigil"
            raise NewerFormatError(display_path(file), cause)
        record: T = adapter(kind).validate_python(data)  # type: ignore[arg-type]
    except OSError as error:
        raise InputError(display_path(file), f"cannot be read: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise InputError(display_path(file), f"is damaged: {error.msg}", error.lineno) from None
    except ValidationError as errors:
        raise InputError(display_path(file), f"is damaged: {describe_first_error(errors)}") from None
    except (ValueError, RecursionError):
        raise InputError(display_path(file), "is damaged: it is not JSON") from None
    return record
