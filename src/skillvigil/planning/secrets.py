"""Collects the values that a run masks, leaves out public ones, and warns of short or committed secrets."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from skillvigil.agents.api_keys import label_secrets
from skillvigil.common.domain import Oracle
from skillvigil.masking import MIN_SECRET_LENGTH, Masker
from skillvigil.masking.credentials import config_items, find_secret_parts, is_secret_name, maskable_lines
from skillvigil.parsing import display_path
from skillvigil.planning.committed_values import PublicText
from skillvigil.planning.plan import Plan, Target
from skillvigil.skills.loader import walk_files

_MAX_CREDENTIALS_CHARS = 64 * 1024


@dataclass(frozen=True, slots=True)
class Secrets:
    values: frozenset[str] = field(repr=False)
    warnings: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class _PossibleSecret:
    value: str = field(repr=False)
    label: str  # how warnings refer to it
    never_public: bool
    warn_if_short: bool = True


def build_masker(plan: Plan, environ: Mapping[str, str]) -> Masker:
    return Masker(collect_secrets(plan, environ).values)


def collect_secrets(plan: Plan, environ: Mapping[str, str]) -> Secrets:
    keys = label_secrets(plan.project.settings, environ)
    owners: list[Target | Oracle] = [*plan.targets]
    owners += (oracle for t in plan.targets for case in t.cases for oracle in case.oracles.values())
    variables = dict.fromkeys(pair for owner in owners for pair in owner.secrets.items())
    if setups := [case.mcp for target in plan.targets for case in target.cases if case.mcp]:
        from skillvigil.planning.mcp_setup import secret_values

        servers = (server for setup in setups for server in setup.servers)
        variables |= dict.fromkeys(pair for server in servers for pair in secret_values(server, environ))
    sources = dict.fromkeys(source for owner in owners for source in owner.home_files.values())
    files = [file for source in sources for file in _list_files(source)]
    candidates = [_PossibleSecret(key, label, never_public=True) for key, label in keys.items()]
    candidates += (candidate for name, value in variables for candidate in _scan_variable(name, value))
    candidates += (candidate for file in files for candidate in _scan_file(file))

    public = PublicText(owners, private=files)
    values, warnings = set(), {}
    for candidate in dict.fromkeys(candidates):
        value, label = candidate.value, candidate.label
        if len(value) < MIN_SECRET_LENGTH and value not in keys:
            if candidate.warn_if_short and (candidate.never_public or not public.has_word(value)):
                warning = f"{label} is shorter than {MIN_SECRET_LENGTH} characters, so it is not masked"
                warnings[label, "short"] = warning
        elif not candidate.never_public:
            if not public.has(value):
                values.add(value)
        else:
            values.add(value)
            if (label, "committed") not in warnings and (location := public.locate(value)):
                warnings[label, "committed"] = (
                    f"{location}: {label} is committed here. It is masked, also in what the agent reads; "
                    "take it out, and replace it if it is real"
                )
    return Secrets(frozenset(values), tuple(warnings.values()))


def _scan_variable(name: str, value: str) -> Iterator[_PossibleSecret]:
    parts = list(find_secret_parts(value))
    never_public = is_secret_name(name) or any(part.certain for part in parts)
    yield from _value_and_lines(value.strip(), f"the value of {name}", never_public)
    for part in parts:
        yield from _value_and_lines(part.value, f"a password or key in {name}", part.certain)


def _scan_file(file: Path) -> Iterator[_PossibleSecret]:
    with suppress(OSError), file.open(encoding="utf-8-sig", errors="replace") as stream:
        text = stream.read(_MAX_CREDENTIALS_CHARS)
        label = f"a password or key in {display_path(file)} (from `home_files`)"
        for name, value in config_items(text):
            # Files contain many short values, so warn only about those whose name marks them as secret.
            is_secret = is_secret_name(name) and any(map(str.isalnum, value))
            yield _PossibleSecret(value, label, is_secret_name(name or file.name), warn_if_short=is_secret)
        for part in find_secret_parts(text):
            yield from _value_and_lines(part.value, label, part.certain)


def _value_and_lines(value: str, label: str, never_public: bool) -> Iterator[_PossibleSecret]:
    yield _PossibleSecret(value, label, never_public, warn_if_short=bool(value))
    yield from (
        _PossibleSecret(line, label, never_public, warn_if_short=False) for line in maskable_lines(value)
    )


def _list_files(source: Path) -> list[Path]:
    return list(filter(Path.is_file, sorted(map(Path, walk_files(source))) if source.is_dir() else [source]))
