"""Parses a plugin case's files: `case.yaml`, `prompt.md` and `graders/*.md`."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from skillvigil.common.errors import InputError
from skillvigil.common.text import did_you_mean
from skillvigil.parsing import (
    KeyPath,
    LenientModel,
    StrictModel,
    StringList,
    display_path,
    error_at,
    read_text,
    read_yaml,
    validate,
)
from skillvigil.settings import Seconds, Variable
from skillvigil.skills import frontmatter
from skillvigil.skills.cases.case_source import CaseSource, by_file_key, file_key

_GRADER_KEYS = (
    *("type", "name", "weight", "arm", "tool", "input_match", "min", "max", "before", "after"),
    *("criteria", "focus", "pattern", "target"),
)


def _check_version(version: str) -> str:
    if version.partition(".")[0] != "1":
        raise ValueError("should be 1.x, the only version that is known here")
    return version


def _check_eval_prefix(name: str) -> str:
    if not name.startswith("EVAL_"):
        raise ValueError("should begin with EVAL_")
    return name


class _CaseFields(StrictModel):
    """The front matter of prompt.md. `case.yaml` has the same keys, some of them under `execution`."""

    schema_version: Annotated[str, AfterValidator(_check_version)] = "1"
    name: str = ""
    description: str = ""
    expected_outcome: str = ""
    tags: StringList = ()
    plugins: StringList = ()
    runs: int | None = None
    model: str = ""
    max_turns: int | None = None
    timeout_seconds: Seconds | None = None
    allowed_tools: StringList = ()
    disallowed_tools: StringList = ()
    append_system_prompt: str = ""
    env: dict[Annotated[Variable, AfterValidator(_check_eval_prefix)], str] = {}  # noqa: RUF012


class _CaseContext(StrictModel):
    scaffold_script: str = ""
    history_file: str = ""
    add_dirs: StringList = ()


class _CaseYaml(LenientModel):
    context: _CaseContext = Field(default_factory=_CaseContext)
    execution: dict[str, Any] = {}  # noqa: RUF012
    graders: tuple[dict[str, Any], ...] = ()


@dataclass(frozen=True, slots=True)
class Grader:
    name: str
    fields: Mapping[str, Any]
    file: Path
    place: KeyPath = ()

    @property
    def counts_skills(self) -> bool:
        return self.fields["type"] == "tool_used" and self.fields.get("tool") == "Skill"


@dataclass(frozen=True, slots=True)
class PluginCase:
    prompt: str
    front: _CaseFields
    places: Mapping[str, tuple[Path, KeyPath]]  # where each key of `front` was set
    context: _CaseContext
    graders: tuple[Grader, ...]
    source: CaseSource  # its case.yaml, if it has one


def read_plugin_case(folder: Path, source: CaseSource) -> PluginCase:
    source = replace(source, siblings=by_file_key(_list_folder(folder)))
    for names in (("case.yaml", "case.yml"), ("prompt.md",)):
        if len(files := source.find_siblings(*names)) > 1:
            raise error_at(files[0], (), f"has {files[1].name} beside it; keep one")
    layers: list[tuple[Path, KeyPath, dict[str, Any]]] = []
    graders: list[Grader] = []
    prompt, parts = "", _CaseYaml()
    for file in source.find_siblings("case.yaml", "case.yml"):
        source = replace(source, file=source.safe_to_read(file))
        parts = validate(_CaseYaml, read_yaml(file, prose=("prompt", "criteria", "pattern")), file)
        execution = source.normalize_keys(parts.execution, ["prompt"], ("execution",))
        prompt = execution.pop("prompt", None) or ""
        if not isinstance(prompt, str):
            raise error_at(file, ("execution", "prompt"), "should be text; put it in quotes")
        layers += [(file, (), _keep_known_keys(source, parts.model_extra or {}, ()))]
        layers += [(file, ("execution",), _keep_known_keys(source, execution, ("execution",)))]
        graders += (_parse_grader(source, data, ("graders", n)) for n, data in enumerate(parts.graders))
    for file in source.find_siblings("prompt.md"):
        text = _read_markdown(source.safe_to_read(file))
        prompt = text.body.strip() or prompt
        layers.append((file, (), text.fields))
        source = source if source.find_siblings("case.yaml", "case.yml") else replace(source, file=file)
    front = _CaseFields()
    places: dict[str, tuple[Path, KeyPath]] = {}
    for file, place, data in layers:
        layer = validate(_CaseFields, data, file, place)
        front = front.model_copy(update={key: getattr(layer, key) for key in layer.model_fields_set})
        places |= {key: (file, (*place, key)) for key in layer.model_fields_set}
    graders += _read_grader_files(source)
    return PluginCase(prompt.strip(), front, places, parts.context, tuple(graders), source)


def _keep_known_keys(source: CaseSource, data: Mapping[str, Any], place: KeyPath) -> dict[str, Any]:
    """Drops unknown keys, as Claude Code does, but rejects one that looks like a typo."""
    data = source.normalize_keys(data, _CaseFields.model_fields, place)
    for key in data.keys() - _CaseFields.model_fields.keys():
        if hint := did_you_mean(str(key), [*_CaseFields.model_fields, *_CaseYaml.model_fields], cutoff=0.8):
            raise error_at(source.file, place, f"unknown key {key!r}{hint}", key)
        source.warn_once(f"ignored the key {key!r}")
    return {key: value for key, value in data.items() if key in _CaseFields.model_fields}


def _read_grader_files(source: CaseSource) -> Iterator[Grader]:
    for file in (file for folder in source.find_siblings("graders") for file in _list_folder(folder)):
        key = file_key(file.name)
        if not key.endswith(".md") or key.startswith("."):
            continue
        text = _read_markdown(source.safe_to_read(file))
        if text.invalid:
            raise text.invalid
        if text.raw is None and key == "readme.md":
            continue
        body = {"llm": "criteria", "regex": "pattern"}.get(str(text.fields.get("type")).lower())
        # If the key is set too, or for other types, the body is only a note for people.
        defaults = {"name": file.name[: len(key) - 3], **({body: text.body.strip()} if body else {})}
        given = {key: value for key, value in text.fields.items() if value is not None or key != body}
        yield _parse_grader(replace(source, file=file), defaults | given, ())


def _parse_grader(source: CaseSource, data: Mapping[str, Any], place: KeyPath) -> Grader:
    fields = source.normalize_keys(data, _GRADER_KEYS, place)
    if not isinstance(kind := fields.get("type"), str):
        raise error_at(source.file, place, "a grader needs a `type`")
    fields["type"] = kind.lower().replace("-", "_")
    return Grader(str(fields.pop("name", None) or fields["type"]), fields, source.file, place)


def _read_markdown(file: Path) -> frontmatter.ParsedMarkdown:
    text = frontmatter.split(whole := read_text(file), file)
    if text.raw is None and whole.lstrip().startswith("---"):
        raise InputError(
            display_path(file), "the front matter is never closed; put `---` on a line after it", 1
        )
    return text


def _list_folder(folder: Path) -> list[Path]:
    try:
        return [folder / name for name in sorted(os.listdir(folder))]  # noqa: PTH208
    except OSError as error:
        raise InputError(display_path(folder), f"cannot be read: {error.strerror}") from None
