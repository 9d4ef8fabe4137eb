"""The `any_file` check, which searches the workspace's files, whether or not the agent made them."""

from asyncio import to_thread
from typing import Self

from pydantic import Field, model_validator

from skillvigil.grading.checks.base import (
    Answer,
    CannotRun,
    Check,
    NonEmptyStr,
    RevealedAnswer,
    Trial,
    has_match,
    validate_pattern,
)
from skillvigil.grading.checks.file import read_in_workspace
from skillvigil.grading.checks.file_exists import compile_glob
from skillvigil.skills.cases.bounded_regex import TimedRegex
from skillvigil.skills.cases.js_regex import translate_js_regex

MAX_FILES_READ = 2_000


class AnyFile(Check):
    """Some file in the workspace, new or not, matches the glob and has the given text."""

    path: NonEmptyStr = Field(
        max_length=1000, description="A glob in the workspace: `*`, `**`, `?`, `{a,b}`."
    )
    contains: str = Field("", description="A string that the file must have.")
    pattern: str = Field("", description="A JavaScript regular expression that it must match.")
    flags: str = Field("", description="The pattern's flags, such as `i` or `m`.")
    exists: bool = Field(True, description="If false, there must be no such file.")

    @model_validator(mode="after")
    def _validate(self) -> Self:
        validate_pattern(translate_js_regex(self.pattern, self.flags))
        return self

    def revealed_answer(self) -> RevealedAnswer:
        texts, patterns = (tuple(filter(None, [text])) for text in (self.contains, self.pattern))
        return RevealedAnswer(texts, patterns) if self.exists else RevealedAnswer()

    def from_scripts(self, trial: Trial) -> bool | None:
        search, written = compile_glob(self.path, braces=True), trial.evidence.written_by_scripts
        return any(has_match(search, path) for path in written) if self.exists else None

    async def run(self, trial: Trial) -> Answer:
        search, workspace = compile_glob(self.path, braces=True), trial.workspace
        await workspace.create()
        paths = await to_thread(
            lambda: sorted(p for p in workspace.list_working_files() if has_match(search, p))
        )
        tests = (self.contains and f'holds "{self.contains}"', self.pattern and f"matches `{self.pattern}`")
        wanted = " and ".join(filter(None, tests))
        if found := await self._find_text(trial, paths) if wanted else next(iter(paths), None):
            return self.exists, f"{found} {wanted or 'exists'}"
        return not self.exists, f"no file matches {self.path}" + (f" and {wanted}" if paths else "")

    async def _find_text(self, trial: Trial, paths: list[str]) -> str | None:
        search = TimedRegex(translate_js_regex(self.pattern, self.flags))
        for path in paths[:MAX_FILES_READ]:
            code, data = await read_in_workspace(trial.workspace, f"./{path}", with_text=True)
            text = data.decode(errors="replace").replace("\r\n", "\n")
            if not code and self.contains in text and await to_thread(has_match, search, text):
                return path
        if len(paths) > MAX_FILES_READ:
            raise CannotRun(f"{self.path} matches more than the limit of {MAX_FILES_READ:,} files")
        return None
