"""What the Action installs, and where each key goes. `sudo` and `npm` are harmless scripts here."""

import shutil
import sys

import pytest
from support.clis import use_cli
from support.repo import KEY, PROJECT

from skillvigil.action import runner_setup
from skillvigil.action.api_keys import key_environment
from skillvigil.action.inputs import PREFIX, read_inputs
from skillvigil.agents import PACKAGES
from skillvigil.settings import Settings

FINDS = [{"id": "finds", "checks": [{"type": "output", "contains": "06236"}]}]
PAT = "github_pat_0123456789"


@pytest.fixture
def program(repo):
    """Puts a script into a folder of its own. It logs its arguments before it runs `body`."""
    (repo.base / "bin").mkdir()

    def write(name, body=""):
        file = repo.base / "bin" / name
        file.write_text(f'#!/bin/sh\nPATH=/usr/bin:/bin\necho "$*" >> {repo.base}/{name}.log\n{body}\n')
        file.chmod(0o755)
        return repo.base / f"{name}.log"

    return write


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap needs Linux")
@pytest.mark.parametrize("hosted", [True, False])
def test_only_githubs_own_runners_are_changed_for_the_sandbox(repo, program, monkeypatch, capsys, hosted):
    base = repo.base
    (base / "bwrap").write_text(f"#!/bin/sh\ntest -e {base}/allowed\n")
    steps = f"""case "$*" in
      *update) touch {base}/updated ;;
      *install*) test -e {base}/updated && install {base}/bwrap {base}/bin ;;
      *apparmor_restrict_unprivileged_userns=0) touch {base}/allowed ;;
    esac"""
    log = program("sudo", steps)
    monkeypatch.setenv("PATH", str(base / "bin"))

    runner_setup.prepare_sandbox(
        {"PATH": str(base / "bin"), "RUNNER_ENVIRONMENT": "github-hosted" if hosted else "self-hosted"}
    )

    assert log.exists() == (base / "allowed").exists() == hosted
    assert ("::warning title=skillvigil::There is no sandbox" in capsys.readouterr().out) != hosted


def test_a_cli_is_installed_at_its_version_with_no_key_and_a_failure_spares_the_other_agents(
    step, repo, program
):
    if shutil.which("codex"):
        pytest.skip("this machine has a codex of its own")
    repo.skill(cases=FINDS)
    log = program("npm", f"env > {repo.base}/npm.env; exit 1")
    step.env["PATH"] = f"{repo.base / 'bin'}:{step.env['PATH']}"

    ended = step(
        command="run", agents="builtin, codex", skill_env="OTHER=another-secret", github_token="ghs_x1234"
    )

    assert log.read_text().split()[-1] == PACKAGES["codex"].pinned
    assert not [s for s in (KEY, "another-secret", "ghs_x1234") if s in (repo.base / "npm.env").read_text()]
    assert "could not be installed" in ended.commands[-1]
    assert [(case["agent"], case["status"]) for case in ended.results["zipcode"]["cases"]] == [
        ("builtin", "pass"),
        ("codex", "error"),
    ]


@pytest.mark.parametrize(("name", "header"), [("codex", "authorization"), ("claude", "x-api-key")])
def test_an_installed_cli_runs_and_judges_on_api_key_alone(step, repo, model, program, name, header):
    repo.skill()
    use_cli(repo, name)
    installed = PROJECT / ".tools/agents" / name / "node_modules"
    program("npm", f"cp -RPpl {installed} . || cp -RPpf {installed} .")
    step.env["PATH"] = f"{repo.base / 'bin'}:{step.env['PATH']}"
    step.env["ANTHROPIC_BASE_URL"] = model.url

    ended = step(command="run", agents=name)

    assert ended.outputs["status"] == "pass", ended.log
    assert all(KEY in request.headers[header] for request in model.asked("agent") + model.asked("judge"))
    assert model.asked("judge")


@pytest.mark.parametrize("case", [{}, {"mcp": {"issues": {"create": {"result": "#7"}}}}])
def test_the_mcp_extra_is_asked_for_only_if_a_case_has_a_server(step, repo, case):
    repo.skill(cases=[FINDS[0] | case])
    step.env["GITHUB_ACTION_PATH"] = str(repo.base / "absent")  # so that pip fails, and changes nothing

    ended = step(command="run")

    assert ended.outputs["status"] == "pass", ended.log
    assert any("the MCP SDK could not be installed" in line for line in ended.commands) == bool(case)


def test_nothing_is_installed_for_a_run_with_nothing_to_try(step, repo, program):
    repo.skill()
    repo.settings(defaults={"skip": "not now"})
    log = program("npm", "exit 1")
    step.env["PATH"] = f"{repo.base / 'bin'}:{step.env['PATH']}"
    assert step(command="run", agents="codex").code == 0
    assert not log.exists()


@pytest.mark.parametrize(
    ("settings", "environ", "key", "variable"),
    [
        ({}, {}, KEY, "OPENAI_API_KEY"),
        ({}, {"OPENAI_API_KEY": "the job's"}, KEY, "OPENAI_API_KEY"),
        ({"agent": "codex"}, {}, KEY, "OPENAI_API_KEY"),
        ({"agent": "claude"}, {}, KEY, "ANTHROPIC_API_KEY"),
        ({"agent": "claude", "base_url": "http://127.0.0.1"}, {}, KEY, "ANTHROPIC_API_KEY"),
        ({"agent": ["gemini", "claude"]}, {}, KEY, "GEMINI_API_KEY"),
        ({"agent": ["claude", "builtin"]}, {"ANTHROPIC_API_KEY": "its own"}, KEY, "OPENAI_API_KEY"),
        ({"agent": ["claude", "codex"], "base_url": "http://127.0.0.1"}, {}, KEY, "OPENAI_API_KEY"),
        ({"agent": ["builtin", "claude"]}, {}, "sk-ant-oat01-0123456789", "ANTHROPIC_API_KEY"),
        ({"agent": "mine", "agents": {"mine": {"key_env": "MY_KEY"}}}, {}, KEY, "MY_KEY"),
        ({"model": "local", "judge_model": "gpt-5.5"}, {}, KEY, "OPENAI_API_KEY"),
        ({"agent": "copilot"}, {"GITHUB_TOKEN": "the job's"}, KEY, "OPENAI_API_KEY"),
        ({"agent": "copilot"}, {"GITHUB_TOKEN": "the job's"}, PAT, "COPILOT_GITHUB_TOKEN"),
    ],
)
def test_where_api_key_goes(settings, environ, key, variable):
    inputs = read_inputs({f"{PREFIX}API_KEY": key})
    assert key_environment(inputs, Settings.model_validate(settings), environ) == {variable: key}
