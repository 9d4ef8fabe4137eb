"""The table of agent types, and how the settings resolve to an `AgentSpec`."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pkgutil import resolve_name

from skillvigil.agents.base import AgentSpec, AgentType
from skillvigil.agents.builtin import Builtin
from skillvigil.agents.driver.cli_agent import CliAgent, NpmPackage
from skillvigil.agents.headers import headers_for, origin
from skillvigil.common.errors import UsageError
from skillvigil.common.text import did_you_mean
from skillvigil.settings import AgentSettings, OpenAiUrl, Settings, check_url, is_local

_CLASS_PATHS = {
    "builtin": "builtin:Builtin",
    "codex": "codex:Codex",
    "claude": "claude:Claude",
    "gemini": "gemini:Gemini",
    "opencode": "opencode:Opencode",
    "copilot": "copilot:Copilot",
    "kimi-coding": "kimi:Kimi",
    "command": "command:CommandAgent",
}
AGENT_TYPES: dict[str, type[AgentType]] = {
    name: resolve_name(f"{__name__}.{path}") for name, path in _CLASS_PATHS.items()
}
ALIASES = {alias: name for name, kind in AGENT_TYPES.items() for alias in kind.aliases}
BUILT_IN_AGENTS = [name for name in AGENT_TYPES if name != "command"]  # these need no settings
PACKAGES: dict[str, NpmPackage] = {
    name: kind.package for name, kind in AGENT_TYPES.items() if issubclass(kind, CliAgent)
}
_JUDGES = [
    name for name, kind in AGENT_TYPES.items() if issubclass(kind, CliAgent | Builtin) and kind is not Builtin
]


def required_packages(settings: Settings) -> list[NpmPackage]:
    names = (*settings.agent, settings.judge.partition(":")[0])
    kinds = (_agent_settings(name, settings).type for name in names)
    return list(dict.fromkeys(PACKAGES[kind] for kind in kinds if kind in PACKAGES))


def judge_is_a_cli(settings: Settings) -> bool:
    return _agent_settings(settings.judge.partition(":")[0], settings).type in PACKAGES


def agent_spec(name: str, settings: Settings, environ: Mapping[str, str] = os.environ) -> AgentSpec:
    entry = _agent_settings(name, settings)
    if entry.type not in AGENT_TYPES:
        known = [*AGENT_TYPES] if name in settings.agents else [*AGENT_TYPES, *settings.agents]
        hint = did_you_mean(entry.type, known) or f"; the agents are {', '.join(known)}"
        raise UsageError(f"unknown agent {entry.type!r}{hint}")
    if (entry.type == "command") != bool(entry.command and entry.command.strip()):
        raise UsageError(f"agents.{name} in the settings: `type: command` and `command` go together")
    kind = AGENT_TYPES[entry.type]
    url = entry.base_url or _resolve_url(kind, settings, environ)
    chosen_model = settings.model if "model" in settings.model_fields_set else None
    model = entry.model or chosen_model or kind.default_model_at(url)
    if is_local(model) and entry.type not in ("builtin", "command"):
        raise UsageError(f"agent {name}: the embedded model works only with the builtin agent")
    spec = AgentSpec(name, entry.type, model, url, entry.key_env or "", entry.command or "", api=settings.api)
    spec = kind.apply_defaults(spec, environ)
    spec = replace(spec, headers=headers_for(spec.base_url, entry.headers, settings))
    # The run's endpoint receives OPENAI_API_KEY anyway, so a gateway for several APIs needs only one key.
    keys = list(kind.key_variables or ["OPENAI_API_KEY"])
    if url and url in (settings.base_url, settings.judge_base_url):
        keys.append("OPENAI_API_KEY")
    fallback = "OPENAI_API_KEY" if "OPENAI_API_KEY" in keys else keys[0]
    return replace(spec, key_env=spec.key_env or next(filter(environ.get, keys), fallback))


def judge_spec(settings: Settings, environ: Mapping[str, str]) -> AgentSpec | None:
    """Returns the agent that `judge_model` names as NAME or NAME:MODEL, or None if it names a model."""
    name, _, model = settings.judge.partition(":")
    entry = _agent_settings(name, settings)
    if entry.type not in _JUDGES:
        return None
    kind, url = AGENT_TYPES[entry.type], settings.judge_base_url or entry.base_url
    agent_url = entry.base_url or _resolve_url(kind, settings, environ)
    is_same_host = not url or origin(url) == origin(agent_url)
    overrides = {
        "model": model or entry.model or kind.default_model_at(url or agent_url),
        "base_url": url,
        "headers": (entry.headers if is_same_host else {}) | settings.judge_headers,
        "key_env": "JUDGE_API_KEY" if environ.get("JUDGE_API_KEY") else entry.key_env,
    }
    agents = {name: entry.model_copy(update=overrides)}
    return agent_spec(name, settings.model_copy(update={"agents": agents}), environ)


def resolve_agents(settings: Settings, environ: Mapping[str, str]) -> Settings:
    """Validates the run's agents, and adds their key variables and default judge to the settings."""
    specs = [agent_spec(name, settings, environ) for name in settings.agent]
    settings = resolve_judge(settings, environ, settings.agent)
    # A key variable that is named in the settings is masked and hidden from skills.
    entries = {
        spec.name: _agent_settings(spec.name, settings).model_copy(update={"key_env": spec.key_env})
        for spec in filter(None, [judge_spec(settings, environ), *specs])
        if spec.type == "codex" and spec.provider != "openai"
    }
    return settings.model_copy(update={"agents": settings.agents | entries})


def resolve_judge(settings: Settings, environ: Mapping[str, str], agents: Iterable[str]) -> Settings:
    """Makes an agent the judge too, if that agent has an API key and the default judge has none."""
    has_key = any(environ.get(name, "").strip() for name in ("JUDGE_API_KEY", "OPENAI_API_KEY"))
    if has_key or settings.judge_model or settings.judge_base_url or is_local(settings.judge):
        return settings
    for name in agents:
        if _agent_settings(name, settings).type in _JUDGES and ":" not in name:
            spec = agent_spec(name, settings, environ)
            if environ.get(spec.key_env) or spec.provider != "openai":
                return settings.model_copy(update={"judge_model": f"{name}:{spec.model}"})
    return settings


def _agent_settings(name: str, settings: Settings) -> AgentSettings:
    """Returns an agent's settings. An entry with no `type` and a built-in name configures that agent."""
    entry = settings.agents.get(name) or AgentSettings(type=name)
    is_built_in = "type" not in entry.model_fields_set and ALIASES.get(name, name) in AGENT_TYPES
    kind = name if is_built_in else entry.type
    return entry.model_copy(update={"type": ALIASES.get(kind, kind)})


def _resolve_url(kind: type[AgentType], settings: Settings, environ: Mapping[str, str]) -> str | None:
    if url := environ.get(kind.url_variable, "").strip():
        try:
            return check_url(url)
        except ValueError as error:
            raise UsageError(f"{kind.url_variable}: {error}") from None
    is_openai_only = isinstance(settings.base_url, OpenAiUrl) and not kind.takes_openai_url
    return None if is_openai_only else settings.base_url
