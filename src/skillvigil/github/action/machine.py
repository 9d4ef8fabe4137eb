"""Makes the runner ready for a run: the sandbox, the embedded model and the agents' CLIs."""

import importlib
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from skillvigil.agents import agent_spec
from skillvigil.errors import EnvironmentFault
from skillvigil.github.action.install import install_once, pip_install
from skillvigil.sandbox.bubblewrap import why_unusable
from skillvigil.settings import Settings, is_local

_APT = ("apt-get", "-qq", "-o", "DPkg::Lock::Timeout=120")
_APT_INSTALL = (*_APT, "install", "-y", "bubblewrap")
# Ubuntu 24.04 keeps user namespaces from programs that have no AppArmor profile.
_ALLOW_NAMESPACES = ("sysctl", "-q", "-w", "kernel.apparmor_restrict_unprivileged_userns=0")


def prepare_sandbox(environ: Mapping[str, str]) -> str | None:
    """Returns why there is none. Only GitHub's own runners are changed, since they are thrown away."""
    obstacle = why_unusable()
    if not obstacle or sys.platform != "linux" or environ.get("RUNNER_ENVIRONMENT") != "github-hosted":
        return obstacle

    def as_root(command: Sequence[str]) -> bool:
        with suppress(OSError):
            return not subprocess.run(["sudo", "-n", *command], env=environ).returncode
        return False

    if not shutil.which("bwrap") and not as_root(_APT_INSTALL):
        as_root([*_APT, "update"])  # slow, so only when the image's lists are too old
        as_root(_APT_INSTALL)
    if shutil.which("bwrap") and why_unusable():
        as_root(_ALLOW_NAMESPACES)
    return why_unusable()


def install_local_model(settings: Settings, environ: Mapping[str, str]) -> None:
    models = [settings.judge, *(agent_spec(name, settings).model for name in settings.agent)]
    if any(map(is_local, models)):
        command = pip_install(sys.executable, f"{environ['GITHUB_ACTION_PATH']}[local]")
        _install("the embedded model's packages", Path(sys.prefix), command, environ, part="local")
        importlib.invalidate_caches()


def _install(
    what: str, folder: Path, command: Sequence[str | Path], environ: Mapping[str, str], part: str = "base"
) -> None:
    print(f"Installing {what}", flush=True)
    try:
        install_once(folder, [command], environ, part)
    except (OSError, subprocess.CalledProcessError) as error:
        raise EnvironmentFault(f"{what} could not be installed: {error}") from None
