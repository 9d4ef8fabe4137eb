"""The six public collections. Each error listed here was checked against its skill."""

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
TRUE_ERRORS = {
    "wshobson-agents": [
        ("on-call-handoff-patterns", 69, "missing-file"),
        ("on-call-handoff-patterns", 70, "missing-file"),
        ("sast-configuration", 173, "missing-file"),
        ("sast-configuration", 174, "missing-file"),
        ("sast-configuration", 175, "missing-file"),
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


def test_lint_reports_only_true_errors(collection):
    repo, name = collection
    findings = repo.cli("lint", name, "--format", "json").json["findings"]
    errors = [(f["path"].split("/")[-2], f["line"], f["rule"]) for f in findings if f["severity"] == "error"]
    assert errors == TRUE_ERRORS.get(name, [])


def test_review_rates_none_dangerous(collection):
    repo, name = collection
    skills = repo.cli("review", name, "--format", "json").json["skills"]
    assert len(skills) == SKILLS[name]
    assert [skill for skill in skills if skill["risk"] == "dangerous"] == []
