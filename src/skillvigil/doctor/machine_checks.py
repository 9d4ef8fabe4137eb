"""The machine checks of `doctor`: skills, sandbox, agent CLIs and keys."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from skillvigil.agents import PACKAGES, agent_spec, judge_spec, required_packages
from skillvigil.agents.base import AgentSpec
from skillvigil.agents.driver.cli_agent import NpmPackage
from skillvigil.agents.required_keys import judge_key, needed_keys
from skillvigil.common.text import pluralize
from skillvigil.documents import missing_readers
from skillvigil.parsing import display_path
from skillvigil.sandbox.bubblewrap import why_bwrap_unusable
from skillvigil.settings import Settings
from skillvigil.skills.checkout import Checkout
from skillvigil.skills.discovery import discover

Level = Literal["ok", "note", "FAIL"]  # only FAIL prevents a run


@dataclass(frozen=True, slots=True)
class Diagnosis:
    level: Level
    subject: str
    finding: str
    remedy: str = ""


def check_machine(checkout: Checkout, settings: Settings, environ: Mapping[str, str]) -> Iterator[Diagnosis]:
    yield _check_skills(checkout, settings)
    yield _check_sandbox(settings)
    if missing_readers():
        finding = "the `documents` extra is missing, so no check or judge can read documents and pictures"
        yield Diagnosis("note", "files", finding, "in a clone of skillvigil, pip install '.[documents]'")
    yield Diagnosis("ok", "agent", "builtin: needs nothing installed")
    wanted = required_packages(settings)
    yield from (_check_cli(package, environ) for package in wanted)
    if others := [name for name, package in PACKAGES.items() if package not in wanted]:
        yield Diagnosis("note", "agent", f"not asked for: {', '.join(others)}; `--agent NAME` checks one")
    specs = [agent_spec(name, settings, environ) for name in settings.agent]
    yield from _check_keys(settings, specs, environ)


def _check_skills(checkout: Checkout, settings: Settings) -> Diagnosis:
    if found := discover(checkout, settings.exclude).skill_files:
        return Diagnosis("ok", "skills", f"{pluralize(len(found), 'skill')} found")
    finding = f"no SKILL.md under {display_path(checkout.start)}"
    return Diagnosis("note", "skills", finding, "give their folder as PATH")


def _check_sandbox(settings: Settings) -> Diagnosis:
    risk = "so a trial can read your files"
    if settings.sandbox == "none":
        return Diagnosis("note", "sandbox", f"turned off, {risk}", "set `sandbox: auto`")
    if not (problem := why_bwrap_unusable()):
        return Diagnosis("ok", "sandbox", "bubblewrap works")
    if sys.platform != "linux":
        remedy = "test skills that you do not trust on Linux, or in the GitHub Action"
    elif not shutil.which("bwrap"):
        remedy = "sudo apt-get install bubblewrap"
    else:
        command = "sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"
        remedy = f"allow user namespaces; on Ubuntu: {command}"
    if settings.sandbox == "bwrap":
        return Diagnosis("FAIL", "sandbox", problem, remedy)
    return Diagnosis("note", "sandbox", f"{problem}, {risk}", remedy)


def _check_cli(package: NpmPackage, environ: Mapping[str, str]) -> Diagnosis:
    caveat = f". Its adapter was {package.untested}" if package.untested else ""
    install = package.install_command
    if not (program := package.find(environ)):
        return Diagnosis("FAIL", "agent", f"{package.program}: not on PATH{caveat}", install)
    version = _read_version(program, environ)
    if version == package.version:
        return Diagnosis("note" if caveat else "ok", "agent", f"{package.program}: {version}{caveat}")
    if not version:
        return Diagnosis("FAIL", "agent", f"{package.program}: does not start{caveat}", install)
    state = f"{version}, and its adapter has been run only with {package.version}"
    return Diagnosis("note", "agent", f"{package.program}: {state}{caveat}", install)


def _read_version(program: str, environ: Mapping[str, str]) -> str | None:
    env = {name: environ[name] for name in ("PATH", "HOME") if name in environ}
    with suppress(OSError, subprocess.SubprocessError):
        output = subprocess.check_output(
            [program, "--version"], env=env, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=60
        )
        number = re.search(rb"\d+\.\d+\.\d+", output)
        return number[0].decode() if number else "an unknown version"
    return None


def _check_keys(
    settings: Settings, specs: list[AgentSpec], environ: Mapping[str, str]
) -> Iterator[Diagnosis]:
    names = needed_keys(settings, environ)
    if not names:
        yield Diagnosis("ok", "key", "none is needed")
    endpoints: list[tuple[str | None, str | None]] = [(spec.key_env, spec.base_url) for spec in specs]
    judge = judge_spec(settings, environ)
    judge_url = judge.base_url if judge else settings.judge_base_url or settings.base_url
    endpoints.append((judge_key(settings, environ), judge_url))
    for name in names:
        if environ.get(name, "").strip():
            yield Diagnosis("ok", "key", f"{name} is set")
        elif all(url for key, url in endpoints if key == name):
            yield Diagnosis("note", "key", f"{name} is not set, which an endpoint of your own may allow")
        else:
            yield Diagnosis("FAIL", "key", f"{name} is not set", f"export {name}, or use `--model local`")
