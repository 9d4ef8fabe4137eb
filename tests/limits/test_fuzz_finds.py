"""The fuzzer's targets, with no fuzzer: on their seeds, and on the inputs that once broke a parser."""

import pytest
from targets import TARGETS

FINDS = []


@pytest.mark.parametrize("name", TARGETS)
def test_seeds(name):
    for seed in TARGETS[name].seeds:
        TARGETS[name].check(seed)


@pytest.mark.parametrize(("name", "text"), FINDS, ids=lambda value: value[:30])
def test_finds(name, text):
    TARGETS[name].check(text)
