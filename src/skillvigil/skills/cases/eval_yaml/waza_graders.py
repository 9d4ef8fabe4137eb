"""Translates waza's graders into checks and judge criteria, or raises if there is no equivalent."""

import ast
import shlex
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

from pydantic import AliasChoices, Field

from skillvigil.common.domain import CheckSpec
from skillvigil.parsing import LenientModel, StrictModel, StringList
from skillvigil.skills.cases.eval_yaml.parts import Place, each, read_options, single_line_anchors

# What a `code` grader may name, apart from waza's records of a Copilot session.
_CODE_NAMES = {"output", "len", "any", "all", "re", "str", "int", "float", "bool", "list", "dict"}


class Grader(LenientModel):
    type: str
    config: dict[str, Any] = Field({})


def _either(*keys: str) -> Any:
    return Field((), validation_alias=AliasChoices(*keys))


class _Text(LenientModel):
    """The second spellings are those of `keyword` and `regex`, which `text` replaced."""

    contains: StringList = _either("contains", "must_contain", "keywords")
    not_contains: StringList = _either("not_contains", "must_not_contain")
    contains_cs: StringList = ()
    not_contains_cs: StringList = ()
    regex_match: StringList = _either("regex_match", "must_match")
    regex_not_match: StringList = _either("regex_not_match", "must_not_match")


class _Content(StrictModel):
    path: str
    must_match: StringList = ()
    must_not_match: StringList = ()


class _Files(LenientModel):
    must_exist: StringList = ()
    must_not_exist: StringList = ()
    content_patterns: tuple[_Content, ...] = ()


class _ExpectedFile(StrictModel):
    path: str
    snapshot: str = ""
    contains: StringList = ()


class _Diff(LenientModel):
    expected_files: tuple[_ExpectedFile, ...]


class _Code(LenientModel):
    assertions: StringList
    language: Literal["python"] = "python"


class _Prompt(LenientModel):
    prompt: str = Field(validation_alias=AliasChoices("prompt", "rubric"))
    mode: Literal["independent"] = "independent"
    model: str = ""
    continue_session: bool = False


class _Skills(LenientModel):
    required_skills: StringList = ()
    forbidden_skills: StringList = ()
    mode: Literal["any_order", "in_order"] = "any_order"
    allow_extra: bool = True  # it lowers the score, and never fails the grader


def translate_grader(grader: Grader, place: Place, suite: Path) -> Iterator[CheckSpec | str]:
    # A task's grader may have `assertions` or `rubric` beside its `config`.
    labels = ("name", "weight", "model", "description")
    config = {key: value for key, value in (grader.model_extra or {}).items() if key not in labels}
    config |= grader.config
    match grader.type.strip().lower():
        case "text" | "keyword" | "regex":
            yield from _text_checks(read_options(_Text, config, place), place)
        case "file":
            yield from _file_checks(read_options(_Files, config, place), place)
        case "diff":
            for file in read_options(_Diff, config, place).expected_files:
                yield from _diff_checks(file, place, suite)
        case "code":
            assertions = read_options(_Code, config, place).assertions
            yield from (_code_check(*item) for item in each(assertions, place / "config" / "assertions"))
        case "prompt" | "llm":
            text = read_options(_Prompt, config, place).prompt.strip()
            if text.isascii() and len(text.split()) < 2:
                raise place.error(f"the rubric {text!r} cannot be looked up; write its text under `prompt`")
            yield text
        case "skill_invocation":
            yield from _skill_checks(read_options(_Skills, config, place), place)
        case _:
            raise place.error(f"a grader of type {grader.type!r} cannot be enforced; use cases.yml")


def _text_checks(text: _Text, place: Place) -> Iterator[CheckSpec]:
    if text.contains or text.not_contains:
        yield place.check("output", contains=text.contains, not_contains=text.not_contains, ignore_case=True)
    if text.contains_cs or text.not_contains_cs:
        yield place.check("output", contains=text.contains_cs, not_contains=text.not_contains_cs)
    if text.regex_match or text.regex_not_match:
        yield place.check("output", **_patterns(text.regex_match, text.regex_not_match))


def _patterns(wanted: tuple[str, ...], forbidden: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    return {
        "matches": tuple(map(single_line_anchors, wanted)),
        "not_matches": tuple(map(single_line_anchors, forbidden)),
    }


def _file_checks(files: _Files, place: Place) -> Iterator[CheckSpec]:
    yield from (place.check("file", path=path) for path in files.must_exist)
    yield from (place.check("file", path=path, exists=False) for path in files.must_not_exist)
    for file in files.content_patterns:
        yield place.check("file", path=file.path, **_patterns(file.must_match, file.must_not_match))


def _diff_checks(file: _ExpectedFile, place: Place, suite: Path) -> Iterator[CheckSpec]:
    wanted = tuple(text.removeprefix("+").strip() for text in file.contains if not text.startswith("-"))
    forbidden = tuple(text[1:].strip() for text in file.contains if text.startswith("-"))
    yield place.check("file", path=file.path, contains=wanted, not_contains=forbidden)
    if file.snapshot:
        snapshot = place.fixture(
            file.snapshot, "snapshot", suite / "fixtures", suite, place.source.root
        ).source
        if not snapshot.is_relative_to(suite.resolve()):
            raise place.error(f"the snapshot {file.snapshot!r} should be in the folder of eval.yaml")
        given = shlex.quote(str(snapshot.relative_to(suite.resolve())))
        yield place.check("script", run=f'cmp -- {shlex.quote(f"./{file.path}")} "$EVALS_DIR"/{given}')


def _code_check(expression: str, place: Place) -> CheckSpec:
    """The expression is only parsed here. It runs in the trial's sandbox."""
    try:
        tree = ast.parse(expression.strip(), mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise place.error("is not a Python expression") from None
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    bound = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    if unknown := {name.id for name in names} - bound - _CODE_NAMES:
        raise place.error(f"cannot be enforced: it uses `{min(unknown)}`, and only `output` is known here")
    program = f"import re, sys; output = sys.stdin.read(); sys.exit(not (\n{expression.strip()}\n))"
    return place.check("script", run=shlex.join(["python3", "-IXutf8", "-c", program]))


def _skill_checks(skills: _Skills, place: Place) -> Iterator[CheckSpec]:
    yield from (place.skill_check(name) for name in skills.required_skills)
    yield from (place.skill_check(name, used=False) for name in skills.forbidden_skills)
    for pair in pairwise(skills.required_skills) if skills.mode == "in_order" else ():
        before, after = ({"tool": "Skill", "skills": name} for name in pair)
        yield place.check("tool_order", before=before, after=after)
