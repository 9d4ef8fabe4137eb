"""Every file that a user writes, in the forms that people, editors and systems give it."""

import pytest
from input_files.compare_forms import REFUSED, SAME, expected, outcomes, table
from input_files.formats import FORMATS
from support.repo import PROJECT


@pytest.mark.parametrize("kind", FORMATS, ids=lambda kind: kind.name.replace("`", ""))
def test_a_form_reads_like_the_clean_file_or_is_refused_with_its_cause(kind, tmp_path):
    found = outcomes(kind, tmp_path)
    wrong = [
        f"{form.name}: {outcome}: {seen}" for form, outcome, seen in found if outcome not in (SAME, REFUSED)
    ]
    assert not wrong, "\n\n".join(wrong)


def test_no_form_is_counted_twice():
    for kind in FORMATS:
        assert len({form.name for form in kind.forms}) == len(kind.forms), kind.name


def test_the_manual_has_these_counts():
    assert table({kind.name: expected(kind) for kind in FORMATS}) in (PROJECT / "docs/limits.md").read_text()
