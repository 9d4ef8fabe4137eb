"""`skillvigil.yml`, and the flags and variables that take precedence over it."""

import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from skillvigil.documents import Strict, Texts, entries_named, listed, read_yaml, shown, validate
from skillvigil.errors import InputError, UsageError

FILE_NAMES = tuple(
    name
    for usual in ("skillvigil.yml", "skillvigil.yaml")
    for name in (usual, f".{usual}", f"{usual}.txt")  # the last is Notepad's doing
)
DEFAULT_MODEL = "gpt-5.5"
_VARIABLE = "[A-Za-z_][A-Za-z0-9_]*"
_PROGRAM = r"[^\s/,]+"
_TIME = r"(\d+(?:\.\d+)?) *(w|weeks?|d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?)"


class OpenAiUrl(str):
    """An address from OPENAI_BASE_URL, which is no place for another maker's agent or key."""


def web_address(url: str) -> str:
    parts = urlsplit(url)
    if (
        parts.scheme not in ("http", "https")
        or not parts.hostname
        or parts.port == 0
        or re.search(r"\s", url)
    ):
        raise ValueError("should be an http:// or https:// address")
    return url


def _variable(name: str) -> str:
    if not re.fullmatch(_VARIABLE, name):
        raise ValueError(f"{name!r} is not the name of a variable")
    return name


def _inside_home(path: str) -> str:
    relative = PurePosixPath(_a_path(path).removeprefix("~/"))
    if relative.is_absolute() or ".." in relative.parts or not relative.parts:
        raise ValueError(f"{path!r} is not a path inside the home folder")
    return str(relative)


def _on_the_machine(path: str) -> str:
    if not (_a_path(path).startswith(("/", "~/")) or path == "~"):
        raise ValueError(f"{path!r} should start with / or ~/")
    return path


def _program(name: str) -> str:
    if not re.fullmatch(_PROGRAM, _a_path(name)):
        raise ValueError(f"{name!r} should be one program's name, with no folder, space or comma")
    return name


def _a_path(path: str) -> str:
    if "\0" in path:
        raise ValueError(r"in double quotes \0 is a NUL byte, which no path holds; use / or single quotes")
    return path


def _zone(name: str) -> str:
    try:
        return name if name == "UTC" else ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone, such as Asia/Seoul") from None


def _seconds(value: Any, per: int = 1) -> Any:
    """A time with a unit, such as `90s` or `2 min`. A bare number stays as it is."""
    spelt = re.fullmatch(_TIME, str(value).strip().lower())
    seconds = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}
    return float(spelt[1]) * seconds[spelt[2][0]] / per if spelt else value


def _days(value: Any) -> Any:
    return _seconds(value, per=86_400)


def _skip_reason(value: str | bool) -> str | bool:
    if str(value).lower() in ("true", "yes", "y", "on", "1"):
        return "skipped in the settings"
    return "" if str(value).lower() in ("false", "no", "n", "off", "0", "none") else value


def _for_editors(types: list[str], pattern: str, wanted: str, **more: int) -> WithJsonSchema:
    """What a validator above admits, as far as a JSON Schema can say it."""
    message = f"Should be {wanted}."
    return WithJsonSchema(
        {"type": types, "pattern": f"^({pattern})$", "patternErrorMessage": message, **more}
    )


_A_TIME = _for_editors(["number", "string"], rf"[\d_.]+|{_TIME}", "a number, or a time such as 5m", minimum=0)
_Path = Annotated[str, AfterValidator(_a_path)]
Url = Annotated[str, AfterValidator(web_address), _for_editors(["string"], r"https?://\S+", "a web address")]
Variable = Annotated[
    str, AfterValidator(_variable), _for_editors(["string", "boolean"], _VARIABLE, "a variable's name")
]
_Exposed = Annotated[
    str,
    AfterValidator(_on_the_machine),
    _for_editors(["string"], "~|~?/.*", "a path that starts with / or ~/"),
]
_Program = Annotated[
    str,
    AfterValidator(_program),
    _for_editors(["string", "number", "boolean"], _PROGRAM, "one program's name"),
]
Variables = Annotated[tuple[Variable, ...], BeforeValidator(listed)]
Seconds = Annotated[float, Field(ge=0), BeforeValidator(_seconds), _A_TIME]


class EnvSettings(Strict):
    required: Variables = Field(
        (), description="Passed on and masked. If one is unset, the skill is skipped."
    )
    optional: Variables = Field((), description="Passed on and masked, if set.")
    set: dict[Variable, str] = Field({}, description="Fixed values. They are not masked.")
    sources: dict[Variable, Variable] = Field(
        {},
        alias="from",
        description="Each gets the value of the variable that it names, masked. If that is unset, a skip.",
    )


class RequiresSettings(Strict):
    bins: Annotated[tuple[_Program, ...], BeforeValidator(listed)] = Field(
        (), description="Programs. If one is not on PATH after `setup`, the skill is skipped."
    )


class SkillSettings(Strict):
    workspace: Literal["empty", "skill", "repo"] = Field(
        "empty", description="A trial starts in an empty folder, or in a copy of the skill or the repository."
    )
    env: EnvSettings = Field(default_factory=EnvSettings, description="The variables that the skill gets.")
    requires: RequiresSettings = Field(
        default_factory=RequiresSettings, description="What it cannot do without."
    )
    setup: Texts = Field((), description="Commands run once, sandboxed, in a copy of the skill's folder.")
    home_files: dict[
        Annotated[str, AfterValidator(_inside_home)], Annotated[str, AfterValidator(_a_path)]
    ] = Field(
        {}, description="Files for the trial's home folder, each with its source. Their values are masked."
    )
    watch: Texts = Field((), description="Globs of other files that count for `--changed-since`.")
    services: Annotated[tuple[Url, ...], BeforeValidator(listed)] = Field(
        (), description="Addresses that the skill depends on. While one is down, the skill is not blamed."
    )
    timeout: Seconds | None = Field(None, description="The limit of a trial, in seconds; 0 for none.")
    pass_threshold: float | None = Field(
        None, gt=0, le=1, description="With `repeat`, the share of a case's trials that must pass."
    )
    skip: Annotated[str, BeforeValidator(_skip_reason)] = Field("", description="Why it must never run.")
    login: bool | None = Field(None, description="It needs a person's login, so it is skipped.")
    side_effects: bool | None = Field(None, description="It books, pays, sends or deletes, so it is skipped.")


class AgentSettings(Strict):
    type: str = Field("builtin", description="The kind of agent.")
    model: str | None = Field(None, description="Its model, in place of the run's.")
    base_url: Url | None = Field(None, description="Its endpoint, in place of the run's.")
    key_env: Variable | None = Field(None, description="The variable that holds its key.")
    command: str | None = Field(None, description="For `type: command`: the shell command that is the agent.")


class Settings(Strict):
    exclude: Texts = Field((), description="Globs of folders that hold no skills to test.")
    setup: Texts = Field((), description="Commands run once, sandboxed, on a copy of the repository.")
    expose: Annotated[tuple[_Exposed, ...], BeforeValidator(listed)] = Field(
        (), description="Further folders of the machine that trials may read."
    )
    defaults: SkillSettings = Field(default_factory=SkillSettings, description="Settings for every skill.")
    skills: dict[str, SkillSettings | None] = Field({}, description="Settings by name, path or glob.")
    cases: str | None = Field(None, description="A folder of loose cases, run in place of the skills' own.")
    agent: Texts = Field(("builtin",), min_length=1, description="The agents to run.")
    agents: dict[str, AgentSettings] = Field({}, description="Further agents, by name.")
    model: str = Field(DEFAULT_MODEL, description="The agent's model; `local` is the embedded one.")
    judge_model: str | None = Field(
        None, description="The judge's model: gpt-5.5, or `model` if it is local."
    )
    base_url: Url | None = Field(None, description="An OpenAI-compatible endpoint; OpenAI's by default.")
    judge_base_url: Url | None = Field(None, description="The judge's endpoint; `base_url` by default.")
    api: Literal["auto", "chat", "responses"] = Field(
        "auto", description="`auto` is Responses on OpenAI's host and Chat Completions elsewhere."
    )
    parallel: int = Field(4, ge=1, le=1024, description="Trials at once.")
    timeout: Seconds = Field(180, description="The limit of a trial, in seconds; 0 for none.")
    judge_timeout: Seconds | None = Field(None, description="The judge's limit; `timeout` by default.")
    setup_timeout: Seconds = Field(900, description="The limit of each `setup` command; 0 for none.")
    request_timeout: float = Field(300, gt=0, description="After this a model request is sent again.")
    retries: int = Field(3, ge=0, le=10, description="Further tries of a request that failed.")
    confirm: int = Field(2, ge=0, description="Further tries of a case that failed.")
    repeat: int = Field(1, ge=1, le=1000, description="Trials of every case.")
    baseline: bool = Field(False, description="Also run every case without the skills, and compare.")
    probe: Literal["first", "only", "off"] = Field("off", description="Replay probes; needs `--state`.")
    probe_max_age: Annotated[float, BeforeValidator(_days), Field(ge=0), _A_TIME] = Field(
        14, description="Days, or a time such as `12h`, for which a full pass vouches for its probe."
    )
    max_trials: int | None = Field(None, ge=0, description="No trial starts after this many.")
    max_tokens: int | None = Field(None, ge=0, description="No trial starts after this many tokens.")
    siblings: int | None = Field(
        None, ge=0, description="Other skills listed to the agent: 30 by default, 3 for a local model."
    )
    sandbox: Literal["auto", "bwrap", "none"] = Field("auto", description="`auto` is bwrap where it works.")
    timezone: Annotated[str, AfterValidator(_zone)] = Field("UTC", description="The zone of `{{ today }}`.")
    network_check: Url | None = Field(None, description="If this does not answer, the runner is offline.")

    @property
    def judge(self) -> str:
        return self.judge_model or (self.model if is_local(self.model) else DEFAULT_MODEL)


def is_local(model: str) -> bool:
    return model == "local" or model.startswith("local:")


def find_settings(start: Path, root: Path) -> Path | None:
    """The nearest settings file from `start` up to `root`, so that one skill runs as it does among all."""
    for folder in (folder for folder in (start, *start.parents) if folder.is_relative_to(root)):
        match [file for file in entries_named(folder, *FILE_NAMES) if file.exists()]:
            case [file]:
                return file
            case [file, other, *_]:
                raise InputError(shown(file), f"{other.name} beside it holds settings too; keep one")
    return None


def load_settings(file: Path | None, chosen: Mapping[str, Any]) -> Settings:
    """`chosen` holds what flags and variables gave."""
    settings = validate(Settings, read_yaml(file) if file else {}, file)
    for key in ("base_url", "judge_base_url"):
        try:
            web_address(chosen.get(key, "http://unset"))
        except ValueError as error:
            raise UsageError(f"--{key.replace('_', '-')}: {error}") from None
    if "timeout" in chosen:  # a flag beats the file, its per-skill entries too
        if math.isnan(chosen["timeout"]):
            raise UsageError("--timeout: should be a number of seconds")
        untimed = {"timeout": None}
        skills = {key: entry and entry.model_copy(update=untimed) for key, entry in settings.skills.items()}
        chosen = {**chosen, "skills": skills, "defaults": settings.defaults.model_copy(update=untimed)}
    return settings.model_copy(update=chosen)


def layered(base: SkillSettings, entries: Iterable[SkillSettings]) -> SkillSettings:
    """Later entries win. Variables, files, globs, services, programs and commands add up."""
    for entry in entries:
        update = {key: getattr(entry, key) for key in entry.model_fields_set}
        update["env"] = EnvSettings.model_construct(
            required=base.env.required + entry.env.required,
            optional=base.env.optional + entry.env.optional,
            set=base.env.set | entry.env.set,
            sources=base.env.sources | entry.env.sources,
        )
        update["requires"] = RequiresSettings.model_construct(bins=base.requires.bins + entry.requires.bins)
        update["setup"] = base.setup + entry.setup
        update["home_files"] = base.home_files | entry.home_files
        update["watch"] = base.watch + entry.watch
        update["services"] = base.services + entry.services
        base = base.model_copy(update=update)
    return base
