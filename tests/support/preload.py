"""Work that each CLI call would repeat, done once in the process that `forked_cli` forks from."""

import gc
from importlib import import_module

from skillvigil.common.domain import SkillSnapshot
from skillvigil.parsing import LenientModel, StrictModel
from skillvigil.records.codec import adapter
from skillvigil.records.formats import PlanRecord, RunRecord, TrialRecord
from skillvigil.records.history import State


def _build_models(base):
    for model in base.__subclasses__():
        model.model_rebuild()
        _build_models(model)


for name in ("openai", "httpcore2", "anyio._backends._asyncio", "pytest"):
    import_module(name)
for name in ("action.step", "action.lint_step"):
    import_module(f"skillvigil.{name}")
for name in ("cli.run", "cli.plan", "github.command", "lint.linter", "reports.html", "reports.junit"):
    import_module(f"skillvigil.{name}")
for record in (SkillSnapshot, PlanRecord, TrialRecord, RunRecord, State):
    adapter(record)
_build_models(StrictModel)
_build_models(LenientModel)
gc.freeze()  # or a child's first collection would copy every page
