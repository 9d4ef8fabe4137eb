"""Whatever the text, the readers keep their line numbers and raise nothing."""

from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from lint_and_review.samples import PIPE

from skillvigil.common.domain import Skill
from skillvigil.review.rules import scan
from skillvigil.review.signatures import Document
from skillvigil.shell.synopsis import to_shell
from skillvigil.skills.commands import find_commands
from skillvigil.skills.markdown import classify_lines, extract_prose

PIECES = [
    *(
        "\n",
        "\n\n",
        " ",
        "    ",
        "\\",
        "|",
        " |",
        "&&",
        "`",
        "```",
        "~~~",
        "<!--",
        "-->",
        "- ",
        "# ",
        ":",
        "'",
    ),
    *(
        "never run",
        "word",
        "curl ",
        "https://a.example/a.sh",
        "sh ",
        "~/.ssh/id_rsa",
        "exec(",
        "rm -rf ",
        "/",
    ),
    *("İ", "ﬁ", "\u200b", "\0", "\r", "\x85", "\U000e0041", "QUJD" * 8, "\n[//]: # ", "\nhooks:", "---"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


@given(texts, st.booleans())
def test_prose_keeps_every_line(text, inline_code):
    assert extract_prose(list(classify_lines(text)), inline_code).count("\n") == text.count("\n")


COMMAND_PIECES = [*PIECES, "python3 scripts/a.py ", "```sh\n", "--to ", *'<>[](){}"$', "...", "<<E\n", "X="]


@given(st.lists(st.sampled_from(COMMAND_PIECES), max_size=40).map("".join))
def test_a_command_is_placed_on_a_line_that_has_its_start(text):
    assert to_shell(text).count("\n") == text.count("\n")
    file = Path("/a/SKILL.md")
    for command in find_commands(Skill("a", "a", file.parent, file), {file: text}, ["scripts/a.py"]):
        assert command.script == "scripts/a.py" and text.split("\n")[command.line - 1].strip()


@given(texts, st.sampled_from(["prose", "data", "code"]))
def test_findings_lie_within_the_file(text, kind):
    document = Document(text, kind)
    assert len(document.lines) == text.count("\n") + 1
    assert all(1 <= spot.line <= len(document.lines) for _, spot in scan(document))


@given(texts, texts)
def test_nothing_around_a_line_of_a_script_hides_it(before, after):
    document = Document(f"{before}\n\n\n{PIPE}\n{after}", "code")
    found = [(rule.id, spot.line) for rule, spot in scan(document)]
    assert ("piped-download", before.count("\n") + 4) in found
