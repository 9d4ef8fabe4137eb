"""Reads waza's `eval.yaml` with its task files, and its `trigger_tests.yaml`."""

import glob
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import Field

from skillvigil.common.domain import Case, CaseFile, CheckSpec, UserReply
from skillvigil.common.errors import InputError
from skillvigil.parsing import (
    KeyPath,
    LenientModel,
    StrictModel,
    StringList,
    display_path,
    error_at,
    read_yaml,
    validate,
)
from skillvigil.settings import Seconds, Variable
from skillvigil.skills.cases.case_source import MAX_CASES, NOT_READ, CaseSource, numbered
from skillvigil.skills.cases.cases_yml import MAX_REPLIES
from skillvigil.skills.cases.eval_yaml.parts import Place, each, graded_by, place_in, warn_of_run_settings
from skillvigil.skills.cases.eval_yaml.waza_graders import Grader, translate_grader

# An empty reason marks a key that does not change a task's result.
_UNSUPPORTED = {
    "hooks": "no hooks are run; skillvigil.yml has `setup`",
    "tasks_from": "tasks are read only from YAML files",
    **dict.fromkeys(("metrics", "baseline"), ""),
}


class _Config(LenientModel):
    timeout_seconds: Seconds | None = None
    mcp_servers: Any = None


class _Suite(LenientModel):
    config: _Config = Field(default_factory=_Config)
    graders: tuple[Grader, ...] = ()
    tasks: StringList = ()


class _File(StrictModel):
    path: str
    content: str | None = None


class _Inputs(LenientModel):
    prompt: str = Field(pattern=r"\S")
    files: tuple[_File, ...] = ()
    follow_up_prompts: StringList = Field((), max_length=MAX_REPLIES)
    environment: dict[Variable, str] = Field({})


class _Expected(LenientModel):
    output_contains: StringList = ()
    output_not_contains: StringList = ()
    output_contains_any: StringList = ()
    should_trigger: bool | None = None


class _Task(LenientModel):
    id: str = ""
    enabled: bool = True
    inputs: _Inputs
    expected: _Expected = Field(default_factory=_Expected)
    graders: tuple[Grader, ...] = ()
    timeout_seconds: Seconds | None = None
    context_dir: str = "fixtures"


class _Trigger(LenientModel):
    prompt: str = Field(pattern=r"\S")


def find_task_files(file: Path, patterns: Any) -> dict[str, list[Path]]:
    """The files of each glob in `tasks`. A wildcard may not climb out of the suite's folder."""
    found = {}
    for pattern in patterns if isinstance(patterns, list | tuple) else [patterns]:
        if isinstance(pattern, str) and pattern.isprintable():
            path = pattern.replace("\\", "/")
            leaves = path.startswith("/") or ".." in path.split("/")
            names = glob.iglob(glob.escape(path) if leaves else path, root_dir=file.parent)  # noqa: PTH207
            found[pattern] = [file.parent / name for name in sorted(islice(names, MAX_CASES + 1))]
    return found


def read_tasks(source: CaseSource, data: Any) -> Iterator[Case]:
    tasks = source.normalize_keys(data, ("tasks",), ()).get("tasks")
    if isinstance(tasks, list) and any(isinstance(task, dict) for task in tasks):
        raise error_at(source.file, ("tasks",), "should list globs of task files; waza has no inline tasks")
    suite, place = validate(_Suite, data, source.file), place_in(source)
    place.refuse(suite, _UNSUPPORTED)
    if suite.config.mcp_servers:
        raise (place / "config" / "mcp_servers").error(
            "cannot be honoured: put servers under `mcp` in skillvigil.yml"
        )
    warn_of_run_settings(source, suite.config.model_extra or ())
    found, seen = find_task_files(source.file, suite.tasks), {source.file}
    for pattern, at in each(suite.tasks, place / "tasks"):
        if not found.get(pattern):
            yield Case(pattern, "", problem=str(at.error(f"{pattern!r} matches no file")))
        for file in (file for file in found.get(pattern, ()) if file not in seen):
            seen.add(file)
            try:
                source.case_file(str(file), at.keys)  # its text goes to a model
                yield from _read_task(suite, place, replace(source, file=file))
            except InputError as error:
                yield Case(file.stem, "", problem=str(error))


def _read_task(suite: _Suite, top: Place, source: CaseSource) -> Iterator[Case]:
    task, place = validate(_Task, read_yaml(source.file), source.file), place_in(source)
    if not task.enabled:
        source.warnings.append(f"{display_path(source.file)}{NOT_READ}it has `enabled: false`")
        return
    place.refuse(task, {})
    (place / "inputs").refuse(task.inputs, {"context": ""})
    (place / "expected").refuse(task.expected, {"outcomes": ""})
    folder = top.source.file.parent
    graders = (*each(suite.graders, top / "graders"), *each(task.graders, place / "graders"))
    parts = [part for grader, at in graders for part in graded_by(translate_grader(grader, at, folder), at)]
    checks = [
        *_expected_checks(task.expected, place / "expected"),
        *(p for p in parts if not isinstance(p, str)),
    ]
    yield Case(
        id=task.id or source.file.stem,
        prompt=task.inputs.prompt,
        expect=tuple(part for part in parts if isinstance(part, str)),
        checks=numbered(checks),
        files=tuple(_fixtures(task, place / "inputs" / "files", top.source)),
        timeout=task.timeout_seconds or suite.config.timeout_seconds,
        folder=folder,
        replies=tuple(map(UserReply, task.inputs.follow_up_prompts)),
        variables=task.inputs.environment,
        sources=(source.file,),
    )


def _expected_checks(expected: _Expected, place: Place) -> Iterator[CheckSpec]:
    if expected.output_contains or expected.output_not_contains:
        yield place.check(
            "output",
            contains=expected.output_contains,
            not_contains=expected.output_not_contains,
            ignore_case=True,
        )
    if choices := expected.output_contains_any:
        yield place.check("output", matches="|".join(map(re.escape, choices)), ignore_case=True)
    if expected.should_trigger is not None:
        yield place.skill_check(place.source.skill.name, expected.should_trigger)


def _fixtures(task: _Task, place: Place, suite: CaseSource) -> Iterator[CaseFile]:
    bases = (suite.file.parent / task.context_dir, suite.root / task.context_dir)
    for file, at in each(task.inputs.files, place):
        if file.content is None:
            yield at.fixture(file.path, file.path, *bases)
        else:
            yield at.inline_fixture(file.content, file.path)


def read_triggers(source: CaseSource, data: Any) -> Iterator[Case]:
    lists = {"should_trigger_prompts": True, "should_not_trigger_prompts": False}
    fields = source.normalize_keys(data, lists, ())
    for key, wanted in lists.items():
        stem = "trigger" if wanted else "no-trigger"
        yield from source.read_each(
            fields.get(key) or [], (key,), partial(_parse_trigger, source, wanted), stem
        )


def _parse_trigger(source: CaseSource, wanted: bool, data: Any, keys: KeyPath, case_id: str) -> Case:
    entry, place = validate(_Trigger, data, source.file, keys), place_in(source, keys)
    place.refuse(entry, {"reason": "", "confidence": ""})
    checks = numbered([place.skill_check(source.skill.name, wanted)])
    return Case(case_id, entry.prompt, checks=checks, folder=source.file.parent)
