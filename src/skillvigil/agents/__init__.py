"""The agents that use skills. Each is one file, and one line below; all yield the same `Transcript`."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pkgutil import resolve_name

from skillvigil.agents.base import AgentSpec, AgentType
from skillvigil.agents.builtin import Builtin
from skillvigil.agents.driver.cli import Cli, Package
from skillvigil.errors import UsageError
from skillvigil.settings import AgentSettings, OpenAiUrl, Settings, is_local, web_address
from skillvigil.text import did_you_mean

_PLACES = {
    "builtin": "builtin:Builtin",
    "codex": "codex:Codex",
    "claude": "claude:Claude",
    "gemini": "gemini:Gemini",
    "opencode": "opencode:Opencode",
    "copilot": "copilot:Copilot",
    "kimi-coding": "kimi:Kimi",
    "command": "command:Command",
}
TYPES: dict[str, type[AgentType]] = {name: resolve_name(f"{__name__}.{at}") for name, at in _PLACES.items()}
ALIASES = {alias: name for name, kind in TYPES.items() for alias in kind.aliases}
READY_MADE = [name for name in TYPES if name != "command"]  # these need no settings
PACKAGES: dict[str, Package] = {name: kind.package for name, kind in TYPES.items() if issubclass(kind, Cli)}
_JUDGES = [name for name, kind in TYPES.items() if issubclass(kind, Cli | Builtin) and kind is not Builtin]


def packages_for(settings: Settings) -> list[Package]:
    """The CLIs that a run needs, its judge's too."""
    names = (*settings.agent, settings.judge.partition(":")[0])
    kinds = (_entry(name, settings).type for name in names)
    return list(dict.fromkeys(PACKAGES[kind] for kind in kinds if kind in PACKAGES))


def judge_is_a_cli(settings: Settings) -> bool:
    return _entry(settings.judge.partition(":")[0], settings).type in PACKAGES


def agent_spec(name: str, settings: Settings, environ: Mapping[str, str] = os.environ) -> AgentSpec:
    entry = _entry(name, settings)
    if entry.type not in TYPES:
        known = [*TYPES] if name in settings.agents else [*TYPES, *settings.agents]
        hint = did_you_mean(entry.type, known) or f"; the agents are {', '.join(known)}"
        raise UsageError(f"unknown agent {entry.type!r}{hint}")
    if (entry.type == "command") != bool(entry.command and entry.command.strip()):
        raise UsageError(f"agents.{name} in the settings: `type: command` and `command` go together")
    kind = TYPES[entry.type]
    model = entry.model or (settings.model if "model" in settings.model_fields_set else kind.default_model)
    if is_local(model) and entry.type not in ("builtin", "command"):
        raise UsageError(f"agent {name}: the embedded model works only with the builtin agent")
    url = entry.base_url or _url_for(kind, settings, environ)
    spec = AgentSpec(name, entry.type, model, url, entry.key_env or "", entry.command or "", api=settings.api)
    spec = kind.completed(spec, environ)
    # The run's own endpoint is sent OPENAI_API_KEY anyway, so a gateway for several APIs needs one key.
    keys = [
        *(kind.key_variables or ["OPENAI_API_KEY"]),
        *["OPENAI_API_KEY"] * _is_the_run_s(url, settings),
    ]
    wanted = "OPENAI_API_KEY" if "OPENAI_API_KEY" in keys else keys[0]
    return replace(spec, key_env=spec.key_env or next(filter(environ.get, keys), wanted))


def judge_spec(settings: Settings, environ: Mapping[str, str]) -> AgentSpec | None:
    """The agent that `judge_model` names, as NAME or NAME:MODEL. None if it names a model."""
    name, _, model = settings.judge.partition(":")
    entry = _entry(name, settings)
    if entry.type not in _JUDGES:
        return None
    its_own = {
        "model": model or entry.model or TYPES[entry.type].default_model,
        "base_url": settings.judge_base_url or entry.base_url,
        "key_env": "JUDGE_API_KEY" if environ.get("JUDGE_API_KEY") else entry.key_env,
    }
    return agent_spec(
        name, settings.model_copy(update={"agents": {name: entry.model_copy(update=its_own)}}), environ
    )


def with_agents(settings: Settings, environ: Mapping[str, str]) -> Settings:
    """Checks the run's agents, and notes their keys and the judge that they imply."""
    specs = [agent_spec(name, settings, environ) for name in settings.agent]
    settings = with_judge(settings, environ, settings.agent)
    # An entry makes its key one of the run's own: masked, and kept from skills.
    entries = {
        spec.name: _entry(spec.name, settings).model_copy(update={"key_env": spec.key_env})
        for spec in filter(None, [judge_spec(settings, environ), *specs])
        if spec.type == "codex" and spec.provider != "openai"
    }
    return settings.model_copy(update={"agents": settings.agents | entries})


def with_judge(settings: Settings, environ: Mapping[str, str], agents: Iterable[str]) -> Settings:
    """Where the usual judge has no key and an agent has one, that agent is the judge too."""
    has_key = any(environ.get(name, "").strip() for name in ("JUDGE_API_KEY", "OPENAI_API_KEY"))
    if has_key or settings.judge_model or settings.judge_base_url or is_local(settings.judge):
        return settings
    for name in agents:
        if _entry(name, settings).type in _JUDGES and ":" not in name:
            spec = agent_spec(name, settings, environ)
            if environ.get(spec.key_env) or spec.provider != "openai":
                return settings.model_copy(update={"judge_model": f"{name}:{spec.model}"})
    return settings


def _entry(name: str, settings: Settings) -> AgentSettings:
    """An entry with no `type` that bears a built-in agent's name adjusts that agent."""
    entry = settings.agents.get(name) or AgentSettings(type=name)
    is_built_in = "type" not in entry.model_fields_set and ALIASES.get(name, name) in TYPES
    kind = name if is_built_in else entry.type
    return entry.model_copy(update={"type": ALIASES.get(kind, kind)})


def _url_for(kind: type[AgentType], settings: Settings, environ: Mapping[str, str]) -> str | None:
    if own := environ.get(kind.url_variable, "").strip():
        try:
            return web_address(own)
        except ValueError as error:
            raise UsageError(f"{kind.url_variable}: {error}") from None
    is_for_others = isinstance(settings.base_url, OpenAiUrl) and not kind.takes_openai_url
    return None if is_for_others else settings.base_url


def _is_the_run_s(url: str | None, settings: Settings) -> bool:
    return bool(url) and url in (settings.base_url, settings.judge_base_url)
