"""Continuous QA for Agent Skills.

The names in `__all__` are the Python API. Every submodule is private.
"""

from importlib import import_module

TYPE_CHECKING = False  # importing `typing` would double the time that this import takes
if TYPE_CHECKING:
    from skillvigil.api import RunResults, lint_skills, load_results, plan_skills, run_skills
    from skillvigil.common.errors import SkillvigilError, UsageError
    from skillvigil.planning.plan_results import PlanResults
    from skillvigil.reports.findings import LintFinding

__all__ = [
    "LintFinding",
    "PlanResults",
    "RunResults",
    "SkillvigilError",
    "UsageError",
    "__version__",
    "lint_skills",
    "load_results",
    "plan_skills",
    "run_skills",
]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """Imports the API on first use, so that `import skillvigil` and `--help` stay quick."""
    if name not in __all__:
        raise AttributeError(f"module 'skillvigil' has no attribute {name!r}")
    errors = import_module("skillvigil.common.errors")
    if name.endswith("Error"):
        return getattr(errors, name)
    errors.require_posix()
    return getattr(import_module("skillvigil.api"), name)
