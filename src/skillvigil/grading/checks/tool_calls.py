"""The `tool_used` and `tool_order` checks, which match tool calls by Claude Code's tool names."""

import json
from asyncio import to_thread
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from skillvigil.common.domain import Case, Skill, ToolUse
from skillvigil.common.mcp_names import TOOL_PREFIX, full_tool_name
from skillvigil.common.text import did_you_mean, pluralize
from skillvigil.grading.checks.base import (
    Answer,
    CannotRun,
    Check,
    NonEmptyStr,
    Trial,
    has_match,
    validate_pattern,
)
from skillvigil.grading.checks.commands import require_tool_calls
from skillvigil.grading.checks.skill_used import SkillUsed
from skillvigil.grading.mcp_calls import offered_tools
from skillvigil.parsing import StrictModel, StringList
from skillvigil.skills.cases.bounded_regex import TimedRegex
from skillvigil.skills.cases.js_regex import translate_js_regex

# The tools that Claude Code has in a trial, apart from Skill and Bash.
_CLAUDE_TOOLS = ("Read", "Write", "Edit", "Glob", "Grep", "NotebookEdit", "WebFetch", "WebSearch", "Agent")


class Calls(StrictModel):
    tool: NonEmptyStr = Field(
        description="`Skill`, `Bash`, `mcp__SERVER__TOOL`, or another tool of Claude Code."
    )
    input_match: str = Field("", description="A JavaScript regular expression for the call's input, as JSON.")
    skills: StringList = Field((), description="For the `Skill` tool: the names of the skills to match.")

    @model_validator(mode="after")
    def _validate_tool(self) -> Self:
        if self.tool not in ("Skill", "Bash", *_CLAUDE_TOOLS) and not self.is_mcp:
            known = ", ".join(["Skill", "Bash", *_CLAUDE_TOOLS, "mcp__SERVER__TOOL"])
            raise ValueError(f"the tool {self.tool!r} is not one of {known}")
        if (self.tool == "Skill") != bool(self.skills) or (self.skills and self.input_match):
            raise ValueError("`Skill` takes `skills`, and other tools `input_match`")
        validate_pattern(translate_js_regex(self.input_match))
        return self

    @property
    def is_mcp(self) -> bool:
        return self.tool.startswith(TOOL_PREFIX)

    @property
    def works_with_any_agent(self) -> bool:
        """Other agents use their shell for file access, so only skills and specific commands carry over."""
        return self.tool == "Skill" or self.is_mcp or (self.tool == "Bash" and bool(self.input_match))

    @property
    def label(self) -> str:
        wanted = " or ".join(self.skills) or self.input_match
        return f"{self.tool} with `{wanted}`" if wanted else self.tool

    def find_unknown_tool(self, case: Case) -> str | None:
        """No agent could call such a tool, so a check that forbids it would always pass."""
        setup = case.mcp
        if not self.is_mcp or (setup and (setup.missing or setup.problem)):
            return None
        if not (setup and (name := setup.resolve_tool(self.tool))):
            servers = ", ".join(setup.names) if setup else "none"
            return f"{self.tool} is no tool of the case's MCP servers, which are: {servers}"
        mocked = [full_tool_name(server, tool) for server, tools in setup.mocks.items() for tool in tools]
        if name not in mocked and name.startswith(tuple(full_tool_name(s, "") for s in setup.mocks)):
            return f"the case does not mock {self.tool}{did_you_mean(name, mocked, cutoff=0.9)}"
        return None

    def recorded_name(self, case: Case) -> str:
        return (case.mcp and case.mcp.resolve_tool(self.tool)) or self.tool

    def find_indexes(self, trial: Trial) -> list[int]:
        if not self.is_mcp:  # MCP calls are recorded for any agent
            require_tool_calls(trial.transcript)
        search, calls = TimedRegex(translate_js_regex(self.input_match)), trial.raw_transcript.tools
        return [index for index, call in enumerate(calls) if self._matches(call, search, trial)]

    def _matches(self, call: ToolUse, search: TimedRegex, trial: Trial) -> bool:
        if self.tool == "Skill":
            return any(SkillUsed(skill=name).loads_skill(call, trial) for name in self.skills)
        is_same = call.tool == self.recorded_name(trial.case)
        if not is_same and (self.tool != "Bash" or call.command is None):
            return False
        if self.is_mcp and call.tool not in offered_tools(trial.transcript):  # it reached no server
            return False
        given = call.args if is_same else {"command": call.command}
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

    def find_problem(self, skill: Skill, case: Case) -> str | None:
        return self.find_unknown_tool(case)

    async def run(self, trial: Trial) -> Answer:
        name, offered = self.recorded_name(trial.case), offered_tools(trial.transcript)
        if self.is_mcp and name not in offered:
            detail = f"no server offers {self.tool}{did_you_mean(name, offered, cutoff=0.8)}"
            if not self.min:
                raise CannotRun(detail, "case")
            return False, detail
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

    def find_problem(self, skill: Skill, case: Case) -> str | None:
        return self.before.find_unknown_tool(case) or self.after.find_unknown_tool(case)

    async def run(self, trial: Trial) -> Answer:
        before, after = [await to_thread(calls.find_indexes, trial) for calls in (self.before, self.after)]
        if not (before and after):
            return False, f"no call of {(self.after if before else self.before).label}"
        ahead = before[0] < after[0]
        return ahead, f"{self.before.label} {'came' if ahead else 'did not come'} before {self.after.label}"
