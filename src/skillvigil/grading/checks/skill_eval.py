"""The `skill_eval` check, in which a test skill (the oracle) grades the trial's files."""

from dataclasses import replace
from typing import Literal

from pydantic import Field

from skillvigil.common.domain import Case
from skillvigil.grading import diff_report
from skillvigil.grading.checks.base import CannotRun, Check, NonEmptyStr, ScoredAnswer, Trial
from skillvigil.grading.oracle import run_oracle
from skillvigil.parsing import StrictModel
from skillvigil.settings import Seconds

MAX_KEPT = 200  # diffs stored in a record; the score counts all of them


class Config(StrictModel):
    threshold: float = Field(0.95, ge=0, le=1, description="The lowest score that passes.")
    output_format: Literal["structured_diff"] = Field("structured_diff", description="The report format.")
    timeout: Seconds | None = Field(None, description="The test skill's timeout, in seconds; 0 for none.")


class SkillEval(Check):
    """A test skill compares the trial's output with the case's input, and the score reaches `threshold`."""

    skill: NonEmptyStr = Field(description="The test skill's name or path.")
    config: Config = Field(default_factory=Config, description="`threshold` and `timeout`.")

    def needs_judge_model(self, case: Case) -> bool:
        return self.skill in case.oracles and not case.oracles[self.skill].script

    async def run(self, trial: Trial) -> ScoredAnswer:
        workspace, services, threshold = trial.workspace, trial.services, self.config.threshold
        oracle = trial.case.oracles.get(self.skill)
        if not oracle:
            raise CannotRun(f"there is no skill named {self.skill!r}")
        if self.config.timeout is not None:
            oracle = replace(oracle, limit_sec=self.config.timeout)
        await workspace.create()
        await workspace.stop()  # so that no process changes the files while they are read
        output = workspace.host_path(workspace.cwd)
        found = await run_oracle(oracle, trial.case.files, output, workspace.snapshot, services.verifier)
        score, passed = diff_report.score(found), diff_report.passes(found, threshold)
        scored = f"a score of {score:g}, where {threshold:g} passes"
        detail = f"{oracle.skill.name} gave {scored} ({diff_report.summarize_diffs(found)})"
        if not passed and not oracle.script and services.judge and services.judge.advisory:
            raise CannotRun(f"the embedded model, which is advisory, doubts it: {detail}", "judge")
        return ScoredAnswer(passed, detail, score, found[:MAX_KEPT])
