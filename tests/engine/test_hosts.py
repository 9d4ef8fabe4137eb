"""The hosts that a trial contacts, and the host or shared file that a failure comes from."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from support import private_network
from support.model import ScriptedModel
from support.private_network import CLOSED_PORT, PROXY_PORT, SILENT_PORT, WEB_PORT
from support.repo import Repo, Result
from support.scenarios import SAYS_42, Scenario, case_of, run_scenarios

from skillvigil.common.domain import Outcome, ToolUse, Transcript
from skillvigil.grading.evidence import Connection, Evidence
from skillvigil.sandbox.dns_packets import parse_lookup
from skillvigil.trial.failing_host import find_host_failure
from skillvigil.trial.repeats import RepeatRule

SECRET = "Tok3nOfTheSkill"
API, OTHER = f"api.example.test:{WEB_PORT}", f"other.example.test:{WEB_PORT}"
CLIENTS = {
    "curl": "curl -sSf {}",
    "python": "python3 -I -S -c 'import urllib.request as u; print(u.urlopen(\"http://{}\").read())'",
    "node": 'node -e \'fetch("http://{}").then(r => {{ if (!r.ok) throw Error("HTTP " + r.status) }})\'',
}
# For each: the address, the hosts with whether they failed, and what the reason says of the first.
REQUESTS = {
    "503": (f"{API}/503", {API: False}, "answered 503"),
    "refused": (f"127.0.0.9:{CLOSED_PORT}/", {f"127.0.0.9:{CLOSED_PORT}": True}, "gave no answer"),
    "unknown": ("gone.example.test/", {"gone.example.test": True}, "gave no answer"),
}
SILENT = f"api.example.test:{SILENT_PORT}"
PROXY = f"http://127.0.0.1:{PROXY_PORT}"
KEEPS_IT_OPEN = f'import socket, time; s = socket.create_connection(("api.example.test", {SILENT_PORT}))'
SCRIPTS = {
    **{
        f"{client}-{name}": (command.format(address), hosts, said)
        for client, command in CLIENTS.items()
        for name, (address, hosts, said) in REQUESTS.items()
        if shutil.which(client.replace("python", "python3"))
    },
    "healthy": (f"curl -s {API}/200", {API: False}, None),
    "not-found": (f"curl -sSf {API}/404", {API: False}, None),
    "second-host": (
        f"curl -s {API}/200 >out; curl -sSf {OTHER}/429",
        {OTHER: False, API: False},
        "answered 429",
    ),
    "own-bug": ("curl -s gone.example.test; python3 -I -S -c 'None.x'", {"gone.example.test": True}, None),
    "quiet": ("curl -s gone.example.test", {"gone.example.test": True}, "gave no answer"),
    "gives-up": (f"curl -sS -m 0.3 {SILENT}", {SILENT: False}, "gave no answer"),
    "hangs": (f"curl -sS {SILENT}", {SILENT: True}, "gave no answer"),
    "hangs-sleeping": (f"python3 -I -S -c '{KEEPS_IT_OPEN}; time.sleep(99)'", {SILENT: False}, None),
    "tunnel": (f"https_proxy={PROXY} curl -sS https://far.test", {"far.test:443": False}, "answered 502"),
    "proxied": (
        f"http_proxy={PROXY} " + CLIENTS["python"].format("far.test/500"),
        {"far.test:80": False},
        "answered 500",
    ),
    "own-server": (
        'python3 -I -S -c \'import socket as s; a = s.create_server(("", 9000)); '
        's.create_connection(("127.0.0.1", 9000)); exit("HTTP 500")\'',
        {},
        None,
    ),
    "secret": ('curl -s "${ZIP_KEY,,}.example.test"', {"***": True}, "gave no answer"),
}


def run_in_the_private_network(base):
    with private_network.start(base):
        model = ScriptedModel()
        repo = Repo(base, model)
        repo.settings(skills={"secret": {"env": {"required": ["ZIP_KEY"]}}}, parallel=3)
        case = {"checks": [{"type": "output", "contains": "all is well"}]}
        scenarios = {
            name: Scenario({"run.sh": f"#!/bin/bash\n{script}"}, ["@/run.sh"], case=case)
            for name, (script, _, _) in SCRIPTS.items()
        }
        scenarios["advice"] = Scenario({}, [f"curl -sSf {API}/500", "ls"], case=case)
        for name in ("hangs", "hangs-sleeping"):
            scenarios[name].case = {**case, "timeout": 5}
        run_scenarios(repo, model, scenarios, env={"ZIP_KEY": SECRET})


def test_hosts_are_observed_and_named(tmp_path, bwrap):
    private_network.run_file_inside(__file__, tmp_path)
    run = Result(1, "", "", tmp_path / "run-1")

    expected = {name: rest for name, (_, *rest) in SCRIPTS.items()} | {
        "advice": ({API: False}, "answered 500")
    }
    for name, (hosts, said) in expected.items():
        case = case_of(run, name)
        stored = json.loads((run.out / case["trials"][0]["dir"] / "trial.json").read_text())
        assert {entry["host"]: entry["failed"] for entry in stored["hosts"]} == hosts, name
        assert case["trials"][0]["hosts"] == stored["hosts"]
        assert case["status"] == ("pass" if name == "healthy" else "fail"), name
        assert case["host"] == (next(iter(hosts)) if said else ""), name
        assert not said or case["reason"].startswith(f"{case['host']} {said}: "), name
    assert SECRET.lower() not in run.everything_written().lower()


def test_the_agents_own_traffic_is_left_out(repo, model, bwrap):
    repo.skill(script=None, cases=[{"checks": SAYS_42}])
    program = (
        "import os, socket, subprocess\n"
        "socket.create_connection(os.environ['OPENAI_BASE_URL'].split('/')[2].split(':'))\n"
        f"socket.create_connection({tuple(model.url.split('/')[2].split(':'))})\n"
        f"'Find' in input() and subprocess.run(['curl', '-s', '{model.url}'])\n"
        "print(42)"
    )
    repo.write("agent.py", program)
    repo.settings(agent="mine", agents={"mine": {"type": "command", "command": "python3 agent.py"}})
    repo.skill("offline", script=None, cases=[{"prompt": "Think.", "checks": SAYS_42}])
    run = repo.run()
    assert case_of(run, "offline")["trials"][0]["hosts"] == []
    assert case_of(run, "zipcode")["trials"][0]["hosts"] == [
        {"host": model.url.split("/")[2], "failed": False}
    ]


@pytest.mark.parametrize(
    ("output", "code", "said"),
    [
        ('{"error": {"code": 503, "message": "later"}}', 0, "answered 503"),
        ("<title>502 Bad Gateway</title>", 0, "answered 502"),
        ("requests.exceptions.HTTPError: 500 Server Error: for url", 1, "answered 500"),
        ("AxiosError: Request failed with status code 429", 1, "answered 429"),
        ("http.client.RemoteDisconnected: Remote end closed connection", 1, "gave no answer"),
        ("HTTP 503, retrying\nno rows", 1, None),
        ("HTTP 503\nHTTP 404", 1, None),
        ("HTTP 503\nKeyError: 'price'", 1, None),
        ("zip code 512, error at line 503, status 5000", 1, None),
        ("HTTP 503 means that a service is down.\n" * 99, 0, None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_the_output_says_of_a_host(output, code, said):
    tool = ToolUse("bash", {}, output, bool(code), "fetch https://a.test/x", code)
    for connections in ((Connection("a.test:443", False),), None):  # observed, or read off the command
        failure = find_host_failure(Transcript((tool,)), Evidence(connections=connections))
        assert (failure and str(failure)) == (said and f"a.test:443 {said}")
    assert find_host_failure(Transcript((tool,)), Evidence(connections=())) is None


def test_a_damaged_lookup_is_ignored():
    reply = bytes.fromhex(
        "0001 8180 0001 0001 0000 0000 0161 00 0001 0001 c00c 0001 0001 0000003c 0004 7f000007"
    )
    assert parse_lookup(reply).addresses == ("127.0.0.7",)
    assert {parse_lookup(reply[:size]) for size in range(len(reply))} == {None}


def test_a_failure_at_a_host_and_another_kind_do_not_confirm_each_other():
    rule, at_host, own = (
        RepeatRule(),
        Outcome("fail", blame="skill", host="a:1"),
        Outcome("fail", blame="skill"),
    )
    assert rule.wants_another([at_host, own, own])
    assert rule.combine([at_host, own, own])[0].status == "error"
    for trials, host in (([at_host, own, own, own], ""), ([own, at_host, own, at_host, at_host], "a:1")):
        assert not rule.wants_another(trials)
        assert (rule.combine(trials)[0].status, rule.combine(trials)[0].host) == ("fail", host)


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_a_failure_in_a_shared_file_names_it(repo, model, sandbox):
    repo.write("shared/helper.py", "def answer():\n    return {}['x']\ndef echo(x):\n    return x\n")
    for path in ("shared/kit/text/__init__.py", "other/text.py", "other/sys.py", "shared/helper.mjs"):
        repo.write(path, "")
    repo.write("shared/lib.sh", "answer() {\n  echo $unset_name\n}\n")
    repo.write("shared/tool.sh", "#!/bin/sh\necho 41\n", executable=True)
    imports = (
        "#!/usr/bin/env python3\nimport sys\nsys.path.append(sys.path[0] + '/../../shared')\nimport helper\n"
    )
    sources = '#!/bin/bash\nset -eu\n. "$SKILL_DIR/../../shared/{}"\nanswer'
    scripts = {
        "imported": (f"{imports}helper.answer()", "shared/helper.py"),
        "own": (f"{imports}helper.echo(1).x", ""),
        "renamed": (f"{imports}helper.old_name()", "shared/helper.py"),
        "packaged": (f"{imports}import kit.text\nkit.text.old_name()", "shared/kit/text/__init__.py"),
        "standard": (f"{imports}sys.old_name()", ""),
        "sourced": (sources.format("lib.sh"), "shared/lib.sh"),
        "deleted": (sources.format("gone.sh"), "shared/gone.sh"),
        "linked": (None, "shared/tool.sh"),
    }
    if shutil.which("node"):
        repo.write("skills/exported/main.mjs", "import { oldName } from '../../shared/helper.mjs';\n")
        scripts["exported"] = ('#!/bin/sh\nnode "$SKILL_DIR/main.mjs"', "shared/helper.mjs")
    (repo.root / "skills/linked").mkdir(parents=True)
    (repo.root / "skills/linked/run.sh").symlink_to("../../shared/tool.sh")
    case = {"checks": [{"type": "output", "matches": "^42$"}]}  # a random folder's name may hold a 42
    scenarios = {
        name: Scenario({"run.sh": s} if s else {}, ["@/run.sh"], case=case)
        for name, (s, _) in scripts.items()
    }
    repo.git("init", "-q")
    run = run_scenarios(repo, model, scenarios, "--sandbox", sandbox)
    found = {name: (skill["status"], skill["cases"][0]["shared_file"]) for name, skill in run.skills.items()}
    assert found == {name: ("fail", file) for name, (_, file) in scripts.items()}


if __name__ == "__main__":
    run_in_the_private_network(Path(sys.argv[1]))
