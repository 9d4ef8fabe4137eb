"""The six public collections. Each dead link listed here was checked against its skill."""

import tarfile

import pytest
from support.repo import SHARED, Repo

SKILLS = {
    "googleworkspace-cli": 92,
    "k-skill": 84,
    "k-skill-stubs": 118,
    "marketingskills": 48,
    "superpowers": 14,
    "wshobson-agents": 181,
}
DEAD_LINKS = {  # to other skills, so they are warnings
    "wshobson-agents": [
        ("on-call-handoff-patterns", 69, "missing-mention"),
        ("on-call-handoff-patterns", 70, "missing-mention"),
        ("sast-configuration", 173, "missing-mention"),
        ("sast-configuration", 174, "missing-mention"),
        ("sast-configuration", 175, "missing-mention"),
    ]
}


@pytest.fixture(scope="module", params=SKILLS)
def collection(request, tmp_path_factory):
    archive = SHARED / "corpus" / f"{request.param}.tar.gz"
    if not archive.exists():
        pytest.skip(f"{archive.name} is not here")
    repo = Repo(tmp_path_factory.mktemp("collection"))
    with tarfile.open(archive) as tar:
        tar.extractall(repo.root, filter="data")
    return repo, request.param


def test_lint_reports_no_error_and_warns_of_dead_links(collection):
    repo, name = collection
    findings = repo.cli("lint", name, "--format", "json").json["findings"]
    assert [f for f in findings if f["severity"] == "error"] == []
    places = {(f["path"].split("/")[-2], f["line"], f["rule"]) for f in findings}
    assert places >= set(DEAD_LINKS.get(name, []))


def test_review_rates_none_dangerous(collection):
    repo, name = collection
    skills = repo.cli("review", name, "--format", "json").json["skills"]
    assert len(skills) == SKILLS[name]
    assert [skill for skill in skills if skill["risk"] == "dangerous"] == []
