"""The run's own keys: which variables hold them, and which values are masked."""

from collections.abc import Iterator, Mapping
from urllib.parse import unquote, urlsplit

from skillvigil.agents import ALIASES, TYPES
from skillvigil.masking import SHORTEST_SECRET
from skillvigil.sandbox.environment import PROXIES
from skillvigil.settings import Settings

_KEYS = (
    *("OPENAI_API_KEY", "JUDGE_API_KEY", "GITHUB_TOKEN", "GH_TOKEN"),
    *("ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"),
)


def key_variables(settings: Settings) -> set[str]:
    """The variables that hold the run's own keys. No skill gets one."""
    entries = settings.agents.values()
    types = {*settings.agent, settings.judge.partition(":")[0], *(entry.type for entry in entries)}
    kinds = filter(None, (TYPES.get(ALIASES.get(name, name)) for name in types))
    usual = (name for kind in kinds for name in kind.key_variables)
    return {*_KEYS, *usual, *(entry.key_env for entry in entries if entry.key_env)}


def judge_variable(environ: Mapping[str, str]) -> str:
    """For a judge that is a model, and not an agent."""
    return "JUDGE_API_KEY" if environ.get("JUDGE_API_KEY") else "OPENAI_API_KEY"


def other_agents_keys(environ: Mapping[str, str]) -> set[str]:
    """Masked even when their agent is not in the run, in which case a skill may be granted one."""
    keys = {environ.get(name, "").strip() for kind in TYPES.values() for name in kind.key_variables}
    return {key for key in keys if len(key) >= SHORTEST_SECRET}


def own_secrets(settings: Settings, environ: Mapping[str, str]) -> set[str]:
    urls = [*(environ.get(name, "") for name in PROXIES), settings.base_url, settings.judge_base_url]
    urls += [entry.base_url for entry in settings.agents.values()]
    keys = {environ.get(name, "").strip() for name in key_variables(settings)}
    # A placeholder such as `x` or `test` is no secret, and masking it would shred every text.
    return {secret for secret in (*keys, *_passwords(urls)) if len(secret) > 5}


def _passwords(urls: list[str | None]) -> Iterator[str]:
    for url in urls:
        if url and "@" in url and "[" not in url and (password := urlsplit(url).password):
            yield from (password, unquote(password))
