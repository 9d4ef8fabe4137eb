"""The Python API, which the CLI calls too. Its functions print nothing and never exit."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any, Literal, ParamSpec, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    validate_call,
)

from skillvigil.common import signals
from skillvigil.common.domain import STATUSES_WORST_FIRST, HttpMode, Status, parse_shard
from skillvigil.common.errors import EnvironmentFault, Exit, UsageError, to_user_error
from skillvigil.common.log import log
from skillvigil.engine.workers import Progress, RunOutcome
from skillvigil.planning.from_flags import given, plan_from, preview_plan, rerun_command
from skillvigil.planning.model_prices import require_prices, why_max_cost_is_refused
from skillvigil.planning.plan import Plan
from skillvigil.planning.plan_results import PlanResults
from skillvigil.planning.project import open_project
from skillvigil.planning.record_plan import new_run_id
from skillvigil.planning.secrets import build_masker
from skillvigil.planning.selection import Selection
from skillvigil.records.atomic_write import write_atomically
from skillvigil.records.codec import describe_first_error, encode
from skillvigil.records.findings import Inspection
from skillvigil.records.formats import RunRecord
from skillvigil.records.history import attach_history
from skillvigil.records.merge import load_runs
from skillvigil.records.run_folder import RESULTS, RunFolder
from skillvigil.records.state_folder import StateFolder, open_state
from skillvigil.records.unsearched_skills import add_unsearched_skills
from skillvigil.reports import REPORT_FILES, write_reports
from skillvigil.reports.findings import LintFinding, to_entry
from skillvigil.settings import OpenAiUrl

P = ParamSpec("P")
T = TypeVar("T")
_NOT_STORED = Field(exclude=True)


def _to_path(value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise UsageError(f"{value!r} is not a path")
    return Path(value)


def _must_exist(path: Path) -> Path:
    if not os.path.exists(path):  # noqa: PTH110 - it never raises
        raise UsageError(f"{path} does not exist")
    return path


def _in_time_range(seconds: float) -> float:
    if seconds < 0 or seconds > 1e7:  # NaN passes, and the settings refuse it with their own message
        raise ValueError("should be from 0 to 10,000,000 seconds")
    return seconds


def _to_shard(value: object) -> tuple[int, int]:
    return parse_shard("/".join(map(str, value)) if isinstance(value, tuple) else str(value))


AnyPath = Annotated[str | os.PathLike[str], PlainValidator(_to_path)]
ExistingPath = Annotated[AnyPath, AfterValidator(_must_exist)]
Names = Annotated[
    str | Sequence[str], AfterValidator(lambda names: (names,) if isinstance(names, str) else (*names,))
]
Shard = Annotated[str | tuple[int, int], BeforeValidator(_to_shard)]
Count = Annotated[int, Field(ge=0)]
Parallel = Annotated[int, Field(ge=1, le=1024)]
Seconds = Annotated[float, AfterValidator(_in_time_range)]

# The defaults that come from the environment, each with its variable and its parser.
_VARIABLES: dict[str, tuple[str, Callable[[str], object]]] = {
    "case": ("CASE_GLOB", lambda text: tuple(text.split())),
    "agent": ("PROVIDERS", lambda text: tuple(text.split())),
    "judge_model": ("JUDGE_MODEL", str),
    "base_url": ("OPENAI_BASE_URL", OpenAiUrl),
    "parallel": ("MAX_PARALLEL", lambda text: TypeAdapter(Parallel).validate_python(text)),
    "timeout": ("CASE_TIMEOUT_SEC", lambda text: TypeAdapter(Seconds).validate_python(text)),
}


@dataclass(frozen=True, kw_only=True)
class RunResults(RunRecord):
    """The fields of `results.json`, and the run folder that holds it."""

    folder: Annotated[Path, _NOT_STORED]
    interrupted: Annotated[bool, _NOT_STORED] = False
    internal_errors: Annotated[tuple[str, ...], _NOT_STORED] = ()  # tracebacks of bugs in skillvigil

    @property
    def status(self) -> Status:
        """The worst status of any skill."""
        return min((skill.status for skill in self.skills), key=STATUSES_WORST_FIRST.index, default="skip")

    @property
    def exit_code(self) -> Exit:
        """The code with which `skillvigil run` would exit."""
        if self.interrupted or self.internal_errors:
            return Exit.INTERRUPTED if self.interrupted else Exit.INTERNAL
        return super().exit_code


class LintFindings(list[LintFinding]):
    def __init__(self, inspection: Inspection) -> None:
        super().__init__(to_entry(inspection.root, finding) for finding in inspection.findings)
        self.inspection = inspection  # for the CLI's other formats


def _checked(function: Callable[P, T]) -> Callable[P, T]:
    """Validates and converts the arguments by their annotations, and raises our own errors."""
    validated = validate_call(config=ConfigDict(arbitrary_types_allowed=True, defer_build=True))(function)

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        inspect.signature(function).bind(*args, **kwargs)  # an unknown argument is a TypeError, as usual
        try:
            return validated(*args, **kwargs)
        except ValidationError as error:
            raise UsageError(describe_first_error(error)) from None
        except (ExceptionGroup, OSError) as error:
            raise to_user_error(error) or error from None

    return call


@_checked
def plan_skills(
    path: ExistingPath = Path(),
    *,
    skill: Names = (),
    case: Names = (),
    cases_per_skill: Annotated[int, Field(ge=1)] | None = None,
    changed_since: str | None = None,
    shard: Shard | None = None,
    config: ExistingPath | None = None,
    overrides: ExistingPath | None = None,
    cases: ExistingPath | None = None,
    agent: Names = (),
    model: str | None = None,
    judge_model: str | None = None,
    base_url: str | None = None,
    judge_base_url: str | None = None,
    state: AnyPath | None = None,
    http: HttpMode | None = None,
) -> PlanResults:
    """Says which cases a run would try and which skills it would skip. It calls no model."""
    flags = _with_environment(locals())
    plan = preview_plan(Path(path), flags, StateFolder(Path(state)) if state else None)
    if reason := why_max_cost_is_refused(plan, os.environ):
        log.warning(reason)
    return PlanResults(plan, build_masker(plan, os.environ))


@_checked
def run_skills(
    path: ExistingPath = Path(),
    *,
    skill: Names = (),
    case: Names = (),
    cases_per_skill: Annotated[int, Field(ge=1)] | None = None,
    changed_since: str | None = None,
    shard: Shard | None = None,
    config: ExistingPath | None = None,
    overrides: ExistingPath | None = None,
    cases: ExistingPath | None = None,
    agent: Names = (),
    model: str | None = None,
    judge_model: str | None = None,
    base_url: str | None = None,
    judge_base_url: str | None = None,
    api: Literal["auto", "chat", "responses"] | None = None,
    parallel: Parallel | None = None,
    timeout: Seconds | None = None,
    confirm: Count | None = None,
    max_trials: Count | None = None,
    max_tokens: Count | None = None,
    max_cost: float | None = None,
    repeat: Annotated[int, Field(ge=1, le=1000)] | None = None,
    baseline: bool | None = None,
    against: str | None = None,
    state: AnyPath | None = None,
    probe: Literal["first", "only", "off"] | None = None,
    http: HttpMode | None = None,
    sandbox: Literal["auto", "bwrap", "none"] | None = None,
    out: AnyPath | None = None,
    progress: Progress | None = None,
) -> RunResults:
    """Tests the skills under `path`, writes a run folder and returns the results. `progress` is private."""
    arguments = dict(locals())
    flags = _with_environment(arguments)
    if out and out == state:
        raise UsageError("Invalid value for --state: it is the run folder; give a folder of its own")
    with open_state(flags["state"]) as state_folder:
        plan = plan_from(Path(path), flags, state_folder)
        return run_plan(
            plan, flags, rerun_command(Path(path), arguments), state_folder, progress or Progress()
        )


@_checked
def lint_skills(
    path: ExistingPath = Path(),
    *,
    skill: Names = (),
    changed_since: str | None = None,
    config: ExistingPath | None = None,
    run_scripts: bool = False,
    sandbox: Literal["auto", "bwrap", "none"] | None = None,
    against: str | None = None,
) -> LintFindings:
    """Returns a list of the faults in the skills' files. It calls no model, and by default runs nothing."""
    from skillvigil.lint.compare import excuse_old_errors
    from skillvigil.lint.linter import LintOptions, lint, lint_again

    if sandbox and not run_scripts:
        raise UsageError("--sandbox needs --run-scripts, without which lint runs nothing")
    settings_file, options = Path(config) if config else None, LintOptions(run_scripts, sandbox or "auto")
    project = open_project(Path(path), settings_file)
    inspection = lint(project, Selection(tuple(skill), changed_since=changed_since), options)
    if against:
        inspection = excuse_old_errors(
            inspection, project.checkout, against, partial(lint_again, settings_file, options)
        )
    for note in inspection.notes:
        log.warning(note)
    return LintFindings(inspection)


@_checked
def load_results(folder: ExistingPath, *more: ExistingPath) -> RunResults:
    """Reads a run folder. Several, such as the shards of one run, are merged."""
    return _to_results(RunOutcome(load_runs([Path(one) for one in (folder, *more)])), Path(folder))


def run_plan(
    plan: Plan,
    flags: Mapping[str, Any],
    command: str,
    state: StateFolder | None,
    progress: Progress,
    notes: tuple[str, ...] = (),
) -> RunResults:
    """The Action enters here, with a plan that it has made. `notes` go at the top of the reports."""
    from skillvigil.engine.execute_plan import execute_plan  # lint, plan and report do without the engine

    settings, out, run_id = plan.project.settings, flags["out"], new_run_id()
    if flags["probe"] in ("first", "only") and not state:
        raise UsageError("--probe needs --state, the folder in which probes are kept")
    if settings.probe != "off" and (settings.baseline or settings.repeat > 1):
        raise UsageError("--baseline and --repeat measure the agent, so they need --probe off")
    if plan.selection.http == "record":
        if flags["probe"] in ("first", "only"):
            raise UsageError("--http record needs the agent's trials, so it needs --probe off")
        plan = plan.with_settings(probe="off")
    if out and plan.project.checkout.start.is_relative_to(out.resolve()):
        raise UsageError("Invalid value for --out: it holds the skills; give a folder of its own")
    require_prices(plan, os.environ)
    if not out:
        write_atomically(Path(".skillvigil/.gitignore"), b"*\n")
    progress.planned(sum(len(target.runnable) for target in plan.targets), settings.agent)
    run_folder = RunFolder(out or Path(".skillvigil/runs", run_id))
    with signals.deferred(), run_folder.lock_and_clear(REPORT_FILES) as folder:
        outcome = execute_plan(plan, folder, run_id, command, os.environ, progress)
        record = outcome.record
        record = replace(record, run=replace(record.run, notes=(*notes, *record.run.notes)))
        if outcome.interrupted:  # at once, since a kill may be near
            with suppress(EnvironmentFault):
                folder.write(RESULTS, encode(record))
        if state:
            record = _remember(add_unsearched_skills(record, state.state), state)
        return finish_run(replace(outcome, record=record), folder, progress)


def _remember(record: RunRecord, state: StateFolder) -> RunRecord:
    """Adds the run to the state, and returns it with each case's history."""
    try:
        with signals.time_limited():
            state.add_runs(record)
            try:
                state.save()
            except EnvironmentFault as error:
                log.warning("state: %s", error)
            return attach_history(record, state.state)
    except signals.OutOfTime:
        log.warning("state: the cancelled run had no time for its history; `skillvigil remember` adds it")
        return record


def finish_run(outcome: RunOutcome, folder: RunFolder, progress: Progress) -> RunResults:
    results = _to_results(outcome, folder.path)
    try:
        write_reports(outcome.record, folder)
    except EnvironmentFault as error:
        error.exit_code = results.exit_code or error.exit_code  # a failed skill still shows in the code
        raise
    finally:  # with a full disk, the terminal is the only report
        with suppress(signals.OutOfTime), signals.time_limited():
            progress.summarize(outcome.record)
    return results


def _to_results(outcome: RunOutcome, folder: Path) -> RunResults:
    stored = {field.name: getattr(outcome.record, field.name) for field in fields(RunRecord)}
    return RunResults(
        **stored, folder=folder, interrupted=outcome.interrupted, internal_errors=outcome.internal_errors
    )


def _with_environment(arguments: Mapping[str, Any]) -> dict[str, Any]:
    flags = dict(arguments)
    for name in flags.keys() & _VARIABLES.keys() - given(flags).keys():
        variable, parse = _VARIABLES[name]
        try:
            flags[name] = parse(os.environ[variable]) if os.environ.get(variable) else None
        except ValidationError as error:
            raise UsageError(f"{variable}{describe_first_error(error)}") from None
    return flags
