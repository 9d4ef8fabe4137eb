"""The keys that a run needs, by the names of their variables. Pure."""

from collections.abc import Mapping

from skillvigil.agents import agent_spec, judge_spec, with_agents
from skillvigil.agents.base import AgentSpec
from skillvigil.agents.keys import judge_variable
from skillvigil.settings import Settings, is_local


def keyed_agents(settings: Settings, environ: Mapping[str, str]) -> list[AgentSpec]:
    """A user's own command may well use no model, so it is not among them."""
    specs = (agent_spec(name, settings, environ) for name in settings.agent)
    return [spec for spec in specs if spec.type != "command" and not is_local(spec.model)]


def judge_key(settings: Settings, environ: Mapping[str, str]) -> str | None:
    """Once the agents have their keys, since one of them may then be the judge."""
    environ = {**{spec.key_env: "set" for spec in keyed_agents(settings, environ)}, **environ}
    settings = with_agents(settings, environ)
    if spec := judge_spec(settings, environ):
        return spec.key_env
    if is_local(settings.judge):
        return None
    return judge_variable(environ)


def needed_keys(settings: Settings, environ: Mapping[str, str], judged: bool = True) -> list[str]:
    names = [
        *(spec.key_env for spec in keyed_agents(settings, environ)),
        judged and judge_key(settings, environ),
    ]
    return [name for name in dict.fromkeys(names) if isinstance(name, str)]
