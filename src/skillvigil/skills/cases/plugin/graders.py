"""Each grader as a check or a criterion of the same meaning, or as the reason why there is none."""

from collections.abc import Mapping
from typing import Any

from skillvigil.documents import problem_at
from skillvigil.domain import CheckSpec, Skill
from skillvigil.errors import InputError
from skillvigil.skills.cases.plugin.scopes import Scope
from skillvigil.skills.cases.plugin.written import Grader

_TYPES = ("regex", "tool_used", "tool_order", "file_exists", "llm")
_UNSEEN = {
    "trace": "a pattern for Claude Code's own JSON trace cannot be enforced; use `tool_used`",
    "mock_calls": "`mock_calls` cannot be graded, since no MCP server is mocked here",
}


def lone_skill(grader: Grader, scope: Scope) -> tuple[Skill, bool] | None:
    """The one skill that the grader is about, and whether it must be used."""
    if not grader.counts_skills:
        return None
    try:
        skills = _skills_of(grader.fields, grader, scope)
    except InputError:
        return None
    return (skills[0], str(grader.fields.get("min")) != "0") if len(skills) == 1 else None


def translated(grader: Grader, scope: Scope, home: Skill) -> CheckSpec | str:
    """A check, or a criterion for the judge."""
    # Every grader must pass, as at the default threshold, so a weight decides nothing.
    options = {key: value for key, value in grader.fields.items() if key not in ("type", "weight", "arm")}
    kind, seen = grader.fields["type"], options.get("focus") or options.get("target") or "last_message"
    if kind not in _TYPES:
        raise _fault(grader, f"a grader of type {kind!r} cannot be enforced; {', '.join(_TYPES)} can", "type")
    if "skills" in options:  # ours, for what `input_match` comes to
        raise _fault(grader, "unknown key 'skills'", "skills")
    for key in (key for key, value in options.items() if value is None):
        raise _fault(grader, f"{key!r} has no value; put a text in quotes if it holds a `#`", key)
    if kind == "llm" and seen in ("last_message", "trace"):
        return _criterion(grader, options, seen)
    if isinstance(seen, str) and seen in _UNSEEN:
        raise _fault(grader, _UNSEEN[seen], "focus" if kind == "llm" else "target")
    loads = False
    if kind == "tool_used":
        options = _with_skills(options, grader, scope)
        kind, options, loads = *_as_trigger(options, home), "skills" in options
    elif kind == "tool_order":
        ends = {
            key: _with_skills(options[key], grader, scope) for key in ("before", "after") if key in options
        }
        options, loads = options | ends, any("skills" in end for end in ends.values())
    needs_skills = loads or grader.fields.get("arm") == "with-only"
    kind = "rubric" if kind == "llm" else kind
    return CheckSpec(grader.name, kind, options, grader.file, tuple(grader.place), needs_skills)


def _criterion(grader: Grader, options: Mapping[str, Any], focus: str) -> str:
    for key in options.keys() - {"criteria", "focus"}:
        raise _fault(grader, f"unknown key {key!r}; an `llm` grader takes criteria and focus", key)
    text = options.get("criteria")
    if not isinstance(text, str) or not text.strip():
        raise _fault(grader, "an `llm` grader needs its criteria, as text", "criteria")
    return text.strip() if focus == "trace" else f"Of the agent's last message alone: {text.strip()}"


def _with_skills(calls: Any, grader: Grader, scope: Scope) -> dict[str, Any]:
    """Each agent loads a skill in its own way, so the pattern gives way to the skills that it matches."""
    fields = dict(calls) if isinstance(calls, dict) else {"tool": calls}
    if fields.get("tool") == "Skill":
        fields["skills"] = [skill.name for skill in _skills_of(fields, grader, scope)]
        fields.pop("input_match", None)
    return fields


def _skills_of(fields: Mapping[str, Any], grader: Grader, scope: Scope) -> list[Skill]:
    try:
        skills = scope.matching(str(fields.get("input_match") or ""))
    except ValueError as error:
        raise _fault(grader, f"`input_match`: {error}", "input_match") from None
    if not skills:
        raise _fault(grader, "`input_match` matches the name of none of the plugin's skills", "input_match")
    return skills


def _as_trigger(options: dict[str, Any], home: Skill) -> tuple[str, dict[str, Any]]:
    bounds = (options.get("min") or "1", options.get("max"))
    is_plain = options.keys() <= {"tool", "skills", "min", "max"} and len(options.get("skills", ())) == 1
    if not is_plain or bounds not in (("1", None), ("0", "0")):
        return "tool_used", options
    (name,) = options["skills"]
    return "skill_not_used" if bounds[1] else "skill_used", {} if name == home.name else {"skill": name}


def _fault(grader: Grader, cause: str, key: str) -> InputError:
    return problem_at(grader.file, grader.place, cause, key)
