"""The agents that use skills. Each is one file, and one line below; all yield the same `Transcript`."""

from collections.abc import Callable

from skillvigil.agents.base import Agent, AgentSpec, Connect
from skillvigil.agents.builtin import Builtin
from skillvigil.errors import UsageError
from skillvigil.settings import AgentSettings, Settings
from skillvigil.text import did_you_mean

TYPES: dict[str, Callable[[AgentSpec, Connect], Agent]] = {
    "builtin": Builtin,
}


def agent_spec(name: str, settings: Settings) -> AgentSpec:
    entry = settings.agents.get(name) or AgentSettings(type=name)
    if entry.type not in TYPES:
        known = [*TYPES] if name in settings.agents else [*TYPES, *settings.agents]
        hint = did_you_mean(entry.type, known) or f"; the agents are {', '.join(known)}"
        raise UsageError(f"unknown agent {entry.type!r}{hint}")
    return AgentSpec(
        name=name,
        type=entry.type,
        model=entry.model or settings.model,
        base_url=entry.base_url or settings.base_url,
        key_env=entry.key_env or "OPENAI_API_KEY",
    )
