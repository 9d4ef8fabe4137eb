"""Chooses the secrets that a repository's workflow must pass, from its settings."""

from skillvigil.agents.headers import all_headers, header_variables
from skillvigil.agents.required_keys import agents_needing_keys, needed_keys
from skillvigil.settings import Settings


def workflow_secrets(settings: Settings) -> dict[str, list[str]]:
    """Maps each secret of the reusable workflow to its variables. The workflow sees no shell's variables."""
    judge_key = {"JUDGE_API_KEY": "set"} if settings.judge_base_url else {}
    keys = needed_keys(settings, judge_key)
    first = [spec.key_env for spec in agents_needing_keys(settings, judge_key)][:1]
    others = [name for name in (*keys, *header_variables(all_headers(settings))) if name not in first]
    secrets = {
        "api-key": first,
        "judge-api-key": [name for name in others if name in judge_key],
        "skill-env": [name for name in dict.fromkeys(others) if name not in judge_key],
    }
    return {name: variables for name, variables in secrets.items() if variables}
