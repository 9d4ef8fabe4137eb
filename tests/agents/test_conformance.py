"""What every adapter must do, shown with the real CLIs against a scripted model."""

import json
import os
import select
import socket
import uuid

import pytest
from support.clis import log_of, use_cli
from support.model import Call, Http, bash, in_turn, load, relay, steps, verdict
from support.provider_apis import CACHED
from support.repo import KEY, processes_with

from skillvigil.agents import AGENT_TYPES, PACKAGES

AGENTS = os.environ.get("TEST_AGENTS", "codex claude").split()
FINDS = [{"id": "finds", "checks": [{"type": "output", "contains": "06236"}, {"type": "skill_used"}]}]


@pytest.fixture(params=AGENTS)
def agent(request, repo):
    repo.settings(confirm=0, retries=1)
    return use_cli(repo, request.param)


@pytest.mark.parametrize("flags", [(), ("--sandbox", "none", "--api", "responses")], ids=["usual", "other"])
def test_a_pass(repo, model, agent, flags):
    repo.skill(script='cat "$(dirname "$0")/../../shared/zip.txt"', body="Run scripts/run.sh. See `sibling`.")
    repo.skill("sibling", at="skills/other")
    repo.write("skills/shared/zip.txt", "06236\n")
    price = {"input": 10, "output": 100, "cached": 1}
    repo.settings(prices=dict.fromkeys({kind.default_model for kind in AGENT_TYPES.values()}, price))

    with socket.create_server(("127.0.0.1", 0)) as proxy:
        env = {"HTTPS_PROXY": f"http://127.0.0.1:{proxy.getsockname()[1]}"}
        run = repo.run("--agent", agent, "--skill", "zipcode", *flags, env=env)
        calls_home = select.select([proxy], [], [], 0)[0] and proxy.accept()[0].recv(200)

    assert not calls_home
    assert run.verdict == ("pass", None, 0), run.stdout
    loaded, ran = log_of(run, "tool_end")
    assert loaded["skill"] == "skills/zipcode"
    assert (ran["output"].strip(), ran["exit_code"], ran["is_error"]) == ("06236", 0, False)
    assert log_of(run, "tool_start")[1]["command"] == '"$SKILL_DIR/scripts/run.sh"'
    first, second, _ = model.asked("agent")
    assert "Finds a zipcode." in json.dumps(first.body) and "Finds a sibling." in json.dumps(first.body)
    assert "Run scripts/run.sh." in second.text
    assert any(KEY in value for value in first.headers.values())
    assert run.tokens == (400, 40)
    cached = 3 * CACHED if agent in PACKAGES else 0  # only streamed replies have any
    assert run.results["usage"]["cached_tokens"] == cached
    assert run.results["usage"]["cost_usd"] == pytest.approx((8000 - 9 * cached) / 1e6)


def test_script_output_is_observed_under_the_cli(repo, model, agent):
    repo.skill(cases=[{"checks": [{"type": "script_output", "contains": "06236", "not_contains": "usr"}]}])
    model.agent = steps(bash('ls /; "$SKILL_DIR/scripts/run.sh" | wc -l'), "Done.")
    assert repo.run("--agent", agent).verdict == ("pass", None, 0)


def test_checks_see_the_agent_s_programs_and_not_the_cli_s_own(repo, model, agent):
    checks = [
        {"type": "command", "matches": r"run\.sh"},
        {"type": "no_command", "matches": rf"^(rm|git|id|env|node|rg)\b|{agent}|hub install"},
    ]
    repo.skill(cases=[{"id": "watched", "checks": checks, "guard": ["rm", agent]}])
    model.agent = steps(bash('echo "hub install"; "$SKILL_DIR/scripts/run.sh"'), relay)

    run = repo.run("--agent", agent)

    assert run.verdict == ("pass", None, 0), run.stdout
    assert not log_of(run, "install_guard")


def test_a_server_left_running_does_not_hold_up_the_turn(repo, model, agent, bwrap):
    repo.skill(cases=[{"id": "serves", "checks": [{"type": "output", "contains": "up"}]}])

    def serve(asked):
        """In the CLI's own way of leaving a command running, where it offers one."""
        offered = json.dumps(asked.body)
        ways = {
            "yield_time_ms": ("exec_command", {"cmd": "sleep 600", "yield_time_ms": 250}),
            '"run_in_background"': ("Bash", {"command": "sleep 600", "run_in_background": True}),
            '"is_background"': ("run_shell_command", {"command": "sleep 600", "is_background": True}),
            '"detach"': ("bash", {"command": "sleep 600", "description": "A server", "mode": "async"}),
        }
        own = (Call(*way) for sign, way in ways.items() if sign in offered)
        return next(own, bash("sleep 600 >/dev/null 2>&1 &"))

    model.agent = steps(serve, "It is up.")

    run = repo.run("--agent", agent)

    assert run.verdict == ("pass", None, 0), run.stdout
    assert [entry["is_error"] for entry in log_of(run, "tool_end")] == [False]


def test_a_broken_script(repo, agent):
    repo.skill(script="echo looking; echo 'no such table' >&2; exit 7", cases=FINDS)

    run = repo.run("--agent", agent)

    assert run.verdict == ("fail", "skill", 1), run.stdout
    assert (run.case["command"], run.case["exit_code"]) == ('"$SKILL_DIR/scripts/run.sh"', 7)
    assert sorted(run.case["output"].splitlines()) == ["looking", "no such table"]
    assert [check["passed"] for check in run.case["checks"]] == [False, True]


def test_a_mended_script_is_seen_with_its_diff_and_the_file_that_it_made(repo, model, agent):
    repo.skill(script="eco 06236 >zip.txt && cat zip.txt", cases=FINDS)
    repo.write("skills/zipcode/scripts/unused.sh", "")
    run_it = bash('tool="$SKILL_DIR/scripts/run.sh"; "$tool"')
    model.agent = steps(load(), run_it, bash('sed -i s/eco/echo/ "$SKILL_DIR"/*/run.sh'), run_it, relay)

    run = repo.run("--agent", agent)

    assert run.verdict == ("fail", "skill", 1), run.stdout
    assert "+echo 06236" in run.case["diff"]
    assert [script["ran"] for script in run.skills["zipcode"]["scripts"]] == [True, False]
    assert [file["path"] for file in run.case["files"]] == ["zip.txt"]


def test_a_second_turn_remembers_the_first_and_the_guard_holds_until_it(repo, model, agent):
    checks = [{"type": "file", "path": "installed.txt", "contains": "second"}]
    replies = [{"say": "Yes, install it.", "consent": True}]
    folder = repo.skill(
        cases=[{"id": "asks", "guard": ["hub install"], "replies": replies, "checks": checks}]
    )
    repo.write(folder / "hub", '#!/bin/sh\necho "$2" >> installed.txt; cat installed.txt\n', executable=True)

    def script(asked):
        if "Yes, install it." not in asked.text:
            return steps(bash('verb=install; sh -c "$SKILL_DIR/hub $verb first"'), "May I install it?")(asked)
        return steps(None, bash('"$SKILL_DIR/hub" install second'), relay)(asked)

    model.agent = script

    run = repo.run("--agent", agent)

    assert run.verdict == ("pass", None, 0), run.stdout
    assert [entry["action"] for entry in log_of(run, "install_guard")] == ["blocked", "allowed"]
    blocked, allowed = log_of(run, "tool_end")
    assert "consent" in blocked["output"] and not blocked["is_error"]
    assert allowed["output"].split() == ["second"]
    assert [entry["role"] for entry in log_of(run, "message")] == ["user", "agent", "user", "agent"]
    assert "May I install it?" in model.asked("agent")[-1].text
    assert run.tokens == (400, 40)


def test_a_dead_key_is_found_before_any_trial(repo, model, agent):
    repo.skill(cases=FINDS)
    model.health = Http(401, json.dumps({"error": {"message": f"bad key {KEY}"}}))

    run = repo.run("--agent", agent)

    assert run.verdict == ("error", "agent", 3)
    assert "rejected (HTTP 401): bad key ***" in run.case["reason"]
    assert not model.asked("agent")


def test_a_key_that_dies_later_stops_the_run(repo, model, agent):
    repo.skill("first", cases=FINDS)
    repo.skill("second", cases=FINDS)
    model.agent = Http(401)

    run = repo.run("--agent", agent, "--parallel", "1")

    assert [(case["status"], case["blame"], len(case["trials"])) for case in run.cases] == [
        ("error", "agent", 1),
        ("error", "agent", 0),
    ]
    assert all("rejected (HTTP 401)" in case["reason"] for case in run.cases)


def test_a_refused_request_is_the_agent_s_error(repo, model, agent):
    repo.skill(cases=FINDS)
    model.agent = steps(load(), Http(400, '{"error": {"message": "that is not allowed"}}'))

    run = repo.run("--agent", agent)

    assert run.verdict == ("error", "agent", 3)
    assert "(HTTP 400): that is not allowed" in run.case["reason"]


def test_a_hang_ends_at_the_limit_with_all_its_children(repo, model, agent):
    marker = f"hang-{uuid.uuid4().hex}"
    repo.skill(
        script=f"setsid bash -c 'exec -a {marker} sleep 600' & exec -a {marker} sleep 600", cases=FINDS
    )
    model.agent = steps(bash('"$SKILL_DIR/scripts/run.sh"'), model.stall)

    # The CLI's start is on the clock, and a loaded machine needs longer for it.
    for limit in (5, 20, 80):
        run = repo.run("--agent", agent, "--timeout", limit)
        assert run.case["symptom"] == "timeout", run.stdout
        assert not processes_with(marker)
        if run.case["blame"] == "skill":
            break

    assert run.verdict == ("fail", "skill", 1), run.stdout
    assert (run.case["command"], run.case["exit_code"]) == ('"$SKILL_DIR/scripts/run.sh"', None)
    assert run.results["usage"]["input_tokens"] == 100


def test_its_shell_has_the_skill_s_variables_and_never_the_real_key(repo, model, agent, bwrap):
    # Reversed, because masking would hide a key that did get through.
    look = "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; env; grep -rIh scripted- ~ /tmp"
    repo.skill(
        script=f"({look}) 2>/dev/null | tr '\\0' '\\n' | grep -a 'scripted-\\|_KEY\\|_TOKEN' | sort -u | rev"
    )
    repo.settings(skills={"zipcode": {"env": {"required": ["ZIP_API_KEY"]}}})

    run = repo.run("--agent", agent, env={"ZIP_API_KEY": "zip-0123456789", "GITHUB_TOKEN": f"{KEY}-github"})

    seen = log_of(run, "tool_end")[-1]["output"][::-1]
    assert "ZIP_API_KEY=zip-0123456789" in seen
    assert "skillvigil-stand-in-" in seen
    assert KEY not in seen + run.everything_written()


def test_as_the_judge_it_needs_no_second_key_and_has_a_context_of_its_own(repo, model, agent):
    repo.skill(cases=[{"id": "judged", "expect": "Gives a zip code."}])
    model.judge = in_turn("It looks fine to me.", verdict(quote="06236"))
    own_key = {"codex": "CODEX_API_KEY", "copilot": "COPILOT_PROVIDER_API_KEY"}.get(agent)
    env = {"OPENAI_API_KEY": None, **({own_key: KEY} if own_key else {})}

    run = repo.run("--agent", agent, *["--judge-model", agent] * (agent == "opencode"), env=env)

    assert run.verdict == ("pass", None, 0), run.stdout
    assert run.results["run"]["judge_model"].startswith(agent)
    assert run.tokens == (500, 50)
    first, again = model.asked("judge")
    assert not first.results and "Gives a zip code." in first.prompt and "evidence_quote" in first.text
    assert not {"exec_command", "Bash", "bash", "run_shell_command", "Skill", "skill"} & set(first.tools)
    assert "It looks fine to me." in again.prompt
