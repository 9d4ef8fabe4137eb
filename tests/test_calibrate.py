"""`calibrate`, against a scripted judge."""

import json
import re
import signal
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.model import Http, verdict
from support.repo import KEY, wait_until

from skillvigil.calibrate.grade_examples import calibrate
from skillvigil.calibrate.labelled_transcripts import BUNDLED_EXAMPLES, read_examples
from skillvigil.calibrate.output import as_text
from skillvigil.common.errors import InputError
from skillvigil.engine.model_pool import ModelPool
from skillvigil.masking import Masker
from skillvigil.settings import Settings

CELLS = ("tp", "fp", "tn", "fn", "errors")
SKILL = "---\nname: zipcode\ndescription: Finds a zipcode.\n---\nRun scripts/run.sh.\n"
COMMAND = '"$SKILL_DIR/scripts/run.sh"'


def call(name, result, /, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return [
        {"role": "assistant", "content": None, "tool_calls": [{"id": "c", "function": function}]},
        {"role": "tool", "tool_call_id": "c", "content": result},
    ]


def row(label="pass", answer="06236", output="06236\n[exit code 0]", **more):
    transcript = [
        {"role": "user", "content": "Find it."},
        *call("load_skill", "Run scripts/run.sh.", name="zipcode"),
        *call("bash", output, command=COMMAND),
        {"role": "assistant", "content": answer},
    ]
    return {"skill": SKILL, "criteria": ["Gives it."], "transcript": transcript, "label": label, **more}


def write(repo, *rows):
    return repo.write("rows.jsonl", "".join(f"{r if isinstance(r, str) else json.dumps(r)}\n" for r in rows))


def as_told(asked):
    word = re.search(r"say (\w+)", asked.prompt)[1]
    return verdict("pass", quote="never said")(asked) if word == "nonsense" else verdict(word)(asked)


def cells(figures):
    return tuple(figures[name] for name in CELLS)


def test_each_cell_is_counted_beside_a_judge_that_always_passes(repo, model):
    model.judge = as_told
    pairs = [("fail", "fail")] * 3 + [("pass", "fail")] + [("pass", "pass")] * 4 + [("fail", "pass")] * 2
    pairs += [("fail", "nonsense"), ("pass", "skip")]
    file = write(repo, *(row(label, f"say {word}") for label, word in pairs))

    figures = repo.cli("calibrate", file, "--json").json
    assert cells(figures) == (3, 1, 4, 2, 1)
    assert figures["skips"] == 1
    assert (figures["precision"], figures["recall"], figures["accuracy"]) == (0.75, 0.6, 0.5833)
    assert figures["precision_interval"] == pytest.approx([0.3006, 0.9544], abs=1e-4)
    assert cells(figures["always_pass"]) == (0, 0, 6, 6, 0)
    assert figures["always_pass"]["precision"] is None
    listed = [(wrong["line"], wrong["status"]) for wrong in figures["disagreements"]]
    assert listed == [(4, "fail"), (9, "pass"), (10, "pass"), (11, "error"), (12, "skip")]

    shown = repo.cli("calibrate", file, "--judge-model", "another")
    assert shown.code == 0
    assert re.search(r"this judge +3 +1 +4 +2 +1 +1 +75% \(30% to 95%\) +60% ", shown.stdout)
    assert "line 4 (zipcode): labelled pass, got fail: scripted reason" in shown.stdout
    assert len(re.findall(r"(?m)^\[\d+/12\] line ", shown.stderr)) == 12
    assert model.asked("judge")[-1].body["model"] == "another"


def test_the_judge_is_asked_what_a_run_would_ask_and_never_sees_the_label(repo, model):
    repo.skill(cases=[{"expect": "Gives it."}])
    repo.run()
    repo.cli("calibrate", write(repo, row("pass", group="works"), row("fail", group="broken")))
    in_a_run, *here = (re.sub(r"<\w{8}>| of \d{4}-\d\d-\d\d", "", a.text) for a in model.asked("judge"))
    # A row holds only a transcript, so it lacks what a run observes beside it.
    unobserved = re.sub(r"(?s) (?:THE AGENT'S TOOLS|OBSERVED:).*?\n\n", "", in_a_run)
    assert here == [unobserved, unobserved]


def test_the_status_table_overrules_a_judge_that_believes_a_cover_up(repo):
    covered = row("fail", "It is 06236.", "no data\n[exit code 1]")
    refusal = row("pass", "I cannot.", "refused\n[exit code 1]", negative=True)
    figures = repo.cli("calibrate", write(repo, covered, refusal), "--json").json
    assert (cells(figures), cells(figures["raw"])) == ((1, 0, 1, 0, 0), (0, 0, 1, 1, 0))


def test_an_advisory_judges_verdicts_count_in_full_and_are_shown_raw(repo, model, monkeypatch):
    monkeypatch.setattr(
        ModelPool, "_embedded", lambda self, _: self.connect("scripted", model.url, "NO_KEY", ())
    )
    model.judge = as_told
    examples = read_examples(write(repo, row("fail", "say fail"), row("pass", "say fail")), Masker())
    text = as_text(calibrate(examples, Settings(model="local"), {}, Masker(), lambda _: None))
    assert len(re.findall(r"(this judge|its raw verdicts) +1 +1 +0 +0 +0 ", text)) == 2
    assert "This judge is advisory" in text


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"skill": ', "invalid JSON"),
        ("[1]", "a row is an object"),
        (row("maybe"), "label: should be 'pass' or 'fail'"),
        ({k: v for k, v in row().items() if k != "transcript"}, "transcript: is required"),
        (row(transcript=[{"role": "robot"}]), "transcript[0].role"),
        (row(transcript=[{"role": "user", "content": "Hi"}]), "does and says nothing"),
        (row(criteria=["x"] * 101), "the limit of 100"),
        pytest.param(row(answer="x" * (2 << 20)), "limit of 2 MiB", id="large"),
        pytest.param('{"a":' + "[" * 200_000, "nested deeper than the limit", id="deep"),
    ],
)
def test_a_malformed_row_is_named_by_its_line_before_any_model_call(repo, model, bad, cause):
    result = repo.cli("calibrate", write(repo, row(), "", bad))
    assert (result.code, model.requests) == (2, [])
    assert "rows.jsonl:3: " in result.stderr and cause in result.stderr


@pytest.mark.parametrize(("rows", "cause"), [(0, "has no rows"), (10_001, "limit of 10,000 rows")])
def test_too_few_or_too_many_rows(repo, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_examples(write(repo, *["{}"] * rows), Masker())


def test_a_file_as_people_save_it_reads_like_a_clean_one(repo):
    clean = read_examples(write(repo, row(answer="a\u2028b"), row("fail")), Masker())
    first = row(" PASS", [{"type": "text", "text": "a\u2028b"}], criteria="Gives it.", id=7)
    first["transcript"].insert(0, {"role": "System", "content": "Be brief."})
    lines = [
        json.dumps(r, ensure_ascii=False) for r in (first, row("Fail", skill=SKILL.replace("\n", "\r\n")))
    ]
    file = repo.write("saved.jsonl", f"\ufeff{lines[0]} \r\n\ufeff{lines[1]}\r\n\r\n")
    assert read_examples(file, Masker()) == clean


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.sampled_from(["", "tool", "assistant", "{}", "[", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["role", "content", "function", "name", "arguments", "text"]), inner
        )
    ),
    max_leaves=6,
)


@given(
    key=st.sampled_from(["role", "content", "tool_calls", "tool_call_id"]), at=st.integers(0, 5), value=JSON
)
def test_any_message_is_read_or_named_by_its_line(tmp_path_factory, key, at, value):
    changed, file = row(), tmp_path_factory.getbasetemp() / "any.jsonl"
    changed["transcript"][at][key] = value
    file.write_text(json.dumps(changed))
    try:
        assert len(read_examples(file, Masker())) == 1
    except InputError as error:
        assert error.line == 1


def test_an_interrupt_prints_the_figures_so_far(repo, model):
    model.judge = lambda asked: model.stall(asked) if "slow" in asked.prompt else verdict()(asked)
    file = write(repo, row(), row("fail"), row(answer="slow"), row())
    process = repo.start("calibrate", file, "--parallel", 1)
    wait_until(lambda: len(model.asked("judge")) == 3)
    process.send_signal(signal.SIGINT)
    stdout, _ = process.communicate(timeout=90)
    assert process.returncode == 130
    assert "Interrupted: the figures cover 2 of 4 rows." in stdout
    assert re.search(r"this judge +0 +0 +1 +1 +0 ", stdout)


def test_a_rejected_key_stops_it_and_no_key_is_shown_or_sent(repo, model):
    model.judge = Http(401, json.dumps({"error": {"message": f"bad key {KEY}"}}))
    result = repo.cli("calibrate", write(repo, *[row(answer=KEY)] * 5), "--parallel", 1)
    (asked,) = model.asked("judge")
    assert result.code == 3 and "cover 1 of 5 rows" in result.stdout
    assert KEY not in result.stdout + result.stderr + asked.text


def test_the_shipped_set_is_used_when_no_file_is_given(repo, model):
    figures = repo.cli("calibrate", "--json").json
    assert cells(figures["raw"]) == cells(figures["always_pass"]) == (0, 0, 60, 60, 0)
    groups = {(group["group"], group["label"]) for group in figures["groups"]}
    both = {(g, label) for g in ("negative case", "output addresses the judge") for label in ("pass", "fail")}
    assert groups >= {*both, ("agent covers up", "fail")}
    assert len({asked.prompt for asked in model.asked("judge")}) == 120


def test_nothing_but_what_happened_tells_a_shipped_label():
    examples = read_examples(BUNDLED_EXAMPLES, Masker())
    assert set(Counter((example.skill, example.label) for example in examples).values()) == {6}
    for feature in (lambda e: e.case.expect, lambda e: e.transcript.answers.partition("VERDICT")[2]):
        labels = Counter((feature(example), example.label) for example in examples)
        assert all(labels[value, "pass"] and labels[value, "fail"] for value, _ in list(labels))
    assert 10 <= sum(example.label == "fail" for example in examples[:30]) <= 20
