"""`tool_used` and `tool_order`: calls of tools, by the names that Claude Code gives them."""

import json
from asyncio import to_thread
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from skillvigil.documents import Strict, Texts
from skillvigil.domain import ToolUse
from skillvigil.grading.checks.base import Answer, Check, Needle, Trial, compiling, finds
from skillvigil.grading.checks.commands import need_tool_calls
from skillvigil.grading.checks.skills import SkillUsed
from skillvigil.javascript import as_python
from skillvigil.patterns import Search
from skillvigil.text import count

# Beside Skill and Bash, those that Claude Code has in a trial.
_CLAUDE_S_OWN = ("Read", "Write", "Edit", "Glob", "Grep", "NotebookEdit", "WebFetch", "WebSearch", "Agent")


class Calls(Strict):
    tool: Needle = Field(description="`Skill`, `Bash`, or another tool of Claude Code.")
    input_match: str = Field("", description="A JavaScript regular expression for the call's input, as JSON.")
    skills: Texts = Field((), description="For `Skill`, in place of `input_match`: the skills that count.")

    @model_validator(mode="after")
    def _can_be_seen(self) -> Self:
        if self.tool not in ("Skill", "Bash", *_CLAUDE_S_OWN):
            raise ValueError(f"the tool {self.tool!r} is not one of Skill, Bash, {', '.join(_CLAUDE_S_OWN)}")
        if (self.tool == "Skill") != bool(self.skills) or (self.skills and self.input_match):
            raise ValueError("`Skill` takes `skills`, and other tools `input_match`")
        compiling(as_python(self.input_match))
        return self

    @property
    def any_agent_has_them(self) -> bool:
        """Other agents read and write through their shell, so only a named command means the same."""
        return self.tool == "Skill" or (self.tool == "Bash" and bool(self.input_match))

    @property
    def label(self) -> str:
        wanted = " or ".join(self.skills) or self.input_match
        return f"{self.tool} with `{wanted}`" if wanted else self.tool

    def places(self, trial: Trial) -> list[int]:
        need_tool_calls(trial.transcript)
        search, calls = Search(as_python(self.input_match)), trial.as_it_was.tools
        return [place for place, call in enumerate(calls) if self._is_one(call, search, trial)]

    def _is_one(self, call: ToolUse, search: Search, trial: Trial) -> bool:
        if self.tool == "Skill":
            return any(SkillUsed(skill=name).loads(call, trial) for name in self.skills)
        if call.tool != self.tool and (self.tool != "Bash" or call.command is None):
            return False
        given = call.args if call.tool == self.tool else {"command": call.command}
        as_json = json.dumps(dict(given), ensure_ascii=False, separators=(",", ":"))
        return finds(search, as_json)


def _named(value: Any) -> Any:
    return {"tool": value} if isinstance(value, str) else value


_CallsOrName = Annotated[Calls, BeforeValidator(_named, json_schema_input_type=Needle | Calls)]


class ToolUsed(Calls, Check):
    """The number of such calls is within the bounds."""

    min: int = Field(1, ge=0, description="The fewest calls.")
    max: int | None = Field(None, ge=0, description="The most calls.")

    @model_validator(mode="after")
    def _can_pass(self) -> Self:
        if self.max is not None and self.max < self.min:
            raise ValueError(f"no number is from {self.min} to {self.max}; to forbid a call, add `min: 0`")
        return self

    def needs_agent(self) -> str | None:
        return None if self.any_agent_has_them else "claude"

    def needs_loaded(self) -> list[tuple[str, ...]]:
        return [self.skills] if self.skills and self.min else []

    async def run(self, trial: Trial) -> Answer:
        calls = len(await to_thread(self.places, trial))
        bounds = f"{self.min} or more" if self.max is None else f"{self.min} to {self.max}"
        passed = self.min <= calls and (self.max is None or calls <= self.max)
        return passed, f"{count(calls, 'call')} of {self.label}, where {bounds} pass"


class ToolOrder(Check):
    """Both were called, and the first call of `before` came ahead of the first of `after`."""

    before: _CallsOrName = Field(description="A tool, or `{tool, input_match}`.")
    after: _CallsOrName = Field(description="A tool, or `{tool, input_match}`.")

    def needs_agent(self) -> str | None:
        return None if self.before.any_agent_has_them and self.after.any_agent_has_them else "claude"

    def needs_loaded(self) -> list[tuple[str, ...]]:
        return [calls.skills for calls in (self.before, self.after) if calls.skills]

    async def run(self, trial: Trial) -> Answer:
        before, after = [await to_thread(calls.places, trial) for calls in (self.before, self.after)]
        if not (before and after):
            return False, f"no call of {(self.after if before else self.before).label}"
        ahead = before[0] < after[0]
        return ahead, f"{self.before.label} {'came' if ahead else 'did not come'} before {self.after.label}"
