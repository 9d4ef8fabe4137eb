"""A user's own agent, and through it the relay as any program meets it."""

import json
import re
import socket
from xml.etree import ElementTree

import pytest
from support.clis import log_of
from support.model import Http, in_turn
from support.repo import KEY

FINDS = [{"id": "finds", "checks": [{"type": "output", "contains": "06236"}]}]
ITS_KEY = "its-own-0123456789"
CLIENT = """
import json, os, sys, urllib.error, urllib.request

def ask(path="/chat/completions", key=os.environ["MY_KEY"], method="POST"):
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "Hello."}]}).encode()
    headers = {"Authorization": f"Bearer {key}"}
    try:
        with urllib.request.urlopen(
            urllib.request.Request(os.environ["OPENAI_BASE_URL"] + path, body, headers, method=method)
        ) as reply:
            return json.load(reply)["choices"][0]["message"]["content"]
    except urllib.error.HTTPError as error:
        return f"{error.code} {error.read().decode()[::-1]}"
"""


def run_with(repo, command, *flags, cases=FINDS, **settings):
    repo.skill(cases=cases)
    repo.settings(agents={"ours": {"type": "command", "command": command, "key_env": "MY_KEY"}}, **settings)
    return repo.run("--agent", "ours", *flags, env={"MY_KEY": ITS_KEY})


def run_client(repo, code, **settings):
    repo.write("tools/agent.py", CLIENT + code)
    run = run_with(repo, "python3 tools/agent.py", confirm=0, **settings)
    said = [entry["text"] for entry in log_of(run, "message") if entry["role"] == "agent"]
    return run, "".join(said).splitlines()


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_it_gets_the_prompt_and_the_skills_and_its_stdout_is_the_answer(repo, model, sandbox):
    program = repo.base / "elsewhere/my agent"
    program.parent.mkdir()
    program.write_text(
        '#!/bin/sh\necho "$(cat) $1 $SKILLVIGIL_TURN $("$2/zipcode/scripts/run.sh")"; echo noise >&2\n'
    )
    program.chmod(0o755)
    cases = [{**FINDS[0], "prompt": "Find $(it) {model}.", "replies": [{"say": "Again."}]}]

    run = run_with(
        repo, f"'{program}' '{{model}}' {{skills_dir}}", "--sandbox", sandbox, "--model", "a;b", cases=cases
    )

    assert run.verdict == ("pass", None, 0), run.stdout
    said = [entry["text"] for entry in log_of(run, "message")][1::2]
    assert said == ["Find $(it) {model}. a;b 1 06236", "Again. a;b 2 06236"]
    assert not model.requests


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("echo 06236; echo broke >&2; exit 2", "ours exited with code 2: broke"),
        ("no-such-agent", "no-such-agent: command not found"),
        ("true", "did and said nothing"),
    ],
)
def test_its_failure_is_not_the_skill_s(repo, command, reason):
    run = run_with(repo, command)

    assert run.verdict == ("error", "agent", 3)
    assert reason in run.case["reason"]


@pytest.mark.parametrize("check", ["skill_used", "skill_not_used", "no_tool_errors"])
def test_a_check_on_tool_calls_neither_passes_nor_blames_the_skill(repo, check):
    run = run_with(repo, "echo 06236", cases=[{"id": "tools", "checks": [{"type": check}]}])

    assert run.verdict == ("error", "agent", 3)
    assert "does not report its tool calls" in run.case["reason"]


def test_the_stand_in_reaches_only_the_model_and_only_during_the_trial(repo, model):
    model.agent = "06236"

    run, said = run_client(
        repo,
        'for said in ask(), ask(key="guess"), ask("/files"), ask("/responses/../files"), ask(method="PUT"):\n'
        "    print(said)\n"
        'print(os.environ["OPENAI_BASE_URL"]); print(json.dumps(dict(os.environ))[::-1])',
    )

    assert [line.split()[0] for line in said[:5]] == ["06236", "401", "404", "404", "404"]
    (request,) = model.requests
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", f"Bearer {ITS_KEY}")
    assert run.tokens == (100, 10)
    environment = json.loads(said[-1][::-1])
    assert environment["MY_KEY"].startswith("skillvigil-stand-in-")
    assert not {ITS_KEY, KEY} & set(environment.values())
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(said[-2].rpartition(":")[2])))


def test_neither_env_nor_proc_shows_the_real_key(repo, bwrap):
    # Reversed, because masking would hide a key that did get through.
    look = "(env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline) 2>/dev/null | tr '\\0' '\\n' | rev"

    run = run_with(repo, look, "--confirm", "0")

    seen = log_of(run, "message")[-1]["text"][::-1]
    assert "skillvigil-stand-in-" in seen
    assert ITS_KEY not in seen and KEY not in seen


def test_a_refusal_that_repeats_the_key_does_not_bring_it_into_the_trial(repo, model):
    model.agent = Http(400, f"bad request with {ITS_KEY}")

    run, said = run_client(repo, "print(ask())")

    assert run.verdict == ("error", "agent", 3)
    assert said == ["400 " + "bad request with ***"[::-1]]


@pytest.mark.parametrize("drip", [0, 0.002])
def test_nor_does_a_good_reply_however_it_is_cut_into_chunks(repo, model, drip):
    reply = {"choices": [{"message": {"content": f"서울 {ITS_KEY}"}}]}
    model.agent = Http(200, json.dumps(reply, indent=0, ensure_ascii=False), drip=drip)

    _, said = run_client(repo, "print(ask()[::-1])")

    assert said == ["*** 울서"]


def test_the_relay_retries_as_the_provider_asks(repo, model):
    model.agent = in_turn(Http(429, headers={"Retry-After": "0.3"}), "06236")

    run, _ = run_client(repo, "print(ask())")

    assert run.verdict == ("pass", None, 0)
    first, second = model.requests
    assert second.at - first.at >= 0.3


def test_a_provider_that_stays_down_is_not_the_skill_s_fault_whatever_the_agent_says(repo, model):
    model.agent = Http(503, headers={"Retry-After": "0.01"})

    run, _ = run_client(repo, "print('No zip code:', ask())", retries=2)

    assert run.verdict == ("error", "agent", 3)
    assert "HTTP 503" in run.case["reason"] and len(model.requests) == 3


def test_copies_and_barred_skills_in_the_project_s_own_folders_are_not_offered(repo):
    repo.skill("zipcode", "echo stale", at=".agents/skills/zipcode")
    repo.skill("payer", at=".claude/skills/payer")
    repo.skill("helper", at=".claude/skills/helper")
    look = "echo 06236 .*/skills/*/SKILL.md {skills_dir}/*"
    skills = {"payer": {"skip": "it pays"}, "skills/zipcode": {"workspace": "repo"}}

    run = run_with(repo, look, "--skill", "skills/zipcode", skills=skills)

    _, in_project, *installed = log_of(run, "message")[-1]["text"].split()
    assert in_project == ".claude/skills/helper/SKILL.md"
    assert [path.rpartition("/")[2] for path in installed] == ["zipcode"]
    assert (repo.root / ".claude/skills/payer/SKILL.md").exists()


def test_several_agents_give_a_skill_by_agent_table_in_every_report(repo):
    repo.skill("works", cases=FINDS)
    repo.skill("broken", "exit 1", cases=FINDS)
    repo.settings(confirm=0, agents={"lazy|one": {"type": "command", "command": "echo no idea"}})

    run = repo.run(env={"PROVIDERS": "builtin,lazy|one"})

    table = {
        "works": {"builtin": "pass", "lazy|one": "fail"},
        "broken": {"builtin": "fail", "lazy|one": "fail"},
    }
    assert {name: skill["agents"] for name, skill in run.skills.items()} == table
    assert {name: skill["blame"] for name, skill in run.skills.items()} == {
        "works": "agent",
        "broken": "skill",
    }
    assert re.search(r"skill +builtin +lazy\|one\nworks +PASS +FAIL *\nbroken +FAIL +FAIL", run.stdout)
    rows = "| skill | builtin | lazy\\|one |\n| --- | --- | --- |\n"
    rows += "| broken | **fail** | **fail** |\n| works | pass | **fail** |"
    assert rows in repo.cli("report", run.out).stdout
    suites = ElementTree.parse(run.out / "junit.xml").getroot()
    assert table == {
        suite.get("name"): {
            p.get("name").removeprefix("agent."): p.get("value") for p in suite.iter("property")
        }
        for suite in suites
    }
