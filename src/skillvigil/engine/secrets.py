"""Which values a run masks."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from skillvigil.agents.keys import other_agents_keys, own_secrets
from skillvigil.domain import Oracle
from skillvigil.engine.planning.plan import Plan, Target
from skillvigil.masking import SHORTEST_SECRET, Masker, values_in
from skillvigil.skills.reading import files_in

_LONGEST_CREDENTIALS_FILE = 64 * 1024


def masker_for(plan: Plan, environ: Mapping[str, str]) -> Masker:
    holders: list[Target | Oracle] = [*plan.targets]
    holders += (oracle for t in plan.targets for case in t.cases for oracle in case.oracles.values())
    values = {value for holder in holders for value in holder.secrets.values()}
    for source in {source for holder in holders for source in holder.home_files.values()}:
        values.update(_values_in_file(source))
    values |= {part.strip() for value in values for part in value.splitlines()}
    secrets = (value for value in values if len(value) >= SHORTEST_SECRET)
    return Masker([*own_secrets(plan.project.settings, environ), *other_agents_keys(environ), *secrets])


def _values_in_file(source: Path) -> Iterator[str]:
    for file in filter(Path.is_file, map(Path, files_in(source)) if source.is_dir() else [source]):
        with suppress(OSError), file.open(encoding="utf-8-sig", errors="replace") as stream:
            yield from values_in(stream.read(_LONGEST_CREDENTIALS_FILE))
