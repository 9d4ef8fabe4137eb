"""Whether a skill may run here, and with which variables. Pure."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from skillvigil.domain import Case, Needs, Outcome, skipped
from skillvigil.settings import SkillSettings
from skillvigil.skills.overrides import Override


@dataclass(frozen=True, slots=True)
class Machine:
    environ: Mapping[str, str]
    key_names: frozenset[str]  # the run's own keys, which no skill gets under any name
    key_values: frozenset[str]
    system: str
    has_program: Callable[[str], bool]

    def withholds(self, name: str) -> bool:
        return name in self.key_names or self.environ.get(name, "").strip() in self.key_values


def reason_never_to_run(needs: Needs, settings: SkillSettings, override: Override) -> Outcome | None:
    classes = override.category_override
    if override.force_skip or settings.skip:
        return skipped("forced", settings.skip or override.reason or "skipped by force_skip in the overrides")
    if needs.deprecated:
        return skipped("deprecated", "deprecated")
    if _first_said(settings.login, classes.get("login"), needs.login):
        return skipped("login", "needs a login")
    has_effects = _first_said(settings.side_effects, classes.get("destructive"), needs.side_effects)
    if has_effects and not override.names_a_safe_use:
        return skipped(
            "side-effects", "has side effects; a `test_prompt` in the overrides can name a safe use"
        )
    return None


def reason_to_skip(
    needs: Needs, settings: SkillSettings, override: Override, machine: Machine
) -> Outcome | None:
    if barred := reason_never_to_run(needs, settings, override):
        return barred
    if needs.systems and machine.system not in {s.lower().replace("macos", "darwin") for s in needs.systems}:
        return skipped("requirement", f"runs only on {', '.join(needs.systems)}")
    if needs.mcp_servers:
        return skipped("requirement", f"needs the MCP server {', '.join(needs.mcp_servers)}")
    return _missing_variable(needs, settings, override, machine) or missing_program(
        needs, machine.has_program
    )


def without_stubbed(needs: Needs, cases: Sequence[Case]) -> Needs:
    """A program for which every case brings a stub need not be installed."""
    stubbed = set.intersection(*(set(case.stubs) for case in cases)) if cases else set()
    return replace(
        needs,
        programs=tuple(name for name in needs.programs if name not in stubbed),
        any_program=needs.any_program if stubbed.isdisjoint(needs.any_program) else (),
    )


def missing_program(needs: Needs, has_program: Callable[[str], bool]) -> Outcome | None:
    if missing := [name for name in needs.programs if not has_program(name)]:
        return skipped("requirement", f"needs the program {', '.join(missing)}, which is not on PATH")
    if needs.any_program and not any(map(has_program, needs.any_program)):
        return skipped("requirement", f"needs one of the programs {', '.join(needs.any_program)}")
    return None


def secret_variables(settings: SkillSettings, override: Override, machine: Machine) -> dict[str, str]:
    """Only the maintainer's files grant a variable. The skill's own text never does."""
    names = (*settings.env.required, *settings.env.optional, *override.env_required)
    return {
        name: machine.environ[name]
        for name in names
        if machine.environ.get(name) and not machine.withholds(name)
    }


def _missing_variable(
    needs: Needs, settings: SkillSettings, override: Override, machine: Machine
) -> Outcome | None:
    env = settings.env
    given = {*secret_variables(settings, override, machine), *env.set}
    wanted = dict.fromkeys((*env.required, *override.env_required, *needs.variables))
    missing = [name for name in wanted if name not in given]
    if own := [name for name in missing if machine.withholds(name)]:
        return skipped("requirement", f"needs {', '.join(own)}, a key of the run itself, which no skill gets")
    if undeclared := [
        name for name in missing if name not in (*env.required, *env.optional, *override.env_required)
    ]:
        return skipped(
            "requirement", f"needs {', '.join(undeclared)}; allow it under `env.required` in skillvigil.yml"
        )
    return (
        skipped("requirement", f"needs the variable {', '.join(missing)}, which is not set")
        if missing
        else None
    )


def _first_said(*answers: bool | None) -> bool:
    return next(answer for answer in answers if answer is not None)
