"""Installs the sandbox, the extras, mitmproxy and the agent CLIs. `environ` must hold no key."""

import importlib
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from skillvigil.action import workflow_commands
from skillvigil.action.install import install_once, pip_install, tool_folder, with_constraints
from skillvigil.agents import agent_spec, required_packages
from skillvigil.common.errors import EnvironmentFault
from skillvigil.sandbox.bubblewrap import why_bwrap_unusable
from skillvigil.settings import Settings, is_local

_APT = ("apt-get", "-qq", "-o", "DPkg::Lock::Timeout=120")
# Ubuntu 24.04 denies user namespaces to programs without an AppArmor profile.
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
    if problem := install_sandbox(environ):
        workflow_commands.annotate("warning", f"There is no sandbox on this runner: {problem}")


def install_sandbox(environ: Mapping[str, str]) -> str | None:
    """Returns why there is still no sandbox, or None."""
    if not why_bwrap_unusable():
        return None
    _apt_install("bwrap", "bubblewrap", environ)
    if shutil.which("bwrap") and why_bwrap_unusable():
        _run_as_root(_ALLOW_NAMESPACES, environ)
    return why_bwrap_unusable()


def install_local_model(settings: Settings, environ: Mapping[str, str]) -> None:
    models = [settings.judge, *(agent_spec(name, settings).model for name in settings.agent)]
    if any(map(is_local, models)):
        _install_extra("local", "the embedded model's packages", environ)


def install_mcp(environ: Mapping[str, str]) -> None:
    try:
        _install_extra("mcp", "the MCP SDK", environ)
    except EnvironmentFault as fault:  # the cases that need it become errors, and the others still run
        workflow_commands.annotate("warning", str(fault))


def _install_extra(extra: str, what: str, environ: Mapping[str, str]) -> None:
    source = Path(environ["GITHUB_ACTION_PATH"])
    command = pip_install(sys.executable, f"{source}[{extra}]")
    _install(what, Path(sys.prefix), command, with_constraints(environ, source), extra)
    importlib.invalidate_caches()


def provide_mitmproxy(environ: Mapping[str, str]) -> dict[str, str]:
    """Returns the variable that names it. If it cannot be installed, only the cases that need it suffer."""
    from skillvigil.sandbox.network import mitm_install

    if mitm_install.find_mitmdump(environ):
        return {}
    folder = tool_folder(mitm_install.FOLDER_NAME)
    create: list[str | Path] = [os.path.realpath(sys.executable), "-I", "-m", "venv", folder]
    try:
        _install("an environment for mitmproxy", folder, create, environ, "environment")
        _install(
            mitm_install.REQUIREMENT,
            folder,
            pip_install(folder / "bin/python", mitm_install.REQUIREMENT),
            environ,
        )
    except EnvironmentFault as fault:
        workflow_commands.annotate("warning", str(fault))
        return {}
    return {mitm_install.VARIABLE: str(folder / "bin/mitmdump")}


def install_agents(settings: Settings, environ: Mapping[str, str]) -> list[Path]:
    """Returns the folders to put on PATH. A CLI that is already installed is used as it is."""
    folders = []
    for package in required_packages(settings):
        for program, debian_package in package.system_programs:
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
            workflow_commands.annotate("warning", str(fault))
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
    if not shutil.which(program) and not _run_as_root(install, environ):
        _run_as_root([*_APT, "update"], environ)  # slow, so only after an install has failed
        _run_as_root(install, environ)


def _run_as_root(command: Sequence[str], environ: Mapping[str, str]) -> bool:
    """Returns whether it succeeded. Does nothing on self-hosted runners, which are not disposable."""
    if sys.platform == "linux" and environ.get("RUNNER_ENVIRONMENT") == "github-hosted":
        with suppress(OSError):
            return not subprocess.run(["sudo", "-n", *command], env=environ).returncode
    return False
