"""A slip in the keys that stop a skill skips it, refuses the run or warns. It is never silent."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillvigil.common.globs import GlobSet
from skillvigil.common.text import glob_matches

SETTINGS, OVERRIDES = "skillvigil.yml", "config/skill-overrides.yml"


def test_a_key_without_a_value_stops_its_skill(repo):
    settings = {"a": "skip:", "b": "skip: #123 charges a card", "c": "Side-Effects:", "d": "skip: ''"}
    settings |= {"login": "login:", "runs": "skip: false"}
    overrides = {"e": "force_skip:", "f": "category_override: {destructive: }"}
    overrides |= {"g": "test_path: search", "skills/g": "force_skip: true"}
    for name in (*settings, *"efg", "pay"):
        repo.skill(name)
    entries = "".join(f"  {name}:\n    {line}\n" for name, line in settings.items())
    repo.write(SETTINGS, f"exclude: [/skills/pay]\nskills:\n{entries}")
    repo.write(OVERRIDES, "".join(f"{name}:\n  {line}\n" for name, line in overrides.items()))
    result = repo.cli("plan", "--json")
    assert [skill["name"] for skill in result.json["skills"] if not skill["skip"]] == ["runs"]
    assert not result.stderr


def test_what_matches_nothing_is_named_whatever_the_path(repo):
    for folder in ("skills/payment", "skills/zipcode", "other/maps", "archive/old"):
        repo.skill(folder.rpartition("/")[2], at=folder)
    harmless = {f"gone-{number}": {"timeout": 5} for number in range(40)}
    stops = {"paymnt": {"skip": "pays"}, "maps": {"skip": "pays"}}
    repo.settings(exclude=["skill/payment", "archive/**", "archive/old"], skills=harmless | stops)
    repo.write(OVERRIDES, {"pay-ment": {"force_skip": True}, "maps": {"category_override": {"pays": True}}})
    repo.write("skills/payment/skillvigil.yml", {"defaults": {"side_effects": True}})
    repo.write("skills/zipcode/skillvigil.yml", {"timeout": 5})
    repo.commit()
    for path in (".", "skills"):
        lines = repo.cli("plan", path).stderr.replace("Warning: ", "").splitlines()
        assert [line.partition("; the keys")[0] for line in lines if "gone-" not in line] == [
            f"{OVERRIDES}:5: maps.category_override: ignored the key 'pays'",
            "skills/payment/skillvigil.yml: is not read, so it stops no skill; move it to PATH or above",
            "exclude: 'skill/payment' in the settings matches no folder; did you mean 'skills/payment'?",
            "skills.paymnt in the settings matches no skill; did you mean 'payment'?",
            "'pay-ment' in the overrides matches no skill; did you mean 'payment'?",
            "and 15 more",
        ]
    assert "does not apply to archive/old, which is PATH" in repo.cli("plan", "archive/old").stderr


@pytest.mark.parametrize(
    ("entry", "hint"),
    [
        ({"category_override": {"destructve": True}}, "did you mean 'destructive'?"),
        ({"side_effects": True}, "did you mean `category_override: {destructive: true}`?"),
    ],
)
def test_a_misspelt_category_is_refused(repo, entry, hint):
    repo.skill("payment")
    repo.write(OVERRIDES, {"payment": entry})
    result = repo.cli("plan")
    assert result.code == 2 and f"{OVERRIDES}:" in result.stderr and hint in result.stderr


PIECES = st.sampled_from(["a", "b", "/", "skills/of-a-team/", "*", "**/", "?", "[", "]", "[!a]", "é", "\\"])
TEXTS = st.lists(PIECES, max_size=5).map("".join)


@given(globs=st.lists(TEXTS, max_size=8), path=TEXTS)
def test_a_set_of_globs_matches_as_each_glob_does(globs, path):
    globs += [path, f"**/{path}/**", f"{path[:1]}*{path[2:]}"]
    assert GlobSet(globs).matching([path]) == [glob for glob in globs if glob_matches(path, glob)]
