"""What is fuzzed. A target takes any text, and raises only if a parser breaks one of its promises."""

from targets import files, replies, stored, texts
from targets.base import TARGETS

__all__ = ["TARGETS", "files", "replies", "stored", "texts"]
