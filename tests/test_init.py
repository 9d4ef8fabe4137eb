import re

import pytest
import yaml

WORKFLOW = ".github/workflows/skillvigil.yml"
CALLS_QA = "jobs:\n  qa:\n    uses: a/b/.github/workflows/qa.yml@v1\n"


def call(repo):
    return yaml.safe_load((repo.root / WORKFLOW).read_text())["jobs"]["qa"]


def test_writes_a_caller_with_its_triggers_and_settings_that_change_nothing(repo):
    repo.skill()
    before = repo.plan()

    result = repo.cli("init")

    assert result.code == 0
    assert f"Wrote {WORKFLOW}\nWrote skillvigil.yml\n" in result.stdout
    triggers = yaml.safe_load((repo.root / WORKFLOW).read_text())[True]
    assert list(triggers) == ["schedule", "pull_request", "merge_group", "workflow_dispatch"]
    assert triggers["schedule"][0]["cron"].split()[2] == "*/3"
    assert list(triggers["workflow_dispatch"]["inputs"]) == ["skill"]
    assert repo.plan() == before


def test_the_settings_are_valid_with_every_line_switched_on(repo):
    for name in ("stock-search", "book-a-table"):
        repo.skill(name)
    repo.cli("init")
    examples = (repo.root / "skillvigil.yml").read_text().partition("\n\n")[2]
    repo.write("skillvigil.yml", re.sub(r"(?m)^# ", "", examples))

    assert [skill["skip"] for skill in repo.plan().values()] == [
        "makes a real booking",
        "needs the variable STOCK_KEY, which is not set",
    ]


@pytest.mark.parametrize(
    ("workflow", "settings"), [(WORKFLOW, "skillvigil.yml"), (".github/workflows/qa.yaml", "skillvigil.yaml")]
)
def test_overwrites_nothing_and_adds_no_second(repo, workflow, settings):
    ours = {
        repo.write(workflow, f"{CALLS_QA}    with:\n      create-issues: true\n"),
        repo.write(settings, "timeout: 5\n"),
    }
    before = {file: file.read_bytes() for file in ours}

    result = repo.cli("init")

    assert (result.code, result.stdout.count("Kept")) == (0, 2)
    assert {file: file.read_bytes() for file in repo.root.rglob("*") if file.is_file()} == before


def test_another_projects_qa_workflow_is_not_taken_for_ours(repo):
    repo.write(".github/workflows/tests.yml", CALLS_QA)

    assert "Kept .github/workflows/tests.yml" in repo.cli("init", "--action", "a/b").stdout
    assert f"Wrote {WORKFLOW}" in repo.cli("init").stdout


def test_writes_the_one_that_is_missing_and_follows_no_link(repo):
    (repo.root / "skillvigil.yml").symlink_to(repo.base / "elsewhere")

    assert repo.cli("init").code == 0

    assert (repo.root / WORKFLOW).exists()
    assert not (repo.base / "elsewhere").exists()


@pytest.mark.parametrize(("args", "warned"), [((), True), (("--action", "acme/vigil"), False)])
def test_says_when_the_address_is_only_a_placeholder(repo, args, warned):
    assert ("placeholder" in repo.cli("init", *args).stdout) == warned


def test_a_folder_of_a_repository_and_another_address(repo):
    repo.skill(at="plugins/우편/zipcode")
    repo.commit()

    assert repo.cli("init", "plugins/우편", "--action", "acme/vigil@v2").code == 0

    assert call(repo)["uses"] == "acme/vigil/.github/workflows/qa.yml@v2"
    assert call(repo)["with"]["path"] == "plugins/우편"
    assert (repo.root / "plugins/우편/skillvigil.yml").exists()


@pytest.mark.parametrize("action", ["vigil", "a/b@", "a/b@v1\n  evil: 1", "a/b/c"])
def test_a_bad_address_writes_nothing(repo, action):
    result = repo.cli("init", "--action", action)
    assert (result.code, list(repo.root.iterdir())) == (2, [])
    assert "OWNER/NAME" in result.stderr


def secret(name):
    return f"${{{{ secrets.{name} }}}}"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"agent": "copilot"}, {"api-key": secret("COPILOT_GITHUB_TOKEN")}),
        ({"model": "local"}, None),
        (
            {"agent": ["gemini", "builtin"], "headers": {"X-Gate": "${GATE}"}},
            {
                "api-key": secret("GEMINI_API_KEY"),
                "skill-env": f"OPENAI_API_KEY={secret('OPENAI_API_KEY')}\nGATE={secret('GATE')}\n",
            },
        ),
        (
            {"judge_base_url": "http://127.0.0.1:1/v1"},
            {"api-key": secret("OPENAI_API_KEY"), "judge-api-key": secret("JUDGE_API_KEY")},
        ),
    ],
)
def test_the_secrets_are_those_that_the_settings_need(repo, settings, expected):
    repo.settings(**settings)
    result = repo.cli("init")
    assert call(repo).get("secrets") == expected
    assert re.findall(r"gh secret set (\w+)", result.stdout) == re.findall(r"secrets\.(\w+)", str(expected))


def test_an_agent_is_chosen_only_for_new_settings(repo):
    assert (repo.cli("init", "--agent", "cluade").code, list(repo.root.iterdir())) == (2, [])
    assert repo.cli("init", "--agent", "claude").code == 0
    assert call(repo)["secrets"] == {"api-key": secret("ANTHROPIC_API_KEY")}
    assert yaml.safe_load((repo.root / "skillvigil.yml").read_text()) == {"agent": ["claude"]}
    assert "set `agent` in skillvigil.yml" in repo.cli("init", "--agent", "codex").stderr


def test_says_what_hourly_probes_cost(repo):
    repo.skill()
    assert "Hourly probes add 2,160 jobs" in repo.cli("init", "--hourly-probes").stdout


def test_a_place_that_cannot_be_written(repo):
    repo.write(".github", "a file")
    result = repo.cli("init")
    assert result.code == 2
    assert f"{WORKFLOW}: cannot be written" in result.stderr
