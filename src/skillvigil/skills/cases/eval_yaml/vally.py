"""Reads Vally's `stimuli`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, Field

from skillvigil.common.domain import TRIGGER_CHECKS, Case, CheckSpec, Leeway, SetupCommand, UserReply
from skillvigil.parsing import KeyPath, LenientModel, StrictModel, StringList, read_yaml, validate
from skillvigil.settings import Variable
from skillvigil.skills.cases.case_source import CaseSource, numbered
from skillvigil.skills.cases.cases_yml import MAX_REPLIES
from skillvigil.skills.cases.eval_yaml.parts import Place, each, graded_by, place_in, warn_of_run_settings
from skillvigil.skills.cases.eval_yaml.vally_graders import Duration, Grader, translate_grader

_PARAMETER = re.compile(r"\$\$\{|\$\{([A-Za-z_]\w*+)(?:=([^{}]*+))?\}")
# An empty reason marks a key that does not change the result.
_UNSUPPORTED = {
    "attachments": "a trial's prompt is only text; list the files under `environment.files`",
    "simulation": "a trial's tools are not simulated; cases.yml has `stubs`",
    "grading_environment": "no files are added for graders; cases.yml has `script` checks",
    **dict.fromkeys(("artifacts", "golden_patch", "golden_trajectory", "golden_command"), ""),
    **dict.fromkeys(("golden_custom_metrics", "supported_executors", "runs"), ""),
}
_UNSUPPORTED_ENVIRONMENT = {
    "git": "no repository is cloned for a trial",
    "mcpServers": "put servers under `mcp` in skillvigil.yml",
    "skills": "",  # the agent can load any skill of the repository
}


class _File(StrictModel):
    src: str
    dest: str
    dest_root: str = "workdir"


class _Environment(LenientModel):
    files: tuple[_File, ...] = ()
    commands: StringList = ()
    command_timeout: Duration | None = None
    env: dict[Variable, str] = Field({})


class _Defaults(LenientModel):
    timeout: Duration | None = None
    max_duration: Duration | None = None


class _Scoring(LenientModel):
    threshold: float = Field(1, ge=0, le=1)
    weights: dict[str, float] = Field({})


class _Shared(LenientModel):
    """The keys that both a suite and a stimulus have."""

    environment: Any = Field(None, validation_alias=AliasChoices("agent_environment", "environment"))
    defaults: _Defaults = Field(
        default_factory=_Defaults, validation_alias=AliasChoices("defaults", "config")
    )


class _Suite(_Shared):
    stimuli: Any = ()
    scoring: _Scoring = Field(default_factory=_Scoring)


class _Stimulus(_Shared):
    prompt: str = ""
    turns: StringList = Field((), max_length=MAX_REPLIES)
    graders: tuple[Grader, ...] = ()
    rubric: StringList = ()
    constraints: _Defaults = Field(default_factory=_Defaults)


def read_stimuli(source: CaseSource, data: Any) -> Iterator[Case]:
    place = place_in(source)
    fields = source.normalize_keys(data, ("stimuli", "description"), ())
    stimuli = fields.pop("stimuli", None) or []
    fields.pop("description", None)
    suite = validate(_Suite, _with_parameters(fields, place), source.file)
    place.refuse(suite, _UNSUPPORTED)
    reader = _Reader(source, suite, set(suite.defaults.model_extra or ()))
    yield from source.read_each(stimuli, ("stimuli",), reader.parse_case, "stimulus")
    warn_of_run_settings(source, reader.run_settings)


@dataclass(frozen=True, slots=True)
class _Reader:
    source: CaseSource
    suite: _Suite
    run_settings: set[str]  # the keys that were left to the run

    def parse_case(self, data: Any, keys: KeyPath, case_id: str) -> Case:
        source, place = self.source, place_in(self.source, keys)
        entry = validate(_Stimulus, _with_parameters(data, place), source.file, keys)
        place.refuse(entry, _UNSUPPORTED)
        self.run_settings.update(entry.defaults.model_extra or (), entry.constraints.model_extra or ())
        prompt, *replies = entry.turns or (entry.prompt,)
        if not all(map(str.strip, (prompt, *replies))):
            raise place.error("needs a `prompt` or `turns`, with no empty text")
        parts = [
            graded_by(translate_grader(grader, at), at)
            for grader, at in each(entry.graders, place / "graders")
        ]
        criteria = [*entry.rubric, *(part for group in parts for part in group if isinstance(part, str))]
        if criteria and not any(map(str.strip, criteria)):  # a `prompt` grader with the default rubric
            criteria = ["The agent did what the user asked, correctly and completely."]
        places = ((self.suite, place_in(source)), (entry, place))
        environments = [_read_environment(owner, at) for owner, at in places if owner.environment]
        timeouts = (entry.constraints.max_duration, entry.defaults.timeout, self.suite.defaults.timeout)
        return Case(
            id=case_id,
            prompt=prompt,
            expect=tuple(text.strip() for text in criteria if text.strip()),
            checks=numbered(_with_leeway(entry.graders, parts, self.suite.scoring)),
            files=tuple(
                here.fixture(file.src, file.dest)
                for environment, at in environments
                for file, here in each(environment.files, at / "files")
            ),
            timeout=next(filter(None, timeouts), None),
            folder=source.file.parent,
            replies=tuple(map(UserReply, replies)),
            variables={name: value for found, _ in environments for name, value in found.env.items()},
            setup=tuple(
                SetupCommand(command, timeout=found.command_timeout)
                for found, _ in environments
                for command in found.commands
            ),
        )


def _with_leeway(
    graders: Sequence[Grader], parts: Sequence[Sequence[CheckSpec | str]], scoring: _Scoring
) -> Iterator[CheckSpec]:
    """A stimulus passes if its graders' weighted mean reaches the threshold, so some of them may fail."""
    counts = Counter(grader.type for grader in graders)
    weights = [scoring.weights.get(g.type, 0) / counts[g.type] if scoring.weights else 1 for g in graders]
    spare = sum(weights) * (1 - scoring.threshold)
    for number, (weight, group) in enumerate(zip(weights, parts, strict=True)):
        leeway = Leeway(number, weight / spare) if spare > 0 and weight < spare + 1e-9 else None
        for check in (part for part in group if isinstance(part, CheckSpec)):
            yield check if check.type in TRIGGER_CHECKS else replace(check, leeway=leeway)


def _read_environment(owner: _Shared, place: Place) -> tuple[_Environment, Place]:
    data, place = owner.environment, place / "environment"
    if isinstance(data, str):
        data, place = _named_environment(data, place)
    environment = validate(_Environment, data, place.source.file, place.keys)
    place.refuse(environment, _UNSUPPORTED_ENVIRONMENT)
    for file, at in each(environment.files, place / "files"):
        if file.dest_root != "workdir":
            raise (at / "dest_root").error("cannot be honoured: files are copied only into the workspace")
    return environment, place


def _named_environment(name: str, place: Place) -> tuple[Any, Place]:
    source = place.source
    files = (above / ".vally.yaml" for above in source.file.parents if above.is_relative_to(source.root))
    file = next(filter(Path.is_file, files), None)
    config = read_yaml(source.safe_to_read(file)) if file else None
    known = config.get("environments") if isinstance(config, dict) else None
    if not file or not isinstance(known, dict) or name not in known:
        raise place.error(f"no .vally.yaml above this file has the environment {name!r}")
    return known[name], place_in(replace(source, file=file), ("environments", name))


def _with_parameters(value: Any, place: Place) -> Any:
    """Replaces `${NAME=default}` with its default, and `$${` with `${`."""

    def fill(found: re.Match[str]) -> str:
        file = place.source.file
        if found[1] and (found[2] is None or file.with_suffix(f".params{file.suffix}").exists()):
            raise place.error(f"cannot be honoured: the parameter {found[1]} can only take a default here")
        return found[2] if found[1] else "${"

    if isinstance(value, dict):
        return {key: _with_parameters(item, place / key) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_parameters(item, at) for item, at in each(value, place)]
    return _PARAMETER.sub(fill, value) if isinstance(value, str) else value
