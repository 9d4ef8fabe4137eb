"""Cached tokens, prices and `--max-cost`. A scripted reply has 100 tokens in and 10 out."""

import json
import subprocess
import sys
from pathlib import Path

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot
from hypothesis import given
from hypothesis import strategies as st
from support.model import Http

from skillvigil.agents.relay.provider_apis import TokenCounter, requested_model
from skillvigil.common.domain import Usage
from skillvigil.common.money import dollars
from skillvigil.llm import price_list
from skillvigil.llm.prices import Prices
from skillvigil.llm.token_counts import parse_usage
from skillvigil.settings import PriceSettings

JUDGED = {"expect": ["Gives it."]}
# A reply costs $0.12, and a trial of three replies and a verdict $0.48.
PRICE = {"input": 1000, "output": 2000}
OPENAI = {"OPENAI_BASE_URL": None, "OPENAI_API_KEY": None}


def three_skills(repo, **settings):
    for name in "abc":
        repo.skill(name, cases=[JUDGED])
    repo.settings(**{"prices": {"gpt-5.5": PRICE}, "parallel": 1, **settings})


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"prompt_tokens": 100, "completion_tokens": 9, "prompt_tokens_details": None}, (100, 9, 0, 0)),
        ({"prompt_tokens": "100", "prompt_tokens_details": {"cached_tokens": 60}}, (100, 0, 60, 0)),
        ({"input_tokens": 100, "input_tokens_details": {"cache_write_tokens": 30}}, (100, 0, 0, 30)),
        ({"input_tokens": 1, "cache_read_input_tokens": 6, "cache_creation_input_tokens": 3}, (10, 0, 6, 3)),
        (  # a gateway's Chat Completions, with Anthropic's names as well
            {
                "prompt_tokens": 10,
                "cache_read_input_tokens": 6,
                "prompt_tokens_details": {"cached_tokens": 6},
            },
            (10, 0, 6, 0),
        ),
        ({"promptTokenCount": 100, "cachedContentTokenCount": 60, "thoughtsTokenCount": 5}, (100, 5, 60, 0)),
        ({"prompt_tokens": 100, "prompt_cache_hit_tokens": 60}, (100, 0, 60, 0)),
        ({"input_tokens": 100, "cached_input_tokens": 60}, (100, 0, 60, 0)),
        ({"prompt_tokens": 100, "completion_tokens": 9, "total_tokens": 150}, (100, 50, 0, 0)),
    ],
)
def test_each_provider_s_counts_are_read(counts, expected):
    assert parse_usage(counts) == Usage(*expected)


NAMES = ["prompt_tokens", "input_tokens", "total_tokens", "cached_tokens", "cache_creation_input_tokens"]


@given(st.dictionaries(st.sampled_from(NAMES), st.integers() | st.none() | st.text(max_size=3)))
def test_no_counts_give_a_negative_cost(counts):
    prices = Prices({"m": PriceSettings(input=1, output=1, cached=0, cache_write=0)})
    assert prices.with_cost(parse_usage(counts), "m", "http://localhost").known_cost_usd >= 0


def test_every_list_price_gives_the_library_s_own_result():
    compared = 0
    for provider in (
        p for p in get_snapshot().providers if p.id in ("openai", "anthropic", "google", "x-ai")
    ):
        for model in provider.models:
            price = price_list.of_provider(model.id, provider.id)
            for read in (1000, 200_000, 200_001, 272_001) if price else ():
                counts = {"output_tokens": 70, "cache_read_tokens": 300, "cache_write_tokens": 200}
                usage = genai_prices.Usage(input_tokens=read, **counts)
                expected = genai_prices.calc_price(usage, model.id, provider_id=provider.id).total_price
                assert price.of_request(Usage(read, 70, 300, 200)) == pytest.approx(float(expected)), model.id
                compared += 1
    assert compared > 400


@pytest.mark.parametrize(
    ("url", "is_known"),
    [
        ("https://api.openai.com/v1", True),
        ("https://API.openai.com:443/v1/", True),
        ("http://localhost:11434/v1", False),
        ("https://gateway.example/api.openai.com/v1", False),
        ("https://api.openai.com.gateway.example/v1", False),
        ("https://api.openai.com@gateway.example/v1", False),
        ("https://mine.openai.azure.com/openai/v1", False),
        ("https://api.anthropic.com", False),
    ],
)
def test_a_list_price_holds_only_at_the_provider_s_address(url, is_known):
    assert bool(Prices({}).find("gpt-5.5", url)) == is_known


def test_a_price_for_one_host_wins_there_alone():
    free, paid = PriceSettings(input=0, output=0), PriceSettings(same_as="openai/gpt-5.5")
    prices = Prices({"M@localhost:11434": free, "m": paid})
    assert prices.find("m", "http://localhost:11434/v1").rates.input == 0
    assert prices.find("m", "https://x.example") == prices.find("gpt-5.5", "https://api.openai.com/v1")


def test_looking_up_a_price_opens_no_socket_and_needs_no_list_for_a_local_server():
    code = """
import sys
from skillvigil.llm.prices import Prices
sys.addaudithook(lambda event, _: event.startswith("socket.") and sys.exit(event))
assert not Prices({}).find("gpt-5.5", "http://localhost/v1") and "genai_prices" not in sys.modules
assert Prices({}).find("gpt-5.5", "https://api.openai.com/v1")
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_relay_prices_the_model_that_a_cli_asks_for():
    assert requested_model("/v1/messages?beta=true", b'{"model": "small"}') == "small"
    assert requested_model("/v1beta/models/small:streamGenerateContent?alt=sse", b"{}") == "small"
    assert requested_model("/responses", b"\xff[") is None


def test_a_stream_that_fails_is_not_taken_for_one_without_counts():
    for data, failed in (('{"type": "error"}', True), ('{"error": {}}', True), ('{"error": null}', False)):
        counter = TokenCounter(streamed=True)
        counter.feed(f"data: {data}\n\n".encode())
        assert counter.saw_error == failed


def test_a_small_cost_does_not_read_as_nothing():
    amounts = (0, 1e-9, 0.000412, 0.05, 0.0999, 1234.5)
    assert [*map(dollars, amounts)] == ["$0.00", "$0.000001", "$0.00041", "$0.05", "$0.10", "$1,234.50"]


@pytest.mark.parametrize(("api", "details"), [("chat", "prompt_tokens"), ("responses", "input_tokens")])
def test_the_agent_the_judge_and_the_cache_each_have_their_price(repo, model, api, details):
    repo.skill(cases=[JUDGED])
    repo.settings(
        prices={"a": PRICE | {"cached": "$100", "cache_write": 2000}, "j": {"input": 10, "output": 0}}
    )
    model.usage = {f"{details}_details": {"cached_tokens": 60, "cache_write_tokens": 10}}
    run = repo.run("--model", "a", "--judge-model", "j", "--api", api)
    cost = pytest.approx(3 * (0.03 + 0.006 + 0.02 + 0.02) + 0.001)
    for usage in (run.results["usage"], run.case["trials"][0]["usage"]):
        assert (usage["cached_tokens"], usage["cache_write_tokens"], usage["cost_usd"]) == (240, 40, cost)
    assert "440 tokens (240 cached), $0.23," in run.stdout
    assert "$0.23" in (run.out / "summary.md").read_text().replace("\\", "")


def test_a_total_with_an_unknown_part_is_not_whole(repo, model):
    repo.skill(cases=[JUDGED])
    assert "440 tokens, cost unknown," in repo.run().stdout  # though OpenAI has a price for gpt-5.5
    repo.settings(prices={"j": PRICE})
    run = repo.run("--judge-model", "j")
    usage = run.results["usage"]
    assert (usage["cost_usd"], usage["known_cost_usd"], usage["unpriced_requests"]) == (None, 0.12, 3)
    assert "$0.12 plus an unknown cost" in run.stdout


def test_the_cost_of_a_run_from_before_prices_is_unknown(repo):
    folder = Path(__file__).parents[1] / "fixtures/run-format-1"
    usage = repo.cli("report", folder, "--format", "json").json["usage"]
    assert usage["input_tokens"] > 0 and usage["cost_usd"] is None


def test_max_cost_stops_new_trials(repo, model):
    three_skills(repo)
    run = repo.run("--max-cost", 0.9)
    assert [case["status"] for case in run.cases] == ["pass", "pass", "skip"]
    assert (run.cases[2]["reason"], run.results["usage"]["cost_usd"]) == ("over budget: --max-cost 0.9", 0.96)


def test_shards_share_max_cost(repo, model):
    repo.skill("a", cases=[JUDGED] * 3)
    repo.skill("b", cases=[JUDGED] * 3)
    repo.settings(prices={"gpt-5.5": PRICE}, parallel=1, max_cost="$1.80")
    runs = [repo.run("--shard", f"{number}/2") for number in (1, 2)]
    assert [case["status"] for case in runs[1].cases] == ["pass", "pass", "skip"]
    assert "this shard's share of --max-cost 1.8" in runs[1].cases[2]["reason"]
    merged = repo.cli("report", *(run.out for run in runs), "--format", "json")
    assert merged.json["usage"]["cost_usd"] == 1.92


@pytest.mark.parametrize("command", [("run",), ("audit",), ("draft", "--out", "new")])
def test_max_cost_is_refused_without_a_price_before_anything_is_spent(repo, model, command):
    three_skills(repo)
    result = repo.cli(*command, "--max-cost", 5, "--judge-model", "mine")
    assert (result.code, model.requests) == (2, [])
    assert "--max-cost needs the price of mine at 127.0.0.1:" in result.stderr


def test_audit_keeps_to_max_cost(repo, model):
    three_skills(repo)
    assert "1 trial, 440 tokens, $0.48." in repo.cli("audit", "--max-cost", 0.1).stdout


def test_replies_without_counts_end_a_run_under_max_cost(repo, model):
    three_skills(repo)
    model.agent = Http(200, json.dumps({"choices": [{"message": {"content": "06236"}}]}))
    run = repo.run("--max-cost", 5)
    assert run.results["usage"]["cost_usd"] is None and "gpt-5.5 gave no token counts" in run.stderr
    assert run.cases[2]["reason"].startswith("--max-cost cannot be kept")


def test_a_bad_price_or_limit_is_named(repo, model):
    three_skills(repo)
    assert "--max-cost: should be a number" in repo.run("--max-cost", "nan").stderr
    for price, cause in (
        ({"input": 1}, "needs `input` and `output`"),
        ({"same_as": "gpt-5.5"}, "should be PROVIDER/MODEL"),
        ({"same_as": "openai/gtp-5.5"}, "which is in no price list"),
    ):
        repo.settings(prices={"gpt-5.5": price}, max_cost=1)
        result = repo.run()
        assert (result.code, cause in result.stderr, model.requests) == (2, True, [])


def test_plan_gives_dollars_where_it_knows_the_price(repo, model):
    repo.skill(cases=[JUDGED])
    at_openai = repo.cli("plan", "--json", env=OPENAI).json
    assert 5e-6 < at_openai["estimated_cost_usd"] / at_openai["estimated_tokens"] < 30e-6
    here = repo.cli("plan", "--json").json
    assert here["estimated_cost_usd"] is None and here["unpriced_models"][0].startswith("gpt-5.5 at 127.")
    assert repo.cli("plan", "--model", "local").stdout.endswith(" tokens and $0.00\n")
    partly = repo.cli("plan", "--model", "mine", env=OPENAI).stdout
    assert "plus an unknown cost\nNo price is known for mine at api.openai.com." in partly


def test_init_says_what_a_month_costs(repo, model):
    repo.skill("a", cases=[JUDGED] * 9)  # three rounds of four trials, so three minutes
    repo.skill("b", cases=[JUDGED])
    repo.settings(prices={"gpt-5.5": {"input": 1, "output": 1}})
    said = " ".join(repo.cli("init").stdout.split())
    one_run = repo.cli("plan", "--json").json["estimated_tokens"]
    tokens, cost = said.partition("They take roughly ")[2].split(" tokens and $")
    assert int(tokens.replace(",", "")) == pytest.approx(11 * one_run, rel=0.05)
    assert cost.startswith(
        f"{int(tokens.replace(',', '')) / 1e6:.2f}, and {11 * (3 + 2 + 1 + 1)} Actions minutes"
    )
    assert '"23 4 */3 * *"' in (repo.root / ".github/workflows/skillvigil.yml").read_text()  # 11 days
