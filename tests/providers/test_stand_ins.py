"""`run` and `doctor` against a stand-in for each provider in the manual."""

import json
import re
from urllib.parse import urlsplit

import pytest
from support.doctor import about_models, levels
from support.model import Call, Http, bash, in_turn, load, relay, steps, verdict
from support.providers import (
    PROVIDERS,
    Anthropic,
    Azure,
    AzureDated,
    DeepSeek,
    Ollama,
    OpenAi,
    OpenRouter,
    Provider,
    Vllm,
    json_mode,
    refusal,
)
from support.repo import PROJECT

from skillvigil.llm.ollama_context import context_length

ALL_WELL = dict.fromkeys(("model", "tools", "verdict", "picture", "context"), "ok")
RUN_SCRIPT = Call("bash", {"command": '"$SKILL_DIR/scripts/run.sh"'}, text="I will run it.")
# The refusals that teach the client how to ask. A run with one worker meets each once.
LESSONS = {"OpenAi": 1, "Azure": 1, "AzureDated": 1, "DeepSeek": 1}


@pytest.mark.parametrize("kind", PROVIDERS, ids=lambda kind: kind.__name__)
def test_each_provider_works(repo, serve, kind):
    provider = serve(kind, parallel=1)
    provider.agent = steps(load(), RUN_SCRIPT, relay)
    provider.judge = in_turn("Let me see.", verdict())
    repo.skill(cases=[{"expect": "It says 06236.", "replies": ["Again, please."]}, {"expect": "06236"}])

    run = repo.run()

    assert ([case["status"] for case in run.cases], run.code) == (["pass"] * 2, 0), run.stdout
    assert len(provider.refused) == LESSONS.get(kind.__name__, 0), provider.refused

    doctor = repo.cli("doctor")

    is_blind = kind in (DeepSeek, Vllm)
    assert (levels(doctor), doctor.code) == (ALL_WELL | ({"picture": "note"} if is_blind else {}), 0)
    assert ("in JSON mode" in about_models(doctor)["verdict"]) == (kind is DeepSeek)


def test_the_stand_ins_are_at_the_paths_in_the_manual():
    rows = re.findall(r"(?m)^\| (\w+) \| `(http\S+)`", (PROJECT / "docs/providers.md").read_text())
    stand_ins = {kind.__name__.lower(): kind.root for kind in PROVIDERS if kind is not AzureDated}
    assert {name.lower(): urlsplit(url).path for name, url in rows} == stand_ins


@pytest.mark.parametrize(
    "refused",
    [refusal(400, "Request contains an invalid argument."), refusal(500, "cannot compile response_format")],
    ids=["unexplained", "500"],
)
def test_a_schema_steps_down_to_json_mode_and_then_to_text(repo, serve, refused):
    provider = serve(Provider, parallel=1)
    provider.refuse = lambda asked: refused if json_mode(asked) else None
    repo.skill(cases=[{"expect": "06236"}] * 2)

    assert repo.run().code == 0

    asked = provider.asked("judge")
    assert list(map(json_mode, asked)) == ["json_schema", "json_object", None, None]
    assert ['"enum": ["pass", "fail", "skip"]' in request.text for request in asked] == [False, *[True] * 3]


def test_a_refusal_for_another_reason_does_not_cost_the_schema(repo, serve):
    provider = serve(Provider, parallel=1)
    provider.refuse = lambda asked: (
        refusal(400, "No.") if asked.role == "judge" and "unwelcome" in asked.text else None
    )
    repo.skill(cases=[{"expect": text} for text in ("unwelcome", "06236", "unwelcome")])

    assert [case["status"] for case in repo.run().cases] == ["error", "pass", "error"]
    modes = list(map(json_mode, provider.asked("judge")))
    assert modes == ["json_schema", "json_object", None, "json_schema", "json_schema"]


def test_a_field_that_a_provider_sends_and_will_not_take_back_is_left_out(repo, serve):
    provider = serve(Provider)
    provider.decorate = lambda body, _: body["choices"][0]["message"].update(reasoning="Hm.", signed="yes")
    provider.refuse = lambda asked: (
        any("reasoning" in message for message in asked.messages)
        and refusal(400, "'messages.2': property 'reasoning' is unsupported")
    )
    repo.skill()

    assert (repo.run().verdict, len(provider.refused)) == (("pass", None, 0), 1)
    own = [message for message in provider.asked("agent")[-1].messages if message["role"] == "assistant"]
    assert [message["signed"] for message in own] == ["yes", "yes"]


def test_a_field_that_cannot_go_back_is_the_agents_error(repo, serve):
    serve(Provider).decorate = lambda body, _: body["choices"][0]["message"].update(score=float("inf"))
    repo.skill()
    run = repo.run()
    assert run.verdict == ("error", "agent", 3) and "cannot be written as JSON" in run.case["reason"]


def test_a_chosen_api_is_kept(repo, serve):
    provider = serve(Azure, api="chat")
    repo.skill()
    assert repo.run().verdict == ("error", "agent", 3)
    assert about_models(repo.cli("doctor"))["tools"].endswith("set `api: auto` or `api: responses`")
    assert not any("responses" in request.path for request in provider.requests)


def test_reasoning_that_was_not_stored_is_not_referred_to(repo, serve):
    provider = serve(OpenAi, api="responses")
    provider.decorate = lambda body, _: body["output"][-1].update(id="fc_1")
    provider.refuse = lambda asked: (
        any("id" in item for item in asked.messages) and refusal(404, "Not stored")
    )
    repo.skill()
    assert repo.run().verdict == ("pass", None, 0)


def test_a_header_that_is_missing_is_found_by_doctor(repo, serve):
    serve(Anthropic, headers={})
    doctor = repo.cli("doctor")
    assert (levels(doctor), doctor.code) == ({"model": "FAIL"}, 1)
    assert "anthropic-workspace-id is required" in doctor.stdout and "`headers`" in doctor.stdout


def test_moderation_costs_only_the_cases_that_it_flags(repo, serve):
    provider = serve(OpenRouter, parallel=1)
    repo.skill(cases=[{"prompt": provider.flagged}] * 11 + [{}])
    assert [case["status"] for case in repo.run().cases] == ["error"] * 11 + ["pass"]


def test_a_403_stops_the_run_only_if_it_keeps_coming(repo, serve):
    provider = serve(Provider, parallel=1)
    provider.agent = in_turn(Http(403, "<html>Blocked</html>"), "06236", Http(403))
    repo.skill(cases=[{}] * 14)
    assert [case["status"] for case in repo.run().cases] == ["error", "pass"] + ["error"] * 12
    assert len(provider.asked("agent")) == 12


@pytest.mark.parametrize("status", [403, 410])
def test_an_endpoint_that_is_closed_or_gone_stops_the_run_and_fails_doctor(repo, serve, status):
    provider = serve(Provider)
    provider.refuse = lambda _: Http(status)
    repo.skill()
    assert repo.run().verdict == ("error", "agent", 3)
    assert levels(repo.cli("doctor")) == {"model": "FAIL"}
    assert {request.role for request in provider.requests} == {"health"}


def test_what_ollama_cuts_gives_no_verdict(repo, serve):
    provider = serve(Ollama)
    provider.context = 4096
    provider.agent = lambda asked: "06236" if asked.results else load()(asked)
    provider.judge = lambda _: json.dumps({"verdict": "pass", "reason": "", "evidence_quote": "06236"})
    repo.skill("short")
    repo.skill("past-the-agent", body="go " * 5000)
    repo.skill("past-the-judge", body="go " * 3500)

    run = repo.run()

    outcomes = {name: (s["status"], s["cases"][0]["blame"]) for name, s in run.skills.items()}
    assert outcomes == {
        "short": ("pass", None),
        "past-the-agent": ("error", "agent"),
        "past-the-judge": ("error", "judge"),
    }
    assert "context of 4,096 tokens; start Ollama with OLLAMA_CONTEXT_LENGTH" in run.stdout


@pytest.mark.parametrize(
    ("model", "context"), [("small", 4096), ("Small:latest", 4096), ("an-alias", 8192), ("big:cloud", None)]
)
def test_which_context_is_a_models_own(model, context):
    sizes = {"small:latest": 4096, "other:7b": 8192}
    loaded = {"models": [{"name": name, "context_length": size} for name, size in sizes.items()]}
    assert context_length(loaded, model) == context


def test_messages_that_ollama_drops_are_noticed_without_its_list_of_models(repo, serve):
    provider = serve(Ollama)
    provider.context, provider.page = 4096, Http(404)
    provider.agent = in_turn(load(), bash("seq 1500"), "06236")
    repo.skill(body="go " * 3000)
    run = repo.run()
    assert run.verdict == ("error", "agent", 3)
    assert "does not fit Ollama's context;" in run.case["reason"]


class OllamaBehindAGateway(Ollama):
    def decorate(self, body, asked):
        pass


@pytest.mark.parametrize(
    ("kind", "finding"),
    [
        (Ollama, "does not fit Ollama's context of 4,096 tokens"),
        (OllamaBehindAGateway, "read only 4,096 of a request's 15,000 tokens"),
        (Vllm, "maximum context length is 4096"),
    ],
)
def test_doctor_notices_a_small_context(repo, serve, kind, finding):
    serve(kind).context = 4096
    doctor = repo.cli("doctor")
    context = about_models(doctor)["context"]
    assert (context.split()[0], doctor.code) == ("FAIL", 1)
    assert finding in context and "32,768 tokens of context or more" in context


def test_doctor_notices_vllm_without_a_tool_parser(repo, serve):
    serve(Vllm).auto_tool_choice = False
    doctor = repo.cli("doctor")
    assert (levels(doctor), doctor.code) == (ALL_WELL | {"tools": "FAIL", "picture": "note"}, 1)


def test_doctor_is_not_satisfied_with_an_answer_that_is_wrong(repo, serve):
    provider = serve(Provider, model="agent-only")
    provider.doctor = lambda asked: verdict()(asked) if json_mode(asked) else "code-1 in red, red and red"

    doctor = repo.cli("doctor")

    found = [line.split()[:3] for line in doctor.stdout.splitlines() if "for " in line and line[:2] != "ok"]
    assert [" ".join(words) for words in found if words[1] != "agent"] == [
        *("FAIL tools agent-only,", "note verdict agent-only,", "note picture agent-only,"),
        *("note tools scripted,", "FAIL verdict scripted,", "note picture scripted,"),
    ]
    assert "gave `pass` for a plainly wrong answer" in doctor.stdout
    assert doctor.code == 1


def test_doctor_notices_a_tool_result_that_is_lost(repo, serve):
    serve(Provider).doctor = steps(bash("echo"), "It printed code-123.")
    assert "did not report its output" in about_models(repo.cli("doctor"))["tools"]
