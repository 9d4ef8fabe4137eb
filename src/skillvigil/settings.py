"""Defines and loads `skillvigil.yml`. Flags and environment variables take precedence over it."""

import math
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from string import Template
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
    model_validator,
)

from skillvigil.common.domain import Network
from skillvigil.common.errors import InputError, UsageError
from skillvigil.common.hosts import split_port
from skillvigil.parsing import (
    StrictModel,
    StringList,
    display_path,
    empty_as_true,
    find_entries,
    read_yaml,
    validate,
    wrap_string,
)

FILE_NAMES = tuple(
    name
    for usual in ("skillvigil.yml", "skillvigil.yaml")
    for name in (usual, f".{usual}", f"{usual}.txt")  # Notepad appends .txt
)
DEFAULT_MODEL = "gpt-5.5"
_RECHECK_VARIABLE = "SKILLVIGIL_RECHECK_AFTER"
_VARIABLE = "[A-Za-z_][A-Za-z0-9_]*"
_MCP_NAME = "[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
_HEADER = r"[A-Za-z0-9!#$%&'*+.^_`|~-]+"
_HTTP_OWN_HEADERS = ("host", "connection", "content-length", "content-type", "transfer-encoding")
_PROGRAM = r"[^\s/,]+"
_HOST = r"(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*\.?|\[[0-9a-f:]+\]"
_DURATION = r"(\d+(?:\.\d+)?) *(w|weeks?|d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?)"


class OpenAiUrl(str):
    """A URL taken from OPENAI_BASE_URL. Another vendor's agent or key must not be sent to it."""


def check_url(url: str) -> str:
    parts = urlsplit(url)
    is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    if not is_web or re.search(r"\s", url):
        raise ValueError("should be an http:// or https:// address")
    return url


def _check_variable(name: str) -> str:
    if not re.fullmatch(_VARIABLE, name):
        raise ValueError(f"{name!r} is not the name of a variable")
    return name


def _check_header_name(name: str) -> str:
    if not re.fullmatch(_HEADER, name):
        raise ValueError("is not the name of an HTTP header")
    if name.lower() in _HTTP_OWN_HEADERS:
        raise ValueError("is set by the HTTP client, and cannot be changed")
    return name


def _check_header_value(value: str) -> str:
    """The messages leave the value out, since it may be a secret."""
    value = value.strip()
    if not (value and value.isascii() and value.isprintable()):
        raise ValueError("should be one line of ASCII text")
    if not Template(value).is_valid():
        raise ValueError("has a $ that starts no variable; write ${NAME} for a variable, and $$ for the sign")
    return value


def _check_home_path(path: str) -> str:
    relative = PurePosixPath(_check_path(path).removeprefix("~/"))
    if relative.is_absolute() or ".." in relative.parts or not relative.parts:
        raise ValueError(f"{path!r} is not a path inside the home folder")
    return str(relative)


def _check_absolute(path: str) -> str:
    if not (_check_path(path).startswith(("/", "~/")) or path == "~"):
        raise ValueError(f"{path!r} should start with / or ~/")
    return path


def _check_program(name: str) -> str:
    if not re.fullmatch(_PROGRAM, _check_path(name)):
        raise ValueError(f"{name!r} should be one program's name, with no folder, space or comma")
    return name


def _check_mcp_name(name: str) -> str:
    if not re.fullmatch(_MCP_NAME, name):
        raise ValueError(f"{name!r} should be a server's name: up to 64 letters, digits, `-` and `_`")
    return name


def _check_path(path: str) -> str:
    if "\0" in path:
        raise ValueError(r"in double quotes \0 is a NUL byte, which no path holds; use / or single quotes")
    return path


def _check_host(entry: str) -> str:
    name, port = split_port(entry.strip().lower())
    name = name if name.isascii() else name.encode("idna").decode()
    if not re.fullmatch(_HOST, name) or not 0 < (1 if port is None else port) < 65536:
        examples = "api.example.com, *.example.com or localhost:8080"
        raise ValueError(f"{entry!r} should be a host with no scheme or path, such as {examples}")
    return f"{name}:{port}" if port else name


def _network_entry(value: Any) -> Any:
    word = value.strip().lower() if isinstance(value, str) else None
    if word not in ("open", "none") and not isinstance(value, dict):
        raise ValueError("should be `open`, `none`, or `{allow: [HOST, ...]}`")
    return None if word == "open" else {"allow": ()} if word else value


def _check_zone(name: str) -> str:
    try:
        return name if name == "UTC" else ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone, such as Asia/Seoul") from None


def _parse_duration(value: Any, per: int = 1) -> Any:
    """Converts a duration such as `90s` or `2 min`. A bare number is returned unchanged."""
    found = re.fullmatch(_DURATION, str(value).strip().lower())
    seconds = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}
    return float(found[1]) * seconds[found[2][0]] / per if found else value


def _skip_reason(value: str | bool) -> str | bool:
    if str(value).lower() in ("true", "yes", "y", "on", "1", ""):
        return "skipped in the settings"
    return "" if str(value).lower() in ("false", "no", "n", "off", "0", "none") else value


def _json_schema(types: list[str], pattern: str, wanted: str, **more: int) -> WithJsonSchema:
    """A JSON Schema that approximates one of the validators above, for editors."""
    schema = {"type": types, "pattern": f"^({pattern})$", "patternErrorMessage": f"Should be {wanted}."}
    return WithJsonSchema({**schema, **more})


_DURATION_SCHEMA = _json_schema(
    ["number", "string"], rf"[\d_.]+|{_DURATION}", "a number, or a time such as 5m", minimum=0
)
_IN_DAYS = BeforeValidator(lambda value: _parse_duration(value, per=86_400))
_TimeZone = Annotated[str, AfterValidator(_check_zone)]
_Path = Annotated[str, AfterValidator(_check_path)]
Url = Annotated[str, AfterValidator(check_url), _json_schema(["string"], r"https?://\S+", "a web address")]
Variable = Annotated[
    str, AfterValidator(_check_variable), _json_schema(["string", "boolean"], _VARIABLE, "a variable's name")
]
_HostPath = Annotated[
    str,
    AfterValidator(_check_absolute),
    _json_schema(["string"], "~|~?/.*", "a path that starts with / or ~/"),
]
_Program = Annotated[
    str,
    AfterValidator(_check_program),
    _json_schema(["string", "number", "boolean"], _PROGRAM, "one program's name"),
]
McpName = Annotated[str, AfterValidator(_check_mcp_name)]
_Headers = dict[
    Annotated[str, AfterValidator(_check_header_name)], Annotated[str, AfterValidator(_check_header_value)]
]
Variables = Annotated[tuple[Variable, ...], BeforeValidator(wrap_string)]
Seconds = Annotated[float, Field(ge=0), BeforeValidator(_parse_duration), _DURATION_SCHEMA]
_DOLLARS_SCHEMA = _json_schema(["number", "string"], r"\$?[\d_.]+", "an amount in dollars", minimum=0)
_WITHOUT_SIGN = BeforeValidator(lambda value: value.removeprefix("$") if isinstance(value, str) else value)
Dollars = Annotated[float, Field(ge=0), _WITHOUT_SIGN, _DOLLARS_SCHEMA]
_Rate = Annotated[float, Field(ge=0, le=1e6), _WITHOUT_SIGN, _DOLLARS_SCHEMA]


class EnvSettings(StrictModel):
    required: Variables = Field((), description="Passed and masked. If one is unset, the skill is skipped.")
    optional: Variables = Field((), description="Passed to trials and masked, if they are set.")
    set: dict[Variable, str] = Field({}, description="Fixed values. They are not masked.")
    sources: dict[Variable, Variable] = Field(
        {},
        alias="from",
        description="Maps a name to the variable that supplies it, masked. If unset, the skill is skipped.",
    )


class RequiresSettings(StrictModel):
    bins: Annotated[tuple[_Program, ...], BeforeValidator(wrap_string)] = Field(
        (), description="Programs. If one is not on PATH after `setup`, the skill is skipped."
    )


class NetworkSettings(StrictModel):
    allow: Annotated[
        tuple[Annotated[str, AfterValidator(_check_host)], ...], BeforeValidator(wrap_string)
    ] = Field(
        description="The only hosts that trials reach. `*.` covers subdomains, and `:PORT` is optional."
    )


class McpSettings(StrictModel):
    command: str | None = Field(None, description="The program of a local server, which speaks over stdio.")
    args: StringList = Field((), description="That program's arguments.")
    url: str | None = Field(None, description="The address of a remote server.")
    type: Literal["stdio", "http", "sse"] | None = Field(
        None, description="Needed only as `sse`, for a remote server that lacks streamable HTTP."
    )
    env: dict[Variable, str] = Field(
        {}, description="Variables for this server alone. `${NAME}` takes one of the runner's, masked."
    )
    headers: dict[str, str] = Field(
        {}, description="A remote server's HTTP headers. They may hold `${NAME}`."
    )
    enabled: bool = Field(True, description="`false` keeps the server out of the skill's trials.")

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.command and (self.url or self.headers):
            raise ValueError("has a `command`, so it takes no `url` or `headers`")
        if self.args and not self.command:
            raise ValueError("has `args`, but no `command`")
        if self.command and not self.args and " " in self.command and "/" not in self.command.split()[0]:
            raise ValueError("`command` is only the program; put the rest in `args`")
        if self.url and not self.url.startswith("${"):
            check_url(re.sub(r"\$\{.*?\}", "1", self.url))
        return self


class SkillSettings(StrictModel):
    workspace: Literal["empty", "skill", "repo"] = Field(
        "empty", description="A trial starts in an empty folder, or in a copy of the skill or the repository."
    )
    env: EnvSettings = Field(default_factory=EnvSettings, description="The skill's environment variables.")
    requires: RequiresSettings = Field(default_factory=RequiresSettings, description="Required programs.")
    setup: StringList = Field(
        (), description="Commands to run once, sandboxed, in a copy of the skill's folder."
    )
    home_files: dict[Annotated[str, AfterValidator(_check_home_path)], _Path] = Field(
        {}, description="Maps a path in the trial's home folder to a file to copy. Its values are masked."
    )
    watch: StringList = Field(
        (), description="Globs of other files that `--changed-since` treats as the skill's."
    )
    services: Annotated[tuple[Url, ...], BeforeValidator(wrap_string)] = Field(
        (), description="URLs that the skill depends on. While one is down, the skill is not blamed."
    )
    network: Annotated[NetworkSettings | None, BeforeValidator(_network_entry)] = Field(
        None, description="What trials reach: `open` (the default), `none`, or the hosts under `allow`."
    )
    mcp: dict[McpName, McpSettings] = Field(
        {}, description="MCP servers, by name. One with no `command` or `url` is the plugin's of that name."
    )
    record: bool = Field(False, description="`--http record` records it even though it was granted a secret.")
    timeout: Seconds | None = Field(None, description="A trial's timeout in seconds; 0 for none.")
    pass_threshold: float | None = Field(
        None, gt=0, le=1, description="With `repeat`, the share of a case's trials that must pass."
    )
    skip: Annotated[str, BeforeValidator(_skip_reason)] = Field("", description="A reason to always skip it.")
    login: bool | None = Field(None, description="Skips the skill because it needs a person to log in.")
    side_effects: bool | None = Field(None, description="Skips it because it books, pays, sends or deletes.")

    @model_validator(mode="before")
    @classmethod
    def _empty_means_skip(cls, data: Any) -> Any:
        return empty_as_true(data, ["skip", "login", "side_effects"])

    @property
    def live_network(self) -> Network:
        """The network of a trial that has no mocks."""
        if not self.network:
            return Network()
        return Network("allow" if self.network.allow else "none", self.network.allow)


class AgentSettings(StrictModel):
    type: str = Field("builtin", description="The kind of agent.")
    model: str | None = Field(None, description="This agent's model; overrides the top-level `model`.")
    base_url: Url | None = Field(None, description="This agent's endpoint; overrides the top-level one.")
    key_env: Variable | None = Field(None, description="The environment variable that holds its API key.")
    headers: _Headers = Field({}, description="HTTP headers for this agent's endpoint, as at the top level.")
    command: str | None = Field(None, description="For `type: command`: the shell command that is the agent.")


class PriceSettings(StrictModel):
    input: _Rate | None = Field(None, description="US dollars for a million input tokens.")
    output: _Rate | None = Field(None, description="The same for output tokens, which include reasoning.")
    cached: _Rate | None = Field(None, description="The same for input read from a cache, or `input`.")
    cache_write: _Rate | None = Field(None, description="The same for input written to a cache, or `input`.")
    same_as: str | None = Field(None, description="Instead of these, a list price, such as `openai/gpt-5.5`.")

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.same_as is None and None in (self.input, self.output):
            raise ValueError("needs `input` and `output`, or `same_as`")
        if self.same_as is not None and self.model_fields_set != {"same_as"}:
            raise ValueError("has `same_as`, so it takes no prices of its own")
        if self.same_as is not None and not re.fullmatch(r"[^/\s]+/\S+", self.same_as):
            raise ValueError("`same_as` should be PROVIDER/MODEL, such as openai/gpt-5.5")
        return self


class Settings(StrictModel):
    exclude: StringList = Field((), description="Globs of folders to ignore when searching for skills.")
    setup: StringList = Field((), description="Commands to run once, sandboxed, in a copy of the repository.")
    expose: Annotated[tuple[_HostPath, ...], BeforeValidator(wrap_string)] = Field(
        (), description="Extra folders on this machine that trials may read."
    )
    defaults: SkillSettings = Field(default_factory=SkillSettings, description="Settings for every skill.")
    skills: dict[str, SkillSettings | None] = Field({}, description="Settings by skill name, path or glob.")
    cases: str | None = Field(None, description="A folder of cases to run instead of the skills' own cases.")
    agent: StringList = Field(("builtin",), min_length=1, description="The agents to run.")
    agents: dict[str, AgentSettings] = Field({}, description="Custom agents, by name.")
    model: str = Field(DEFAULT_MODEL, description="The agent's model; `local` is the embedded one.")
    judge_model: str | None = Field(
        None, description="The judge's model. The default is gpt-5.5, or `model` if that is local."
    )
    base_url: Url | None = Field(None, description="An OpenAI-compatible endpoint; OpenAI's by default.")
    judge_base_url: Url | None = Field(None, description="The judge's endpoint; `base_url` by default.")
    headers: _Headers = Field(
        {}, description="HTTP headers for the host of `base_url`. `${NAME}` is a variable's value, masked."
    )
    judge_headers: _Headers = Field({}, description="HTTP headers for the judge's endpoint, likewise.")
    api: Literal["auto", "chat", "responses"] = Field(
        "auto", description="`auto` is Responses at OpenAI or for a model that needs it, and else Chat."
    )
    parallel: int = Field(4, ge=1, le=1024, description="How many trials run at the same time.")
    timeout: Seconds = Field(180, description="A trial's timeout in seconds; 0 for none.")
    judge_timeout: Seconds | None = Field(None, description="The judge's timeout; `timeout` by default.")
    setup_timeout: Seconds = Field(900, description="The timeout of each `setup` command; 0 for none.")
    request_timeout: float = Field(300, gt=0, description="Seconds before a model request is retried.")
    retries: int = Field(3, ge=0, le=10, description="How many times a failed request is retried.")
    confirm: int = Field(2, ge=0, description="How many times a failed case is rerun to confirm the failure.")
    recheck_after: Seconds = Field(
        30, description="Seconds before a timeout, or a failure at a host, is confirmed; 0 for no wait."
    )
    repeat: int = Field(1, ge=1, le=1000, description="How many trials to run for each case.")
    baseline: bool = Field(False, description="Also run every case without the skills, and compare.")
    probe: Literal["first", "only", "off"] = Field("off", description="Replay probes; needs `--state`.")
    probe_max_age: Annotated[float, _IN_DAYS, Field(ge=0), _DURATION_SCHEMA] = Field(
        14, description="How long a probe stays valid after a full pass: days, or a time such as `12h`."
    )
    max_trials: int | None = Field(None, ge=0, description="No trial starts after this many.")
    max_tokens: int | None = Field(None, ge=0, description="No trial starts after this many tokens.")
    max_cost: Dollars | None = Field(None, description="No trial starts after this many US dollars.")
    prices: dict[str, PriceSettings] = Field(
        {}, description="Prices by MODEL or MODEL@HOST. They take precedence over the providers' list prices."
    )
    siblings: int | None = Field(
        None,
        ge=0,
        description="The most other skills that the agent sees: 30 by default, 3 for a local model.",
    )
    sandbox: Literal["auto", "bwrap", "none"] = Field("auto", description="`auto` is bwrap where it works.")
    owners: bool = Field(False, description="Issues name the skill's owners from CODEOWNERS.")
    timezone: _TimeZone = Field("UTC", description="The time zone of `{{ today }}`.")
    network_check: Url | None = Field(None, description="A URL that is tried to see if the runner is online.")

    @property
    def planned_trials(self) -> int:
        """For one case and one agent, before any failure is confirmed."""
        return self.repeat * (2 if self.baseline else 1)

    @property
    def has_budget(self) -> bool:
        return (self.max_trials, self.max_tokens, self.max_cost) != (None, None, None)

    @property
    def judge(self) -> str:
        return self.judge_model or (self.model if is_local(self.model) else DEFAULT_MODEL)


def is_local(model: str) -> bool:
    return model == "local" or model.startswith("local:")


def find_settings(start: Path, root: Path) -> Path | None:
    """Searches from `start` up to `root`, so that a skill run alone gets the same settings."""
    for folder in (folder for folder in (start, *start.parents) if folder.is_relative_to(root)):
        match [file for file in find_entries(folder, *FILE_NAMES) if file.exists()]:
            case [file]:
                return file
            case [file, other, *_]:
                raise InputError(display_path(file), f"{other.name} beside it holds settings too; keep one")
    return None


def load_settings(file: Path | None, chosen: Mapping[str, Any]) -> Settings:
    """`chosen` holds the values from flags and environment variables."""
    settings = validate(Settings, read_yaml(file) if file else {}, file)
    for key in (key for key in ("base_url", "judge_base_url") if key in chosen):
        try:
            check_url(chosen[key])
        except ValueError as error:
            raise UsageError(f"--{key.replace('_', '-')}: {error}") from None
    if delay := os.environ.get(_RECHECK_VARIABLE):
        try:
            chosen = {**chosen, "recheck_after": TypeAdapter(Seconds).validate_python(delay)}
        except ValidationError:
            raise UsageError(f"{_RECHECK_VARIABLE}: should be a number of seconds") from None
    if not 0 <= chosen.get("max_cost", 0) < math.inf:
        raise UsageError("--max-cost: should be a number of dollars, 0 or more")
    if "timeout" in chosen:  # the flag also overrides per-skill timeouts
        if math.isnan(chosen["timeout"]):
            raise UsageError("--timeout: should be a number of seconds")
        untimed = {"timeout": None}
        skills = {key: entry and entry.model_copy(update=untimed) for key, entry in settings.skills.items()}
        chosen = {**chosen, "skills": skills, "defaults": settings.defaults.model_copy(update=untimed)}
    return settings.model_copy(update=chosen)


def merge_skill_settings(base: SkillSettings, entries: Iterable[SkillSettings]) -> SkillSettings:
    """Later entries win, but variables, files, globs, services, programs, commands and servers add up."""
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
        update["mcp"] = base.mcp | entry.mcp
        update["watch"] = base.watch + entry.watch
        update["services"] = base.services + entry.services
        base = base.model_copy(update=update)
    return base
