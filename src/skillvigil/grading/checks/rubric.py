"""`rubric`: the judge reads one text that is not in the transcript, such as a file that the agent wrote."""

from pydantic import Field

from skillvigil.domain import Brief, Case, Message, Transcript
from skillvigil.grading.checks.base import Answer, CannotRun, Check, Needle, Trial, Wanted
from skillvigil.grading.checks.targets import Target, name_of, text_of
from skillvigil.text import one_line


class Rubric(Check):
    """The judge finds that the text meets the criteria, and quotes it."""

    criteria: Needle = Field(description="What must be true of the text.")
    focus: Target = Field(description="`{source: file, path}`, `files` or `last_message`.")

    def lists_files(self) -> bool:
        return self.focus == "files"

    def asks_a_model(self, case: Case) -> bool:
        return True

    def wanted(self) -> Wanted:
        return Wanted(criteria=(self.criteria,))

    async def run(self, trial: Trial) -> Answer:
        subject, text = name_of(self.focus), await text_of(self.focus, trial)
        if text is None:
            return False, f"{subject} does not exist"
        if "\0" in text:
            raise CannotRun(f"{subject} is not text, and the judge reads only text")
        brief = Brief("rubric", "", f"The agent's one message is {subject}. Judge that text alone.", "")
        # As in any transcript: before it is cut, and so that the judge's quote is found in it.
        shown = Transcript((Message("agent", trial.services.mask(text) if text.strip() else "(empty)"),))
        judgement = await trial.services.need_judge().judge(brief, Case("", "", (self.criteria,)), shown)
        trial.services.account(judgement.usage, judgement.fault)
        verdict = judgement.verdict
        assert verdict
        if verdict.verdict == "skip":
            raise CannotRun(f"the judge could not decide on {subject}: {verdict.reason}")
        if verdict.verdict == "fail" and verdict.advisory:
            raise CannotRun(f"the embedded judge, which is advisory, doubts it: {verdict.reason}", "judge")
        return verdict.verdict == "pass", f'{subject}: {verdict.reason} It has "{one_line(verdict.quote)}"'
