"""Addresses, headers, credentials and the throttle, through the builtin agent, the judge and the relay."""

import asyncio
import os
import threading

import pytest
from support.clis import use_cli
from support.doctor import about_models, entries, levels
from support.model import Http, bash, relay, steps
from support.providers import OpenAi, Provider
from support.repo import KEY

from skillvigil.agents import agent_spec, judge_spec
from skillvigil.llm import Endpoint, ProviderError, throttle
from skillvigil.settings import OpenAiUrl, Settings

SECRET = "gateway-secret-0123456789"
CLIENT = """import json, os, urllib.request as web
body = {"model": "scripted", "messages": [{"role": "user", "content": "Hello."}], "tools": []}
headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "X-Gate": "forged"}
request = web.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode(), headers)
print(json.load(web.urlopen(request))["choices"][0]["message"]["content"], os.environ.get("GATE"))
"""

slow = pytest.mark.skipif(not os.environ.get("SKILLVIGIL_ALL_SCENARIOS"), reason="make test-providers")


@pytest.fixture
def relayed(repo):
    """The settings of an agent that asks once through the relay."""
    repo.write("client.py", CLIENT)
    return {"type": "command", "command": "python3 client.py"}


@pytest.mark.parametrize(
    ("base", "target", "expected"),
    [
        ("/v1/", "/responses", "/v1/responses"),
        ("", "/v1/messages?beta=true", "/v1/messages?beta=true"),
        ("/v1?team=a%26b", "/chat/completions?x=1", "/v1/chat/completions?team=a%26b&x=1"),
        ("/v1/chat/completions", "/chat/completions", "/v1/chat/completions"),
        ("/openai/responses?api-version=1", "/responses", "/openai/responses?api-version=1"),
        (
            "/openai/deployments/d?api-version=1",
            "/chat/completions",
            "/openai/deployments/d/chat/completions?api-version=1",
        ),
        (
            "/openai/deployments/d/chat/completions?api-version=1&a=b",
            "/responses",
            "/openai/v1/responses?a=b",
        ),
    ],
)
def test_addresses(base, target, expected):
    assert Endpoint(f"http://127.0.0.1:1{base}").url(target) == f"http://127.0.0.1:1{expected}"


def test_headers_reach_the_provider_and_nothing_else(repo, serve, relayed):
    headers = {"X-Gate": "Bearer ${GATE}", "X-Title": "zipcode $$1", "X-Api-Token": "written-out-0123456789"}
    provider = serve(Provider, headers=headers, agent=["builtin", "own"], agents={"own": relayed})
    looks_around = steps(bash("echo 06236 $GATE; env"), relay)
    echo = f"06236 {SECRET} written-out-0123456789"
    provider.agent = lambda asked: echo if asked.prompt == "Hello." else looks_around(asked)
    repo.skill(cases=[{"expect": "06236"}])

    run = repo.run("-v", env={"GATE": SECRET})

    assert [case["status"] for case in run.cases] == ["pass", "pass"]
    sent = {(r.role, r.headers["x-gate"], r.headers["x-title"]) for r in provider.requests}
    assert sent == {(role, f"Bearer {SECRET}", "zipcode $1") for role in ("health", "agent", "judge")}
    seen = run.everything_written() + "".join(request.text for request in provider.requests)
    assert "06236 *** *** None" in seen
    assert SECRET not in seen and "written-out" not in seen


def test_a_header_may_replace_the_key(repo, serve):
    serve(Provider, headers={"authorization": "Bearer $GATE"})
    repo.skill()
    assert repo.run(env={"GATE": KEY, "OPENAI_API_KEY": "another-key"}).verdict == ("pass", None, 0)


def test_which_endpoint_gets_which_headers():
    here, there = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"
    agents = {
        "beside": {"base_url": "http://127.0.0.1:1/other", "headers": {"x-a": "own"}},
        "away": {"base_url": there, "headers": {"X-B": "own"}},
        "claude": {"headers": {"X-C": "own"}},
    }
    written = {"headers": {"X-A": "top"}, "judge_headers": {"X-J": "judge"}, "agents": agents}
    settings = Settings.model_validate(written).model_copy(update={"base_url": OpenAiUrl(here)})

    def of_judge(**changes):
        return dict(judge_spec(settings.model_copy(update={"judge_model": "claude", **changes}), {}).headers)

    assert {name: dict(agent_spec(name, settings, {}).headers) for name in ("builtin", *agents)} == {
        "builtin": {"x-a": "top"},
        "beside": {"x-a": "own"},
        "away": {"x-b": "own"},
        "claude": {"x-c": "own"},  # at its vendor's address
    }
    assert of_judge() == {"x-c": "own", "x-j": "judge"}
    assert of_judge(judge_base_url=there) == {"x-j": "judge"}


def test_a_judge_elsewhere_gets_only_its_own_headers(repo, serve):
    judge = serve(Provider)
    agent = serve(Provider, judge_base_url=judge.url, headers={"X-A": "1"}, judge_headers={"X-J": "2"})
    repo.skill()
    assert repo.run().code == 0
    names = [{name for r in p.requests for name in r.headers} & {"x-a", "x-j"} for p in (agent, judge)]
    assert names == [{"x-a"}, {"x-j"}]


@pytest.mark.parametrize(("value", "cause"), [(None, "GATE is not set"), ("a\nb", "GATE holds characters")])
def test_a_header_whose_variable_is_unusable(repo, serve, value, cause):
    provider = serve(Provider, headers={"X-Gate": "${GATE}"})
    repo.skill()
    run, doctor = repo.run(env={"GATE": value}), repo.cli("doctor", env={"GATE": value})
    assert (run.verdict, levels(doctor), provider.requests) == (("error", "agent", 3), {"model": "FAIL"}, [])
    assert cause in run.stdout and cause in doctor.stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("X Gate: a", "is not the name of an HTTP header"),
        ("Host: a", "is set by the HTTP client"),
        ('X-Gate: "hunter2\\nX-Other: b"', "should be one line of ASCII text"),
        ("X-Gate: hunter2 ${{ secrets.GATE }}", "write ${NAME} for a variable"),
    ],
)
def test_a_header_that_cannot_be_sent(repo, line, cause):
    repo.skill()
    repo.write("skillvigil.yml", f"headers:\n  {line}\n")
    result = repo.cli("plan")
    assert result.code == 2
    assert "skillvigil.yml:2: headers." in result.stderr and cause in result.stderr
    assert "hunter2" not in result.stderr


def test_a_wait_asked_of_the_relay_holds_back_the_builtin_agent_and_the_judge(repo, serve, relayed):
    provider = serve(Provider, agent=["builtin", "own"], agents={"own": relayed})
    together = threading.Barrier(2)

    def agent(asked):
        if len(provider.asked("agent")) > 2:
            return "06236"
        together.wait(30)
        if asked.prompt == "Hello.":
            return Http(429, headers={"Retry-After": "1.5"})
        provider.closing.wait(0.7)
        return "06236"

    provider.agent = agent
    repo.skill(cases=[{"expect": "06236"}])
    assert repo.run(env={"JUDGE_API_KEY": KEY}).code == 0
    assert provider.asked("judge")[0].at - provider.asked("agent")[1].at >= 1.5


@pytest.mark.parametrize(("outage", "survives"), [(0.5, True), (60, True), (80, False)])
def test_the_default_retries_outlast_a_minute_of_5xx(monkeypatch, outage, survives):
    waited = []

    async def sleep(seconds):
        waited.append(seconds)

    async def send():
        if sum(waited) < outage:
            raise ProviderError("down", transient=True, status=503)

    monkeypatch.setattr(throttle.asyncio, "sleep", sleep)
    sending = throttle.Throttle(Settings().retries).send_with_retries(send)
    if survives:
        asyncio.run(sending)
    else:
        with pytest.raises(ProviderError):
            asyncio.run(sending)
    assert sum(waited) < max(2, outage * 1.25)


@slow
def test_doctor_proves_a_cli_and_sends_its_token_as_a_token(repo, model):
    token = "sk-ant-oat01-0123456789abcdef"
    repo.skill()
    flags = ("--agent", use_cli(repo, "claude"), "--judge-model", "claude")

    doctor = repo.cli("doctor", *flags, env={"ANTHROPIC_API_KEY": token})

    assert levels(doctor) == {"model": "ok", "tools": "ok", "verdict": "ok", "context": "note"}, doctor.stdout
    assert {(r.headers.get("authorization"), r.headers.get("x-api-key")) for r in model.requests} == {
        (f"Bearer {token}", None)
    }


def test_doctor_says_that_such_a_token_is_no_key(repo, serve):
    serve(Provider)
    doctor = repo.cli("doctor", env={"OPENAI_API_KEY": "sk-ant-oat01-0123456789abcdef"})
    assert "OPENAI_API_KEY holds a Claude Code token" in about_models(doctor)["model"]


@slow
def test_a_cli_moves_to_responses_if_its_model_needs_that(repo, model):
    repo.skill()
    flags = ("--agent", use_cli(repo, "opencode"))
    model.health = lambda asked: OpenAi.refuse(None, asked) or "OK"
    assert repo.run(*flags).verdict == ("pass", None, 0)
    assert {request.path for request in model.asked("agent")} == {"/v1/responses"}


def test_doctor_says_when_no_model_gets_the_headers(repo, serve):
    elsewhere = serve(Provider)
    serve(
        Provider,
        headers={"X-A": "1"},
        judge_base_url=elsewhere.url,
        agents={"builtin": {"base_url": elsewhere.url}},
    )
    assert any(entry.startswith("note headers no model") for entry in entries(repo.cli("doctor")))
