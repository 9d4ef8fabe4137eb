"""Finds the environment variables that must hold API keys for a run."""

from collections.abc import Mapping

from skillvigil.agents import agent_spec, judge_spec, resolve_agents
from skillvigil.agents.api_keys import judge_key_variable
from skillvigil.agents.base import AgentSpec
from skillvigil.settings import Settings, is_local


def agents_needing_keys(settings: Settings, environ: Mapping[str, str]) -> list[AgentSpec]:
    """Excludes `command` agents, which may not use a model at all."""
    specs = (agent_spec(name, settings, environ) for name in settings.agent)
    return [spec for spec in specs if spec.type != "command" and not is_local(spec.model)]


def judge_key(settings: Settings, environ: Mapping[str, str]) -> str | None:
    """Assumes that the agents' keys are set, since one of the agents may then act as the judge."""
    environ = {**{spec.key_env: "set" for spec in agents_needing_keys(settings, environ)}, **environ}
    settings = resolve_agents(settings, environ)
    if spec := judge_spec(settings, environ):
        return spec.key_env
    return None if is_local(settings.judge) else judge_key_variable(environ)


def needed_keys(settings: Settings, environ: Mapping[str, str], judged: bool = True) -> list[str]:
    names = [spec.key_env for spec in agents_needing_keys(settings, environ)]
    if judged and (name := judge_key(settings, environ)) is not None:
        names.append(name)
    return list(dict.fromkeys(names))
