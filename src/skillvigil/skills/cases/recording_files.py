"""Where a case's recording is kept."""

import re
from hashlib import sha256
from pathlib import Path

from skillvigil.common.domain import Case, Skill
from skillvigil.parsing import find_entries


def recording_file(skill: Skill, case: Case) -> Path:
    """Where the case's recording is, or would be written."""
    name = re.sub(r"[^a-z0-9_-]+", "-", case.id.lower())[:80]
    # Ids that differ only in case or punctuation need different files, also on macOS.
    name += "" if name == case.id else f"-{sha256(case.id.encode(errors='replace')).hexdigest()[:8]}"
    path = skill.folder if skill.loose and not case.among else _entry(skill.folder, "evals")
    return _entry(_entry(path, "recordings"), f"{name}.yml", f"{name}.yaml")


def _entry(folder: Path, *names: str) -> Path:
    return next(iter(find_entries(folder, *names)), folder / names[0])
