"""Continuous QA for Agent Skills.

The CLI, the Action and the files they write are the public interface. Every submodule is private.
"""

__all__ = ["__version__"]
__version__ = "0.1.0"
