"""Selects the host's environment variables that a trial inherits."""

import os
from collections.abc import Mapping
from pathlib import Path

PROXIES = tuple(f"{kind}_proxy" for kind in ("http", "https", "all", "no"))
PROXIES += tuple(name.upper() for name in PROXIES)
# These variables name files or folders, which the sandbox must make visible.
PATH_VARIABLES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    *("GIT_SSL_CAINFO", "PIP_CERT", "LD_LIBRARY_PATH", "JAVA_HOME", "GOROOT", "RUSTUP_HOME"),
    *("PLAYWRIGHT_BROWSERS_PATH", "PUPPETEER_CACHE_DIR", "PUPPETEER_EXECUTABLE_PATH"),
    *("TEXMFHOME", "TESSDATA_PREFIX", "FONTCONFIG_FILE", "FONTCONFIG_PATH", "GEM_PATH", "CONDA_PREFIX"),
)
# These list folders of code. A folder in the checkout is redirected to the trial's copy.
LIBRARY_VARIABLES = ("PYTHONPATH", "NODE_PATH", "PERL5LIB", "RUBYLIB", "R_LIBS")
_INHERITED = (
    *("LANG", "LC_ALL", "LC_CTYPE", "TZ", "PYENV_VERSION", "CONDA_DEFAULT_ENV"),
    *PATH_VARIABLES,
    *PROXIES,
)


def search_path(environ: Mapping[str, str]) -> list[str]:
    return [entry for entry in environ.get("PATH", os.defpath).split(":") if entry.startswith("/")]


def program_folders(home: Path) -> list[str]:
    return [f"{home}/.local/bin", f"{home}/.cargo/bin"]


def inherited_variables(environ: Mapping[str, str]) -> dict[str, str]:
    rustup = Path.home() / ".rustup"
    return {
        "LANG": "C.UTF-8",
        **({"RUSTUP_HOME": str(rustup)} if rustup.is_dir() else {}),
        **_conda_variables(environ),
        **{name: environ[name] for name in _INHERITED if name in environ},
        "USER": "agent",
        "SHELL": "/bin/bash",
        "TERM": "dumb",
        "NO_COLOR": "1",
        "GIT_TERMINAL_PROMPT": "0",
        "PYTHONUNBUFFERED": "1",  # so that a script that times out has still printed its progress
    }


def home_variables(home: Path) -> dict[str, str]:
    return {
        "HOME": str(home),
        "PYTHONUSERBASE": f"{home}/.local",
        "NPM_CONFIG_PREFIX": f"{home}/.local",
        "CARGO_HOME": f"{home}/.cargo",
    }


def _conda_variables(environ: Mapping[str, str]) -> dict[str, str]:
    """Data paths set by `conda activate`, such as GDAL_DATA. An existing path cannot be a secret."""
    if not (prefix := environ.get("CONDA_PREFIX")):
        return {}
    inside = {name: value for name, value in environ.items() if value.startswith(f"{prefix}/")}
    shell_names = ("_", "PWD", "OLDPWD")
    return {name: path for name, path in inside.items() if name not in shell_names and os.path.lexists(path)}
