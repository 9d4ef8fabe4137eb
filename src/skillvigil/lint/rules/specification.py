"""Lint rules for violations of the Agent Skills specification that agents tolerate."""

from collections.abc import Iterator
from difflib import get_close_matches
from unicodedata import normalize

from skillvigil.common.text import one_line
from skillvigil.lint.rules.rule_input import LintHit, LintInput

MAX_LINES = 500
_MAX_LENGTHS = {"name": 64, "description": 1024, "compatibility": 500}
_TEXT_FIELDS = ("name", "description", "license", "compatibility", "allowed-tools")
_SPECIFIED = (*_TEXT_FIELDS, "metadata")
# Outside the specification, but read by an agent.
_EXTENSIONS = (
    *("argument-hint", "arguments", "disable-model-invocation", "user-invocable", "when_to_use"),
    *("model", "effort", "context", "agent", "hooks", "paths", "shell"),
)


def file_name(subject: LintInput) -> Iterator[LintHit]:
    if subject.skill.file.name != "SKILL.md":
        yield LintHit("should be named SKILL.md; not every agent finds it in other letter case")


def no_name(subject: LintInput) -> Iterator[LintHit]:
    if key := subject.miscased("name"):
        yield subject.hit_at(
            "name", f"has no name for agents, which do not read `{key}`; write it in lower case"
        )
    elif subject.front.raw is not None and not subject.front.fields.get("name"):
        yield subject.hit_at("name", f"has no name; add `name: {one_line(subject.skill.folder.name)}`")


def name_format(subject: LintInput) -> Iterator[LintHit]:
    name = _name(subject)
    if name and (name != name.lower() or not all(word.isalnum() for word in name.split("-"))):
        reason = f"the name {one_line(name)!r} should be lower-case letters and digits, with single hyphens"
        yield subject.hit_at("name", reason)


def name_mismatch(subject: LintInput) -> Iterator[LintHit]:
    name, folder = _name(subject), normalize("NFKC", subject.skill.folder.name)
    is_repository = (subject.skill.folder / ".git").exists()  # which anyone may clone under any name
    if name and name != folder and not is_repository:
        reason = f"the name {one_line(name)!r} is not that of its folder, {one_line(folder)!r}"
        yield subject.hit_at("name", reason)


def duplicate_name(subject: LintInput) -> Iterator[LintHit]:
    if subject.namesake:
        yield subject.hit_at(
            "name", f"{subject.namesake.path} has the same name; an agent sees only one of them"
        )


def field_length(subject: LintInput) -> Iterator[LintHit]:
    for key, limit in _MAX_LENGTHS.items():
        value = subject.front.fields.get(key)
        if isinstance(value, str) and (length := len(value.strip())) > limit:
            yield subject.hit_at(key, f"`{key}` has {length:,} characters; the limit is {limit:,}")


def field_type(subject: LintInput) -> Iterator[LintHit]:
    fields = subject.front.fields
    for key in (*_TEXT_FIELDS, "argument-hint"):
        if fields.get(key) and not isinstance(fields[key], str):
            hint = "names with spaces between them" if key == "allowed-tools" else "put it in quotes"
            yield subject.hit_at(key, f"`{key}` should be text: {hint}")
    if "compatibility" in fields and not fields["compatibility"]:
        yield subject.hit_at("compatibility", "`compatibility` is empty; fill it in or leave it out")
    # Nested values pass: that is how several agents read a skill's requirements.
    if fields.get("metadata") and not isinstance(fields["metadata"], dict):
        yield subject.hit_at("metadata", "`metadata` should be a mapping of keys to values")


def unknown_field(subject: LintInput) -> Iterator[LintHit]:
    known = (*_SPECIFIED, *_EXTENSIONS)
    for key in known:
        if key not in ("name", "description") and (written := subject.miscased(key)):
            yield subject.hit_at(
                key, f"{written!r} is not a field of the specification; did you mean {key!r}?"
            )
    for key in [key for key in subject.front.fields if key not in known][:20]:
        nearest = get_close_matches(key[:64], known, n=1, cutoff=0.8)
        hint = f"did you mean {nearest[0]!r}?" if nearest else "move it under `metadata`"
        yield subject.hit_at(key, f"{one_line(key)!r} is not a field of the specification; {hint}")


def empty_body(subject: LintInput) -> Iterator[LintHit]:
    if subject.text and not subject.skill.body:
        yield LintHit("has no instructions after its front matter")


def long_body(subject: LintInput) -> Iterator[LintHit]:
    if (lines := subject.text.rstrip().count("\n") + 1) > MAX_LINES:
        advice = f"move what is past {MAX_LINES} to references/"
        yield LintHit(f"has {lines:,} lines, which an agent loads whole; {advice}")


def _name(subject: LintInput) -> str:
    name = subject.front.fields.get("name")
    return normalize("NFKC", name.strip()) if isinstance(name, str) else ""
