"""The `file_exists` check, which tests whether the agent created a file."""

import re
from asyncio import to_thread

from pydantic import Field

from skillvigil.grading.checks.base import Answer, Check, NonEmptyStr, Trial, has_match
from skillvigil.grading.checks.targets import new_files
from skillvigil.skills.cases.bounded_regex import TimedRegex

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def compile_glob(glob: str, braces: bool = False) -> TimedRegex:
    def translate(text: str) -> str:
        parts = re.findall(r"\{[^{},]*+,[^{}]*+\}|" * braces + r"\*\*/|\*\*|.", text)
        return "".join(
            choices(p) if p[1:] and p[0] == "{" else _WILDCARDS.get(p) or re.escape(p) for p in parts
        )

    def choices(part: str) -> str:
        return f"(?:{'|'.join(map(translate, part[1:-1].split(',')))})"

    return TimedRegex(rf"\A{translate(glob.removeprefix('./'))}\Z")


class FileExists(Check):
    """A file that was created during the trial matches the glob."""

    path: NonEmptyStr = Field(
        max_length=1000, description="A glob relative to the workspace: `*`, `**`, `?`."
    )
    exists: bool = Field(True, description="If false, no new file may match.")

    def needs_initial_files(self) -> bool:
        return True

    def from_scripts(self, trial: Trial) -> bool | None:
        search = compile_glob(self.path)
        return (
            any(has_match(search, path) for path in trial.evidence.written_by_scripts)
            if self.exists
            else None
        )

    async def run(self, trial: Trial) -> Answer:
        search, paths = compile_glob(self.path), await new_files(trial)
        found = await to_thread(lambda: next((path for path in paths if has_match(search, path)), None))
        return bool(found) == self.exists, f"made {found}" if found else f"no new file matches {self.path}"
