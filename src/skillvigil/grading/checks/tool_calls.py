"""The `tool_used` and `tool_order` checks, which match tool calls by Claude Code's tool names."""

import json
from asyncio import to_thread
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from skillvigil.common.domain import ToolUse
from skillvigil.common.text import pluralize
from skillvigil.grading.checks.base import Answer, Check, NonEmptyStr, Trial, has_match, validate_pattern
from skillvigil.grading.checks.commands import require_tool_calls
from skillvigil.grading.checks.skill_used import SkillUsed
from skillvigil.parsing import StrictModel, StringList
from skillvigil.skills.cases.bounded_regex import TimedRegex
from skillvigil.skills.cases.js_regex import translate_js_regex

# The tools that Claude Code has in a trial, apart from Skill and Bash.
_CLAUDE_TOOLS = ("Read", "Write", "Edit", "Glob", "Grep", "NotebookEdit", "WebFetch", "WebSearch", "Agent")


class Calls(StrictModel):
    tool: NonEmptyStr = Field(description="`Skill`, `Bash`, or another tool of Claude Code.")
    input_match: str = Field("", description="A JavaScript regular expression for the call's input, as JSON.")
    skills: StringList = Field((), description="For the `Skill` tool: the names of the skills to match.")

    @model_validator(mode="after")
    def _validate_tool(self) -> Self:
        if self.tool not in ("Skill", "Bash", *_CLAUDE_TOOLS):
            raise ValueError(f"the tool {self.tool!r} is not one of Skill, Bash, {', '.join(_CLAUDE_TOOLS)}")
        if (self.tool == "Skill") != bool(self.skills) or (self.skills and self.input_match):
            raise ValueError("`Skill` takes `skills`, and other tools `input_match`")
        validate_pattern(translate_js_regex(self.input_match))
        return self

    @property
    def works_with_any_agent(self) -> bool:
        """Other agents use their shell for file access, so only skills and specific commands carry over."""
        return self.tool == "Skill" or (self.tool == "Bash" and bool(self.input_match))

    @property
    def label(self) -> str:
        wanted = " or ".join(self.skills) or self.input_match
        return f"{self.tool} with `{wanted}`" if wanted else self.tool

    def find_indexes(self, trial: Trial) -> list[int]:
        require_tool_calls(trial.transcript)
        search, calls = TimedRegex(translate_js_regex(self.input_match)), trial.raw_transcript.tools
        return [index for index, call in enumerate(calls) if self._matches(call, search, trial)]

    def _matches(self, call: ToolUse, search: TimedRegex, trial: Trial) -> bool:
        if self.tool == "Skill":
            return any(SkillUsed(skill=name).loads_skill(call, trial) for name in self.skills)
        if call.tool != self.tool and (self.tool != "Bash" or call.command is None):
            return False
        given = call.args if call.tool == self.tool else {"command": call.command}
        as_json = json.dumps(dict(given), ensure_ascii=False, separators=(",", ":"))
        return has_match(search, as_json)


def _expand_tool_name(value: Any) -> Any:
    return {"tool": value} if isinstance(value, str) else value


_CallsOrName = Annotated[
    Calls, BeforeValidator(_expand_tool_name, json_schema_input_type=NonEmptyStr | Calls)
]


class ToolUsed(Calls, Check):
    """The number of matching tool calls is between `min` and `max`."""

    min: int = Field(1, ge=0, description="The minimum number of calls.")
    max: int | None = Field(None, ge=0, description="The maximum number of calls.")

    @model_validator(mode="after")
    def _validate_bounds(self) -> Self:
        if self.max is not None and self.max < self.min:
            raise ValueError(f"no number is from {self.min} to {self.max}; to forbid a call, add `min: 0`")
        return self

    def required_agent_type(self) -> str | None:
        return None if self.works_with_any_agent else "claude"

    def required_skills(self) -> list[tuple[str, ...]]:
        return [self.skills] if self.skills and self.min else []

    async def run(self, trial: Trial) -> Answer:
        calls = len(await to_thread(self.find_indexes, trial))
        bounds = f"{self.min} or more" if self.max is None else f"{self.min} to {self.max}"
        passed = self.min <= calls and (self.max is None or calls <= self.max)
        return passed, f"{pluralize(calls, 'call')} of {self.label}, where {bounds} pass"


class ToolOrder(Check):
    """Both tools were called, and the first call of `before` came before the first call of `after`."""

    before: _CallsOrName = Field(description="A tool, or `{tool, input_match}`.")
    after: _CallsOrName = Field(description="A tool, or `{tool, input_match}`.")

    def required_agent_type(self) -> str | None:
        return None if self.before.works_with_any_agent and self.after.works_with_any_agent else "claude"

    def required_skills(self) -> list[tuple[str, ...]]:
        return [calls.skills for calls in (self.before, self.after) if calls.skills]

    async def run(self, trial: Trial) -> Answer:
        before, after = [await to_thread(calls.find_indexes, trial) for calls in (self.before, self.after)]
        if not (before and after):
            return False, f"no call of {(self.after if before else self.before).label}"
        ahead = before[0] < after[0]
        return ahead, f"{self.before.label} {'came' if ahead else 'did not come'} before {self.after.label}"
