"""Decides which host folders a trial may see, through `expose` or as part of a toolchain."""

import os
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path

from skillvigil.common.errors import UsageError

# A subfolder of one of these may be exposed, but never the whole folder.
_USER_DATA = ("~", "~/.cache", "~/.config", "~/.local", "~/.local/share", "~/Library", "/var", "/var/lib")
# No part of these may be exposed.
_SECRET_PATHS = (
    *("~/.ssh", "~/.gnupg", "~/.aws", "~/.azure", "~/.kube", "~/.docker", "~/.netrc", "~/.npmrc"),
    *("~/.pypirc", "~/.git-credentials", "~/.config/gh", "~/.config/gcloud", "~/.local/share/keyrings"),
    *("~/.claude", "~/.claude.json", "~/.codex", "~/.gemini", "~/.copilot", "~/.local/share/opencode"),
    *("/proc", "/dev", "/run", "/var/run", "/trial"),
)


def expand_path(entry: str) -> Path:
    return Path(os.path.normpath(os.path.expanduser(entry)))  # noqa: PTH111 - never raises


def real_path(path: Path) -> Path:
    return Path(os.path.realpath(path))


def user_data_folders() -> list[Path]:
    return [real_path(folder) for folder in (*map(expand_path, _USER_DATA), Path(tempfile.gettempdir()))]


def why_not_exposable(entry: str, checkout: Path, private: Collection[Path] = ()) -> str | None:
    path = real_path(expand_path(entry))
    if checkout.is_relative_to(path):
        return "holds the checkout, with its cases and keys"
    if path.is_relative_to(checkout):
        return "is in the checkout, of which every trial has a copy"
    if held := next((folder for folder in user_data_folders() if folder.is_relative_to(path)), None):
        return f"would show all of {held}; name the folder inside it that the skills need"
    for secret in map(real_path, (*map(expand_path, _SECRET_PATHS), *private)):
        if secret.is_relative_to(path) or path.is_relative_to(secret):
            return f"would show {secret}, which is private; `home_files` gives one skill a credential"
    return None


def check_exposed(entries: Iterable[str], checkout: Path, private: Collection[Path] = ()) -> list[str]:
    """Returns warnings. Raises `UsageError` for an entry that is not allowed."""
    warnings = []
    for entry in entries:
        if why := why_not_exposable(entry, checkout, private):
            raise UsageError(f"`expose` in the settings: {entry} {why}")
        if not os.access(expand_path(entry), os.R_OK):
            warnings.append(f"`expose` in the settings: there is no such folder as {entry} to read")
    return warnings
