"""Which variable each key goes into, and which keys a run lacks. Pure."""

import re
from collections.abc import Mapping

from skillvigil.agents import TYPES, agent_spec
from skillvigil.engine.credentials import keyed_agents
from skillvigil.github.action.inputs import Inputs
from skillvigil.settings import Settings

_USUAL = "OPENAI_API_KEY"


def key_environment(inputs: Inputs, settings: Settings, environ: Mapping[str, str]) -> dict[str, str]:
    keys = {
        "JUDGE_API_KEY": inputs.judge_api_key,
        _variable(inputs.api_key, settings, environ): inputs.api_key,
    }
    return {name: key for name, key in keys.items() if key}


def _variable(key: str, settings: Settings, environ: Mapping[str, str]) -> str:
    """That of the first agent with no key, else the judge's. One provider's key is never sent to another."""
    agents = keyed_agents(settings, environ)
    if re.match(r"gh[opsu]_|github_pat_", key) and any(spec.type == "copilot" for spec in agents):
        return "COPILOT_GITHUB_TOKEN"
    for spec in agents:
        if not environ.get(spec.key_env) and (spec.type != "copilot" or spec.base_url):
            if len(agents) == 1 and not settings.judge_model and not TYPES[spec.type].takes_openai_url:
                return spec.key_env  # it is then the judge too, as its endpoint may speak no other API
            # The usual variable wherever the agent takes it, since the judge then has a key too.
            return agent_spec(spec.name, settings, {**environ, _USUAL: key}).key_env
    return _USUAL
