"""Which variables hold the run's API keys, and which values must be masked."""

from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import unquote, urlsplit

from skillvigil.agents import AGENT_TYPES, ALIASES
from skillvigil.agents.headers import all_headers, header_variables, written_secrets
from skillvigil.masking import MIN_SECRET_LENGTH
from skillvigil.sandbox.inherited_env import PROXIES
from skillvigil.settings import Settings

_COMMON_KEY_VARIABLES = (
    *("OPENAI_API_KEY", "JUDGE_API_KEY", "GITHUB_TOKEN", "GH_TOKEN"),
    *("ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"),
)


def key_variables(settings: Settings) -> set[str]:
    """Returns the variables that hold the run's API keys. They are never passed to a skill."""
    entries = settings.agents.values()
    types = {*settings.agent, settings.judge.partition(":")[0], *(entry.type for entry in entries)}
    kinds = filter(None, (AGENT_TYPES.get(ALIASES.get(name, name)) for name in types))
    defaults = (name for kind in kinds for name in kind.key_variables)
    named = (entry.key_env for entry in entries if entry.key_env)
    return {*_COMMON_KEY_VARIABLES, *defaults, *named, *header_variables(all_headers(settings))}


def judge_key_variable(environ: Mapping[str, str]) -> str:
    return "JUDGE_API_KEY" if environ.get("JUDGE_API_KEY") else "OPENAI_API_KEY"


def label_secrets(settings: Settings, environ: Mapping[str, str]) -> dict[str, str]:
    """Maps each secret to the label that a warning uses for it, as the two functions below do."""
    return other_agents_keys(environ) | run_secrets(settings, environ)


def other_agents_keys(environ: Mapping[str, str]) -> dict[str, str]:
    """An agent's key is masked even if that agent is not in the run. A skill may then be granted it."""
    keys = _label_values((name for kind in AGENT_TYPES.values() for name in kind.key_variables), environ)
    return {key: label for key, label in keys.items() if len(key) >= MIN_SECRET_LENGTH}


def run_secrets(settings: Settings, environ: Mapping[str, str]) -> dict[str, str]:
    urls: dict[str, str | None] = {name: environ.get(name) for name in PROXIES}
    urls |= {"`base_url`": settings.base_url, "`judge_base_url`": settings.judge_base_url}
    urls |= {f"`agents.{name}.base_url`": entry.base_url for name, entry in settings.agents.items()}
    secrets = {word: f"the password in {name}" for name, url in urls.items() for word in _url_passwords(url)}
    secrets |= {secret: f"the header {name}" for name, secret in written_secrets(all_headers(settings))}
    secrets |= _label_values(key_variables(settings), environ)
    # A placeholder such as `x` or `test` is not a secret, and masking it would garble ordinary text.
    return {secret: label for secret, label in secrets.items() if len(secret) > 5}


def _label_values(names: Iterable[str], environ: Mapping[str, str]) -> dict[str, str]:
    return {environ.get(name, "").strip(): f"the value of {name}" for name in sorted(names)}


def _url_passwords(url: str | None) -> Iterator[str]:
    if url and "@" in url and "[" not in url and (password := urlsplit(url).password):
        yield from (password, unquote(password))
