"""Reads the files that a trial produced: text, documents and pictures."""

from skillvigil.documents.content import Content, Picture
from skillvigil.documents.dispatch import missing_readers, read_content

__all__ = ["Content", "Picture", "missing_readers", "read_content"]
