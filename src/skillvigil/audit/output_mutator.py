"""Runs a script and changes the values that it prints, keeping their format. `audit` uses it.

This file is copied next to the script and runs inside a trial, so it uses only the standard library.
Arguments: the original script's name, a count N, N words of interpreter command, the script's arguments.
"""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

# No digit becomes 0, so that a number stays a number.
_DIGITS = str.maketrans("0123456789", "5234567891")
_LETTERS = str.maketrans(
    "aeioubcdfghjklmnpqrstvwxyzAEIOUBCDFGHJKLMNPQRSTVWXYZ",
    "eiouacdfghjklmnpqrstvwxyzbEIOUACDFGHJKLMNPQRSTVWXYZB",
)


def mutate_output(output: str) -> str:
    """JSON keeps its keys, and a line such as `City: Seoul` keeps its label."""
    mutated_lines = (_mutate_json(line) or _mutate_line(line) for line in output.split("\n"))
    return _mutate_json(output, indent=2) or "\n".join(mutated_lines)


def _mutate_json(text: str, indent: int | None = None) -> str | None:
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        changed = _mutate_value(json.loads(text))
    except (ValueError, RecursionError):
        return None
    result = json.dumps(changed, ensure_ascii=False, indent=indent if "\n" in text.strip() else None)
    return result + "\n" if text.endswith("\n") else result


def _mutate_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _mutate_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_mutate_value(item) for item in value]
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        digits, mark, exponent = repr(value).partition("e")
        return type(value)(digits.translate(_DIGITS) + mark + exponent)
    return _mutate_text(value) if isinstance(value, str) else value


def _mutate_line(line: str) -> str:
    label, mark, value = line.partition(": ")
    return label.translate(_DIGITS) + mark + _mutate_text(value) if value.strip() else _mutate_text(line)


def _mutate_text(text: str) -> str:
    if re.search("[0-9]", text):
        return text.translate(_DIGITS)
    return re.sub(r"[^\W\x00-\x7f]", _next_letter, text.translate(_LETTERS))


def _next_letter(letter: re.Match[str]) -> str:
    following = chr(ord(letter[0]) + 1)
    return following if following.isalpha() else chr(ord(letter[0]) - 1)


if __name__ == "__main__":
    original, end = Path(__file__).with_name(sys.argv[1]), 3 + int(sys.argv[2])
    done = subprocess.run([*sys.argv[3:end], original, *sys.argv[end:]], stdout=subprocess.PIPE, check=False)
    printed = mutate_output(done.stdout.decode(errors="surrogateescape"))
    sys.stdout.buffer.write(printed.encode(errors="replace"))
    sys.exit(done.returncode)
