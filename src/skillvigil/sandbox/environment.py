"""The variables of a trial: an allow-list, and what its skill declares."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote, urlsplit

from skillvigil.masking import SHORTEST_SECRET
from skillvigil.settings import Settings

_KEYS = (
    *("OPENAI_API_KEY", "JUDGE_API_KEY", "GITHUB_TOKEN", "GH_TOKEN"),
    *("ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"),
)
# By an agent's type, the variables that may hold its key. The first that is set is used.
AGENT_KEYS = {
    "codex": ("CODEX_API_KEY", "OPENAI_API_KEY"),
    "claude": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
    "gemini": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    "copilot": ("COPILOT_PROVIDER_API_KEY", "COPILOT_GITHUB_TOKEN"),
    "kimi-coding": ("KIMI_API_KEY",),
}
AGENT_ALIASES = {"claude-code": "claude"}
_PROXIES = tuple(f"{kind}_proxy" for kind in ("http", "https", "all", "no"))
_PROXIES += tuple(name.upper() for name in _PROXIES)
# These name files, which the sandbox then shows.
PATH_VARIABLES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    *("GIT_SSL_CAINFO", "PIP_CERT", "LD_LIBRARY_PATH", "JAVA_HOME", "GOROOT", "RUSTUP_HOME"),
)
_INHERITED = ("LANG", "LC_ALL", "LC_CTYPE", "TZ", "PYENV_VERSION", *PATH_VARIABLES, *_PROXIES)


def key_variables(settings: Settings) -> set[str]:
    """The variables that hold the run's own keys. No skill gets one."""
    entries = settings.agents.values()
    types = {*settings.agent, settings.judge.partition(":")[0], *(entry.type for entry in entries)}
    usual = (name for kind in types for name in AGENT_KEYS.get(AGENT_ALIASES.get(kind, kind), ()))
    return {*_KEYS, *usual, *(entry.key_env for entry in entries if entry.key_env)}


def other_agents_keys(environ: Mapping[str, str]) -> set[str]:
    """Masked even when their agent is not in the run, in which case a skill may be granted one."""
    keys = {environ.get(name, "").strip() for names in AGENT_KEYS.values() for name in names}
    return {key for key in keys if len(key) >= SHORTEST_SECRET}


def own_secrets(settings: Settings, environ: Mapping[str, str]) -> set[str]:
    urls = [*(environ.get(name, "") for name in _PROXIES), settings.base_url, settings.judge_base_url]
    urls += [entry.base_url for entry in settings.agents.values()]
    keys = {environ.get(name, "").strip() for name in key_variables(settings)}
    # A placeholder such as `x` or `test` is no secret, and masking it would shred every text.
    return {secret for secret in (*keys, *_passwords(urls)) if len(secret) > 5}


def _passwords(urls: list[str | None]) -> Iterator[str]:
    for url in urls:
        if url and "@" in url and "[" not in url and (password := urlsplit(url).password):
            yield from (password, unquote(password))


def search_path(environ: Mapping[str, str]) -> list[str]:
    return [entry for entry in environ.get("PATH", os.defpath).split(":") if entry.startswith("/")]


def program_folders(home: Path) -> list[str]:
    """Where pip, npm and cargo put programs, given the prefixes below."""
    return [str(home / ".local/bin"), str(home / ".cargo/bin")]


def trial_environment(environ: Mapping[str, str], home: Path, tmp: Path) -> dict[str, str]:
    rustup = Path.home() / ".rustup"
    return {
        "LANG": "C.UTF-8",
        **({"RUSTUP_HOME": str(rustup)} if rustup.is_dir() else {}),
        **{name: environ[name] for name in _INHERITED if name in environ},
        "PATH": ":".join([*program_folders(home), *search_path(environ)]),
        "HOME": str(home),
        "TMPDIR": str(tmp),
        "USER": "agent",
        "SHELL": "/bin/bash",
        "TERM": "dumb",
        "NO_COLOR": "1",
        "GIT_TERMINAL_PROMPT": "0",
        "PYTHONUNBUFFERED": "1",  # a script that is cut off has then still shown how far it got
        "PYTHONUSERBASE": str(home / ".local"),
        "NPM_CONFIG_PREFIX": str(home / ".local"),
        "CARGO_HOME": str(home / ".cargo"),
    }
