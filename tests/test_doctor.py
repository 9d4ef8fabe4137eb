import re
import shutil
import sys

import pytest
from support.doctor import entries
from support.github_stub import REPO, Fault
from support.model import Http
from support.repo import KEY

from skillvigil.agents import PACKAGES
from skillvigil.llm.local import missing_packages

TASKS = ("tools", "verdict", "picture", "context")


@pytest.fixture
def doctor(repo):
    """Runs it with only git and the test's own programs on PATH, and returns the result and its lines."""
    repo.skill()
    repo.env["PATH"] = str(repo.root / "bin")
    repo.write("bin/git", f'#!/bin/sh\nexec {shutil.which("git")} "$@"\n', executable=True)

    def run(*args, **env):
        result = repo.cli("doctor", *args, env=env)
        return result, entries(result)

    return run


def failures(lines):
    return [line for line in lines if line.startswith("FAIL")]


def test_a_sound_set_up(repo, model, emulate, bwrap):
    repo.skill()
    repo.commit()
    name = emulate.new_repo()
    repo.git("remote", "add", "origin", f"{emulate.url}/{name}.git")

    result = repo.cli("doctor", env=emulate.env)

    assert result.code == 0, result.stdout
    sound = re.findall(r"(?m)^ok +(\w+)", result.stdout)
    assert set(sound) == {"skills", "sandbox", "agent", "key", "model", "token", *TASKS}
    assert f"GITHUB_TOKEN reaches {name}" in result.stdout
    assert [request.role for request in model.requests] == ["health", *["doctor"] * 6]
    assert emulate.issues(name) == []


def test_no_key(doctor):
    result, lines = doctor(OPENAI_API_KEY=None, OPENAI_BASE_URL=None)
    assert result.code == 1
    assert failures(lines) == [
        "FAIL key OPENAI_API_KEY is not set To mend it: export OPENAI_API_KEY, or use `--model local`"
    ]
    _, lines = doctor("--agent", "claude", OPENAI_API_KEY=None, OPENAI_BASE_URL=None)
    assert [line.split()[2] for line in lines if line.startswith("FAIL key")] == ["ANTHROPIC_API_KEY"]


def test_an_endpoint_that_needs_no_key(doctor):
    result, lines = doctor(OPENAI_API_KEY=None)
    assert (result.code, failures(lines)) == (0, [])


@pytest.mark.parametrize(
    ("status", "remedy"),
    [
        (401, "a valid key for this endpoint into OPENAI_API_KEY"),
        (402, "add credit"),
        (400, "any `headers`"),
        (404, "the model's name"),
        (503, "the provider's status"),
    ],
)
def test_a_model_that_refuses(doctor, model, status, remedy):
    model.health = Http(status, f"no: {KEY}\n::error::forged")

    result, lines = doctor("--model", "small")

    agent, judge = failures(lines)
    assert result.code == 1
    assert agent.startswith("FAIL model small, for builtin:")
    assert judge.startswith("FAIL model gpt-5.5, for the judge:")
    assert remedy in agent.partition("To mend it")[2]
    assert KEY not in result.stdout
    assert "\n::" not in result.stdout


def test_the_embedded_model_is_not_downloaded(doctor, model):
    result, lines = doctor("--model", "local")
    assert "ok key none is needed" in lines
    assert (result.code, "'.[local]'" in result.stdout) == ((1, True) if missing_packages() else (0, False))
    assert model.requests == []


@pytest.mark.parametrize(("sandbox", "level"), [("auto", "note"), ("bwrap", "FAIL")])
def test_a_sandbox_that_is_missing_or_does_not_start(doctor, repo, sandbox, level):
    def finding():
        return next(line for line in doctor("--sandbox", sandbox)[1] if line.startswith(f"{level} sandbox"))

    assert "apt-get install bubblewrap" in finding() or sys.platform != "linux"
    repo.write(
        "bin/bwrap", "#!/bin/sh\necho 'setting up uid map: Permission denied' >&2; exit 1", executable=True
    )
    assert "Permission denied" in finding()


def test_agents_that_are_asked_for_are_checked_and_the_rest_take_one_line(doctor, repo):
    repo.write("bin/claude", "#!/bin/sh\necho '0.0.1 (Claude Code)'", executable=True)

    _, rest = (line for line in doctor()[1] if line.split()[1] == "agent")
    assert rest.startswith(f"note agent not asked for: {', '.join(PACKAGES)};")

    _, lines = doctor("--agent", ",".join(PACKAGES))

    agents = {line.split()[2].rstrip(":"): line for line in lines if line.split()[1] == "agent"}
    assert agents.keys() == {"builtin", *PACKAGES}
    assert agents["codex"] == f"FAIL agent codex: not on PATH To mend it: {PACKAGES['codex'].install_command}"
    assert f"0.0.1, and its adapter has been run only with {PACKAGES['claude'].version}" in agents["claude"]
    assert all(package.untested in agents[name] for name, package in PACKAGES.items())


def test_a_token_that_is_absent_wrong_or_for_another_repository(doctor, emulate, hub):
    def finding(*args, **env):
        return next(line for line in doctor(*args, **env)[1] if line.split()[1] == "token")

    assert finding().startswith("note token GITHUB_TOKEN is not set")
    assert "add --repo" in finding(**emulate.env)
    assert "check the name owner/missing" in finding("--repo", "owner/missing", **emulate.env)
    assert "check GITHUB_TOKEN" in finding(**emulate.env | {"GITHUB_TOKEN": "two words"})
    closed = emulate.new_repo()
    emulate.call("PATCH", f"/repos/{closed}", {"has_issues": False})
    assert "turn them on" in finding("--repo", closed, **emulate.env)
    assert "make a new GITHUB_TOKEN" in finding("--repo", REPO, **hub.env | {"GITHUB_TOKEN": "ghp_expired"})
    reader = b'{"default_branch": "main", "permissions": {"pull": true, "push": false}}'
    hub.fail("GET", REPO, Fault(200, raw=reader), Fault(503))
    assert "can only read" in finding("--repo", REPO, **hub.env)
    assert finding("--repo", REPO, **hub.env).startswith("FAIL token GitHub does not answer")
    assert {request.method for request in hub.requests} == {"GET"}


def test_settings_that_cannot_be_read(doctor, repo):
    repo.write("skillvigil.yml", "modle: x\n")
    result, _ = doctor()
    assert result.code == 2
    assert "skillvigil.yml:1" in result.stderr


def test_what_the_skills_need_is_checked_and_their_setup_is_run(repo):
    for name in ("met", "lacks", "lacks-too", "keyless", "ungranted", "broken"):
        repo.skill(name)
    (repo.base / "data").mkdir()
    install = "mkdir -p ~/.local/bin; touch ~/.local/bin/made"
    repo.settings(
        expose=[str(repo.base / "data"), str(repo.base / "absent"), str(repo.base)],
        skills={
            "met": {"requires": {"bins": "made"}, "setup": install},
            "lacks*": {"requires": {"bins": "made"}},
            "lacks-too": {"setup": "true"},
            "keyless": {"env": {"from": {"GH_TOKEN": "OWN_TOKEN"}}},
            "ungranted": {"env": {"required": "ZIP_KEY"}},
            "broken": {"setup": "echo no such package; false"},
        },
    )

    result = repo.cli("doctor")

    lines = entries(result)
    expected = [
        "ok expose trials can read .*/data",
        "note expose .*/absent is not there to read To mend it: create it.*",
        "FAIL expose .* holds the checkout.* To mend it: take it out.*",
        "ok setup the commands of 2 skills work",
        "FAIL setup broken: .* exited with 1: no such package To mend it: change the command.*",
        "ok requires the programs and variables of 1 skill are there",
        "note requires keyless will be skipped: needs GH_TOKEN from the variable OWN_TOKEN.*`skill-env`",
        "note requires lacks, lacks-too will be skipped: needs the program made.* To mend it: install it.*",
        "note requires ungranted will be skipped: .* To mend it: set the variable, and grant it.*",
    ]
    found = [line for line in lines if line.split()[1] in ("expose", "setup", "requires")]
    assert result.code == 1
    for line, pattern in zip(found, expected, strict=True):
        assert re.fullmatch(pattern, line)


def test_a_setup_of_the_run_that_fails(repo):
    repo.skill()
    repo.settings(setup="exit 3")
    result = repo.cli("doctor")
    assert result.code == 1
    assert re.search(r"FAIL +setup +setup `exit 3` exited with 3", result.stdout)
