"""Finds a skill's owners in the repository's CODEOWNERS file."""

import re
from contextlib import suppress
from pathlib import Path

from codeowners import CodeOwners

from skillvigil.common.log import log

_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")  # in GitHub's order
_MAX_BYTES = 3_000_000  # GitHub ignores a larger file


class SkillOwners:
    def __init__(self, root: Path) -> None:
        self._rules: list[CodeOwners] = []
        for line in _read(root).splitlines():
            # One at a time, because GitHub skips a line that is not valid and uses the rest.
            with suppress(ValueError, re.error):
                self._rules.append(CodeOwners(re.sub(r"\s#.*", "", line)))

    def of(self, file: str) -> tuple[str, ...]:
        """The users and teams on the last line that matches. An email address cannot be mentioned."""
        for rule in reversed(self._rules):
            for owners, *_ in rule.matching_lines(file):
                return tuple(dict.fromkeys(name for kind, name in owners if kind != "EMAIL"))
        return ()


def _read(root: Path) -> str:
    try:
        file = next((root / place for place in _PLACES if (root / place).is_file()), None)
        if file and file.stat().st_size <= _MAX_BYTES:
            return file.read_text(encoding="utf-8-sig", errors="replace")
        problem = "CODEOWNERS is larger than 3 MB" if file else "the repository has no CODEOWNERS file"
    except OSError as error:
        problem = f"CODEOWNERS cannot be read: {error.strerror}"
    log.warning("owners: %s, so issues will name nobody", problem)
    return ""
