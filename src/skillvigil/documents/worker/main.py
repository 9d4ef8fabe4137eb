"""A worker's entry point: a file on stdin, and its content on stdout."""

import resource
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from importlib import import_module

from skillvigil.documents import limits
from skillvigil.documents.content import Content
from skillvigil.documents.formats import Format
from skillvigil.documents.protocol import ReadRequest, encode_content
from skillvigil.documents.worker.errors import Damaged, Unreadable, describe_error, require_at_most

_MODULES = {Format.PDF: "pdf", Format.WORD: "word", Format.EXCEL: "excel", Format.POWERPOINT: "powerpoint"}


def main(arguments: Sequence[str]) -> None:
    _set_limit(resource.RLIMIT_AS, limits.MAX_MEMORY_BYTES)
    _set_limit(resource.RLIMIT_CPU, limits.MAX_CPU_SECONDS)
    _set_limit(resource.RLIMIT_CORE, 0)
    # openpyxl imports numpy where it can, which reserves memory for every core.
    sys.modules["numpy"] = None  # type: ignore[assignment]
    with redirect_stdout(sys.stderr):
        content = read(ReadRequest.from_arguments(arguments), sys.stdin.buffer.read())
    sys.stdout.buffer.write(encode_content(content))


def read(job: ReadRequest, data: bytes) -> Content:
    try:
        reader = import_module(f"{__package__}.{_MODULES.get(job.format, 'images')}")
        content: Content = reader.read(job, data)
        require_at_most(len(content.text or ""), limits.MAX_TEXT_CHARS, "characters of text")
    except ImportError as error:
        return job.format.unreadable(
            f"cannot be read without the `documents` extra ({describe_error(error)}): "
            "run `pip install '.[documents]'` in a clone of skillvigil"
        )
    except Damaged as error:
        return job.format.damaged(str(error))
    except Unreadable as error:
        return job.format.unreadable(str(error))
    except MemoryError:
        return job.format.unreadable(f"could not be read in {limits.MAX_MEMORY_BYTES >> 20:,} MiB of memory")
    except Exception as error:  # libraries also fail on valid files, so this does not prove damage
        return job.format.unreadable(f"could not be read: {describe_error(error)}")
    if len(content.searchable or "") > limits.MAX_SEARCHABLE_CHARS:
        return replace(content, searchable=None)
    return content


def _set_limit(which: int, value: int) -> None:
    with suppress(ValueError, OSError):  # macOS refuses RLIMIT_AS, and the hard limit may be lower
        resource.setrlimit(which, (value, resource.getrlimit(which)[1]))
