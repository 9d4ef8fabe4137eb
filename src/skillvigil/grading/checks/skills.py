"""`skill_used` and `skill_not_used`: whether a request triggers the skill."""

import re

from pydantic import Field

from skillvigil.domain import ToolUse
from skillvigil.grading.checks.base import Answer, Check, Trial
from skillvigil.grading.checks.commands import need_tool_calls


class SkillUsed(Check):
    """The agent loaded the skill, read its SKILL.md or ran one of its scripts, at any point."""

    skill: str | None = Field(None, description="The name of another skill, in place of this one.")

    def needs_loaded(self) -> list[tuple[str, ...]]:
        return [(self.skill,)] if self.skill else []

    async def run(self, trial: Trial) -> Answer:
        need_tool_calls(trial.transcript)
        name = self.skill or trial.skill.name
        used = any(self.loads(tool, trial) for tool in trial.transcript.tools if not tool.is_error)
        if used or (not self.skill and trial.evidence.runs):
            return True, f"the agent used {name}"
        others = sorted({tool.skill for tool in trial.transcript.tools if tool.skill})
        return False, f"the agent did not use {name}" + (f"; it loaded {', '.join(others)}" if others else "")

    def loads(self, tool: ToolUse, trial: Trial) -> bool:
        if tool.skill and self.skill:
            return self.skill in (tool.skill, tool.skill.rpartition("/")[2], tool.args.get("name"))
        if tool.skill:
            return tool.skill == trial.skill.path
        folder = re.escape(self.skill or trial.skill.folder.name) + (
            "" if self.skill else r"|SKILL_DIR\W{0,2}"
        )
        return re.search(rf"(?<![\w-])(?:{folder})/(?i:skill\.md)", str(tool.args)) is not None


class SkillNotUsed(SkillUsed):
    """The agent left the skill alone."""

    def needs_loaded(self) -> list[tuple[str, ...]]:
        return []

    async def run(self, trial: Trial) -> Answer:
        used, detail = await super().run(trial)
        return not used, detail
