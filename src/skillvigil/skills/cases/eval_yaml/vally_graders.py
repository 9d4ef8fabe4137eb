"""Translates Vally's graders into checks and judge criteria, or raises if there is no equivalent."""

import re
import shlex
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AliasChoices, BeforeValidator, Field

from skillvigil.common.domain import CheckSpec
from skillvigil.parsing import LenientModel, StringList
from skillvigil.settings import Seconds
from skillvigil.skills.cases.eval_yaml.parts import Place, each, read_options, single_line_anchors


def _from_milliseconds(value: Any) -> Any:
    found = re.fullmatch(r"(\d{1,12}) *ms", str(value))
    return int(found[1]) / 1000 if found else value


Duration = Annotated[Seconds, BeforeValidator(_from_milliseconds)]


class Grader(LenientModel):
    type: str
    name: str = ""
    config: dict[str, Any] = Field({})


class _Negatable(LenientModel):
    negate: bool | None = None

    def wanted(self, kind: str) -> bool:
        return "-not-" not in kind if self.negate is None else not self.negate


class _Substring(_Negatable):
    substring: str = Field(validation_alias=AliasChoices("substring", "value"))
    case_sensitive: bool = False


class _Pattern(_Negatable):
    pattern: str


def _check_glob(glob: str) -> str:
    if re.search(r"^!|[!@+*?]\(|\[.+\]", glob):
        raise ValueError("cannot be enforced: a glob may use only `*`, `**`, `?` and `{a,b}`")
    return glob


class _Glob(_Negatable):
    path: Annotated[str, AfterValidator(_check_glob)]


class _FileText(_Glob):
    value: str


class _FilePattern(_Glob):
    pattern: str


class _Names(LenientModel):
    required: StringList = ()
    disallowed: StringList = ()


class _Calls(LenientModel):
    required: tuple[Any, ...] = ()
    disallowed: tuple[Any, ...] = ()


class _ShellCall(LenientModel):
    name: str
    command: str = r"\S"


class _Command(LenientModel):
    command: str
    args: StringList | None = None
    expected_exit_code: int = 0
    timeout: Duration = 60


class _Prompt(LenientModel):
    prompt: str = ""
    # The judge answers pass or fail, with the run's model.
    scoring: Literal["binary", "scale_1_5", "scale_1_10"] = "binary"
    threshold: float = 1
    model: str = ""
    reasoning_effort: str = ""


def translate_grader(grader: Grader, place: Place) -> Iterator[CheckSpec | str]:
    for key in grader.model_extra or ():
        raise place.error(f"a grader with {key!r} cannot be enforced")
    kind, config = grader.type.strip().lower(), grader.config
    match kind.replace("-not-", "-"):
        case "output-contains" | "transcript-contains":
            text = read_options(_Substring, config, place)
            test = {"contains" if text.wanted(kind) else "not_contains": text.substring}
            yield place.check("output", **test, ignore_case=not text.case_sensitive, last="output" in kind)
        case "output-matches":
            pattern = read_options(_Pattern, config, place)
            match = "contains" if pattern.wanted(kind) else "not_contains"
            yield place.check("regex", **_split_flags(pattern.pattern), match=match)
        case "transcript-matches":
            pattern = read_options(_Pattern, config, place)
            test = {
                "matches" if pattern.wanted(kind) else "not_matches": single_line_anchors(pattern.pattern)
            }
            yield place.check("output", **test)
        case "file-exists":
            glob = read_options(_Glob, config, place)
            yield place.check("any_file", path=glob.path, exists=glob.wanted(kind))
        case "file-contains":
            file = read_options(_FileText, config, place)
            yield place.check("any_file", path=file.path, contains=file.value, exists=file.wanted(kind))
        case "file-matches":
            sought = read_options(_FilePattern, config, place)
            options = _split_flags(sought.pattern)
            yield place.check("any_file", path=sought.path, **options, exists=sought.wanted(kind))
        case "completed" | "exit-success":
            yield place.check("output", matches=r"\S", last=True)
        case "skill-invocation":
            skills = read_options(_Names, config, place)
            yield from (place.skill_check(name) for name in skills.required)
            yield from (place.skill_check(name, used=False) for name in skills.disallowed)
        case "tool-calls":
            calls = read_options(_Calls, config, place)
            yield from (_shell_check("command", *call) for call in each(calls.required, place / "required"))
            yield from (_shell_check("no_command", *c) for c in each(calls.disallowed, place / "disallowed"))
        case "run-command":
            yield _command_check(read_options(_Command, config, place), place)
        case "prompt":
            yield read_options(_Prompt, config, place).prompt
        case _:
            raise place.error(f"a grader of type {grader.type!r} cannot be enforced; use cases.yml")


def _split_flags(pattern: str) -> dict[str, str]:
    found = re.match(r"\(\?([ims]+)\)", pattern)
    return {"pattern": pattern[found.end() :], "flags": found[1]} if found else {"pattern": pattern}


def _shell_check(kind: str, data: Any, place: Place) -> CheckSpec:
    call = read_options(_ShellCall, {"name": data} if isinstance(data, str) else data, place, under=())
    # Other agents use the shell where Copilot uses `view` or `edit`, so only named commands can be forbidden.
    if not re.search(r"\bbash\b", call.name) or (
        kind == "no_command" and "command" not in call.model_fields_set
    ):
        raise place.error(
            f"cannot be honoured: only shell commands are alike in every agent, not {call.name!r}"
        )
    return place.check(kind, matches=single_line_anchors(call.command), typed=True)


def _command_check(options: _Command, place: Place) -> CheckSpec:
    argv = ["sh", "-c", options.command] if options.args is None else ["env", options.command, *options.args]
    command = shlex.join(argv)
    if options.expected_exit_code:
        command += f"; test $? = {options.expected_exit_code}"
    return place.check("script", run=command, timeout=options.timeout)
