"""Lets a script reach the end of its argument parser without its packages, and without real values."""

from __future__ import annotations

import argparse
import sys
import types
from importlib.machinery import ModuleSpec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import Any


class _Anything(type):
    """A class that can be called, inherited from, subscripted and used as a decorator.

    It ends the script where the real package may add to the parser, which would then reject sound commands.
    """

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        return cls

    def __call__(cls, *args: Any, **keywords: Any) -> Any:
        parsers = (argparse._ActionsContainer, argparse._SubParsersAction)
        if any(isinstance(value, parsers) for value in (*args, *keywords.values())):
            sys.exit(1)
        return cls

    __getitem__ = __or__ = __ror__ = __call__

    def __iter__(cls) -> Any:
        sys.exit(1)


class StandIns:
    """The last import finder. It supplies any package that the skill's own code imports in vain."""

    def __init__(self, repo: str, never: Collection[str]) -> None:
        self.used: list[str] = []
        self._repo = repo
        self._never = never

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package = name.partition(".")[0]
        if package not in self.used:
            if name != package or package in self._never or not self._is_wanted_by_skill():
                return None
            self.used.append(package)
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        anything = _Anything("Anything", (Exception,), {"__init_subclass__": lambda *_, **__: None})
        module.__getattr__ = lambda name: getattr(anything, name)  # type: ignore[method-assign]

    def _is_wanted_by_skill(self) -> bool:
        frame = sys._getframe(2)
        while frame.f_back and "importlib" in frame.f_code.co_filename:
            frame = frame.f_back
        return frame.f_code.co_filename.startswith(self._repo)


def accept_placeholders(placeholder: str, after_parsing: Callable[[bool], None]) -> None:
    """argparse stops at the first value that it cannot use, before it reports unknown flags.

    `after_parsing` is told whether a value was let through. argparse has no public hook for this.
    """
    parser = argparse.ArgumentParser
    get_value, check_value, parse_args = parser._get_value, parser._check_value, parser.parse_args
    let_through = []

    def lenient_get_value(self: Any, action: argparse.Action, text: str) -> Any:
        try:
            return get_value(self, action, text)
        except (argparse.ArgumentError, OSError):
            let_through.append(text)
            return placeholder

    def lenient_check_value(self: Any, action: argparse.Action, value: Any) -> None:
        if action.choices is not None and placeholder in str(value).lower() and action.nargs != "A...":
            let_through.append(value)
        else:
            check_value(self, action, value)

    def observed_parse_args(self: Any, *args: Any, **keywords: Any) -> Any:
        values = parse_args(self, *args, **keywords)
        after_parsing(bool(let_through))
        return values

    parser._get_value = lenient_get_value  # type: ignore[method-assign,assignment]
    parser._check_value = lenient_check_value  # type: ignore[method-assign]
    parser.parse_args = observed_parse_args  # type: ignore[method-assign]
