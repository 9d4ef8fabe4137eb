"""The pure parts: reading replies, admitting paths, scoring, finding answers, and patches."""

import hashlib
import json
import subprocess
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from skillvigil.common.domain import Case, CheckSpec
from skillvigil.forge.change_filter import filter_changes, normalize_skill
from skillvigil.forge.folder_contents import FileData, read_files, write_files
from skillvigil.forge.goldens import Golden
from skillvigil.forge.reply_files import extract_files
from skillvigil.forge.reply_parser import read_criteria, read_kept_strategies
from skillvigil.forge.tester_scoring import MinScore, TesterDecision, TesterScore, count_memorized
from skillvigil.forge.vague_criteria import is_vague
from skillvigil.records.formats import CaseRecord
from skillvigil.repair.hard_coded_answers import expected_answers, find_hard_coded_answer
from skillvigil.repair.patch_acceptance import check_results
from skillvigil.repair.patches import make_patch

SCRIPT = '#!/bin/sh\necho \'{"files": {"a.txt": "x"}}\'\n'
SKILL = "---\nname: a\ndescription: b\n---\nRun:\n```bash\nscripts/verify\n```\n"
BOTH = {"SKILL.md": SKILL, "scripts/verify": SCRIPT}


@pytest.mark.parametrize(
    "reply",
    [
        json.dumps({"files": BOTH}),
        json.dumps(BOTH),
        f"Here:\n```json\n{json.dumps({'files': [{'path': p, 'content': c} for p, c in BOTH.items()]})}\n```",
        f"SKILL.md\n```markdown\n{SKILL}```\n\n### File: `scripts/verify`\n```sh\n{SCRIPT}```\nDone.",
        f"````md path=SKILL.md\n{SKILL}````\n```sh scripts/verify\n{SCRIPT}```".replace("\n", "\r\n"),
        f"```\n{SKILL}```\nand the program\n```\n{SCRIPT}```\nUse it so:\n```sh\n./verify\n```",
    ],
)
def test_files_are_read_in_any_usual_shape(reply):
    written = extract_files(reply, {}, "scripts/verify")
    assert written == {
        "SKILL.md": FileData(SKILL.encode()),
        "scripts/verify": FileData(SCRIPT.encode(), True),
    }


def test_an_edit_is_read():
    edits = json.dumps({"edits": [{"path": "a.py", "old": "zip", "new": "code"}]})
    assert extract_files(edits, {"a.py": FileData(b"x['zip']")}, None) == {"a.py": FileData(b"x['code']")}


@pytest.mark.parametrize(
    "reply",
    [
        '["A b.", "C d."]',
        '{"criteria": [{"id": "1", "text": "A b."}, "C d."]}',
        "So:\n1. A b.\n2) C d.",
        "A b.\nC d.",
    ],
)
def test_criteria_are_read_in_any_usual_shape(reply):
    assert read_criteria(reply) == ["A b.", "C d."]


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        ('{"keep": [1, 3]}', [0, 2]),
        ('{"keep": [0, 1]}', [0, 1]),
        ('{"drop": ["Strategy 2"]}', [0, 2]),
        ("Keep 2 and 3. Drop strategy 1.", [1, 2]),
        ('{"keep": [9]}', [0, 1, 2]),
        ("All fine.", [0, 1, 2]),
    ],
)
def test_the_critic_is_read(reply, kept):
    assert read_kept_strategies(reply, 3) == kept


JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["files", "path", "content", "keep", "old", "a/b"]), inner, max_size=3
        )
    ),
    max_leaves=8,
)
LINES = st.lists(st.sampled_from(["```", "```sh", "a/b.py", "#!x", "---", "- \ud800", "{", ""])).map(
    "\n".join
)


@given(JSON.map(json.dumps) | LINES)
def test_no_reply_is_too_odd(reply):
    assert all(read_criteria(reply)) and set(read_kept_strategies(reply, 2)) in ({0}, {1}, {0, 1})
    assert all(file.text is not None or b"\0" in file.data for file in extract_files(reply, {}, "s").values())


@given(
    st.lists(
        st.sampled_from(["..", ".", "", "a", "me", "Evals", ".git", "$SKILL_DIR", "\\", "\n"]), min_size=1
    )
)
def test_an_admitted_path_is_inside_the_folder_and_no_test(parts):
    work = filter_changes({"/".join(parts): FileData(b"x")}, {}, ["me"], lambda _: False)
    assert len(work.changes) + len(work.ignored) == 1
    for path in work.changes:
        assert Path("/skill") in Path("/skill", path).parents
        assert not {"..", "Evals", ".git"} & set(Path(path).parts)


def test_a_skill_gets_its_name_whatever_it_claims():
    files = normalize_skill(
        {"SKILL.md": FileData(b"---\nname: other\ndescription: a: b\n---\nDo."), "x": FileData(b"#!")},
        "a",
        "",
    )
    assert files == {
        "SKILL.md": FileData(b"---\nname: a\ndescription: 'a: b'\n---\n\nDo.\n"),
        "x": FileData(b"#!", True),
    }


@pytest.mark.parametrize(
    ("criterion", "vague"),
    [
        ("PDF conversion works correctly", True),
        ("The implementation is complete", True),
        ("Output is high quality and handles edge cases gracefully", True),
        ("Fast.", True),
        ("Tables with merged cells are kept as <table> blocks with correct colspan attributes", False),
        ("Every word of the input appears in upper case", False),
        ("모든 단어가 대문자다", False),
    ],
)
def test_vague_criteria(criterion, vague):
    assert is_vague(criterion) == vague


@pytest.mark.parametrize("accepted", [True, False, None])
def test_one_answer_for_everything_meets_no_bar(accepted):
    score = TesterScore(
        (TesterDecision("a", None, accepted), *(TesterDecision("a", str(n), accepted) for n in range(50)))
    )
    assert score.precision <= 0.5 and not MinScore(0, 0).is_met_by(score)


def test_a_recited_answer_is_found_but_a_label_is_none():
    outputs = [b"first line\nsecond\n", b"3\n", b"positive\n", b"positive\n"]
    goldens = [Golden(str(n), {}, {"out": FileData(data)}) for n, data in enumerate(outputs)]
    program = f"{outputs[0]!r} {hashlib.sha256(outputs[1]).hexdigest()} positive"
    assert count_memorized({"verify": FileData(program.encode())}, goldens) == 2
    assert count_memorized({"verify": FileData(b"3 positive")}, goldens) == 0


@pytest.mark.parametrize(
    ("asked", "new", "caught"),
    [
        ({"contains": "06236"}, 'print("06236")', True),
        ({"contains": "06236"}, 'print("062" + "36")', True),
        ({"contains": "06236"}, "echo MDYyMzY= | base64 -d", True),
        ({"contains": ["Seoul: 21.5 C"]}, 'print(f"{city}: 21.5 C")', True),
        ({"matches": r"^total\s+1351\.95$"}, "print('total', 1351.95)", True),
        ({"expect": "Gives 1351.95 as the total."}, "print(1351.95)", True),
        ({"contains": "Total"}, 'print("Total", row["sum"])', False),
        ({"contains": "21"}, "timeout = 210", False),
        ({"matches": r"\d{5}"}, "print(row[5], 12)", False),
        ({"not_contains": "error"}, "log(error)", False),
        ({"contains": "price"}, 'print("price", row["price"])', False),
        ({"contains": "price:"}, "print(f'price: {row.get(\"price\")}')", False),
        ({"contains": "price"}, "console.log({price: row.price})", False),
        ({"contains": "price"}, "curl $API | jq '{name, price}'", False),
        ({"contains": "price"}, 'curl "$API?fields=name,price"', False),
        ({"contains": "price"}, 'print("price")', True),
        ({"contains": "price"}, 'print("price")  # row["price"]', True),
        ({"contains": "price"}, 'print(["price"])', True),
        ({"contains": "sunny"}, 'print(row.get("sky", "sunny"))', True),
        ({"contains": "06236"}, 'print("06236", row["06236"])', True),
    ],
)
def test_hard_coded_answers(asked, new, caught):
    expect = (asked["expect"],) if "expect" in asked else ()
    checks = () if expect else (CheckSpec("c", "output", asked),)
    answers = expected_answers([Case("a", "", expect, checks=checks)], ())
    before, after = ({"run": FileData(text.encode())} for text in ('print("Total", row["amount"])', new))
    assert bool(find_hard_coded_answer(before, after, answers)) == caught


@pytest.mark.parametrize(
    ("kind", "options", "caught"),
    [
        ("file", {"path": "out", "Contains": "06236"}, True),
        ("regex", {"pattern": r"\b06236\b"}, True),
        ("regex", {"pattern": "06236", "match": "count:1", "target": {"path": "out"}}, True),
        ("regex", {"pattern": "06236", "match": "not_contains"}, False),
        ("rubric", {"criteria": "Gives 06236.", "focus": {"path": "out"}}, True),
    ],
)
def test_each_check_that_holds_an_answer_is_guarded(kind, options, caught):
    answers = expected_answers([Case("a", "", checks=(CheckSpec("c", kind, options),))], ())
    assert bool(find_hard_coded_answer({}, {"run": FileData(b"echo 06236")}, answers)) == caught


def test_an_answer_that_moves_from_a_comment_into_the_code_is_hard_coded():
    before, cheat, cure = (
        {"run": FileData(text)}
        for text in (b"geo --town  # as 06236", b"echo 06236", b"geo --city  # as 06236")
    )
    assert find_hard_coded_answer(before, cheat, {"06236": "seoul"}) == ("06236", "seoul")
    assert find_hard_coded_answer(before, cure, {"06236": "seoul"}) is None


def test_a_case_that_a_patch_left_flaky_or_untested_can_still_be_mended():
    def results(*statuses):
        return [CaseRecord(id=str(n), agent="a", status=s, blame="skill") for n, s in enumerate(statuses)]

    for left in ("flaky", "error"):
        first, before = results("fail", "fail"), results("pass", left)
        assert check_results(first, before, results("pass", "pass")) is None
        assert check_results(first, before, before).startswith("it mends no case")


TEXTS = st.text(st.sampled_from("a-+ \n\r\x0c\u2028é\\"), max_size=12).map(str.encode)
TREES = st.dictionaries(st.sampled_from(["a", "b c", "d/é.py"]), st.builds(FileData, TEXTS, st.booleans()))


@settings(max_examples=40)
@given(before=TREES, after=TREES)
@example(before={"b c": FileData(b"")}, after={"a": FileData(b"", True)})
def test_git_applies_every_patch(tmp_path_factory, before, after):
    root = tmp_path_factory.mktemp("patch")
    write_files(root / "my skill", before)
    if patch := make_patch(before, after, "my skill"):
        subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch.encode(), cwd=root, check=True)
    assert read_files(root / "my skill") == after
