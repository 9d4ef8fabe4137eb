"""The agents that use skills. Each is one file, and one line below; all yield the same `Transcript`."""

import os
from collections.abc import Callable, Mapping

from skillvigil.agents.base import Agent, AgentSpec, Providers
from skillvigil.agents.builtin import Builtin
from skillvigil.agents.claude import Claude
from skillvigil.agents.codex import Codex
from skillvigil.agents.driver.cli import Cli, Package
from skillvigil.errors import UsageError
from skillvigil.sandbox.environment import AGENT_ALIASES, AGENT_KEYS
from skillvigil.settings import AgentSettings, OpenAiUrl, Settings, is_local
from skillvigil.text import did_you_mean

CLIS: dict[str, type[Cli]] = {
    "codex": Codex,
    "claude": Claude,
}
TYPES: dict[str, Callable[[AgentSpec, Providers], Agent]] = {"builtin": Builtin, **CLIS}
PACKAGES: dict[str, Package] = {kind: cli.package for kind, cli in CLIS.items()}


def packages_for(settings: Settings) -> list[Package]:
    """The CLIs that a run needs, its judge's too."""
    names = (*settings.agent, settings.judge.partition(":")[0])
    kinds = (_entry(name, settings).type for name in names)
    return list(dict.fromkeys(PACKAGES[kind] for kind in kinds if kind in PACKAGES))


def _entry(name: str, settings: Settings) -> AgentSettings:
    entry = settings.agents.get(name) or AgentSettings(type=name)
    return entry.model_copy(update={"type": AGENT_ALIASES.get(entry.type, entry.type)})


def agent_spec(name: str, settings: Settings, environ: Mapping[str, str] = os.environ) -> AgentSpec:
    entry = _entry(name, settings)
    if entry.type not in TYPES:
        known = [*TYPES] if name in settings.agents else [*TYPES, *settings.agents]
        hint = did_you_mean(entry.type, known) or f"; the agents are {', '.join(known)}"
        raise UsageError(f"unknown agent {entry.type!r}{hint}")
    cli = CLIS.get(entry.type)
    model = settings.model if not cli or "model" in settings.model_fields_set else cli.default_model
    if cli and is_local(entry.model or model):
        raise UsageError(f"agent {name}: the embedded model works only with the builtin agent")
    url = settings.base_url
    if cli and cli.url_variable:
        url = environ.get(cli.url_variable) or (None if isinstance(url, OpenAiUrl) else url)
    keys = AGENT_KEYS.get(entry.type, ("OPENAI_API_KEY",))
    return AgentSpec(
        name=name,
        type=entry.type,
        model=entry.model or model,
        base_url=entry.base_url or url,
        key_env=entry.key_env or next((key for key in keys if environ.get(key)), keys[0]),
    )
