"""Reads other tools' case formats: the dialects of `evals.json`, and `eval_queries.json`."""

from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from pydantic import AliasChoices, Field

from skillvigil.common.domain import Case, CaseFile, CheckSpec
from skillvigil.common.text import did_you_mean
from skillvigil.parsing import KeyPath, LenientModel, StringList, error_at, read_json, validate
from skillvigil.skills.cases.case_source import IGNORED_KEY, CaseSource, is_one_case, numbered

_LIST_KEYS = ("evals", "cases", "queries")
_CRITERIA_KEYS = ("assertions", "expectations", "expected_behavior", "expected_actions", "must_not")
_LABEL_KEYS = ("id", "name", "eval_name", "description", "skill", "skill_name", "$schema")
_KEYS = (
    *("prompt", "question", "query", "input", "expected_output", "expected_outputs", "ground_truth", "files"),
    *("expected_skill", "acceptable_skills", "should_trigger", *_CRITERIA_KEYS, *_LABEL_KEYS),
)
_JUDGED_TYPES = (None, "llm", "llm-rubric", "llm_judge", "judge", "rubric", "behavior", "qualitative")
_ASSERTION_LABELS = ("id", "name", "label", "message", "note", "reason", "weight")
_MODIFIERS = {"negate", "negated", "not", "invert", "flags", "ignore_case", "case_sensitive", "path", "file"}
_ASSERTION_KEYS = ("type", "text", "description", "value", "pattern", "phrase", *sorted(_MODIFIERS))
_OUTPUT_TESTS = {
    "contains": "contains",
    "not_contains": "not_contains",
    "contains_phrase": "contains",
    "not_contains_phrase": "not_contains",
    "contains_pattern": "matches",
    "not_contains_pattern": "not_matches",
    "regex": "matches",
    "matches": "matches",
}


class _Eval(LenientModel):
    prompt: str = Field(pattern=r"\S", validation_alias=AliasChoices("prompt", "question", "query", "input"))
    expected: StringList = Field(
        (), validation_alias=AliasChoices("expected_output", "expected_outputs", "ground_truth")
    )
    files: StringList = ()
    expected_skill: str | None = None
    acceptable_skills: StringList = ()
    should_trigger: bool | None = None


def read_evals(source: CaseSource) -> Iterator[Case]:
    return parse_evals(source, read_json(source.file))


def parse_evals(source: CaseSource, data: Any) -> Iterator[Case]:
    return source.read_each(*_find_entries(source, data), partial(_parse_case, source), "eval")


def read_queries(source: CaseSource) -> Iterator[Case]:
    def query(data: Any, place: KeyPath, case_id: str) -> Case:
        if isinstance(data, dict) and source.normalize_keys(data, _KEYS, place).get("should_trigger") is None:
            raise error_at(source.file, place, "needs `should_trigger`: true or false")
        return _parse_case(source, data, place, case_id)

    return source.read_each(*_find_entries(source, read_json(source.file)), query, "trigger")


def _find_entries(source: CaseSource, data: Any) -> tuple[Any, KeyPath]:
    if not isinstance(data, dict) or is_one_case(data):
        return data, ()
    data = source.normalize_keys(data, (*_LIST_KEYS, *_LABEL_KEYS), ())
    keys = [key for key in _LIST_KEYS if key in data]
    if len(keys) != 1:
        raise error_at(source.file, (), "should hold one list of cases, under `evals` or `cases`")
    _warn_ignored_keys(source, data.keys() - set(keys))
    return data[keys[0]], keys


def _parse_case(source: CaseSource, data: Any, place: KeyPath, case_id: str) -> Case:
    entry = validate(_Eval, data or {}, source.file, place)
    data = source.normalize_keys(data, _KEYS, place)
    extra = source.normalize_keys(entry.model_extra or {}, _KEYS, place)
    _warn_ignored_keys(source, extra.keys() - set(_CRITERIA_KEYS))
    criteria: list[str] = []
    tests: list[tuple[str, dict[str, Any], KeyPath]] = []
    for key in _CRITERIA_KEYS:
        items = data.get(key) or []
        for index, item in enumerate(items if isinstance(items, list) else [items]):
            assertion = _parse_assertion(source, item, (*place, key, index))
            if isinstance(assertion, str):
                criteria.append(
                    f"The agent does not do this: {assertion}" if key == "must_not" else assertion
                )
            elif key == "must_not":
                raise error_at(source.file, (*place, key, index), "should be text")
            else:
                tests.append(("output", assertion, (*place, key, index)))
    if entry.should_trigger is False or data.get("expected_skill", "") is None:
        tests.append(("skill_not_used", {}, place))
    elif entry.acceptable_skills:
        names = dict.fromkeys(filter(None, (entry.expected_skill, *entry.acceptable_skills)))
        tests.append(("tool_used", {"tool": "Skill", "skills": tuple(names)}, place))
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
        checks=numbered(
            CheckSpec("", kind, options, source.file, tuple(at), needs_skills=kind == "tool_used")
            for kind, options, at in tests
        ),
        files=(*files, *_flattened_copies(files)),
        folder=source.file.parent,
    )


def _parse_assertion(source: CaseSource, item: Any, place: KeyPath) -> str | dict[str, str]:
    """Returns a criterion for the judge, or the options of an `output` check."""
    fields = source.normalize_keys(item, _ASSERTION_KEYS, place) if isinstance(item, dict) else {"text": item}
    kind = fields["type"].strip().lower() if isinstance(fields.get("type"), str) else fields.get("type")
    if changes_meaning := sorted(fields.keys() & _MODIFIERS):
        raise error_at(source.file, place, f"an assertion with {changes_meaning[0]!r} cannot be enforced")
    if kind in _JUDGED_TYPES:
        text = fields.get("text") or fields.get("description") or (kind and fields.get("value"))
        if isinstance(text, str) and text.strip():
            return text
        raise error_at(source.file, place, "should be text, or have a `text` or `description`")
    value = fields.get("value") or fields.get("pattern") or fields.get("phrase")
    if isinstance(kind, str) and (test := _OUTPUT_TESTS.get(kind.replace("-", "_"))):
        if not isinstance(value, str):
            raise error_at(source.file, place, "needs a `value`, `phrase` or `pattern`, as text")
        if unknown := sorted(map(str, fields.keys() - {*_ASSERTION_KEYS, *_ASSERTION_LABELS})):
            raise error_at(source.file, place, f"an assertion with {unknown[0]!r} cannot be enforced")
        return {test: value}
    raise error_at(source.file, place, f"an assertion of type {kind!r} cannot be enforced; use cases.yml")


def _flattened_copies(files: list[CaseFile]) -> list[CaseFile]:
    """Also copies each file under its bare name: some tools flatten paths, so prompts use either form."""
    taken = {PurePosixPath(file.target).parts[0] for file in files}
    bare = {PurePosixPath(file.target).name: file.source for file in files}
    return [CaseFile(source, name) for name, source in bare.items() if name not in taken]


def _warn_ignored_keys(source: CaseSource, keys: set[str]) -> None:
    for key in sorted(keys - set(_LABEL_KEYS)):
        hint = "" if key in _KEYS else did_you_mean(key, _KEYS, cutoff=0.8)
        source.warn_once(f"{IGNORED_KEY} {key!r}{hint}")
