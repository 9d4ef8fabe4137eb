"""The runner's record of which of a skill's files were run."""

from typing import Any


class ScriptLog:
    def __init__(self) -> None:
        self.events: list[dict[str, Any]] = []
