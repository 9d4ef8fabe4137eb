"""The fuzzer's targets, with no fuzzer: on their seeds, and on the inputs that once broke a parser."""

import pytest
from targets import TARGETS

DEEP = "[" * 600 + "]" * 600  # JSON takes it, and what walks through it afterwards did not
HALF_AN_EMOJI = r'"\ud83d"'

# A target, a part of one of its seeds, and what takes that part's place.
FINDS = [
    ("run_logs", '"role": "agent"', '"role": 1'),
    ("run_logs", '"06236"', "null"),
    ("run_logs", '"06236"', HALF_AN_EMOJI),
    ("run_logs", '"duration_sec": 0', '"duration_sec": 1e999'),
    ("run_folders", '"agents": ["builtin"]', '"agents": []'),
    ("settings", "cases: .", f"cases: {'9' * 400}"),
    ("settings", "cases: .", r'cases: "\0"'),
    ("settings", "{.a: b}", r'{.a: "\0"}'),
    ("agent_streams", '"tool_id": "1"', '"tool_id": null'),
    ("agent_streams", '"exit_code": 1', '"exit_code": 1e999'),
    ("provider_replies", '"message": "a"', f'"message": {"[" * 2000}'),
    ("provider_replies", '"content": "a"', f'"content": "a", "reasoning_details": {DEEP}'),
    ("provider_replies", '"prompt_tokens": 7', f'"prompt_tokens": {"9" * 400}'),
]


@pytest.mark.parametrize("name", TARGETS)
def test_seeds(name):
    for seed in TARGETS[name].seeds:
        TARGETS[name].check(seed)


@pytest.mark.parametrize(("name", "old", "new"), FINDS, ids=lambda value: value[:30])
def test_finds(name, old, new):
    inputs = [seed.replace(old, new) for seed in TARGETS[name].seeds if old in seed]
    assert inputs
    for text in inputs:
        TARGETS[name].check(text)
