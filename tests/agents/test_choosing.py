"""Which model, endpoint and key each agent and the judge get."""

import pytest
from support.clis import use_cli
from support.model import Http, verdict
from support.repo import KEY

from skillvigil.agents import agent_spec, judge_spec, required_packages, resolve_agents
from skillvigil.agents.api_keys import key_variables
from skillvigil.common.errors import UsageError
from skillvigil.llm.http_errors import classify_error
from skillvigil.settings import OpenAiUrl, Settings

GATEWAY, OTHER = "http://127.0.0.1:1/v1", "http://127.0.0.1:2"
FLAG, INHERITED = {"base_url": GATEWAY}, {"base_url": OpenAiUrl(GATEWAY)}
SONNET, KIMI = "claude-sonnet-5-6", "kimi-for-coding"


def settings(chosen={}, **written):  # noqa: B006
    return Settings.model_validate(written).model_copy(update=chosen)


def having(*names):
    return dict.fromkeys(names, "a-key-0123456789")


@pytest.mark.parametrize(
    ("agent", "chosen", "environ", "expected"),
    [
        ("codex", {}, {}, ("gpt-5.5", None, "OPENAI_API_KEY")),
        (
            "codex",
            INHERITED,
            having("CODEX_API_KEY", "OPENAI_API_KEY"),
            ("gpt-5.5", GATEWAY, "CODEX_API_KEY"),
        ),
        ("claude-code", {}, having("OPENAI_API_KEY"), (SONNET, None, "ANTHROPIC_API_KEY")),
        ("claude", INHERITED, having("ANTHROPIC_API_KEY"), (SONNET, None, "ANTHROPIC_API_KEY")),
        (
            "claude",
            {"model": "opus"},
            having("CLAUDE_CODE_OAUTH_TOKEN"),
            ("opus", None, "CLAUDE_CODE_OAUTH_TOKEN"),
        ),
        ("claude", FLAG, having("OPENAI_API_KEY"), (SONNET, GATEWAY, "OPENAI_API_KEY")),
        (
            "claude",
            FLAG,
            {"ANTHROPIC_BASE_URL": OTHER, **having("OPENAI_API_KEY")},
            (SONNET, OTHER, "ANTHROPIC_API_KEY"),
        ),
        ("gemini", INHERITED, having("GOOGLE_API_KEY"), ("gemini-3.8-flash", None, "GOOGLE_API_KEY")),
        ("opencode", {"model": "openai/gpt-5.4"}, {}, ("gpt-5.4", None, "OPENAI_API_KEY")),
        ("copilot", {}, having("GITHUB_TOKEN", "OPENAI_API_KEY"), ("gpt-6.1-sol", None, "GITHUB_TOKEN")),
        ("copilot", FLAG, having("COPILOT_GITHUB_TOKEN"), ("gpt-5.5", GATEWAY, "OPENAI_API_KEY")),
        ("kimi-coding", INHERITED, having("OPENAI_API_KEY"), (KIMI, None, "KIMI_API_KEY")),
    ],
)
def test_defaults_and_what_steers_them(agent, chosen, environ, expected):
    spec = agent_spec(agent, settings(chosen), environ)

    assert (spec.model, spec.base_url, spec.key_env) == expected


def test_an_entry_beats_everything_and_may_adjust_a_built_in_agent():
    entry = {"model": "haiku", "base_url": OTHER, "key_env": "TEAM_KEY"}

    spec = agent_spec(
        "claude",
        settings({**FLAG, "model": "opus"}, agents={"claude": entry}),
        {"ANTHROPIC_BASE_URL": GATEWAY},
    )

    assert (spec.type, spec.model, spec.base_url, spec.key_env) == ("claude", *entry.values())


@pytest.mark.parametrize(
    ("agent", "written", "environ", "message"),
    [
        ("cluade", {}, {}, "did you mean 'claude'"),
        ("codex", {"model": "local"}, {}, "only with the builtin agent"),
        ("ours", {"agents": {"ours": {"type": "command"}}}, {}, "go together"),
        ("ours", {"agents": {"ours": {"command": "x"}}}, {}, "go together"),
        ("claude", {}, {"ANTHROPIC_BASE_URL": "api.example"}, "ANTHROPIC_BASE_URL: should be an http"),
        (
            "codex",
            {},
            {"CODEX_PROVIDER": "nowhere", "CODEX_HOME": "/nonexistent"},
            r"no \[model_providers.nowhere\]",
        ),
    ],
)
def test_wrong_usage(agent, written, environ, message):
    with pytest.raises(UsageError, match=message):
        agent_spec(agent, settings(**written), environ)


@pytest.mark.parametrize(
    ("written", "keys", "judge"),
    [
        ({"agent": ["gemini", "claude"]}, ["ANTHROPIC_API_KEY"], f"claude:{SONNET}"),
        ({"agent": "claude"}, ["ANTHROPIC_API_KEY", "OPENAI_API_KEY"], "gpt-5.5"),
        ({"agent": "claude", "judge_model": "o9"}, ["ANTHROPIC_API_KEY"], "o9"),
        ({"agent": "copilot"}, ["GITHUB_TOKEN"], "copilot:gpt-6.1-sol"),
        ({"agent": "kimi-coding"}, ["KIMI_API_KEY"], f"kimi-coding:{KIMI}"),
        ({}, ["ANTHROPIC_API_KEY"], "gpt-5.5"),
    ],
)
def test_an_agent_judges_where_the_usual_judge_has_no_key(written, keys, judge):
    assert resolve_agents(settings(**written), having(*keys)).judge == judge


def test_a_judge_by_name():
    chosen = settings(agent="codex", model="gpt-5.4", judge_model="claude")

    assert judge_spec(chosen, {}).model == SONNET
    assert judge_spec(settings(judge_model="codex:qwen3:8b"), {}).model == "qwen3:8b"
    assert judge_spec(settings(judge_model="qwen3:8b"), {}) is None
    assert [package.program for package in required_packages(chosen)] == ["codex", "claude"]
    assert {"ANTHROPIC_API_KEY", "CODEX_API_KEY"} <= key_variables(chosen)


def test_an_agent_s_key_is_withheld_from_a_skill_that_asks_for_it(repo):
    repo.skill()
    repo.settings(skills={"zipcode": {"env": {"required": ["ANTHROPIC_API_KEY"]}}})

    (skill,) = repo.plan("--agent", "claude", env=having("ANTHROPIC_API_KEY")).values()

    assert "a key of the run itself" in skill["skip"]


def test_kimi_is_the_builtin_agent_and_its_own_judge(repo, model):
    repo.skill()
    env = {"OPENAI_API_KEY": None, "OPENAI_BASE_URL": None, "KIMI_BASE_URL": model.url, "KIMI_API_KEY": KEY}

    run = repo.run("--agent", "kimi-coding", env=env)

    assert run.verdict == ("pass", None, 0)
    assert {(r.body["model"], r.headers["authorization"]) for r in model.requests} == {
        (KIMI, f"Bearer {KEY}")
    }
    assert run.results["run"]["model"] == KIMI


def test_a_missing_key_is_named_and_openai_s_is_not_tried(repo, model):
    repo.skill()

    run = repo.run("--agent", "kimi-coding")

    assert run.verdict == ("error", "agent", 3)
    assert "KIMI_API_KEY is not set" in run.case["reason"] and not model.requests


def test_codex_provider_comes_from_the_user_s_config(repo, model):
    repo.skill(script="echo 06236 $GATE_KEY")
    repo.settings(skills={"zipcode": {"env": {"optional": ["GATE_KEY"]}}})
    provider = (
        f'[model_providers.gate]\nbase_url = "{model.url}"\nenv_key = "GATE_KEY"\nquery_params.v = "1"\n'
    )
    (repo.base / "config.toml").write_text(provider)
    env = {"CODEX_PROVIDER": "gate", "CODEX_HOME": str(repo.base), "GATE_KEY": "gate-0123456789"}

    run = repo.run("--agent", use_cli(repo, "codex"), env=env)

    assert run.verdict == ("pass", None, 0), run.stdout
    asked = model.asked("agent")
    assert {(r.path, r.headers["authorization"]) for r in asked} == {
        ("/v1/responses?v=1", "Bearer gate-0123456789")
    }
    assert asked[-1].results[-1].strip() == "06236"


def test_a_stored_run_is_graded_again_by_a_cli(repo, model):
    repo.skill()
    before = repo.run("--confirm", "0")
    use_cli(repo, "codex")
    again = ["grade", before.out, "--judge-model", "codex:gpt-5.4", "--out"]

    model.judge = verdict("fail", quote="06236")
    assert "wrong-output" in repo.cli(*again, repo.base / "failed").stdout
    asked = model.asked("judge")[-1].body
    assert asked["model"] == "gpt-5.4" and "verdict" in asked["text"]["format"]["schema"]["properties"]

    model.judge = Http(401)
    dead = repo.cli(*again, repo.base / "dead")
    assert dead.code == 3 and "blame: judge" in dead.stdout and "HTTP 401" in dead.stdout


@pytest.mark.parametrize("variable", ["ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"])
def test_claude_s_tokens_go_through_the_relay_too(repo, model, variable):
    repo.skill(cases=[{"id": "says", "checks": [{"type": "output", "contains": "06236"}]}])
    model.agent = "06236"
    env = {"ANTHROPIC_API_KEY": None, variable: "token-0123456789", "HTTPS_PROXY": model.url}

    run = repo.run("--agent", use_cli(repo, "claude"), env=env)

    assert run.verdict == ("pass", None, 0), run.stdout
    signed = {(r.headers["authorization"], r.headers.get("x-api-key")) for r in model.requests}
    assert signed == {("Bearer token-0123456789", None)}


@pytest.mark.parametrize(
    ("status", "details", "expected"),
    [
        (400, '{"reason": "API_KEY_INVALID"}', (True, None)),
        (429, 'You exceeded your current quota {"quotaId": "PerMinute", "retryDelay": "7.5s"}', (False, 8)),
        (429, 'You exceeded your current quota {"quotaId": "PerDay", "retryDelay": "7s"}', (True, None)),
        (400, "Your credit balance is too low", (True, None)),
    ],
)
def test_other_providers_words_for_a_dead_key_and_a_rate_limit(status, details, expected):
    error = classify_error("m", status, details, {})

    assert (error.fatal, error.retry_after) == expected
