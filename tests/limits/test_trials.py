"""What a trial may not do without end: print, talk, call tools or write."""

import json
import shlex
import threading
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from limits.capped import ALL, FINDS, MIB, outcomes, slow
from support import oracle
from support.model import Http, bash, relay, steps

PASSED = ("pass", None)
FLOOD = "head -c 200M /dev/zero"


def stored(run, event):
    lines = (line for log in run.out.glob("trials/*/run-log.jsonl") for line in log.read_bytes().splitlines())
    return [entry for entry in map(json.loads, lines) if entry["event"] == event]


def fake_cli(repo, name, script):
    program = repo.write(f"../bin/{name}", f"#!/bin/bash\n{script}\n", executable=True)
    repo.env["PATH"] = f"{program.parent}:{repo.env['PATH']}"
    return ("--agent", name, "--base-url", repo.env["OPENAI_BASE_URL"])


@pytest.mark.parametrize(("size", "cut"), [(32 * 1024, 0), (32 * 1024 + 1, 1), (MIB, 1), (MIB + 1, 2)])
def test_a_commands_output_is_cut_only_past_its_limits(repo, model, size, cut):
    repo.skill(script=f"printf 06236; head -c {size - 8} /dev/zero | tr '\\0' x; printf end", cases=FINDS)
    run = repo.run()
    shown, kept = model.asked("agent")[-1].results[-1], stored(run, "tool_end")[-1]["output"]
    assert (run.code, len(shown) <= 32 * 1024, len(kept) <= MIB) == (0, True, True)
    assert sum("bytes cut" in text for text in (shown, kept)) == cut
    assert all(text.startswith("06236") and text.endswith("end") for text in (shown, kept))


def test_a_command_that_prints_for_ever_times_out(repo):
    repo.skill(script="yes", cases=FINDS)
    run = repo.run("--timeout", 2, "--confirm", 0)
    assert (run.case["symptom"], len(stored(run, "tool_end")[-1]["output"]) <= MIB) == ("timeout", True)


@pytest.mark.parametrize("source", ["command", "check", "setup", "agent", *["oracle", "complaints"] * ALL])
def test_a_flood_is_never_held(repo, source):
    repo.memory = 160 * MIB
    flood = {source: f"{FLOOD}; "}
    oracle.shouter(repo, flood.get("command", "") + oracle.SHOUT)
    oracle.oracle_skill(repo, flood.get("oracle", "") + oracle.COMPARE)
    if source == "check":
        repo.skill("shout", cases=[{"checks": [{"type": "script", "run": FLOOD}]}])
    command = f"{FLOOD} >&{1 + (source == 'complaints')}; echo; {oracle.SHOUT}; echo Done."
    agents = {"agent": "ours", "agents": {"ours": {"type": "command", "command": command}}}
    repo.settings(**{"setup": {"setup": [FLOOD]}, "agent": agents, "complaints": agents}.get(source, {}))
    assert repo.run("--skill", "shout").verdict == ("pass", None, 0)


def test_a_check_or_setup_that_prints_for_ever_has_its_limit(repo):
    repo.skill(cases=[{"checks": [{"type": "script", "run": "yes", "timeout": 0.5}]}])
    run = repo.run()
    assert (run.verdict, "more than 0.5 s" in run.case["reason"]) == (("error", "case", 3), True)
    repo.settings(setup=["yes"], setup_timeout=0.5)
    run = repo.run()
    assert (run.verdict, "more than 0.5 s" in run.case["reason"]) == (("error", "environment", 3), True)


@pytest.mark.parametrize(
    ("name", "event", "limit"),
    [
        ("codex", None, "64 MiB"),
        ("gemini", {"type": "message", "role": "assistant", "content": "a" * 9999, "delta": True}, "32 MiB"),
        ("opencode", {"type": "text", "part": {"text": "a" * 99_999}}, "32 MiB"),
        pytest.param("opencode", {"type": "text", "part": {"text": "a"}}, "32 MiB", marks=slow),
    ],
    ids=["one-line", "one-message", "messages", "letters"],
)
def test_an_agent_cli_that_never_stops(repo, name, event, limit):
    repo.skill(cases=FINDS)
    flags = fake_cli(repo, name, f"yes {shlex.quote(json.dumps(event))}" if event else "cat /dev/zero")
    run = repo.run(*flags, "--timeout", 0)
    assert (run.verdict, f"limit of {limit}" in run.case["reason"]) == (("error", "agent", 3), True)


class _Endless(BaseHTTPRequestHandler):
    """The base URL says how it answers: /STATUS/PACKING."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        _, status, packing, *_ = self.path.split("/")
        healthy = self.headers["X-Skillvigil-Role"] == "health"
        self.send_response(400 if healthy else int(status))  # a refusal shows that it is there
        self.send_header("Content-Encoding", "identity" if healthy else packing)
        self.end_headers()
        packer, piece = zlib.compressobj(wbits=31), b" " * MIB
        with suppress(ConnectionError):
            while not healthy:
                packed = (
                    packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH) if packing == "gzip" else piece
                )
                self.wfile.write(packed)

    def log_message(self, *_):
        pass


@pytest.fixture
def endless():
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Endless)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    ("party", "how"),
    [
        ("agent", "200/identity"),
        ("agent", "500/identity"),
        ("judge", "200/gzip"),
        ("relay", "400/identity"),
        ("relay", "200/identity"),
    ],
)
def test_a_model_that_never_ends_its_reply(repo, endless, party, how):
    repo.skill()
    url, usual = f"{endless}/{how}", repo.env["OPENAI_BASE_URL"]
    if party == "relay":
        code = "import os, urllib.request as u; e = os.environ; u.urlopen(u.Request(e['OPENAI_BASE_URL'] + "
        code += "'/chat/completions', b'{}', {'Authorization': e['OPENAI_API_KEY']})).read()"
        repo.settings(agent="ours", agents={"ours": {"type": "command", "command": f'python3 -c "{code}"'}})
    urls = (usual, url) if party == "judge" else (url, usual)
    run = repo.run("--base-url", urls[0], "--judge-base-url", urls[1], "--timeout", 0)
    assert run.verdict == ("error", "judge" if party == "judge" else "agent", 3)
    assert "limit of 16 MiB" in run.case["reason"]


@slow
def test_a_model_that_claims_impossible_token_counts(repo, model):
    repo.skill(cases=FINDS)
    for number in ("9" * 400, "1e308", "-5"):
        usage = f'"usage": {{"prompt_tokens": {number}, "completion_tokens": {number}}}'
        model.agent = Http(200, f'{{"choices": [{{"message": {{"content": "06236"}}}}], {usage}}}')
        run = repo.run("--state", repo.base / "state", "--baseline", "--repeat", 2)
        assert run.verdict == ("pass", None, 0)


@pytest.mark.parametrize("command", ["echo 06236", pytest.param("yes 06236 | head -c 2M", marks=slow)])
def test_the_builtin_agents_tool_calls(repo, model, command):
    repo.memory, repo.seconds = (repo.memory, 20) if command.startswith("echo") else (2048 * MIB, 200)
    for name in ("below", "past"):
        repo.skill(name, cases=FINDS)

    def agent(asked):
        model.requests.clear()  # each holds all the output so far
        return relay(asked) if len(asked.results) == 200 + (asked.skill == "past") else bash(command)

    model.agent = agent
    run = repo.run("--timeout", 0, "--parallel", 1)
    assert outcomes(run.results) == {"below": PASSED, "past": ("error", "agent")}
    assert ("limit of 200 tool calls" in run.skills["past"]["reason"], len(stored(run, "tool_end"))) == (
        True,
        400,
    )


@pytest.mark.parametrize(
    "write", ["fallocate -l {0}M {1}", pytest.param("head -c {0}M /dev/zero >{1}", marks=slow)]
)
def test_a_trials_disk(repo, write):
    scripts = {
        "below": write.format(2047, "one"),
        "past-at-once": f"{write.format(2049, 'one')} || exit",
        "past-in-parts": f"{write.format(1025, 'one')}; {write.format(1025, '~/two')}",
        "past-and-waits": f"{write.format(1025, 'one')}; {write.format(1025, '$TMPDIR/two')}; sleep 600",
    }
    for name, script in scripts.items():
        repo.skill(name, f"{script}; echo 06236", FINDS)
    run = repo.run("--parallel", 1, "--confirm", 0, env={"TMPDIR": str(repo.base)})
    assert outcomes(run.results) == dict.fromkeys(scripts, ("error", "environment")) | {"below": PASSED}
    assert all("limit of 2 GiB" in case["reason"] for case in run.cases[1:])
    assert list(repo.base.glob("skillvigil-*")) == []


def test_the_judges_input(repo, model):
    repo.skill("below", body="x" * 385_000)
    repo.skill("past", body="x" * 400_001)
    repo.skill("shrunk", "yes 06236 | head -c 100K")
    usual = model.agent
    chatty = steps(*[bash('"$SKILL_DIR/scripts/run.sh"')] * 30, "It is 06236.")
    model.agent = lambda asked: (chatty if asked.skill == "shrunk" else usual)(asked)
    run = repo.run()
    assert outcomes(run.results) == {"below": PASSED, "past": ("error", "judge"), "shrunk": PASSED}
    assert "limit of 400 KB" in run.skills["past"]["reason"]
    assert [len(asked.text.encode()) <= 400_000 for asked in model.asked("judge")] == [True, True]
