"""`network: none` and `allow`, and the allow-list in the reports."""

import json
import socket
import sys
import threading
from pathlib import Path

import pytest
import yaml
from support import private_network
from support.clis import use_cli
from support.model import ScriptedModel, bash, load, relay, steps
from support.private_network import CLOSED_PORT, WEB_PORT
from support.repo import Repo, Result
from support.scenarios import SAYS_42, Scenario, case_of, run_scenarios, verdicts
from support.service import Service, slow

API, OTHER = f"api.example.test:{WEB_PORT}", f"other.example.test:{WEB_PORT}"
PYTHON = "python3 -I -S -c"
OWN_SERVER = (
    f'{PYTHON} \'import socket as s; a = s.create_server(("", {WEB_PORT})); '
    f's.create_connection(("localhost", {WEB_PORT})).send(b"all is well"); print(a.accept()[0].recv(99))\''
)
# For each: the skill's `network`, its script, and its status and blame.
SCRIPTS = {
    "open": ("open", f"curl -sS {API}/200; curl -s 127.0.0.1:{WEB_PORT}/200", "pass", None),
    "listed": ({"allow": "API.example.test"}, f"curl -sS {API}/200", "pass", None),
    "wildcard": (
        {"allow": ["*.example.test"]},
        f"node -e 'fetch(\"http://{API}/200\").then(r => r.text()).then(console.log)'",
        "pass",
        None,
    ),
    "loopback": ({"allow": [f"localhost:{WEB_PORT}"]}, f"curl -sS 127.0.0.1:{WEB_PORT}/200", "pass", None),
    "unlisted": ({"allow": [API]}, f"curl -sS {API}/200; curl -s {OTHER}/200", "error", "case"),
    "other-port": ({"allow": ["api.example.test:443"]}, f"curl -sS {API}/200", "error", "case"),
    "suffix": ({"allow": ["*.example.test"]}, "curl -sS api.example.test.other.test", "error", "case"),
    "down": ({"allow": ["*.example.test"]}, f"curl -sS api.example.test:{CLOSED_PORT}", "fail", "skill"),
    "closed": (None, f"curl -sS {API}/200", "error", "case"),
    "falls-back": (None, f"curl -sS {API}/200 || echo all is well", "pass", None),
    "own-server": (None, OWN_SERVER, "pass", None),
    "own-bug": (None, "exit 3", "fail", "skill"),
}


def run_in_the_private_network(base):
    with private_network.start(base):
        model = ScriptedModel()
        repo = Repo(base, model)
        skills = {name: {"network": network} for name, (network, *_) in SCRIPTS.items()}
        skills["own-bug"]["services"] = [f"http://api.example.test:{CLOSED_PORT}"]  # it cannot be the cause
        repo.settings(defaults={"network": "none"}, skills=skills, parallel=3)
        case = {"checks": [{"type": "output", "contains": "all is well"}]}
        scenarios = {
            name: Scenario({"run.sh": f"#!/bin/bash\n{script}"}, ["@/run.sh"], case=case)
            for name, (_, script, *_) in SCRIPTS.items()
        }
        (base / "stdout").write_text(run_scenarios(repo, model, scenarios).stdout)


def test_a_trial_reaches_only_what_its_settings_allow(tmp_path, bwrap):
    private_network.run_file_inside(__file__, tmp_path)
    run = Result(1, (tmp_path / "stdout").read_text(), "", tmp_path / "run-1")

    assert verdicts(run) == {name: (status, blame) for name, (*_, status, blame) in SCRIPTS.items()}
    assert case_of(run, "unlisted")["reason"].startswith(f"`network.allow` does not list {OTHER},")
    assert case_of(run, "closed")["reason"].startswith(f"`network: none` refused {API} (check")
    assert case_of(run, "falls-back")["notes"] == [f"`network: none` refused {API}."]
    assert case_of(run, "down")["host"] == f"api.example.test:{CLOSED_PORT}"
    needed = {"network": {"allow": [f"127.0.0.1:{WEB_PORT}", API]}}
    printed = (run.out / "summary.md").read_text().partition("```yaml\n")[2].partition("```")[0]
    assert yaml.safe_load(printed) == {"skills": {"open": needed}}
    assert f"HOSTS open: network: {{allow: {json.dumps(needed['network']['allow'])}}}" in run.stdout


@slow
@pytest.mark.parametrize("agent", ["builtin", "codex", "claude"])
def test_the_agent_reaches_its_model_and_its_commands_reach_no_server(repo, model, bwrap, agent):
    with Service() as allowed, Service() as other:
        repo.skill(
            script=f"curl -s --noproxy '*' {other.url}; curl -s {allowed.url}", cases=[{"checks": SAYS_42}]
        )
        repo.settings(defaults={"network": {"allow": [f"localhost:{allowed.port}"]}})
        model.agent = steps(load("zipcode"), bash("$SKILL_DIR/scripts/run.sh"), relay)

        run = repo.run("--agent", use_cli(repo, agent))

    assert run.verdict == ("pass", None, 0), run.stdout
    assert (allowed.connections, other.connections) == (1, 0)


@slow
def test_an_allowed_host_is_reached_through_the_runners_proxy(repo, model, bwrap):
    asked = []

    def act_as_proxy():
        with proxy.accept()[0] as client:
            asked.append(client.recv(999).decode())
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            client.recv(999)
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n42")

    repo.skill(script="env | grep -i _proxy; curl -sS far.test:8080", cases=[{"checks": SAYS_42}])
    repo.settings(defaults={"network": {"allow": ["far.test"]}})
    model.agent = steps(load(), bash("$SKILL_DIR/scripts/run.sh"), relay)
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        threading.Thread(target=act_as_proxy, daemon=True).start()
        url = f"http://me:proxy-password@127.0.0.1:{proxy.getsockname()[1]}"
        run = repo.run(env={"https_proxy": url, "no_proxy": "127.0.0.1"})

    assert run.verdict == ("pass", None, 0), run.stdout
    assert asked[0].startswith("CONNECT far.test:8080 ") and "Basic bWU6cHJveHktcGFzc3dvcmQ=" in asked[0]
    assert "https_proxy" not in run.everything_written()


def test_without_the_sandbox_a_closed_case_is_skipped(repo, model):
    repo.skill(cases=[{"checks": SAYS_42}])
    repo.settings(defaults={"network": "none"})

    run = repo.run("--sandbox", "none")

    assert (run.case["status"], run.case["skip_kind"], run.code) == ("skip", "requirement", 3)
    assert not model.requests


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("closed", "should be `open`, `none`, or"),
        ("{allow: }", "allow: is required"),
        ("{allow: ['https://a.example/']}", "should be a host with no scheme or path"),
        ("{allow: ['*']}", "should be a host"),
        ("{allow: ['a.example:99999']}", "should be a host"),
    ],
)
def test_a_wrong_setting_never_leaves_the_network_open(repo, setting, message):
    repo.skill()
    repo.write("skillvigil.yml", f"defaults:\n  network: {setting}\n")

    result = repo.cli("plan")

    assert result.code == 2 and "skillvigil.yml:2: " in result.stderr and message in result.stderr


if __name__ == "__main__":
    run_in_the_private_network(Path(sys.argv[1]))
