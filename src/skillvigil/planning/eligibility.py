"""Decides whether a skill can run on this machine, and which variables it gets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from skillvigil.common.domain import Case, Outcome, SkillRequirements
from skillvigil.settings import SkillSettings
from skillvigil.skills.overrides import Override
from skillvigil.trial.decide_verdict import skipped


@dataclass(frozen=True, slots=True)
class Machine:
    environ: Mapping[str, str]
    key_names: frozenset[str]  # the run's own API keys, which no skill gets under any name
    key_values: frozenset[str]
    system: str
    has_program: Callable[[str], bool]

    def is_run_key(self, name: str) -> bool:
        return name in self.key_names or self.environ.get(name, "").strip() in self.key_values

    def contains_run_key(self, name: str) -> bool:
        """Also true if a key is only part of the value, as in `Bearer KEY`."""
        return self.is_run_key(name) or any(key in self.environ.get(name, "") for key in self.key_values)


def reason_never_to_run(
    needs: SkillRequirements, settings: SkillSettings, override: Override, safe: bool = False
) -> Outcome | None:
    """Returns the skip that applies on any machine. `safe` means that the case has `safe: true`."""
    categories = override.category_override
    if override.force_skip or settings.skip:
        return skipped("forced", settings.skip or override.reason or "skipped by force_skip in the overrides")
    if needs.deprecated:
        return skipped("deprecated", "deprecated")
    if _first_not_none(settings.login, categories.get("login"), needs.login):
        return skipped("login", "needs a login")
    has_effects = _first_not_none(settings.side_effects, categories.get("destructive"), needs.side_effects)
    if has_effects and not (safe or override.has_safe_test):
        return skipped(
            "side-effects",
            "has side effects; `safe: true` in a case, or a `test_prompt` in the overrides, names a safe use",
        )
    return None


def reason_to_skip(
    needs: SkillRequirements,
    settings: SkillSettings,
    override: Override,
    machine: Machine,
    safe: bool = False,
) -> Outcome | None:
    return (
        reason_never_to_run(needs, settings, override, safe)
        or unsupported_platform(needs, machine)
        or missing_source(settings, machine)
        or missing_variable(needs, settings, override, machine)
        or missing_program(needs, machine.has_program)
    )


def unsupported_platform(needs: SkillRequirements, machine: Machine) -> Outcome | None:
    if needs.systems and machine.system not in {s.lower().replace("macos", "darwin") for s in needs.systems}:
        return skipped("requirement", f"runs only on {', '.join(needs.systems)}")
    if needs.mcp_servers:
        return skipped("requirement", f"needs the MCP server {', '.join(needs.mcp_servers)}")
    return None


def without_stubbed(needs: SkillRequirements, cases: Sequence[Case]) -> SkillRequirements:
    stubbed = set.intersection(*(set(case.stubs) for case in cases)) if cases else set()
    return replace(
        needs,
        programs=tuple(name for name in needs.programs if name not in stubbed),
        any_program=needs.any_program if stubbed.isdisjoint(needs.any_program) else (),
    )


def missing_program(needs: SkillRequirements, has_program: Callable[[str], bool]) -> Outcome | None:
    if missing := [name for name in needs.programs if not has_program(name)]:
        return skipped("requirement", f"needs the program {', '.join(missing)}, which is not on PATH")
    if needs.any_program and not any(map(has_program, needs.any_program)):
        return skipped("requirement", f"needs one of the programs {', '.join(needs.any_program)}")
    return None


def secret_variables(settings: SkillSettings, override: Override, machine: Machine) -> dict[str, str]:
    """Only the settings and overrides can grant a variable; the skill's own text cannot."""
    names = (*settings.env.required, *settings.env.optional, *override.env_required)
    sources = {name: name for name in names if not machine.is_run_key(name)}
    sources |= {name: src for name, src in settings.env.sources.items() if not machine.contains_run_key(src)}
    return {name: machine.environ[source] for name, source in sources.items() if machine.environ.get(source)}


def missing_source(settings: SkillSettings, machine: Machine) -> Outcome | None:
    for name, source in settings.env.sources.items():
        if machine.contains_run_key(source):
            reason = f"needs {name} from {source}, a key of the run itself, which no skill gets"
            return skipped("requirement", reason)
        if not machine.environ.get(source):
            return skipped("requirement", f"needs {name} from the variable {source}, which is not set")
    return None


def missing_variable(
    needs: SkillRequirements, settings: SkillSettings, override: Override, machine: Machine
) -> Outcome | None:
    env = settings.env
    given = {*secret_variables(settings, override, machine), *env.set}
    wanted = dict.fromkeys((*env.required, *override.env_required, *needs.variables))
    missing = [name for name in wanted if name not in given]
    if run_keys := [name for name in missing if machine.is_run_key(name)]:
        withheld = f"needs {', '.join(run_keys)}, a key of the run itself, which no skill gets"
        return skipped("requirement", f"{withheld}; `env.from` can give it a key of its own")
    declared = (*env.required, *env.optional, *override.env_required)
    if undeclared := [name for name in missing if name not in declared]:
        names = ", ".join(undeclared)
        return skipped("requirement", f"needs {names}; allow it under `env.required` in skillvigil.yml")
    if missing:
        return skipped("requirement", f"needs the variable {', '.join(missing)}, which is not set")
    return None


def _first_not_none(*answers: bool | None) -> bool:
    return next(answer for answer in answers if answer is not None)
