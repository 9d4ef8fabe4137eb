"""The variables of a trial: an allow-list, and what its skill declares."""

import os
from collections.abc import Mapping
from pathlib import Path

PROXIES = tuple(f"{kind}_proxy" for kind in ("http", "https", "all", "no"))
PROXIES += tuple(name.upper() for name in PROXIES)
# These name files, which the sandbox then shows.
PATH_VARIABLES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    *("GIT_SSL_CAINFO", "PIP_CERT", "LD_LIBRARY_PATH", "JAVA_HOME", "GOROOT", "RUSTUP_HOME"),
)
_INHERITED = ("LANG", "LC_ALL", "LC_CTYPE", "TZ", "PYENV_VERSION", *PATH_VARIABLES, *PROXIES)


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
