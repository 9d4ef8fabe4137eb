"""Translates a plugin's graders into checks and judge criteria, or raises if there is no equivalent."""

from collections.abc import Mapping
from typing import Any

from skillvigil.common.domain import CheckSpec, Skill
from skillvigil.common.errors import InputError
from skillvigil.parsing import error_at
from skillvigil.skills.cases.plugin.case_files import Grader
from skillvigil.skills.cases.plugin.scopes import Scope

_TYPES = ("regex", "tool_used", "tool_order", "file_exists", "llm")
_UNSUPPORTED = {
    "trace": "a pattern for Claude Code's own JSON trace cannot be enforced; use `tool_used`",
    "mock_calls": "`mock_calls` cannot be graded, since mocks/ is not read; use `tool_used`",
}


def single_skill(grader: Grader, scope: Scope) -> tuple[Skill, bool] | None:
    """Returns the single skill that the grader is about, and whether it must be used."""
    if not grader.counts_skills:
        return None
    try:
        skills = _matching_skills(grader.fields, grader, scope)
    except InputError:
        return None
    return (skills[0], str(grader.fields.get("min")) != "0") if len(skills) == 1 else None


def translate_grader(grader: Grader, scope: Scope, owner: Skill) -> CheckSpec | str:
    # Every grader must pass, as at the default threshold, so weights are ignored.
    options = {key: value for key, value in grader.fields.items() if key not in ("type", "weight", "arm")}
    kind, target = grader.fields["type"], options.get("focus") or options.get("target") or "last_message"
    if kind not in _TYPES:
        raise _error(grader, f"a grader of type {kind!r} cannot be enforced; {', '.join(_TYPES)} can", "type")
    if "skills" in options:  # reserved for the skills that `input_match` resolves to
        raise _error(grader, "unknown key 'skills'", "skills")
    for key in (key for key, value in options.items() if value is None):
        raise _error(grader, f"{key!r} has no value; put a text in quotes if it holds a `#`", key)
    if kind == "llm" and target in ("last_message", "trace"):
        return _criterion(grader, options, target)
    if isinstance(target, str) and target in _UNSUPPORTED:
        raise _error(grader, _UNSUPPORTED[target], "focus" if kind == "llm" else "target")
    loads = False
    if kind == "tool_used":
        options = _resolve_skills(options, grader, scope)
        kind, options, loads = *_as_trigger(options, owner), "skills" in options
    elif kind == "tool_order":
        keys = [key for key in ("before", "after") if key in options]
        ends = {key: _resolve_skills(options[key], grader, scope) for key in keys}
        options, loads = options | ends, any("skills" in end for end in ends.values())
    needs_skills = loads or grader.fields.get("arm") == "with-only"
    kind = "rubric" if kind == "llm" else kind
    return CheckSpec(grader.name, kind, options, grader.file, tuple(grader.place), needs_skills)


def _criterion(grader: Grader, options: Mapping[str, Any], focus: str) -> str:
    for key in options.keys() - {"criteria", "focus"}:
        raise _error(grader, f"unknown key {key!r}; an `llm` grader takes criteria and focus", key)
    text = options.get("criteria")
    if not isinstance(text, str) or not text.strip():
        raise _error(grader, "an `llm` grader needs its criteria, as text", "criteria")
    return text.strip() if focus == "trace" else f"Of the agent's last message alone: {text.strip()}"


def _resolve_skills(calls: Any, grader: Grader, scope: Scope) -> dict[str, Any]:
    """Replaces `input_match` with the skills that it matches, since agents load skills differently."""
    fields = dict(calls) if isinstance(calls, dict) else {"tool": calls}
    if fields.get("tool") == "Skill":
        fields["skills"] = [skill.name for skill in _matching_skills(fields, grader, scope)]
        fields.pop("input_match", None)
    return fields


def _matching_skills(fields: Mapping[str, Any], grader: Grader, scope: Scope) -> list[Skill]:
    try:
        skills = scope.matching(str(fields.get("input_match") or ""))
    except ValueError as error:
        raise _error(grader, f"`input_match`: {error}", "input_match") from None
    if not skills:
        raise _error(grader, "`input_match` matches the name of none of the plugin's skills", "input_match")
    return skills


def _as_trigger(options: dict[str, Any], owner: Skill) -> tuple[str, dict[str, Any]]:
    bounds = (options.get("min") or "1", options.get("max"))
    is_plain = options.keys() <= {"tool", "skills", "min", "max"} and len(options.get("skills", ())) == 1
    if not is_plain or bounds not in (("1", None), ("0", "0")):
        return "tool_used", options
    (name,) = options["skills"]
    return "skill_not_used" if bounds[1] else "skill_used", {} if name == owner.name else {"skill": name}


def _error(grader: Grader, cause: str, key: str) -> InputError:
    return error_at(grader.file, grader.place, cause, key)
