"""Maps the Action's API key inputs to environment variables, and finds the keys a pull request lacks."""

import re
from collections.abc import Mapping

from skillvigil.action.event import PullRequest
from skillvigil.action.inputs import Inputs
from skillvigil.agents import AGENT_TYPES
from skillvigil.agents.claude import OAUTH_PREFIX
from skillvigil.agents.required_keys import agents_needing_keys, needed_keys
from skillvigil.planning.plan import Plan
from skillvigil.settings import Settings

_DEFAULT_VARIABLE = "OPENAI_API_KEY"


def key_environment(inputs: Inputs, settings: Settings, environ: Mapping[str, str]) -> dict[str, str]:
    variable = _choose_variable(inputs.api_key, settings, environ)
    keys = {"JUDGE_API_KEY": inputs.judge_api_key, variable: inputs.api_key}
    return {name: key for name, key in keys.items() if key}


def missing_keys(plan: Plan, pull: PullRequest, environ: Mapping[str, str]) -> list[str]:
    judged = any(case.judged for target in plan.targets for case in target.runnable)
    if pull.is_external:  # Copilot cannot use a read-only token
        environ = {name: value for name, value in environ.items() if name != "GITHUB_TOKEN"}
    return [name for name in needed_keys(plan.project.settings, environ, judged) if not environ.get(name)]


def _choose_variable(key: str, settings: Settings, environ: Mapping[str, str]) -> str:
    """The variable of the first agent without a key, else the judge's. No other provider gets the key."""
    agents = agents_needing_keys(settings, environ)
    if re.match(r"gh[opsu]_|github_pat_", key) and any(spec.type == "copilot" for spec in agents):
        return "COPILOT_GITHUB_TOKEN"
    if key.startswith(OAUTH_PREFIX):  # of no use to any other agent, wherever that is in the list
        agents = [spec for spec in agents if spec.type == "claude"] or agents
    for spec in agents:
        if not environ.get(spec.key_env) and (spec.type != "copilot" or spec.base_url):
            # A single agent with its own kind of key is also the judge: its endpoint may have no other API.
            kind = AGENT_TYPES[spec.type]
            alone = len(agents) == 1 and not settings.judge_model and not kind.takes_openai_url
            own_variable = next(iter(kind.key_variables), _DEFAULT_VARIABLE)
            return own_variable if alone and spec.key_env == _DEFAULT_VARIABLE else spec.key_env
    return _DEFAULT_VARIABLE
