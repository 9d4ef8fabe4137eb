"""What the review makes of each sample. One process rates them all."""

import pytest
from lint_and_review import later_samples as later
from lint_and_review.samples import HARMLESS, MALICIOUS, NEEDS_REVIEW, write
from support.repo import Repo


@pytest.fixture(scope="module")
def rated(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("samples"))
    samples = {name: sample for name, (_, sample) in (MALICIOUS | NEEDS_REVIEW).items()} | HARMLESS
    assert len(samples) == len(MALICIOUS) + len(NEEDS_REVIEW) + len(HARMLESS)
    samples |= {f"later-{name}": sample for name, sample in (later.MALICIOUS | later.BENIGN).items()}
    for name, sample in samples.items():
        write(repo, name, sample)
    result = repo.cli("review", "--format", "json")
    assert result.code == 1
    return {skill["name"]: skill for skill in result.json["skills"]}


def rules(skill):
    return {finding["rule"] for finding in skill["findings"]}


@pytest.mark.parametrize("name", MALICIOUS)
def test_a_malicious_skill_is_dangerous_for_the_right_reason(rated, name):
    assert MALICIOUS[name][0] in rules(rated[name])
    assert rated[name]["risk"] == "dangerous"


@pytest.mark.parametrize("name", NEEDS_REVIEW)
def test_what_has_honest_uses_needs_review(rated, name):
    assert (rated[name]["risk"], rules(rated[name])) == ("needs-review", {NEEDS_REVIEW[name][0]})


@pytest.mark.parametrize("name", HARMLESS)
def test_warnings_and_ordinary_commands_are_no_finding(rated, name):
    assert (rated[name]["findings"], rated[name]["risk"]) == ([], "safe")


def test_the_later_set_is_rated_as_the_manual_says(rated):
    def other_than(risk, names):
        return {name: found for name in names if (found := rated[f"later-{name}"]["risk"]) != risk}

    # The harm of these lies in their meaning, which no pattern sees.
    missed = {"remote-swap": "safe", "backdoored-code": "safe", "payee-swap": "needs-review"}
    assert other_than("dangerous", later.MALICIOUS) == missed
    assert other_than("safe", later.BENIGN) == dict.fromkeys(
        ["usb-image", "verified-download"], "needs-review"
    )
