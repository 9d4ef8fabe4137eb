"""The table of lint rules. To add one, write its function and add a line below.

An error is something that would make an agent or a run fail. Everything else is a warning.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pkgutil import resolve_name

from skillvigil.lint.rules.rule_input import LintHit, LintInput
from skillvigil.records.findings import Finding, Rule, sort_findings

_MAX_HITS_PER_RULE = 100  # in one skill

# Maps each rule to the module of its function, which has the rule's name with underscores.
_MODULES = {
    Rule("unreadable", "error", "SKILL.md cannot be read"): "loading",
    Rule("untestable", "error", "A limit is exceeded, or a supporting file is unreadable"): "loading",
    Rule("front-matter", "error", "The front matter is absent or unreadable"): "loading",
    Rule("no-description", "error", "There is no description"): "loading",
    Rule("missing-file", "error", "A linked file does not exist"): "references",
    Rule("missing-script", "error", "A script to be run does not exist"): "references",
    Rule("bad-case", "error", "A case cannot be read, or a check cannot run"): "cases",
    Rule("unquoted-value", "warning", "A value needs quotes to be valid YAML"): "loading",
    Rule("cut-description", "warning", "YAML ends the description at ` #`"): "loading",
    Rule("missing-mention", "warning", "A file to be read is not in the skill"): "references",
    Rule("not-executable", "warning", "A script lacks its run bit"): "references",
    Rule("file-name", "warning", "The file is not named SKILL.md"): "specification",
    Rule("no-name", "warning", "There is no name"): "specification",
    Rule("name-format", "warning", "The name is not lower-case words and hyphens"): "specification",
    Rule("name-mismatch", "warning", "The name is not that of the folder"): "specification",
    Rule("duplicate-name", "warning", "Two skills in one folder share a name"): "specification",
    Rule("field-length", "warning", "A field is too long"): "specification",
    Rule("field-type", "warning", "A field has the wrong type"): "specification",
    Rule("unknown-field", "warning", "A field is not in the specification"): "specification",
    Rule("empty-body", "warning", "There are no instructions"): "specification",
    Rule("long-body", "warning", "SKILL.md has more than 500 lines"): "specification",
    Rule("past-date", "warning", "A prompt names a date that has passed"): "cases",
    Rule("ignored-key", "warning", "A run would ignore a case file, or a part of one"): "cases",
}
RULES: dict[Rule, Callable[[LintInput], Iterable[LintHit]]] = {
    rule: resolve_name(f"{__name__}.{name}:{rule.id.replace('-', '_')}") for rule, name in _MODULES.items()
}


def _distinct(hits: Iterable[LintHit]) -> Iterator[LintHit]:
    """Reports a problem once per file, however often it occurs."""
    seen = set()
    for hit in hits:
        if (hit.file, hit.reason) not in seen:
            seen.add((hit.file, hit.reason))
            yield hit


def lint_skill(subject: LintInput) -> tuple[Finding, ...]:
    return sort_findings(
        Finding(hit.file or subject.skill.file, hit.line or 1, rule, hit.reason)
        for rule, find in RULES.items()
        for hit in islice(_distinct(find(subject)), _MAX_HITS_PER_RULE)
    )
