"""The `rubric` check, in which the judge grades a single text or image, such as a generated file."""

import posixpath

from pydantic import Field

from skillvigil.common.domain import Case, Message, SkillSnapshot, Transcript
from skillvigil.common.text import one_line
from skillvigil.documents import read_content
from skillvigil.grading.checks.base import (
    Answer,
    CannotRun,
    Check,
    NonEmptyStr,
    RevealedAnswer,
    Trial,
    written_by_scripts,
)
from skillvigil.grading.checks.file import read_in_workspace
from skillvigil.grading.checks.targets import OneFile, Target, describe_target, read_target
from skillvigil.grading.evidence import Evidence


class Rubric(Check):
    """The judge finds that the text or image meets the criteria, and quotes its evidence."""

    criteria: NonEmptyStr = Field(description="What must be true of the text.")
    focus: Target = Field(description="`{source: file, path}`, `files` or `last_message`.")

    def needs_initial_files(self) -> bool:
        return self.focus == "files"

    def needs_judge_model(self, case: Case) -> bool:
        return True

    def revealed_answer(self) -> RevealedAnswer:
        return RevealedAnswer(criteria=(self.criteria,))

    def from_scripts(self, trial: Trial) -> bool | None:
        return written_by_scripts(trial, self.focus.path) if isinstance(self.focus, OneFile) else None

    async def run(self, trial: Trial) -> Answer:
        subject, judge = describe_target(self.focus), trial.services.require_judge()
        case, picture = Case("", "", (self.criteria,)), await self._read_image(trial)
        if picture:
            skill = SkillSnapshot("rubric", "", f"The agent made {subject}. Judge that picture alone.", "")
            judgement = await judge.judge(skill, case, Transcript(), Evidence(), {subject: picture})
        elif (text := await read_target(self.focus, trial)) is None:
            return False, f"{subject} does not exist"
        else:
            task = f"The agent's one message is {subject}. Judge that text alone."
            skill = SkillSnapshot("rubric", "", task, "")
            # Mask before truncation, and so that the judge's quote matches the text.
            message = Message("agent", trial.services.mask(text) if text.strip() else "(empty)")
            judgement = await judge.judge(skill, case, Transcript((message,)))
        trial.services.record_model_call(judgement.usage, None if judgement.unseen else judgement.fault)
        if judgement.unseen:
            raise CannotRun(f"{subject} is a picture, and the judge's model takes none", "judge")
        verdict = judgement.verdict
        assert verdict
        if verdict.verdict == "skip":
            raise CannotRun(f"the judge could not decide on {subject}: {verdict.reason}")
        if verdict.verdict == "fail" and verdict.advisory:
            raise CannotRun(f"the embedded judge, which is advisory, doubts it: {verdict.reason}", "judge")
        return verdict.verdict == "pass", f'{subject}: {verdict.reason} It has "{one_line(verdict.quote)}"'

    async def _read_image(self, trial: Trial) -> bytes | None:
        """The target's bytes, if it is an image that was kept. Images that may contain secrets are not."""
        if not isinstance(self.focus, OneFile):
            return None
        path = posixpath.normpath(self.focus.path)
        if not any(file.path == path and file.kept for file in trial.evidence.files):
            return None
        _, data = await read_in_workspace(trial.workspace, path, with_text=True)
        content = await read_content(path, bytes(data))
        return bytes(data) if content.kind == "picture" and not content.problem else None
