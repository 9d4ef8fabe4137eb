"""Seeded property tests of the parsers and the state machines."""

import base64
import json
from contextlib import suppress
from datetime import date
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillvigil.common.domain import CheckResult, Fault, Message, Outcome, Skill, ToolUse, Transcript, Verdict
from skillvigil.common.errors import InputError
from skillvigil.common.text import cut_middle
from skillvigil.grading.judge_reply import InvalidReply, read_verdict
from skillvigil.masking import Masker, config_values
from skillvigil.parsing import parse_yaml
from skillvigil.planning.selection import assign_shards
from skillvigil.records.runlog import encode_log, read_log
from skillvigil.sandbox.output_capture import OutputCapture
from skillvigil.skills import frontmatter
from skillvigil.skills.cases import load_cases
from skillvigil.skills.overrides import Override
from skillvigil.skills.requirements import read_requirements
from skillvigil.trial.decide_verdict import decide
from skillvigil.trial.facts import Circumstances, Facts
from skillvigil.trial.missing_requirements import MissingRequirement
from skillvigil.trial.repeats import RepeatRule

WORDS = [
    *("prompt", "id", "files", "checks", "type", "expect", "assertions", "text", "cases", "evals", "output"),
    *(
        "should_trigger",
        "expected_skill",
        "metadata",
        "requires",
        "bins",
        "verdict",
        "reason",
        "criteria",
        "pass",
    ),
]
yaml_like = st.lists(
    st.sampled_from(
        [*WORDS, "---\n", ": ", "\n", "  ", "\t", "- ", "&a ", "*a", "!!int ", "<<", "? ", *"[]{}|>'\"#,\\é"]
    )
).map("".join)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(WORDS) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=4),
    max_leaves=10,
)
secrets = st.text("abcdefXYZ0123456789+/=&-_", min_size=12, max_size=60)


@given(yaml_like)
def test_any_front_matter_is_read_and_the_body_is_kept(text):
    with suppress(InputError):
        parse_yaml(text, Path("x.yml"))
    split = frontmatter.split(f"---\nname: zip\n{text}\n---\nThe body.", Path("SKILL.md"))
    assert split.body.endswith("The body.")
    read_requirements(split.fields, {})


@given(
    st.sampled_from(["cases.yml", "evals.json", "eval_queries.json"]),
    st.lists(json_values, min_size=1, max_size=3),
)
def test_every_entry_of_a_case_file_becomes_one_case(tmp_path_factory, name, entries):
    folder = tmp_path_factory.mktemp("skill")
    (folder / "evals").mkdir()
    entries = [{"prompt": "Go.", **entry} if isinstance(entry, dict) else entry for entry in entries]
    (folder / "evals" / name).write_text(json.dumps(entries))
    cases = load_cases(Skill("s", "s", folder, folder / "SKILL.md"), Override(), folder, date(2030, 1, 1), [])
    assert len({case.id for case in cases}) == len(entries) or "invalid YAML" in cases[0].problem
    assert all(case.problem or case.prompt.strip() for case in cases)


@given(json_values, st.text(max_size=20))
def test_a_reply_passes_only_if_it_says_so(value, prose):
    with suppress(InvalidReply):
        verdict = read_verdict(prose + json.dumps(value) + prose)
        assert f'"verdict": "{verdict.verdict}"' in json.dumps(value)


@given(secrets, st.text(max_size=5))
def test_a_secret_is_masked_in_every_form(secret, before):
    mask = Masker([secret])
    encoded = base64.encodebytes(f"{before}{secret}".encode()).decode()
    assert mask(f"<{secret}> <{quote(secret, safe='')}>") == "<***> <***>"
    assert len(mask(encoded)) <= len(before.encode()) * 2 + 12


@given(st.integers(0, 400), st.integers(1, 50))
def test_no_cut_leaves_a_piece_of_a_secret(padding, chunk):
    secret = "ABCDEFGHIJKLMNOP"
    data = ("." * padding + (secret + "..") * 100).encode()
    capture = OutputCapture(Masker([secret]), limit=600)
    for start in range(0, len(data), chunk):
        capture(data[start : start + chunk])
    assert not set(capture.text()) & set(secret)
    assert len(capture.text()) <= 600


@pytest.mark.parametrize(
    "line",
    [
        *("s3cr3t-value", "key=s3cr3t-value", "export KEY='s3cr3t-value'", "  token: s3cr3t-value # ours"),
        *(
            '{"user": "me", "key": "s3cr3t-value"}',
            '  "key": "s3cr3t-value",',
            "https://me:s3cr3t-value@host",
        ),
        *("machine host login me password s3cr3t-value", "//registry.example/:_authToken=s3cr3t-value"),
    ],
)
def test_the_value_in_a_credentials_file_is_found(line):
    assert "s3cr3t-value" in set(config_values(line))


@given(st.text(), st.integers(64, 200))
def test_a_cut_text_keeps_to_its_limit(text, limit):
    cut = cut_middle(text * 20, limit)
    assert len(cut.encode()) <= limit
    assert cut == text * 20 or "bytes cut" in cut


@given(
    st.lists(
        st.builds(Message, st.just("agent"), st.text())
        | st.builds(ToolUse, st.text(), st.just({}), st.text())
    )
)
def test_a_log_reads_back_as_it_was_written(tmp_path_factory, events):
    file = tmp_path_factory.mktemp("log") / "run-log.jsonl"
    transcript = Transcript(tuple(events))
    file.write_bytes(encode_log(transcript))
    assert read_log(file) == transcript


@given(st.lists(st.integers(1, 9), max_size=40), st.integers(1, 12))
def test_shards_are_balanced(weights, total):
    shards = assign_shards(weights, total)
    loads = [
        sum(w for w, s in zip(weights, shards, strict=True) if s == shard) for shard in range(1, total + 1)
    ]
    assert sum(loads) == sum(weights)
    assert max(loads) - min(loads) <= max(weights, default=0)


@given(
    st.builds(
        Facts,
        fault=st.none() | st.builds(Fault, st.sampled_from(["case", "agent", "environment"]), st.just("x")),
        judge_fault=st.none() | st.just(Fault("judge", "x")),
        checks=st.lists(st.builds(CheckResult, st.just("c"), st.booleans(), st.just("")), max_size=2).map(
            tuple
        ),
        verdict=st.none()
        | st.builds(Verdict, advisory=st.booleans(), blame=st.sampled_from(["skill", "agent", "case"])),
        symptom=st.sampled_from([None, "network-error", "auth-failure"]),
        **dict.fromkeys(
            ("slow_commands", "slow_installs", "timed_out", "quote_unproven", "checks_unproven", "crashed"),
            st.booleans(),
        ),
        workaround=st.sampled_from([None, "it was edited"]),
        missing=st.none() | st.builds(MissingRequirement),
        circumstances=st.builds(
            Circumstances,
            *[st.booleans()] * 3,
            st.sampled_from([None, Fault("agent", "it never loaded the skill")]),
        ),
    )
)
def test_no_false_alarm_and_no_false_pass(facts):
    outcome = decide(facts)
    checks_pass = all(check.passed for check in facts.checks)
    if outcome.status == "pass":
        assert checks_pass
        assert not (facts.fault or facts.judge_fault or facts.timed_out or facts.slow_commands)
        assert not (facts.workaround or (facts.missing and facts.missing.decides))
        assert facts.verdict or not facts.checks_unproven
    if outcome.blame == "skill":
        assert not (facts.fault or facts.circumstances.excuse)
        by_evidence = facts.workaround or facts.missing or facts.checks_unproven
        assert facts.slow_commands or not checks_pass or by_evidence or not facts.verdict.advisory
        assert facts.slow_commands or not (facts.missing and facts.missing.is_named)
        assert not (facts.circumstances.offline and outcome.symptom == "network-error")


@given(
    st.lists(st.sampled_from(["pass", "fail", "error", "skip"]), min_size=5, max_size=5), st.integers(0, 4)
)
def test_only_a_failure_in_every_trial_is_a_failure(statuses, confirm):
    pending = [Outcome(status, blame="skill" if status == "fail" else None) for status in statuses]
    trials = [pending.pop(0)]
    while RepeatRule(confirm).wants_another(trials):
        trials.append(pending.pop(0))
    status = RepeatRule(confirm).combine(trials)[0].status
    assert (status == "fail") == (statuses[: confirm + 1] == ["fail"] * (confirm + 1))
    assert (status == "pass") == (statuses[0] == "pass")
