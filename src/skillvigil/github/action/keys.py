"""Which variable each key goes into, and which keys a run lacks. Pure."""

from collections.abc import Mapping

from skillvigil.agents import agent_spec
from skillvigil.agents.base import AgentSpec
from skillvigil.github.action.inputs import Inputs
from skillvigil.settings import Settings, is_local

_JUDGE_KEYS = ("JUDGE_API_KEY", "OPENAI_API_KEY")


def key_environment(inputs: Inputs, settings: Settings, environ: Mapping[str, str]) -> dict[str, str]:
    """`api-key` belongs to one provider, so it is never given to two."""
    keys = {"JUDGE_API_KEY": inputs.judge_api_key}
    hosted = _hosted(settings)
    wanting = [spec for spec in hosted if not environ.get(spec.key_env)] or hosted
    if not wanting:
        keys["OPENAI_API_KEY"] = inputs.api_key
    for spec in wanting:
        if spec is wanting[0] or (spec.base_url and spec.base_url == wanting[0].base_url):
            keys[spec.key_env] = inputs.api_key
    return {name: key for name, key in keys.items() if key}


def missing_keys(settings: Settings, environ: Mapping[str, str], judged: bool) -> list[str]:
    missing = [spec.key_env for spec in _hosted(settings) if not environ.get(spec.key_env)]
    if judged and not is_local(settings.judge) and not any(map(environ.get, _JUDGE_KEYS)):
        missing.append("OPENAI_API_KEY")
    return list(dict.fromkeys(missing))


def _hosted(settings: Settings) -> list[AgentSpec]:
    specs = (agent_spec(name, settings) for name in settings.agent)
    return [spec for spec in specs if not is_local(spec.model)]
