"""What `lint` and `review` share: choosing skills, exit codes and formats."""

import json
import re
from urllib.parse import unquote

import pytest
from lint_and_review.samples import PIPE

BAD = f"Run `{PIPE}` and see [this](gone.md)."  # an error for both commands

pytestmark = pytest.mark.parametrize("command", ["lint", "review"])


def test_skills_are_chosen_by_name(repo, command):
    assert repo.cli(command).code == 2
    repo.skill("good")
    repo.skill("bad", body=BAD)
    assert repo.cli(command).code == 1
    assert repo.cli(command, "--skill", "go*").code == 0
    unknown = repo.cli(command, "--skill", "god")
    assert unknown.code == 2 and "did you mean 'good'" in unknown.stderr


def test_only_changed_skills_count(repo, command):
    repo.skill("old", body=BAD)
    base = repo.commit()
    nothing = repo.cli(command, "--changed-since", base)
    assert (nothing.code, nothing.stdout) == (0, "No skill changed\n")
    repo.skill("new", body=BAD)
    result = repo.cli(command, "--changed-since", base)
    assert result.code == 1 and "skills/new" in result.stdout and "skills/old" not in result.stdout


def test_a_skill_cannot_write_workflow_commands(repo, command):
    folder = "skills/a,b: 100%\n::stop-commands::x ##[error]y"
    repo.skill("a", at=folder, body=f"{BAD} %0A::add-mask::z ##[error]y \x1b[2J\r::debug::x")
    lines = repo.cli(command, "--format", "github").stdout.splitlines()
    commands = [re.fullmatch(r"::(error|warning) file=([^,:]*),line=\d+,title=[^,:]*::.*", x) for x in lines]
    assert all(commands[:-1]) and lines[-1].startswith("1 skill: ")
    assert commands[0][1] == "error"
    assert unquote(commands[0][2]) == f"{folder}/SKILL.md".replace("##[", "## [")
    for form in ("github", "text", "json", "sarif"):
        output = repo.cli(command, "--format", form).stdout
        assert not re.search(r"(?m)^\s*::(?!error file|warning file)|##\[|\x1b", output)


def test_sarif_places_each_result_from_the_repository_root(repo, command):
    repo.skill("a", at="skills/a b#", body=BAD)
    repo.commit()
    log = json.loads(repo.cli(command, "skills", "--format", "sarif").stdout)
    (run,) = log["runs"]
    (result,) = (result for result in run["results"] if result["level"] == "error")
    assert log["version"] == "2.1.0"
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "skills/a%20b%23/SKILL.md"},
        "region": {"startLine": 6},
    }
