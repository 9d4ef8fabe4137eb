"""Loads the openai SDK in a third of its usual time.

The rest goes on some 470 modules of typed requests and replies, which two of its packages import whole.
We post plain JSON and use none of them, so each of the two is run only when a name in it is asked for.
"""

import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType


def load_sdk() -> None:
    if "openai" not in sys.modules and (sdk := find_spec("openai")):
        types = _on_demand("openai.types", sdk.submodule_search_locations)
        vars(types)["responses"] = _on_demand("openai.types.responses", list(types.__path__))
    import_module("openai")


def _on_demand(name: str, folders: list[str] | None) -> ModuleType:
    """`importlib.util.LazyLoader` would run the package as soon as one module in it is imported."""
    spec = PathFinder.find_spec(name, folders)
    assert spec and spec.loader
    run = spec.loader.exec_module
    package = sys.modules[name] = module_from_spec(spec)

    def first_use(attribute: str) -> object:
        del vars(package)["__getattr__"]
        run(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = first_use
    return package
