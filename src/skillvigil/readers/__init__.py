"""Reads the files that a trial made: text, documents and pictures."""

from skillvigil.readers.content import Content, Picture
from skillvigil.readers.read import read_content

__all__ = ["Content", "Picture", "read_content"]
