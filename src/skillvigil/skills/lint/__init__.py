"""Static faults. A rule is one function, and one line below.

An error is something that an agent, or a run, would fail on. All else is a warning.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from skillvigil.findings import Finding, Rule, in_order
from skillvigil.skills.lint import cases, loading, references
from skillvigil.skills.lint import specification as spec
from skillvigil.skills.lint.subject import Hit, Subject

MOST_OF_A_RULE = 100  # in one skill

RULES: dict[Rule, Callable[[Subject], Iterable[Hit]]] = {
    Rule("unreadable", "error", "SKILL.md cannot be read"): loading.unreadable,
    Rule("untestable", "error", "A limit is passed, or a side file is unreadable"): loading.untestable,
    Rule("front-matter", "error", "The front matter is absent or unreadable"): loading.front_matter,
    Rule("no-description", "error", "There is no description"): loading.no_description,
    Rule("missing-file", "error", "A linked file does not exist"): references.missing_file,
    Rule("missing-script", "error", "A script to be run does not exist"): references.missing_script,
    Rule("bad-case", "error", "A case cannot be read, or a check cannot run"): cases.bad_case,
    Rule("unquoted-value", "warning", "A value needs quotes to be valid YAML"): loading.unquoted_value,
    Rule("cut-description", "warning", "YAML ends the description at ` #`"): loading.cut_description,
    Rule("missing-mention", "warning", "A file to be read is not in the skill"): references.missing_mention,
    Rule("not-executable", "warning", "A script lacks its run bit"): references.not_executable,
    Rule("file-name", "warning", "The file is not named SKILL.md"): spec.file_name,
    Rule("no-name", "warning", "There is no name"): spec.no_name,
    Rule("name-format", "warning", "The name is not lower-case words and hyphens"): spec.name_format,
    Rule("name-mismatch", "warning", "The name is not that of the folder"): spec.name_mismatch,
    Rule("duplicate-name", "warning", "Two skills side by side share a name"): spec.duplicate_name,
    Rule("field-length", "warning", "A field is too long"): spec.field_length,
    Rule("field-type", "warning", "A field has the wrong type"): spec.field_type,
    Rule("unknown-field", "warning", "A field is not in the specification"): spec.unknown_field,
    Rule("empty-body", "warning", "There are no instructions"): spec.empty_body,
    Rule("long-body", "warning", "SKILL.md has more than 500 lines"): spec.long_body,
    Rule("past-date", "warning", "A prompt names a date that has passed"): cases.past_date,
    Rule("ignored-key", "warning", "A case file has a key that no run reads"): cases.ignored_key,
}


def _distinct(hits: Iterable[Hit]) -> Iterator[Hit]:
    """A missing script is one fault, however often it is named."""
    seen = set()
    for hit in hits:
        if (hit.file, hit.reason) not in seen:
            seen.add((hit.file, hit.reason))
            yield hit


def lint_skill(subject: Subject) -> tuple[Finding, ...]:
    return in_order(
        Finding(hit.file or subject.skill.file, hit.line or 1, rule, hit.reason)
        for rule, find in RULES.items()
        for hit in islice(_distinct(find(subject)), MOST_OF_A_RULE)
    )
