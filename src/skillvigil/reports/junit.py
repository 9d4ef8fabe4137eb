"""Renders `junit.xml`: a suite for each skill, and a test for each case and agent."""

from collections import Counter
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from skillvigil.common.text import one_line, printable
from skillvigil.records.formats import CaseRecord, RunRecord, SkillRecord
from skillvigil.reports import evidence_text, wording

_ELEMENTS = {"fail": "failure", "error": "error", "flaky": "flakyFailure"}


def render(record: RunRecord) -> Iterator[bytes]:
    names = wording.display_names(record)
    totals = _totals("skillvigil", [case for _, case in wording.entries(record)])
    attributes = " ".join(f'{name}="{value}"' for name, value in totals.items())
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites {attributes}>\n'.encode()
    for skill in record.skills:
        suite = _suite(record, skill, names[skill.path])
        ElementTree.indent(suite, level=1)
        yield f"  {ElementTree.tostring(suite, encoding='unicode')}\n".encode()
    yield b"</testsuites>\n"


def _suite(record: RunRecord, skill: SkillRecord, name: str) -> ElementTree.Element:
    suite = ElementTree.Element("testsuite", _totals(name, skill.cases))
    if len(record.run.agents) > 1:
        row = ElementTree.SubElement(suite, "properties")
        for agent, status in skill.agents.items():
            ElementTree.SubElement(row, "property", name=printable(f"agent.{agent}"), value=status)
    for case in skill.cases:
        title, path = printable(wording.case_title(record, case)), printable(skill.path)
        seconds = f"{case.duration_sec:.3f}"
        test = ElementTree.SubElement(suite, "testcase", name=title, classname=path, time=seconds)
        if case.status == "skip":
            ElementTree.SubElement(test, "skipped", message=one_line(case.reason, 500))
        elif case.status != "pass":
            message, tag = one_line(case.reason, 500), _ELEMENTS[case.status]
            element = ElementTree.SubElement(test, tag, message=message, type=case.symptom)
            element.text = printable(_failure_details(case))
        elif lines := list(filter(None, [evidence_text.scripts_ran_in(skill, case), *case.notes, case.diff])):
            ElementTree.SubElement(test, "system-out").text = printable("\n".join(lines))
    return suite


def _totals(name: str, cases: Sequence[CaseRecord]) -> dict[str, str]:
    counts = Counter(case.status for case in cases)
    return {
        "name": printable(name),
        "tests": str(len(cases)),
        "failures": str(counts["fail"]),
        "errors": str(counts["error"]),
        "skipped": str(counts["skip"]),
        "time": f"{sum(case.duration_sec for case in cases):.3f}",
    }


def _failure_details(case: CaseRecord) -> str:
    fields = {
        "blame": case.blame,
        "reason": case.reason,
        "failed": wording.shared_cause(case),
        "pending": "it gets an issue if the next run fails too" if case.pending else "",
        "not met": "; ".join(wording.unmet(case)),
        "diffs": "".join(f"\n  {line}" for line in wording.diff_lines(case, 50)),
        "command": case.command,
        "output": case.output,
        "evidence": evidence_text.evidence_unless_diff(case),
        "edit": case.diff and f"\n{case.diff}",
        "files": "".join(f"\n  {line}" for line in evidence_text.file_lines(case)),
        "notes": " ".join(case.notes),
        "run it again": case.rerun,
    }
    return "\n".join(f"{label}: {value}" for label, value in fields.items() if value)
