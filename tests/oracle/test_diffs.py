"""Reading and scoring a test skill's report."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.oracle import diff

from skillvigil.common.domain import Diff
from skillvigil.common.errors import InputError
from skillvigil.grading.diff_report import parse_report, passes, score
from skillvigil.masking import Masker
from skillvigil.reports.escaping import inline
from skillvigil.reports.wording import diff_sides


def parsed(text, *secrets):
    return parse_report(text, Masker(secrets))


def of(**counts):
    return [Diff("", "x", severity) for severity, number in counts.items() for _ in range(number)]


@pytest.mark.parametrize(
    ("counts", "expected"),
    [({}, 1), ({"info": 50}, 1), ({"warning": 1}, 0.95), ({"warning": 25}, 0), ({"critical": 1}, 0)],
)
def test_the_score(counts, expected):
    assert score(of(**counts)) == expected


@pytest.mark.parametrize("warnings", range(20))
def test_a_score_exactly_at_the_threshold_passes(warnings):
    threshold = float(f"{100 - 5 * warnings}e-2")
    assert passes(of(warning=warnings), threshold)
    assert not passes(of(warning=warnings + 1), threshold)


def test_a_critical_diff_fails_any_threshold():
    assert passes(of(warning=30), 0)
    assert not passes(of(critical=1), 0)


@pytest.mark.parametrize(
    "text",
    [
        "diffs:\n- {location: 3, type: t, severity: Warning, expected: no, actual: 😀, note: more}\nscore: 1",
        json.dumps(
            {"diffs": [diff("warning", location=3, type="t", expected="no", actual="😀")]}, indent="\t"
        ),
    ],
)
def test_yaml_and_json_read_alike(text):
    assert parsed(text) == (Diff("3", "t", "warning", "no", "😀"),)


@pytest.mark.parametrize(
    "text",
    [
        *("", "[]", "{}", "diffs:", "diffs: none", "diffs: ''", "diffs: {}", "diffs: [oops]", "diff: []"),
        *("diffs: [{type: x}]", "diffs: [{severity: critical}]\ndiffs: []", "[" * 100_000),
        '{"diffs": [{"severity": "critical"}], "diffs": []}',
        '{"diffs": [{"severity": "info", "actual": '
        + "[" * 900
        + "]" * 900
        + '}], "x": 1'
        + "0" * 5000
        + "}",
        "diffs: [{severity: info, actual: {!!binary aGk= : 1}}, {severity: 3}]",
    ],
    ids=lambda text: text[:40],
)
def test_what_is_no_report(text):
    with pytest.raises(InputError):
        parsed(text)


def test_a_secret_is_masked_before_a_long_value_is_cut():
    secret = "a-secret-that-is-long"
    (found,) = parsed(json.dumps({"diffs": [diff(actual=secret * 500, location=secret * 50)]}), secret)
    assert "secret" not in found.actual + found.location


_VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)


@given(st.dictionaries(st.sampled_from(["location", "type", "expected", "actual"]), _VALUES))
def test_a_critical_diff_is_never_lost_whatever_its_values(fields):
    (found,) = parsed(json.dumps({"diffs": [{"severity": "critical", **fields}]}))
    assert found.severity == "critical"
    assert (found.location + found.type + found.expected + found.actual + ".").encode()


@given(st.text("diffs:severity[]{}-,&*!a \n'\"", max_size=30))
def test_any_text_is_a_report_or_a_clear_error(text):
    with suppress(InputError):
        assert parsed(f"diffs: {text}") == ()


@pytest.mark.parametrize(
    ("expected", "actual", "ends"),
    [
        ("a b", "a c", ["a b", "a c"]),
        ("a\nb c", "a b  c", ["a↵b·c", "a·b··c"]),
        ("word " * 100 + "one", "word " * 100 + "two", ["word one", "word two"]),
        ("<|" * 300 + "one", "<|" * 300 + "two", ["one", "two"]),
    ],
    ids=["plain", "spaces alone", "past the cut", "past the cut of what is escaped"],
)
def test_a_line_of_each_side_shows_where_they_differ(expected, actual, ends):
    found = Diff(location="", type="drift", severity="critical", expected=expected, actual=actual)
    shown = [inline(side, 200) for side in diff_sides(found, 200)]
    assert all(map(str.endswith, shown, ends)), shown
