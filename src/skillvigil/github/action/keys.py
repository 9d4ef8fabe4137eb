"""Which variable each of the Action's keys goes into, and which a pull request lacks. Pure."""

import re
from collections.abc import Mapping

from skillvigil.agents import TYPES
from skillvigil.engine.inspecting.credentials import keyed_agents, needed_keys
from skillvigil.engine.planning.plan import Plan
from skillvigil.github.action.event import PullRequest
from skillvigil.github.action.inputs import Inputs
from skillvigil.settings import Settings

_USUAL = "OPENAI_API_KEY"


def key_environment(inputs: Inputs, settings: Settings, environ: Mapping[str, str]) -> dict[str, str]:
    keys = {
        "JUDGE_API_KEY": inputs.judge_api_key,
        _variable(inputs.api_key, settings, environ): inputs.api_key,
    }
    return {name: key for name, key in keys.items() if key}


def missing_keys(plan: Plan, pull: PullRequest, environ: Mapping[str, str]) -> list[str]:
    judged = any(case.judged for target in plan.targets for case in target.runnable)
    if pull.outside:  # its token may only read, which is no use to copilot
        environ = {name: value for name, value in environ.items() if name != "GITHUB_TOKEN"}
    return [name for name in needed_keys(plan.project.settings, environ, judged) if not environ.get(name)]


def _variable(key: str, settings: Settings, environ: Mapping[str, str]) -> str:
    """That of the first agent with no key, else the judge's. One provider's key is never sent to another."""
    agents = keyed_agents(settings, environ)
    if re.match(r"gh[opsu]_|github_pat_", key) and any(spec.type == "copilot" for spec in agents):
        return "COPILOT_GITHUB_TOKEN"
    for spec in agents:
        if not environ.get(spec.key_env) and (spec.type != "copilot" or spec.base_url):
            # A lone agent with a key of its own is the judge too: its endpoint may speak no other API.
            kind = TYPES[spec.type]
            alone = len(agents) == 1 and not settings.judge_model and not kind.takes_openai_url
            return (
                next(iter(kind.key_variables), _USUAL) if alone and spec.key_env == _USUAL else spec.key_env
            )
    return _USUAL
