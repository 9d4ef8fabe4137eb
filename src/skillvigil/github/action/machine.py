"""Makes the runner ready for a run: the sandbox, the embedded model and the agents' CLIs.

Each function takes an environment that holds no key, for the installers.
"""

import importlib
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from skillvigil.agents import agent_spec, packages_for
from skillvigil.errors import EnvironmentFault
from skillvigil.github.action import runner
from skillvigil.github.action.install import install_once, pinned, pip_install, tool_folder
from skillvigil.sandbox.bubblewrap import why_unusable
from skillvigil.settings import Settings, is_local

_APT = ("apt-get", "-qq", "-o", "DPkg::Lock::Timeout=120")
# Ubuntu 24.04 keeps user namespaces from programs that have no AppArmor profile.
_ALLOW_NAMESPACES = ("sysctl", "-q", "-w", "kernel.apparmor_restrict_unprivileged_userns=0")


def prepare(settings: Settings, environ: Mapping[str, str]) -> list[Path]:
    """Returns the folders to put on PATH."""
    if settings.sandbox != "none":
        prepare_sandbox(environ)
    if settings.probe == "only":
        return []
    install_local_model(settings, environ)
    return install_agents(settings, environ)


def prepare_sandbox(environ: Mapping[str, str]) -> None:
    if not why_unusable():
        return
    _apt_install("bwrap", "bubblewrap", environ)
    if shutil.which("bwrap") and why_unusable():
        _as_root(_ALLOW_NAMESPACES, environ)
    if obstacle := why_unusable():
        runner.annotate("warning", f"There is no sandbox on this runner: {obstacle}")


def install_local_model(settings: Settings, environ: Mapping[str, str]) -> None:
    models = [settings.judge, *(agent_spec(name, settings).model for name in settings.agent)]
    if any(map(is_local, models)):
        source = Path(environ["GITHUB_ACTION_PATH"])
        command = pip_install(sys.executable, f"{source}[local]")
        _install("the embedded model's packages", Path(sys.prefix), command, pinned(environ, source), "local")
        importlib.invalidate_caches()


def install_agents(settings: Settings, environ: Mapping[str, str]) -> list[Path]:
    """Returns the folders to put on PATH. A CLI that the job has installed itself is left to it."""
    folders = []
    for package in packages_for(settings):
        for program, debian_package in package.uses:
            _apt_install(program, debian_package, environ)
        if found := package.find(environ):
            print(f"Using this runner's own {found}, not {package.pinned}", flush=True)
            continue
        folder = tool_folder(f"{package.program}-{package.version}")
        command = ["npm", "install", "--no-audit", "--no-fund", "--prefix", str(folder), package.pinned]
        try:
            _install(package.pinned, folder, command, environ)
            folders.append(folder / "node_modules/.bin")
        except EnvironmentFault as fault:  # its cases become errors, and the other agents still run
            runner.annotate("warning", str(fault))
    return folders


def _install(
    what: str, folder: Path, command: Sequence[str | Path], environ: Mapping[str, str], part: str = "base"
) -> None:
    print(f"Installing {what}", flush=True)
    try:
        install_once(folder, [command], environ, part)
    except (OSError, subprocess.CalledProcessError) as error:
        raise EnvironmentFault(f"{what} could not be installed: {error}") from None


def _apt_install(program: str, package: str, environ: Mapping[str, str]) -> None:
    install = [*_APT, "install", "-y", package]
    if not shutil.which(program) and not _as_root(install, environ):
        _as_root([*_APT, "update"], environ)  # slow, so only when the image's lists are too old
        _as_root(install, environ)


def _as_root(command: Sequence[str], environ: Mapping[str, str]) -> bool:
    """Only GitHub's own runners are changed, since they are thrown away."""
    if sys.platform == "linux" and environ.get("RUNNER_ENVIRONMENT") == "github-hosted":
        with suppress(OSError):
            return not subprocess.run(["sudo", "-n", *command], env=environ).returncode
    return False
