"""Reads the `scenarios` of dotnet/skills' skill-validator."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from pydantic import Field

from skillvigil.common.domain import Case, CaseFile, CheckSpec, SetupCommand
from skillvigil.parsing import KeyPath, LenientModel, StrictModel, StringList, validate
from skillvigil.settings import Seconds
from skillvigil.skills.cases.case_source import CaseSource, numbered
from skillvigil.skills.cases.eval_yaml.parts import Place, each, place_in, single_line_anchors

_EVAL_FILE = re.compile(r"(?i)(?:.*[-_. ])?evals?(?:[-_. ].*)?\.(?:ya?ml|jsonc?)")
_UNSUPPORTED = {
    "reject_tools": "tools differ between agents; cases.yml has `no_command`",
    "max_turns": "turns are counted differently by each agent",
    "max_tokens": "tokens are counted differently by each agent",
}
_REQUIRED_KEYS = {
    "exit_success": (),
    "output_contains": ("value",),
    "output_not_contains": ("value",),
    "output_matches": ("pattern",),
    "output_not_matches": ("pattern",),
    "file_exists": ("path",),
    "file_not_exists": ("path",),
    "file_contains": ("path", "value"),
    "file_not_contains": ("path", "value"),
}


class _File(StrictModel):
    path: str
    source: str | None = None
    content: str | None = None


class _Setup(StrictModel):
    copy_test_files: bool = False
    files: tuple[_File, ...] = ()
    commands: StringList = ()


class _Assertion(LenientModel):
    type: str
    path: str = ""
    value: str = ""
    pattern: str = ""


class _Scenario(LenientModel):
    prompt: str = Field(pattern=r"\S")
    setup: _Setup = Field(default_factory=_Setup)
    assertions: tuple[_Assertion, ...] = ()
    rubric: StringList = ()
    timeout: Seconds | None = None
    expect_tools: StringList = ()
    expect_activation: bool = True


class _Suite(LenientModel):
    scenarios: Any = ()


def read_scenarios(source: CaseSource, data: Any) -> Iterator[Case]:
    suite = validate(_Suite, data, source.file)
    place_in(source).refuse(suite, {})
    return source.read_each(suite.scenarios or [], ("scenarios",), partial(_parse_case, source), "scenario")


def _parse_case(source: CaseSource, data: Any, keys: KeyPath, case_id: str) -> Case:
    entry, place = validate(_Scenario, data, source.file, keys), place_in(source, keys)
    place.refuse(entry, _UNSUPPORTED)
    checks = [
        check for item, at in each(entry.assertions, place / "assertions") for check in _checks(item, at)
    ]
    for tool, at in each(entry.expect_tools, place / "expect_tools"):
        if tool.lower() != "bash":
            raise at.error(
                f"cannot be honoured: of Copilot's tools, only bash is in every agent, not {tool!r}"
            )
        checks.append(at.check("command", matches=r"\S", typed=True))
    if entry.expect_activation:
        checks.append(place.check("skill_used"))
    return Case(
        id=case_id,
        prompt=entry.prompt,
        expect=tuple(text for text in entry.rubric if text.strip()),
        checks=numbered(checks),
        files=tuple(_fixtures(entry.setup, place / "setup")),
        timeout=entry.timeout,
        folder=source.file.parent,
        # Such a scenario passes whether or not the agent loads the skill, so it gets no hint.
        among=() if entry.expect_activation else (source.skill.path,),
        # A scenario may fail a build on purpose, to get its log.
        setup=tuple(SetupCommand(command, may_fail=True) for command in entry.setup.commands),
    )


def _checks(item: _Assertion, place: Place) -> Iterator[CheckSpec]:
    kind = item.type.strip().lower().replace("-", "_")
    if kind not in _REQUIRED_KEYS:
        raise place.error(f"an assertion of type {item.type!r} cannot be enforced; use cases.yml")
    for key in item.model_extra or ():
        raise place.error(f"an assertion with {key!r} cannot be enforced")
    for key in (key for key in _REQUIRED_KEYS[kind] if not getattr(item, key)):
        raise place.error(f"needs `{key}`; put a text in quotes if it holds a `#`")
    subject, _, test = kind.partition("_")
    if kind == "exit_success":
        yield place.check("output", matches=r"\S", last=True)
    elif subject == "output":
        text = single_line_anchors(item.pattern) if "matches" in test else item.value
        yield place.check("output", **{test: text}, ignore_case=True, last=True)
    elif "exists" in test:
        yield place.check("any_file", path=item.path, exists=test == "exists")
    else:
        if test == "not_contains":  # it fails if there is no such file
            yield place.check("any_file", path=item.path)
        yield place.check("any_file", path=item.path, contains=item.value, exists=test == "contains")


def _fixtures(setup: _Setup, place: Place) -> Iterator[CaseFile]:
    source = place.source
    if setup.copy_test_files:
        for entry in sorted(set(source.file.parent.iterdir()) - {source.file}):
            if not _EVAL_FILE.fullmatch(entry.name):  # another suite's answers
                yield (place / "copy_test_files").fixture(entry.name, entry.name)
    for file, at in each(setup.files, place / "files"):
        if file.content is not None:
            yield at.inline_fixture(file.content, file.path)
        elif file.source:
            yield at.fixture(file.source, file.path, source.skill.folder, source.file.parent)
        else:
            raise at.error("needs `content` or `source`")
