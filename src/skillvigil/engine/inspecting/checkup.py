"""What `doctor` finds on this machine. The models get the same health check as before a run."""

import asyncio
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from typing import Literal

from skillvigil.agents import PACKAGES, agent_spec, judge_spec, packages_for
from skillvigil.agents.base import AgentSpec
from skillvigil.agents.driver.cli import Package
from skillvigil.documents import shown
from skillvigil.engine.inspecting.credentials import judge_key, needed_keys
from skillvigil.engine.limits import Breaker
from skillvigil.engine.models import Models
from skillvigil.engine.preflight import checked_agent, checked_judge
from skillvigil.local import missing_packages
from skillvigil.masking import Masker
from skillvigil.readers import missing_readers
from skillvigil.sandbox.bubblewrap import why_unusable
from skillvigil.settings import Settings, is_local
from skillvigil.skills.checkout import Checkout
from skillvigil.skills.discovery import discover
from skillvigil.text import count

_REMEDIES = {
    "was rejected|no key has": "put a valid key for this endpoint into {key}",
    "quota": "add credit to the account of {key}, or use another key",
    "was not found": "check the model's name, and that the base URL is whole (it often ends in /v1)",
    "": "check the base URL, any proxy, and the provider's status",
}


@dataclass(frozen=True, slots=True)
class Diagnosis:
    level: Literal["ok", "note", "FAIL"]  # only the last keeps a run from working
    subject: str
    finding: str
    remedy: str = ""


def examine(
    checkout: Checkout, settings: Settings, environ: Mapping[str, str], mask: Masker
) -> Iterator[Diagnosis]:
    yield _skills(checkout, settings)
    yield _sandbox(settings)
    yield _readers()
    yield Diagnosis("ok", "agent", "builtin: needs nothing installed")
    wanted = packages_for(settings)
    yield from (_cli(package, environ) for package in wanted)
    if others := [name for name, package in PACKAGES.items() if package not in wanted]:
        yield Diagnosis("note", "agent", f"not asked for: {', '.join(others)}; `--agent NAME` checks one")
    specs = [agent_spec(name, settings, environ) for name in settings.agent]
    yield from _keys(settings, specs, environ)
    for spec in specs:
        yield _model(spec, settings, environ, mask)
    yield _model(None, settings, environ, mask)


def _skills(checkout: Checkout, settings: Settings) -> Diagnosis:
    if found := discover(checkout, settings.exclude).skill_files:
        return Diagnosis("ok", "skills", f"{count(len(found), 'skill')} found")
    return Diagnosis(
        "note", "skills", f"no SKILL.md under {shown(checkout.start)}", "give their folder as PATH"
    )


def _sandbox(settings: Settings) -> Diagnosis:
    if settings.sandbox == "none":
        return Diagnosis(
            "note", "sandbox", "turned off, so a trial can read your files", "set `sandbox: auto`"
        )
    if not (obstacle := why_unusable()):
        return Diagnosis("ok", "sandbox", "bubblewrap works")
    if sys.platform != "linux":
        remedy = "test skills that you do not trust on Linux, or in the GitHub Action"
    elif "not installed" in obstacle:
        remedy = "sudo apt-get install bubblewrap"
    else:
        remedy = (
            "allow user namespaces; on Ubuntu: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"
        )
    if settings.sandbox == "bwrap":
        return Diagnosis("FAIL", "sandbox", obstacle, remedy)
    return Diagnosis("note", "sandbox", f"{obstacle}, so a trial can read your files", remedy)


def _readers() -> Diagnosis:
    if not missing_readers():
        return Diagnosis("ok", "files", "documents and pictures can be read")
    finding = "the `documents` extra is missing, so no check or judge can read documents and pictures"
    return Diagnosis("note", "files", finding, "in a clone of skillvigil, pip install '.[documents]'")


def _cli(package: Package, environ: Mapping[str, str]) -> Diagnosis:
    caveat = f". Its adapter was {package.untested}" if package.untested else ""
    if not (program := package.find(environ)):
        return Diagnosis("FAIL", "agent", f"{package.program}: not on PATH{caveat}", package.install_line)
    version = _version(program, environ)
    if version == package.version:
        return Diagnosis("note" if caveat else "ok", "agent", f"{package.program}: {version}{caveat}")
    state = (
        f"{version}, and its adapter has been run only with {package.version}"
        if version
        else "does not start"
    )
    level: Literal["note", "FAIL"] = "note" if version else "FAIL"
    return Diagnosis(level, "agent", f"{package.program}: {state}{caveat}", package.install_line)


def _version(program: str, environ: Mapping[str, str]) -> str | None:
    env = {name: environ[name] for name in ("PATH", "HOME") if name in environ}
    with suppress(OSError, subprocess.SubprocessError):
        said = subprocess.run(
            [program, "--version"],
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
            check=True,
        )
        number = re.search(rb"\d+\.\d+\.\d+", said.stdout)
        return number[0].decode() if number else "an unknown version"
    return None


def _keys(settings: Settings, specs: list[AgentSpec], environ: Mapping[str, str]) -> Iterator[Diagnosis]:
    names = needed_keys(settings, environ)
    if not names:
        yield Diagnosis("ok", "key", "none is needed")
    users = [
        *((spec.key_env, spec.base_url) for spec in specs),
        (judge_key(settings, environ), _judge_url(settings, environ)),
    ]
    for name in names:
        if environ.get(name, "").strip():
            yield Diagnosis("ok", "key", f"{name} is set")
        elif all(url for key, url in users if key == name):
            yield Diagnosis("note", "key", f"{name} is not set, which an endpoint of your own may allow")
        else:
            yield Diagnosis("FAIL", "key", f"{name} is not set", f"export {name}, or use `--model local`")


def _judge_url(settings: Settings, environ: Mapping[str, str]) -> str | None:
    spec = judge_spec(settings, environ)
    return spec.base_url if spec else settings.judge_base_url or settings.base_url


def _model(spec: AgentSpec | None, settings: Settings, environ: Mapping[str, str], mask: Masker) -> Diagnosis:
    """An agent's, or with no `spec` the judge's."""
    model, key = (spec.model, spec.key_env) if spec else (settings.judge, judge_key(settings, environ))
    who = f"{model}, for {spec.name if spec else 'the judge'}"
    if spec and spec.type == "command":
        return Diagnosis("note", "model", f"{spec.name} is a command of your own, which only a run can try")
    if is_local(model):  # a health check would download it
        if missing_packages():
            return Diagnosis(
                "FAIL",
                "model",
                f"{who}: the `local` extra is missing",
                "in a clone of skillvigil, pip install '.[local]'",
            )
        return Diagnosis("ok", "model", f"{who}: its packages are installed; a first run downloads it")
    if not (problem := asyncio.run(_problem(spec, settings, environ, mask))):
        return Diagnosis("ok", "model", f"{who}: passed its health check")
    if re.search("is not set|is not on PATH", problem):  # an earlier line has the remedy
        return Diagnosis("note", "model", f"{who}: not tried: {problem.partition(';')[0]}")
    remedy = next(remedy for sign, remedy in _REMEDIES.items() if re.search(sign, problem))
    return Diagnosis("FAIL", "model", f"{who}: {problem}", remedy.format(key=key))


async def _problem(
    spec: AgentSpec | None, settings: Settings, environ: Mapping[str, str], mask: Masker
) -> str | None:
    breaker = Breaker()
    async with AsyncExitStack() as stack:
        models = Models(settings.model_copy(update={"retries": min(settings.retries, 1)}), environ, stack)
        if spec:
            await checked_agent(spec, models, mask, settings, breaker)
        else:
            await checked_judge(models, mask, settings, breaker)
    if stopped := breaker.stops(spec.name if spec else ""):
        return re.sub(r"^the run was stopped: (the \w+ failed its health check: )?", "", stopped.reason)
    return None
