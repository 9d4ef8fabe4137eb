"""Lint rules for problems that keep an agent from loading a skill or seeing its whole description."""

import re
from collections.abc import Iterator
from pathlib import Path

from skillvigil.common.errors import InputError, LimitError
from skillvigil.common.text import did_you_mean, one_line
from skillvigil.lint.rules.rule_input import LintHit, LintInput
from skillvigil.parsing import display_path, parse_yaml

# An unquoted value with its continuation lines. A name or description that opens a quote is left alone.
_PLAIN_VALUE = re.compile(
    r"""^( *+(?:(?:name|description): ++(?!["'{]|\[[^\]\n]*+$)|(?!name:|description:)[\w-]++: ++))"""
    r"[^\s|>#&].*+(?:\n ++(?![\w-]++:\s|- ).*+)*+",
    re.MULTILINE,
)


def unreadable(subject: LintInput) -> Iterator[LintHit]:
    problem = subject.problem
    if problem and problem.file == display_path(subject.skill.file) and not isinstance(problem, LimitError):
        yield LintHit(problem.cause, problem.line)


def untestable(subject: LintInput) -> Iterator[LintHit]:
    if (problem := subject.problem) and not any(unreadable(subject)):
        file = Path(problem.file).absolute()
        # Agents load a skill whatever is in a file such as skill.json.
        is_metadata = not isinstance(problem, LimitError) and file.suffix.lower() != ".md"
        yield LintHit(problem.cause, problem.line, None if file.is_dir() else file, is_warning=is_metadata)


def front_matter(subject: LintInput) -> Iterator[LintHit]:
    front = subject.front
    if not subject.text or (front.raw is None and subject.is_inside_a_skill):
        return
    if front.raw is None and subject.text.lstrip().startswith("---"):
        yield LintHit("the front matter is never closed; put `---` on a line of its own before and after it")
    elif front.raw is None:
        yield LintHit(
            "has no front matter, so no description; start it with `name` and `description` in `---`"
        )
    elif front.invalid and not _is_fixed_by_quotes(subject):
        yield LintHit(front.invalid.cause, front.invalid.line)


def front_matter_fence(subject: LintInput) -> Iterator[LintHit]:
    if (raw := subject.front.raw) is None:
        return
    if not subject.text.startswith("---"):
        yield LintHit("`---` must be the very start of the file, or agents do not read the front matter")
    if subject.front.closing != "---":
        line = subject.front.first_line + raw.count("\n")
        yield LintHit("end the front matter with `---`; agents do not take `...` as its end", line)


def unquoted_value(subject: LintInput) -> Iterator[LintHit]:
    if (invalid := subject.front.invalid) and _is_fixed_by_quotes(subject):
        reason = (
            f"{invalid.cause.partition('; ')[0]}; put the value in quotes, or a strict agent skips the skill"
        )
        yield LintHit(reason, invalid.line)


def no_description(subject: LintInput) -> Iterator[LintHit]:
    fields = subject.front.fields
    if subject.front.raw is None or any(front_matter(subject)):
        return
    if key := subject.miscased("description"):
        yield subject.hit_at(
            "description", f"has no description for agents, which do not read `{key}`; write it in lower case"
        )
    elif not str(fields.get("description") or "").strip():
        candidates = (key for key in fields if key.startswith("d") and key != "description")
        typo = next((key for key in candidates if did_you_mean(key, ["description"])), None)
        hint = f"; is {one_line(typo)!r} meant to be it?" if typo else ""
        yield subject.hit_at("description", f"has no description, so no agent knows when to use it{hint}")


def cut_description(subject: LintInput) -> Iterator[LintHit]:
    unquoted = r"""^description:[ \t]*+\n?[ \t]*+(?!["'|>])(.*+(?:\n[ \t].*+)*+)"""
    value = re.search(unquoted, subject.front.raw or "", re.M | re.I)
    if value and (lost := re.search(r"(?<!\S)#.*", value[1])):
        reason = f"YAML ends the description at ` #`, so agents never see {one_line(lost[0], 60)!r}"
        yield subject.hit_at("description", f"{reason}; put it in quotes")


def _is_fixed_by_quotes(subject: LintInput) -> bool:
    """Lenient agents read such front matter as its author meant it."""
    try:
        parse_yaml(_PLAIN_VALUE.sub(r"\1text", subject.front.raw or ""), subject.skill.file)
    except InputError:
        return False
    return True
