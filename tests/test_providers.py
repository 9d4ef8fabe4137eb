"""Health checks, retries, and runs that stop when the provider is gone."""

import json

import pytest
from support.model import Http, in_turn, load, steps, verdict
from support.repo import KEY

from skillvigil.llm import Endpoint

QUOTA = Http(429, '{"error": {"code": "insufficient_quota", "message": "no credit"}}')


@pytest.fixture
def thirty(repo, model):
    repo.skill(cases=[{} for _ in range(30)])
    model.agent = "06236"


@pytest.mark.usefixtures("thirty")
@pytest.mark.parametrize("refusal", [Http(401), Http(404), QUOTA], ids=["key", "model", "quota"])
def test_a_dead_judge_is_found_before_any_agent_call(repo, model, refusal):
    model.health = lambda asked: refusal if asked.headers["authorization"] == "Bearer judge-key" else "OK"
    run = repo.run(env={"JUDGE_API_KEY": "judge-key"})
    assert ([(c["status"], c["blame"]) for c in run.cases], run.code) == ([("error", "judge")] * 30, 3)
    assert [request.role for request in model.requests] == ["health", "health"]
    assert run.stdout.count("failed its health check") == 1


@pytest.mark.usefixtures("thirty")
@pytest.mark.parametrize("role", ["agent", "judge"])
@pytest.mark.parametrize(("refusal", "calls"), [(Http(401), 1), (QUOTA, 1), (Http(503), 10)])
def test_a_provider_that_dies_in_mid_run_stops_it(repo, model, role, refusal, calls):
    repo.settings(retries=0, parallel=1)
    setattr(model, role, in_turn(getattr(model, role), refusal))
    run = repo.run()
    assert [(c["status"], c["blame"]) for c in run.cases] == [("pass", None)] + [("error", role)] * 29
    assert (len(model.asked(role)), run.code) == (1 + calls, 3)


@pytest.mark.usefixtures("thirty")
def test_requests_that_are_too_long_do_not_stop_the_run(repo, model):
    model.agent = in_turn(*[Http(400)] * 12, "06236")
    assert [case["status"] for case in repo.run("--parallel", 1).cases] == ["error"] * 12 + ["pass"] * 18


def test_a_stalled_provider_is_found_by_the_health_check(repo, model):
    repo.skill()
    repo.settings(retries=0, request_timeout=1)
    model.health = model.stall
    assert repo.run().verdict == ("error", "agent", 3)


def test_retry_after_is_honoured(repo, model):
    repo.skill()
    model.judge = in_turn(Http(429, headers={"Retry-After": "1.5"}), verdict())
    assert repo.run().verdict == ("pass", None, 0)
    first, second = model.asked("judge")
    assert second.at - first.at >= 1.5


OVERLOADED = {"code": 502, "message": f"overloaded, for {KEY}"}
HALF = {"role": "assistant", "content": "062"}


@pytest.mark.parametrize(
    ("api", "reply"),
    [
        ("chat", {"error": OVERLOADED}),
        ("chat", {"error": OVERLOADED["message"], "choices": [{"message": HALF, "finish_reason": "stop"}]}),
        ("chat", {"choices": [{"message": HALF, "error": OVERLOADED}]}),
        ("chat", {"choices": [{"message": {"content": OVERLOADED["message"]}, "finish_reason": "error"}]}),
        ("responses", {"status": "failed", "error": OVERLOADED, "output": []}),
    ],
)
def test_an_error_inside_a_200_reply_is_retried_and_is_the_agents(repo, model, api, reply):
    repo.skill(cases=[{"checks": [{"type": "output", "contains": "06236"}]}])
    repo.settings(retries=1)
    model.agent = Http(200, json.dumps(reply))
    run = repo.run("--api", api)
    assert (run.verdict, len(model.asked("agent"))) == (("error", "agent", 3), 2)
    assert "replied with an error: overloaded, for ***" in run.stdout
    assert KEY not in run.everything_written()


@pytest.mark.parametrize(
    ("api", "reply"),
    [
        ("chat", {"choices": [{"finish_reason": "error"}]}),
        ("responses", {"status": "failed", "error": None, "output": []}),
    ],
)
def test_one_failed_reply_with_no_reason_does_not_cost_the_trial(repo, model, api, reply):
    repo.skill()
    model.agent = in_turn(Http(200, json.dumps(reply)), model.agent)
    assert repo.run("--api", api).verdict == ("pass", None, 0)
    first, second, *_ = model.asked("agent")
    assert first.body == second.body


def test_no_key_says_what_to_set(repo):
    repo.skill()
    run = repo.run(env={"OPENAI_API_KEY": None, "OPENAI_BASE_URL": None})
    assert run.verdict == ("error", "agent", 3)
    assert "OPENAI_API_KEY is not set" in run.stdout


def test_a_key_that_the_provider_echoes_is_masked(repo, model):
    repo.skill()
    model.health = Http(401, f'{{"error": {{"message": "Incorrect API key provided: {KEY}"}}}}')
    written = repo.run().everything_written()
    assert "Incorrect API key provided: ***" in written
    assert KEY not in written


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_requests_hold_nothing_that_newer_models_reject(repo, model, api):
    repo.skill()
    model.agent = steps(load(), "06236")
    assert repo.run("--api", api).code == 0
    rejected = {"temperature", "max_tokens", "top_p", "reasoning_effort"}
    assert not any(rejected & request.body.keys() for request in model.requests)
    assert {request.body["model"] for request in model.requests} == {"gpt-5.5"}
    body = model.asked("judge")[0].body
    shape = body["text"]["format"] if api == "responses" else body["response_format"]["json_schema"]
    assert shape["strict"]
    assert set(shape["schema"]["required"]) >= {"verdict", "symptom_class", "evidence_quote", "criteria"}


def test_auto_is_responses_on_openais_own_host_alone():
    assert Endpoint("https://api.openai.com/v1").uses_responses
    assert not Endpoint("https://api.openai.com.example/v1").uses_responses


def test_a_flag_beats_the_environment_which_beats_the_file(repo, model):
    repo.skill()
    repo.settings(judge_model="file")
    repo.run()
    repo.run(env={"JUDGE_MODEL": "variable"})
    repo.run("--judge-model", "flag", env={"JUDGE_MODEL": "variable"})
    repo.run(env={"JUDGE_MODEL": ""})
    assert [request.body["model"] for request in model.asked("judge")] == ["file", "variable", "flag", "file"]
