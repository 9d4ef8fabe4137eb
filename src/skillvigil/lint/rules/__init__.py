"""The table of lint rules. To add one, write its function and add a line below.

An error is something that would make an agent or a run fail. Everything else is a warning.
"""

from collections.abc import Callable, Iterable, Iterator
from pkgutil import resolve_name

from skillvigil.lint.rules.rule_input import LintHit, LintInput
from skillvigil.records.findings import Finding, Rule

_MAX_HITS_PER_RULE = 100  # in one skill
_FRONT_MATTER_RULES = ("front-matter", "front-matter-fence", "no-description")

OUTSIDE_FILE = Rule("outside-file", "warning", "A needed file lies outside the skill and its plugin")

# Maps each rule to the module of its function, which has the rule's name with underscores.
_MODULES = {
    Rule("unreadable", "error", "SKILL.md cannot be read"): "loading",
    Rule("untestable", "error", "A limit is exceeded, or a supporting file is unreadable"): "loading",
    Rule("front-matter", "error", "The front matter is absent or unreadable"): "loading",
    Rule("front-matter-fence", "error", "The front matter starts late, or ends with `...`"): "loading",
    Rule("no-description", "error", "There is no description"): "loading",
    Rule("missing-file", "error", "A linked file does not exist, or differs in letter case"): "references",
    Rule(
        "missing-script", "error", "A script of the skill's, which is to be run, does not exist"
    ): "references",
    Rule("bad-case", "error", "A case in cases.yml cannot be read, or its check cannot run"): "cases",
    Rule(
        "broken-plugin", "error", "The plugin's MCP servers or hooks are unreadable, or lack a file"
    ): "plugin_files",
    Rule("unbuilt-plugin", "warning", "A server or hook lacks a file that a build may make"): "plugin_files",
    Rule("unquoted-value", "warning", "A value needs quotes to be valid YAML"): "loading",
    Rule("cut-description", "warning", "YAML ends the description at ` #`"): "loading",
    Rule(
        "missing-mention", "warning", "A file to be read or run is missing, and may be the user's"
    ): "references",
    Rule("not-executable", "warning", "A script lacks its run bit"): "references",
    Rule("machine-path", "warning", "A path relies on one machine or one way of installing"): "portability",
    OUTSIDE_FILE: "portability",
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
    Rule("ignored-key", "warning", "A run would ignore a part of a case file"): "cases",
    Rule(
        "unread-cases", "warning", "A run would not read an eval file, or not run one of its cases"
    ): "cases",
}
RULES: dict[Rule, Callable[[LintInput], Iterable[LintHit]]] = {
    rule: resolve_name(f"{__name__}.{name}:{rule.id.replace('-', '_')}") for rule, name in _MODULES.items()
}


def lint_skill(subject: LintInput) -> Iterator[Finding]:
    for rule, find in RULES.items():
        yield from limit_findings(_finding(subject, rule, hit) for hit in find(subject))


def _finding(subject: LintInput, rule: Rule, hit: LintHit) -> Finding:
    finding = Finding(hit.file or subject.skill.file, hit.line or 1, rule, hit.reason)
    # An agent reads a SKILL.md inside another skill as one of that skill's pages.
    is_of_a_page = rule.id in _FRONT_MATTER_RULES and subject.is_inside_a_skill
    return finding.as_warning() if hit.is_warning or is_of_a_page else finding


def limit_findings(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Reports a problem once per file, however often it occurs. Takes the findings of one rule."""
    seen = set()
    for finding in findings:
        if (finding.file, finding.complaint) not in seen:
            seen.add((finding.file, finding.complaint))
            yield finding
            if len(seen) == _MAX_HITS_PER_RULE:
                return
