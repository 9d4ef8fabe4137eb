"""One case as its files have it: `case.yaml`, `prompt.md` and `graders/*.md`."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from skillvigil.documents import (
    Lenient,
    Place,
    Strict,
    Texts,
    problem_at,
    read_text,
    read_yaml,
    shown,
    validate,
)
from skillvigil.errors import InputError
from skillvigil.settings import Seconds, Variable
from skillvigil.skills import frontmatter
from skillvigil.skills.cases.source import Source, by_file_key, file_key
from skillvigil.text import did_you_mean

_GRADER_KEYS = (
    *("type", "name", "weight", "arm", "tool", "input_match", "min", "max", "before", "after"),
    *("criteria", "focus", "pattern", "target"),
)


def _of_version_1(version: str) -> str:
    if version.partition(".")[0] != "1":
        raise ValueError("should be 1.x, the only version that is known here")
    return version


def _for_evals(name: str) -> str:
    if not name.startswith("EVAL_"):
        raise ValueError("should begin with EVAL_")
    return name


class _Front(Strict):
    """The front matter of prompt.md. `case.yaml` has the same keys, some of them under `execution`."""

    schema_version: Annotated[str, AfterValidator(_of_version_1)] = "1"
    name: str = ""
    description: str = ""
    expected_outcome: str = ""
    tags: Texts = ()
    plugins: Texts = ()
    runs: int | None = None
    model: str = ""
    max_turns: int | None = None
    timeout_seconds: Seconds | None = None
    allowed_tools: Texts = ()
    disallowed_tools: Texts = ()
    append_system_prompt: str = ""
    env: dict[Annotated[Variable, AfterValidator(_for_evals)], str] = {}  # noqa: RUF012


class _Context(Strict):
    scaffold_script: str = ""
    history_file: str = ""
    add_dirs: Texts = ()


class _Parts(Lenient):
    context: _Context = Field(default_factory=_Context)
    execution: dict[str, Any] = {}  # noqa: RUF012
    graders: tuple[dict[str, Any], ...] = ()


@dataclass(frozen=True, slots=True)
class Grader:
    name: str
    fields: Mapping[str, Any]
    file: Path
    place: Place = ()

    @property
    def counts_skills(self) -> bool:
        return self.fields["type"] == "tool_used" and self.fields.get("tool") == "Skill"


@dataclass(frozen=True, slots=True)
class Written:
    prompt: str
    front: _Front
    places: Mapping[str, tuple[Path, Place]]  # of each key in `front`
    context: _Context
    graders: tuple[Grader, ...]
    source: Source  # its case.yaml, if it has one


def read_written(folder: Path, source: Source) -> Written:
    source = replace(source, beside=by_file_key(_files_in(folder)))
    for names in (("case.yaml", "case.yml"), ("prompt.md",)):
        if len(files := source.named(*names)) > 1:
            raise problem_at(files[0], (), f"has {files[1].name} beside it; keep one")
    layers: list[tuple[Path, Place, dict[str, Any]]] = []
    graders: list[Grader] = []
    prompt, parts = "", _Parts()
    for file in source.named("case.yaml", "case.yml"):
        source = replace(source, file=source.safe_to_read(file))
        parts = validate(_Parts, read_yaml(file, prose=("prompt", "criteria", "pattern")), file)
        execution = source.respelt(parts.execution, ["prompt"], ("execution",))
        prompt = execution.pop("prompt", None) or ""
        if not isinstance(prompt, str):
            raise problem_at(file, ("execution", "prompt"), "should be text; put it in quotes")
        layers += [(file, (), _known(source, parts.model_extra or {}, ()))]
        layers += [(file, ("execution",), _known(source, execution, ("execution",)))]
        graders += (_grader(source, data, ("graders", n)) for n, data in enumerate(parts.graders))
    for file in source.named("prompt.md"):
        text = _markdown(source.safe_to_read(file))
        prompt = text.body.strip() or prompt
        layers.append((file, (), text.fields))
        source = source if source.named("case.yaml", "case.yml") else replace(source, file=file)
    front = _Front()
    places: dict[str, tuple[Path, Place]] = {}
    for file, place, data in layers:
        layer = validate(_Front, data, file, place)
        front = front.model_copy(update={key: getattr(layer, key) for key in layer.model_fields_set})
        places |= {key: (file, (*place, key)) for key in layer.model_fields_set}
    return Written(prompt.strip(), front, places, parts.context, (*graders, *_from_files(source)), source)


def _known(source: Source, data: Mapping[str, Any], place: Place) -> dict[str, Any]:
    """Claude Code passes over any other key in case.yaml. One that is nearly ours was meant to count."""
    data = source.respelt(data, _Front.model_fields, place)
    for key in data.keys() - _Front.model_fields.keys():
        if hint := did_you_mean(str(key), [*_Front.model_fields, *_Parts.model_fields], cutoff=0.8):
            raise problem_at(source.file, place, f"unknown key {key!r}{hint}", key)
        source.warn_once(f"ignored the key {key!r}")
    return {key: value for key, value in data.items() if key in _Front.model_fields}


def _from_files(source: Source) -> Iterator[Grader]:
    for file in (file for folder in source.named("graders") for file in _files_in(folder)):
        key = file_key(file.name)
        if not key.endswith(".md") or key.startswith("."):
            continue
        text = _markdown(source.safe_to_read(file))
        if text.invalid:
            raise text.invalid
        if text.raw is None and key == "readme.md":
            continue
        body = {"llm": "criteria", "regex": "pattern"}.get(str(text.fields.get("type")).lower())
        # Where the key is given too, and in other types, the body is a note for people.
        defaults = {"name": file.name[: len(key) - 3], **({body: text.body.strip()} if body else {})}
        given = {key: value for key, value in text.fields.items() if value is not None or key != body}
        yield _grader(replace(source, file=file), defaults | given, ())


def _grader(source: Source, data: Mapping[str, Any], place: Place) -> Grader:
    fields = source.respelt(data, _GRADER_KEYS, place)
    if not isinstance(kind := fields.get("type"), str):
        raise problem_at(source.file, place, "a grader needs a `type`")
    fields["type"] = kind.lower().replace("-", "_")
    return Grader(str(fields.pop("name", None) or fields["type"]), fields, source.file, place)


def _markdown(file: Path) -> frontmatter.SkillText:
    text = frontmatter.split(whole := read_text(file), file)
    if text.raw is None and whole.lstrip().startswith("---"):
        raise InputError(shown(file), "the front matter is never closed; put `---` on a line after it", 1)
    return text


def _files_in(folder: Path) -> list[Path]:
    try:
        return [folder / name for name in sorted(os.listdir(folder))]  # noqa: PTH208
    except OSError as error:
        raise InputError(shown(folder), f"cannot be read: {error.strerror}") from None
