"""HTTP mocks, and the `request` and `no_request` checks."""

import importlib.util
import json
import os

import pytest
from support.clis import use_cli
from support.mcp import call
from support.model import bash, load, relay, steps
from support.repo import PROJECT
from support.scenarios import SAYS_42, Scenario, case_of, run_scenarios, verdicts
from support.service import Service, slow

from skillvigil.mocks.exchanges import MAX_BODY

RAIL = "https://rail.example"
HTTPX = "httpx" if importlib.util.find_spec("httpx") else "httpx2"
CLIENTS = {
    "curl": "curl -sS {}",
    "urllib": "python3 -I -S -c 'import urllib.request as u; print(u.urlopen(\"{}\").read())'",
    "requests": "python3 -c 'import requests; print(requests.get(\"{}\").text)'",
    "httpx": f"python3 -c 'import {HTTPX} as httpx; print(httpx.get(\"{{}}\").text)'",
    "fetch": "node -e 'fetch(\"{}\").then(r => r.text()).then(console.log)'",
}
TRUSTS_NOBODY = (
    f"import ssl, urllib.request as u; u.urlopen('{RAIL}', context=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))"
)
SEATS = {"url": f"{RAIL}/seats*", "json": {"free": ["12A"], "count": 42}}
BOOK = {"url": f"{RAIL}/book", "method": "POST", "status": 201, "json": {"ref": "K7"}}
BOOKED = {"type": "request", "url": f"{RAIL}/book", "method": "POST", "contains": "12A"}
NOT_PAID = {"type": "no_request", "url": f"{RAIL}/pay*"}


def scenario(script, http, *checks, **files):
    case = {"http": http, "checks": list(checks) or SAYS_42}
    return Scenario({"run.sh": f"#!/bin/bash\n{script}", **files}, ["@/run.sh"], case=case)


def trial_of(run, name):
    return json.loads((run.out / case_of(run, name)["trials"][0]["dir"] / "trial.json").read_text())


@pytest.mark.parametrize(
    "agent", ["builtin", *(pytest.param(name, marks=slow) for name in ("codex", "claude"))]
)
def test_every_client_gets_the_mocks_over_https_and_none_reaches_a_server(mocking, model, agent):
    with Service() as real:
        script = [command.format(f"{RAIL}/{name}") for name, command in CLIENTS.items()]
        script += [
            f"env -i /usr/bin/curl -sS {RAIL}/bare",
            f"curl -s --noproxy '*' {real.url}",
            f"curl -s --request-target {real.url}/ {RAIL}",
            f"curl -s --proxy http://rail.example:80 --proxytunnel {real.url}",
            f"curl -s -H 'Host: 127.0.0.1:{real.port}' http://rail.example",
            "true",
        ]
        names = [*CLIENTS, "bare"]
        mocks = [{"url": f"{RAIL}/{name}", "body": f"mocked {name}"} for name in names]
        check = {"type": "output", "contains": [f"mocked {name}" for name in names]}
        mocking.skill(script="\n".join(script), cases=[{"http": mocks, "checks": [check]}])
        mocking.settings(defaults={"side_effects": True, "services": [real.url]})
        model.agent = steps(load("zipcode"), bash("$SKILL_DIR/scripts/run.sh"), relay)

        run = mocking.run("--agent", use_cli(mocking, agent), "--confirm", 0)

    assert run.verdict == ("pass", None, 0), run.stdout
    assert real.connections == 0
    assert "HOSTS" not in run.stdout


def test_requests_decide_the_verdict(mocking, model):
    book = f"curl -s {RAIL}/seats?train=101; curl -s {RAIL}/book --json "
    in_turn = [{"url": f"{RAIL}/job", "body": state} for state in ("queued ", "done ")]
    by_body = [{**BOOK, "request": "*12B*", "json": 0}, {**BOOK, "request": '{"a": "*", "b": 2}', "json": 42}]
    scenarios = {
        "books": scenario(book + '\'{"seat": "12A"}\'', [SEATS, BOOK], BOOKED, NOT_PAID, *SAYS_42),
        "wrong-seat": scenario(book + '\'{"seat": "13A"}\'', [SEATS, BOOK], BOOKED),
        "pays": scenario(f"curl -s '{RAIL}/pay/now?token=s3cr3t-t0ken'", [], NOT_PAID),
        "unmocked": scenario(f"curl -s '{RAIL}/v2/seats?api_key=s3cr3t-t0ken'", [SEATS]),
        "unmocked-extra": scenario(f"curl -s http://stats.example/hit; curl -s {RAIL}/seats", [SEATS]),
        "outage": scenario(f"curl -sSf {RAIL}/seats", [{**SEATS, "status": 503}]),
        "in-turn": scenario(
            f"curl -s {RAIL}/job {RAIL}/job {RAIL}/job",
            in_turn,
            {"type": "output", "contains": "queued done done"},
        ),
        "by-body": scenario(f'curl -s {RAIL}/book --json \'{{"b":2,"a":"x"}}\'', by_body),
        "addresses": scenario(
            "curl -sS https://192.0.2.1:8443/ localhost:7001/x",
            [
                {"url": "https://192.0.2.1:8443", "body": "4"},
                {"url": "http://127.0.0.1:7001/*", "file": "two"},
            ],
            two="2",
        ),
        "dated": scenario(
            f"curl -s {RAIL}/on/$(date -u +%F)", [{"url": RAIL + "/on/{{ today }}", "json": [42]}]
        ),
        "pinned": scenario(f'python3 -I -S -c "{TRUSTS_NOBODY}"', [SEATS]),
        "not-http": scenario("printf '\\0\\1\\2\\3' > /dev/tcp/db.example/5432", []),
        "too-large": scenario(
            f"head -c {MAX_BODY + 1} /dev/zero | curl -s {RAIL}/pay --data-binary @-; echo 42", [], NOT_PAID
        ),
    }

    run = run_scenarios(mocking, model, scenarios)

    failing = dict.fromkeys(("wrong-seat", "pays", "outage"), ("fail", "skill"))
    untested = dict.fromkeys(("unmocked", "pinned", "not-http", "too-large"), ("error", "case"))
    assert verdicts(run) == dict.fromkeys(scenarios, ("pass", None)) | failing | untested, run.stdout
    reasons = {name: case_of(run, name)["reason"] for name in scenarios}
    assert reasons["wrong-seat"] == f'check request-1 failed: POST {RAIL}/book lacks "12A"'
    assert reasons["pays"].endswith(f"it sent GET {RAIL}/pay/now?token=***")
    assert reasons["unmocked"].startswith(f"no mock answers GET {RAIL}/v2/seats?api_key=*** (check")
    assert reasons["pinned"].startswith("a program did not trust the run's certificate for rail.example:443")
    assert reasons["not-http"].startswith("no mock answers db.example:5432")
    assert reasons["too-large"].startswith(f"a body is past the limit of 16 MiB: POST {RAIL}/pay")
    assert case_of(run, "unmocked-extra")["notes"] == ["no mock answers GET http://stats.example/hit."]
    assert case_of(run, "outage")["host"] == ""
    assert trial_of(run, "books")["evidence"]["requests"] == [
        {"method": "GET", "url": f"{RAIL}/seats?train=101", "status": 200},
        {"method": "POST", "url": f"{RAIL}/book", "status": 201},
    ]


@slow
def test_a_local_mcp_server_gets_the_mocks_and_its_requests_are_checked(mocking, model):
    checks = [*SAYS_42, {"type": "no_request", "url": f"{RAIL}/seats"}]
    mocking.skill(script=None, cases=[{"http": [SEATS], "checks": checks}])
    mocking.write("ci/server.py", (PROJECT / "tests/support/mcp_server.py").read_text())
    mocking.settings(defaults={"mcp": {"issues": {"command": "python3", "args": ["ci/server.py"]}}})
    model.agent = steps(load(), call("fetch", f"{RAIL}/seats"), relay)

    run = mocking.run("--confirm", 0)

    assert [check["passed"] for check in run.case["checks"]] == [True, False], run.stdout


def test_mocks_lift_a_skip_only_for_their_own_case_and_only_in_the_sandbox(repo, model):
    repo.skill(cases=[{"id": "mocked", "http": [SEATS]}, {"id": "live"}])
    repo.settings(defaults={"side_effects": True})

    run = repo.run("--sandbox", "none")

    assert {case["id"]: case["skip_kind"] for case in run.cases} == {
        "mocked": "requirement",
        "live": "side-effects",
    }
    assert not model.requests


@slow
def test_a_broken_mitmproxy_stops_only_the_mocked_cases(repo, model, bwrap):
    repo.skill(script="echo 42", cases=[{"id": "mocked", "http": []}, {"id": "plain", "checks": SAYS_42}])
    program = repo.write("mitmdump", "#!/bin/sh\necho no such module; exit 1", executable=True)
    model.agent = steps(load(), bash("$SKILL_DIR/scripts/run.sh"), relay)

    mocked, plain = repo.run(env={"SKILLVIGIL_MITMDUMP": str(program)}).cases

    assert (mocked["status"], mocked["blame"], plain["status"]) == ("error", "environment", "pass")
    assert mocked["reason"].endswith("did not start: no such module")


MISTAKES = {
    "http:": "`http` has no value",
    "http: [{url: rail.example/seats}]": "url: should be an address that starts with https://",
    "http: [{url: 'https://a.example', json: {}, body: b}]": "has both `json` and `body`",
    "http: [{url: 'https://a.example', staus: 404}]": "did you mean 'status'",
    "http: [{url: 'https://a.example', file: gone.json}]": "is neither beside this file",
    "http: [{url: 'https://a.example', file: large}]": "within the limit of 16 MiB",
    "http: [{url: 'https://a.example', json: 1e999}]": "is not valid JSON",
    "http: [{url: 'https://a.example', headers: {a b: c}}]": "should be a header's name",
    "checks: [{type: no_request, url: 'https://a.example'}]": "only in a case that has `http`",
    "checks: [{type: no_request, url: /pay}]": "`url` should be an address",
}


def test_a_mistake_in_a_mock_names_its_line(repo):
    repo.skill()
    repo.write("skills/zipcode/evals/cases.yml", "".join(f"- prompt: Go.\n  {line}\n" for line in MISTAKES))
    os.truncate(repo.write("skills/zipcode/evals/large", ""), MAX_BODY + 1)

    cases = repo.plan()["skills/zipcode"]["cases"]

    for number, (case, message) in enumerate(zip(cases, MISTAKES.values(), strict=True), 1):
        assert f"cases.yml:{2 * number}: " in case["problem"] and message in case["problem"], case["problem"]
