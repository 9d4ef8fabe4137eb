"""Reads the files that the HTML pages are made of."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files


def read_page_file(path: str) -> str:
    """`path` is relative to this package."""
    return files(__package__).joinpath(*path.split("/")).read_text(encoding="utf-8")


def read_style(path: str) -> str:
    return read_page_file("colors.css") + read_page_file(path)


def csp_hash(source: str) -> str:
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"
