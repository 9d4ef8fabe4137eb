"""Alerts that need several runs or the repository's files, through the CLI."""

import json
import shutil

import pytest
from support.alerts import made_skills
from support.github_stub import REPO
from support.repo import PROJECT
from support.results import record

from skillvigil.planning.code_owners import SkillOwners
from skillvigil.records.codec import encode
from skillvigil.records.history import attach_history
from skillvigil.records.state_folder import StateFolder
from skillvigil.reports import markdown, terminal

FINDS = [{"id": "finds", "checks": [{"type": "output", "contains": "06236"}]}]


@pytest.fixture
def day(hub, repo):
    """Runs with a state folder, and publishes."""

    def day(env=None):
        run = repo.run("--state", repo.base / "state", "--confirm", 0, env=env)
        published = repo.cli("publish", run.out, "--repo", REPO, "--create-issues", env=hub.env)
        assert published.code == 0, published.stderr
        return run

    return day


def test_a_lost_key_is_listed_for_its_owners_until_it_is_back(hub, repo, day):
    repo.skill(cases=FINDS)
    repo.settings(owners=True, defaults={"env": {"required": ["ZIP_KEY"]}})
    repo.write(".github/CODEOWNERS", "* @acme/all\n/skills/zipcode/ @acme/post\n")
    key = {"ZIP_KEY": "a-long-enough-secret"}
    day(key)
    assert [(day().code, len(hub.issues)) for _ in range(2)] == [(3, 0), (3, 0)]

    run = day()
    (issue,) = hub.open
    assert {"name": "severity:untested"} in issue["labels"]
    assert all(text in issue["body"] for text in ("**zipcode**", "untested since 2", "ZIP", "What to do"))
    assert issue["body"].count("@acme") == issue["body"].count("Owners: @acme/post") == 1
    for report in (run.stdout, (run.out / "summary.md").read_text()):
        assert "untested since 2" in report and "trend ✓···" in report

    day(key)
    assert (hub.open, hub.all_comments) == ([], [])


def test_the_issues_and_state_of_an_earlier_release_carry_on(hub, repo, day):
    """It left three issues for one shared file, a dismissed one and an outage."""
    fixture = PROJECT / "tests/fixtures/issues-format-1"
    hub.issues = json.loads((fixture / "issues.json").read_text())
    shutil.copytree(fixture, repo.base / "state")
    repo.write("lib/find.py", "raise KeyError('code')")
    for name in ("zip", "map", "bus"):
        repo.skill(name, 'python3 "$SKILL_DIR/../../lib/find.py"', FINDS)
    repo.skill("muted", "echo 0", FINDS)
    repo.commit()

    run = day()
    assert run.skills["zip"]["cases"][0]["shared_file"] == "lib/find.py"
    assert ([issue["number"] for issue in hub.open], len(hub.issues)) == ([1, 2, 4], 5)

    for name in ("zip", "map", "bus", "muted"):
        repo.skill(name, cases=FINDS)
    day()
    assert (hub.open, len(hub.issues)) == ([], 5)


def test_a_shard_that_dies_in_every_run_is_listed(hub, repo):
    state, runs = ("--state", repo.base / "state"), repo.base / "runs"
    for minute in (2, 4, 6):
        plan = record({"zip": "error", "map": "error"}, minute, provisional=True)
        for name, run in {"plan": plan, "shard": record({"map": "pass"}, minute + 1)}.items():
            repo.write(runs / name / "results.json", encode(run))
        assert repo.cli("remember", runs, *state).code == 0
    assert repo.cli("publish", runs, "--repo", REPO, "--create-issues", *state, env=hub.env).code == 0

    (issue,) = hub.open
    assert "**zip**" in issue["body"] and "**map**" not in issue["body"]


def test_a_pending_failure_shows_in_the_reports(tmp_path):
    folder = StateFolder(tmp_path)
    run = record(made_skills({"zip": "host"}), 1)
    folder.add_runs(record(made_skills({"zip": "pass"})), run)
    run = attach_history(run, folder.state)

    for report in (terminal.render(run), "\n".join(markdown.parts(run))):
        assert all(
            text in report for text in ("1 trial; pending", "1 failure pending", "api.example.com:443")
        )


def test_a_list_of_400_hostile_names_fits_and_closes(hub, publish):
    paths = [f"skills/@team <!-- {'x' * 40} {number}" for number in range(400)]
    publish(made_skills(dict.fromkeys(paths, "file")))
    (issue,) = hub.issues
    assert issue["title"] == "[auto-qa] skills fail in lib/helper.py" and "400 skills" in issue["body"]
    assert "@team" not in issue["body"] and issue["body"].count("<!--") == 2

    publish(made_skills(dict.fromkeys(paths, "pass")))
    assert hub.open == []


def test_owners_come_from_the_last_valid_line_that_matches(tmp_path):
    lines = ["* @all", "zip/ @post a@example.com # not @them", "[broken @nobody", "/skills/free/"]
    (tmp_path / "CODEOWNERS").write_text("\n".join(lines))
    owners = SkillOwners(tmp_path)
    found = [owners.of(f"skills/{name}/SKILL.md") for name in ("zip", "map", "free")]
    assert found == [("@post",), ("@all",), ()]
