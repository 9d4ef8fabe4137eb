"""Tells the formats of other tools' eval files apart by their content, since they share file names."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skillvigil.common.domain import Case
from skillvigil.common.errors import InputError
from skillvigil.common.text import one_line, word_key
from skillvigil.parsing import KeyPath, error_at, read_json, read_yaml
from skillvigil.skills.cases import evals_json
from skillvigil.skills.cases.case_source import CaseSource, file_key
from skillvigil.skills.cases.eval_yaml import scenarios, vally, waza

Reader = Callable[[CaseSource, Any], Iterable[Case]]

_PROMPT_KEYS = {"prompt", "question", "query", "input"}
_RESULT_KEYS = {"assertions", "expectations", "expectedbehavior", "expectedskill", "shouldtrigger"}


@dataclass(frozen=True, slots=True)
class EvalFile:
    """It has a `reader`, an `error`, or a reason to be left `unread`."""

    path: Path
    data: Any = None
    reader: Reader | None = None
    error: InputError | None = None
    unread: str = ""


def read_data(file: Path) -> Any:
    return read_json(file) if re.search(r"\.jsonc?$", file_key(file.name)) else read_yaml(file)


def find_reader(data: Any, named_as_evals: bool) -> Reader | None:
    """A file of any other name may be a fixture, so it needs more than a list of questions."""
    fields = _by_word(data)
    if "stimuli" in fields:
        return vally.read_stimuli
    if "scenarios" in fields and (named_as_evals or "prompt" in _first_entry(fields["scenarios"])):
        return scenarios.read_scenarios
    if fields.keys() & {"tasks", "tasksfrom"} and fields.keys() & {"skill", "graders"}:
        return waza.read_tasks
    if fields.keys() & {"shouldtriggerprompts", "shouldnottriggerprompts"}:
        return waza.read_triggers
    if {"query", "checks"} <= _first_entry(fields.get("expects")).keys():
        return _list_steps
    entries = next((fields[key] for key in ("evals", "cases", "queries") if key in fields), data)
    keys = {
        key for entry in (entries[:20] if isinstance(entries, list) else [entries]) for key in _by_word(entry)
    }
    asks, grades = keys & _PROMPT_KEYS, keys & _RESULT_KEYS
    if (asks and (grades or named_as_evals or "evals" in fields)) or (grades and named_as_evals):
        return evals_json.parse_evals
    return None


def declared_skill(data: Any) -> str | None:
    fields = _by_word(data)
    names = (fields.get("skill"), fields.get("skillname"), _by_word(fields.get("tags")).get("skill"))
    return next((name for name in names if isinstance(name, str)), None)


def task_files(file: Path, data: Any) -> list[Path]:
    return [
        task for found in waza.find_task_files(file, _by_word(data).get("tasks")).values() for task in found
    ]


def _by_word(data: Any) -> dict[str, Any]:
    return {word_key(str(key)): value for key, value in data.items()} if isinstance(data, dict) else {}


def _first_entry(entries: Any) -> dict[str, Any]:
    return _by_word(entries[0] if isinstance(entries, list) and entries else entries)


def _list_steps(source: CaseSource, data: Any) -> Iterable[Case]:
    """NVIDIA's steps deploy services one after another, and their checks probe that machine."""
    fields = _by_word(data)
    platforms = _by_word(fields.get("resources")).get("platforms") or fields.get("platforms")
    names = f" ({one_line(', '.join(map(str, platforms)), 60)})" if isinstance(platforms, dict | list) else ""
    cause = (
        f"cannot be honoured: the steps and their checks need one prepared machine{names}, which no trial has"
    )
    problem = str(error_at(source.file, ("expects",), cause))

    def step(entry: Any, _: KeyPath, case_id: str) -> Case:
        return Case(case_id, str(_by_word(entry).get("query") or ""), problem=problem)

    return source.read_each(fields["expects"], ("expects",), step, source.file.stem)
