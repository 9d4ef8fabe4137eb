"""Other tools' formats: `evals.json` in its dialects, and `eval_queries.json`."""

from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from pydantic import AliasChoices, Field

from skillvigil.documents import Lenient, Place, Texts, problem_at, read_json, validate
from skillvigil.domain import Case, CaseFile, CheckSpec
from skillvigil.skills.cases.source import Source, is_one_case
from skillvigil.text import did_you_mean

_LISTS = ("evals", "cases", "queries")
_CRITERIA = ("assertions", "expectations", "expected_behavior")
_NAMES = ("id", "name", "eval_name", "description", "skill", "skill_name", "$schema")
_KEYS = (
    *("prompt", "question", "query", "expected_output", "ground_truth", "files"),
    *("expected_skill", "should_trigger", *_CRITERIA, *_NAMES),
)
_FOR_THE_JUDGE = (None, "llm", "llm-rubric", "llm_judge", "judge", "rubric", "behavior", "qualitative")
_MODIFIERS = {"negate", "negated", "not", "invert", "flags", "ignore_case", "case_sensitive", "path", "file"}
_OF_AN_ASSERTION = ("type", "text", "description", "value", "pattern", *sorted(_MODIFIERS))
_OUTPUT_TESTS = {
    "contains": "contains",
    "not_contains": "not_contains",
    "not-contains": "not_contains",
    "regex": "matches",
    "matches": "matches",
}


class _Eval(Lenient):
    prompt: str = Field(pattern=r"\S", validation_alias=AliasChoices("prompt", "question", "query"))
    expected: Texts = Field((), validation_alias=AliasChoices("expected_output", "ground_truth"))
    files: Texts = ()
    expected_skill: str | None = None
    should_trigger: bool | None = None


def read_evals(source: Source) -> Iterator[Case]:
    return source.each(*_entries(source), partial(_case, source), "eval")


def read_queries(source: Source) -> Iterator[Case]:
    def query(data: Any, place: Place, case_id: str) -> Case:
        if isinstance(data, dict) and source.respelt(data, _KEYS, place).get("should_trigger") is None:
            raise problem_at(source.file, place, "needs `should_trigger`: true or false")
        return _case(source, data, place, case_id)

    return source.each(*_entries(source), query, "trigger")


def _entries(source: Source) -> tuple[Any, Place]:
    data = read_json(source.file)
    if not isinstance(data, dict) or is_one_case(data):
        return data, ()
    data = source.respelt(data, (*_LISTS, *_NAMES), ())
    keys = [key for key in _LISTS if key in data]
    if len(keys) != 1:
        raise problem_at(source.file, (), "should hold one list of cases, under `evals` or `cases`")
    _warn_of(source, data.keys() - set(keys))
    return data[keys[0]], keys


def _case(source: Source, data: Any, place: Place, case_id: str) -> Case:
    entry = validate(_Eval, data or {}, source.file, place)
    data = source.respelt(data, _KEYS, place)
    _warn_of(source, source.respelt(entry.model_extra or {}, _KEYS, place).keys() - set(_CRITERIA))
    criteria: list[str] = []
    tests: list[tuple[str, dict[str, str], Place]] = []
    for key in _CRITERIA:
        items = data.get(key) or []
        for index, item in enumerate(items if isinstance(items, list) else [items]):
            assertion = _assertion(source, item, (*place, key, index))
            if isinstance(assertion, str):
                criteria.append(assertion)
            else:
                tests.append(("output", assertion, (*place, key, index)))
    if entry.should_trigger is False or data.get("expected_skill", "") is None:
        tests.append(("skill_not_used", {}, place))
    elif entry.should_trigger or entry.expected_skill:
        other = entry.expected_skill not in (None, source.skill.name, source.skill.folder.name)
        tests.append(("skill_used", {"skill": str(entry.expected_skill)} if other else {}, place))
    expected = tuple(text for text in entry.expected if text.strip())
    files = [source.case_file(name, (*place, "files", n)) for n, name in enumerate(entry.files)]
    return Case(
        id=case_id,
        prompt=entry.prompt,
        expect=tuple(criteria) or expected,
        background="\n".join(expected) if criteria else "",
        checks=tuple(
            CheckSpec(f"{kind}-{number}", kind, options, source.file, tuple(at))
            for number, (kind, options, at) in enumerate(tests, 1)
        ),
        files=(*files, *_by_bare_name(files)),
        folder=source.file.parent,
    )


def _assertion(source: Source, item: Any, place: Place) -> str | dict[str, str]:
    """A criterion for the judge, or the options of an `output` check."""
    fields = source.respelt(item, _OF_AN_ASSERTION, place) if isinstance(item, dict) else {"text": item}
    kind = fields["type"].strip().lower() if isinstance(fields.get("type"), str) else fields.get("type")
    if changes_meaning := sorted(fields.keys() & _MODIFIERS):
        raise problem_at(source.file, place, f"an assertion with {changes_meaning[0]!r} cannot be enforced")
    if kind in _FOR_THE_JUDGE:
        text = fields.get("text") or fields.get("description") or (kind and fields.get("value"))
        if isinstance(text, str) and text.strip():
            return text
        raise problem_at(source.file, place, "should be text, or have a `text` or `description`")
    value = fields.get("value") or fields.get("pattern")
    if isinstance(kind, str) and kind in _OUTPUT_TESTS and isinstance(value, str):
        return {_OUTPUT_TESTS[kind]: value}
    raise problem_at(source.file, place, f"an assertion of type {kind!r} cannot be enforced; use cases.yml")


def _by_bare_name(files: list[CaseFile]) -> list[CaseFile]:
    """Some tools keep a file's path and some only its name, so prompts use either."""
    taken = {PurePosixPath(file.target).parts[0] for file in files}
    bare = {PurePosixPath(file.target).name: file.source for file in files}
    return [CaseFile(source, name) for name, source in bare.items() if name not in taken]


def _warn_of(source: Source, keys: set[str]) -> None:
    for key in sorted(keys - set(_NAMES)):
        source.warn_once(f"ignored the key {key!r}{_nearest(key)}")


def _nearest(key: str) -> str:
    return "" if key in _KEYS else did_you_mean(key, _KEYS, cutoff=0.8)
