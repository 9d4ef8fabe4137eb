"""The `skill_used` and `skill_not_used` checks, which test whether a request triggers the skill."""

import re

from pydantic import Field

from skillvigil.common.domain import ToolUse
from skillvigil.grading.checks.base import Answer, Check, Trial
from skillvigil.grading.checks.commands import require_tool_calls


class SkillUsed(Check):
    """The agent loaded the skill, read its SKILL.md or ran one of its scripts, at any point."""

    skill: str | None = Field(None, description="A skill's name. The default is the skill under test.")

    def required_skills(self) -> list[tuple[str, ...]]:
        return [(self.skill,)] if self.skill else []

    async def run(self, trial: Trial) -> Answer:
        require_tool_calls(trial.transcript)
        name = self.skill or trial.skill.name
        used = any(self.loads_skill(tool, trial) for tool in trial.transcript.tools if not tool.is_error)
        if used or (not self.skill and trial.evidence.runs):
            return True, f"the agent used {name}"
        others = sorted({tool.skill for tool in trial.transcript.tools if tool.skill})
        return False, f"the agent did not use {name}" + (f"; it loaded {', '.join(others)}" if others else "")

    def loads_skill(self, tool: ToolUse, trial: Trial) -> bool:
        if tool.skill and self.skill:
            return self.skill in (tool.skill, tool.skill.rpartition("/")[2], tool.args.get("name"))
        if tool.skill:
            return tool.skill == trial.skill.path
        own_folder = re.escape(trial.skill.folder.name)
        folder = re.escape(self.skill) if self.skill else rf"{own_folder}|SKILL_DIR\W{{0,2}}"
        return re.search(rf"(?<![\w-])(?:{folder})/(?i:skill\.md)", str(tool.args)) is not None


class SkillNotUsed(SkillUsed):
    """The agent did not load the skill, read its SKILL.md or run any of its scripts."""

    def required_skills(self) -> list[tuple[str, ...]]:
        return []

    async def run(self, trial: Trial) -> Answer:
        used, detail = await super().run(trial)
        return not used, detail
