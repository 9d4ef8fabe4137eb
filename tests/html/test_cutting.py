"""How the page's long texts are shortened."""

import re

from hypothesis import given
from hypothesis import strategies as st

from skillvigil.common.text import cut_middle
from skillvigil.reports.html.cutting import cut_between_lines


@given(st.integers(1, 3000), st.integers(0, 40), st.integers(600, 9000), st.integers(600, 9000))
def test_lines_stay_whole_and_the_count_covers_an_earlier_cut(many, width, first_limit, limit):
    lines = [f"{number} {'a' * width}." for number in range(many)]
    text = "\n".join(lines)

    parts = re.split(
        r"\n\[\.\.\. ([\d,]+) bytes cut \.\.\.\]\n", cut_between_lines(cut_middle(text, first_limit), limit)
    )

    assert set("\n".join(parts[::2]).split("\n")) <= set(lines)
    assert sum(map(len, parts[::2])) + sum(int(n.replace(",", "")) for n in parts[1::2]) == len(text)


def test_a_cut_inside_one_long_line_is_marked():
    assert re.fullmatch(r"é+…\n\[.*\]\n…é+", cut_between_lines("é" * 5000, 4000))
