"""The `file_exists` check, which tests whether the agent created a file."""

import re
from asyncio import to_thread

from pydantic import Field

from skillvigil.grading.checks.base import Answer, Check, NonEmptyStr, Trial, has_match
from skillvigil.grading.checks.targets import new_files
from skillvigil.skills.cases.bounded_regex import TimedRegex

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class FileExists(Check):
    """A file that was created during the trial matches the glob."""

    path: NonEmptyStr = Field(
        max_length=1000, description="A glob relative to the workspace: `*`, `**`, `?`."
    )
    exists: bool = Field(True, description="If false, no new file may match.")

    def needs_initial_files(self) -> bool:
        return True

    def from_scripts(self, trial: Trial) -> bool | None:
        search = self._compile_glob()
        return (
            any(has_match(search, path) for path in trial.evidence.written_by_scripts)
            if self.exists
            else None
        )

    def _compile_glob(self) -> TimedRegex:
        parts = re.findall(r"\*\*/|\*\*|.", self.path.removeprefix("./"))
        pattern = "".join(_WILDCARDS.get(part) or re.escape(part) for part in parts)
        return TimedRegex(rf"\A{pattern}\Z")

    async def run(self, trial: Trial) -> Answer:
        search, paths = self._compile_glob(), await new_files(trial)
        found = await to_thread(lambda: next((path for path in paths if has_match(search, path)), None))
        return bool(found) == self.exists, f"made {found}" if found else f"no new file matches {self.path}"
