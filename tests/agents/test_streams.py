"""Streams that no real CLI gives on demand, played back by a script in its place."""

import json
import shlex
import uuid
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.clis import log_of
from support.repo import KEY, processes_with

from skillvigil.agents import AGENT_TYPES, PACKAGES
from skillvigil.agents.base import AgentError
from skillvigil.agents.recorder import Recorder
from skillvigil.common.domain import Notice
from skillvigil.masking import Masker

FINDS = [{"id": "finds", "checks": [{"type": "output", "contains": "06236"}]}]
USED = {"input_tokens": 7, "output_tokens": 3}
ANSWER = "It is 06236. ✓"
# By agent: a start, an answer and an end.
WHOLE = {
    "codex": [
        {"type": "thread.started", "thread_id": "t"},
        {"type": "item.completed", "item": {"id": "1", "type": "agent_message", "text": ANSWER}},
        {"type": "turn.completed", "usage": USED},
    ],
    "claude": [
        {"type": "system", "subtype": "init", "session_id": "t"},
        {"type": "assistant", "message": {"content": [{"type": "text", "text": ANSWER}]}},
        {"type": "result", "subtype": "success", "is_error": False, "usage": USED},
    ],
    "gemini": [
        {"type": "init", "session_id": "t"},
        {"type": "message", "role": "assistant", "content": ANSWER, "delta": True},
        {"type": "result", "status": "success", "stats": USED},
    ],
    "opencode": [
        {"type": "step_start", "sessionID": "t"},
        {"type": "text", "part": {"text": ANSWER}},
        {"type": "step_finish", "part": {"reason": "stop", "tokens": {"input": 7, "output": 3}}},
    ],
    "copilot": [
        {"type": "user.message", "data": {}},
        {"type": "assistant.message", "data": {"content": ANSWER}},
        {"type": "result", "sessionId": "t", "exitCode": 0},
    ],
}
every_cli = pytest.mark.parametrize("agent", PACKAGES)


def lines(*events):
    return "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in events)


def played(repo, agent, text, *flags, then="", script=""):
    program = repo.base / "bin" / agent
    program.parent.mkdir()
    program.write_text(f"#!/bin/bash\n{script}\nprintf %s {shlex.quote(text)}\n{then}\n")
    program.chmod(0o755)
    repo.skill(cases=FINDS)
    env = {"PATH": f"{program.parent}:{repo.env['PATH']}"}
    return repo.run("--agent", agent, "--base-url", repo.env["OPENAI_BASE_URL"], *flags, env=env)


def command_item(number, event="item.completed"):
    item = {"id": f"c{number}", "type": "command_execution", "command": "true", "exit_code": 0}
    return {"type": event, "item": item}


@every_cli
def test_an_unknown_event_is_kept_and_harms_nothing(repo, agent):
    start, *rest = WHOLE[agent]
    novel = {"type": "weather.changed", "event": "run_end", "note": f"sunny {KEY}"}

    run = played(repo, agent, lines(start, novel, *rest).replace("\n", "\r\n\n").rstrip())

    assert run.verdict == ("pass", None, 0), run.stdout
    assert [entry["data"] for entry in log_of(run, "agent_event")] == [{**novel, "note": "sunny ***"}]
    assert {key: run.results["usage"][key] for key in USED} == (
        dict.fromkeys(USED, 0) if agent == "copilot" else USED
    )


@every_cli
def test_a_stream_without_its_end_is_no_pass(repo, agent):
    run = played(repo, agent, lines(*WHOLE[agent][:-1]))

    assert run.verdict == ("error", "agent", 3)
    assert run.case["reason"] == f"{agent}'s event stream was cut short"
    assert log_of(run, "message")[-1]["text"] == ANSWER


@pytest.mark.parametrize(
    "damage", ['{"type": "item.comp', "Segmentation fault", "[1]", '{"type": "item.completed"}']
)
def test_an_unreadable_event_is_no_pass(repo, damage):
    start, answer, end = WHOLE["codex"]

    run = played(repo, "codex", lines(start, answer) + f"{damage}\n" + lines(end))

    assert run.verdict == ("error", "agent", 3)
    assert run.case["reason"] == f"the agent's event stream cannot be read: {damage}"


def test_a_cli_that_exits_non_zero_is_no_pass(repo):
    run = played(repo, "codex", lines(*WHOLE["codex"]), then="echo 'out of memory' >&2; exit 9")

    assert run.verdict == ("error", "agent", 3)
    assert run.case["reason"] == "codex exited with code 9: out of memory"


def test_claude_s_failure_that_calls_itself_a_success_is_no_pass(repo):
    start, answer, end = WHOLE["claude"]

    run = played(repo, "claude", lines(start, answer, {**end, "is_error": True, "result": "API Error"}))

    assert (run.verdict, run.case["reason"]) == (("error", "agent", 3), "claude failed: API Error")


@pytest.mark.parametrize(("calls", "status"), [(200, "pass"), (201, "error")])
def test_the_limit_on_tool_calls(repo, calls, status):
    start, *rest = WHOLE["codex"]

    run = played(
        repo, "codex", lines(start, *map(command_item, range(calls)), *rest), then="sleep 600" * (calls > 200)
    )

    assert run.case["status"] == status
    assert ("limit of 200 tool calls" in run.case["reason"]) == (status == "error")
    assert len(log_of(run, "tool_end")) == 200


def test_a_cli_that_hangs_outside_any_command_is_the_agent_s_error(repo):
    marker = f"hang-{uuid.uuid4().hex}"
    hang = f"setsid bash -c 'exec -a {marker} sleep 600' & exec -a {marker} sleep 600"

    run = played(
        repo,
        "codex",
        lines(WHOLE["codex"][0], command_item(1)),
        "--timeout",
        "2",
        "--sandbox",
        "none",
        then=hang,
    )

    assert (run.verdict, run.case["symptom"]) == (("error", "agent", 3), "timeout")
    assert not processes_with(marker)


def test_a_missing_cli_comes_with_the_line_that_installs_it(repo, model):
    repo.skill()
    (empty := repo.base / "empty").mkdir()

    run = repo.run("--agent", "claude-code", "--sandbox", "none", env={"PATH": str(empty)})

    assert run.verdict == ("error", "agent", 3)
    assert "install it with `npm install -g @anthropic-ai/claude-code@2.1.358`" in run.case["reason"]
    assert not model.requests


def reader(agent, request=b""):
    """A stream, what it has recorded, and why it gave up. Its relay's clock is set by hand."""
    recorder, troubles = Recorder(Masker(), 0), []
    relay = SimpleNamespace(now=0.0, last_request=request)
    relay.idle_clock = lambda: relay.now
    installer = SimpleNamespace(find_by_name=lambda _: None, find_by_skill_file=lambda _: None)
    return AGENT_TYPES[agent].events(recorder, installer, relay, troubles.append), relay, recorder, troubles


def test_commands_that_overlap_share_their_time():
    stream, relay, recorder, _ = reader("codex")
    for relay.now, event in [
        (10, command_item(1, "item.started")),
        (12, command_item(2, "item.started")),
        (18, command_item(2)),
    ]:
        stream.feed(lines(event).encode())
    relay.now = 19
    stream.end_turn()

    timings = [(tool.duration_sec, tool.is_error) for tool in recorder.transcript(None).tools]
    assert timings == [(3, False), (6, True)]


def test_a_server_that_codex_leaves_running_has_its_output_and_has_not_failed():
    def exchange(call, arguments, output):
        yield {"type": "function_call", "call_id": call, "arguments": json.dumps(arguments)}
        yield {"type": "function_call_output", "call_id": call, "output": output}

    history = [
        *exchange("a", {"cmd": "true"}, "Process running with session ID 5\nOutput:\nstarting\n"),
        *exchange("b", {"cmd": "other"}, "Process exited with code 0\nOutput:\nno\n"),
        *exchange("c", {"session_id": 5}, "Process running with session ID 5\nOutput:\nlistening\n"),
    ]
    stream, _, recorder, _ = reader("codex", json.dumps({"input": history}).encode())

    stream.feed(lines(command_item(1, "item.started"), WHOLE["codex"][-1]).encode())
    stream.end_turn()

    (tool,) = recorder.transcript(None).tools
    assert (tool.output, tool.exit_code, tool.is_error) == ("starting\nlistening\n", None, False)


def test_a_command_that_outlives_copilot_s_call_gets_its_ending_later():
    def call(key, tool, arguments, result):
        start = {"toolCallId": key, "toolName": tool, "arguments": arguments}
        end = {"toolCallId": key, "success": True, "result": {"content": result}}
        return lines(
            {"type": "tool.execution_start", "data": start}, {"type": "tool.execution_complete", "data": end}
        )

    stream, relay, recorder, _ = reader("copilot")
    slow = "a\n<command with shellId: 0 is still running after 30 seconds>"

    stream.feed(call("1", "bash", {"command": "slow"}, slow).encode())
    relay.now = 40
    stream.feed(call("2", "read_bash", {}, "a\nb\n<shellId: 0 completed with exit code 4>").encode())

    (tool,) = recorder.transcript(None).commands
    assert (tool.output, tool.exit_code, tool.is_error, tool.duration_sec) == ("a\nb", 4, True, 40)


@pytest.mark.parametrize(
    ("printed", "ending", "expected"),
    [
        ("fine", "", (0, False)),
        ("oops", "\nExit Code: 3", (3, True)),
        ("Exit Code: 1", "", (0, False)),
        ("Exit Code: 1\nand then fine", "", (0, False)),
        ("Exit Code: 1", "\nExit Code: 1", (1, True)),
        ("killed", "\nSignal: 9", (None, True)),
    ],
)
def test_gemini_s_exit_code_comes_from_what_the_model_was_shown(printed, ending, expected):
    shown = f"<untrusted_context>\nOutput: {printed}{ending}\nProcess Group PGID: 7\n</untrusted_context>"
    request = {"contents": [{"parts": [{"functionResponse": {"id": "a", "response": {"output": shown}}}]}]}
    stream, _, recorder, _ = reader("gemini", json.dumps(request).encode())
    use = {
        "type": "tool_use",
        "tool_id": "a",
        "tool_name": "run_shell_command",
        "parameters": {"command": "x"},
    }

    stream.feed(
        lines(use, {"type": "tool_result", "tool_id": "a", "status": "success", "output": printed}).encode()
    )
    stream.end_turn()

    (tool,) = recorder.transcript(None).tools
    assert (tool.exit_code, tool.is_error) == expected


@given(st.sampled_from(list(WHOLE)), st.integers(1, 40))
def test_where_the_pipe_splits_a_stream_makes_no_difference(agent, size):
    stream, _, recorder, troubles = reader(agent)
    data = lines(*WHOLE[agent]).encode()

    for start in range(0, len(data), size):
        stream.feed(data[start : start + size])
    stream.end_turn()

    assert (recorder.transcript(None).answers, stream.turn_complete, stream.session, troubles) == (
        ANSWER,
        True,
        "t",
        [],
    )


def mangled(value):
    odd = st.sampled_from([None, 1, 1.5, "x", [], {}, [1], {"type": 1}, True])
    if isinstance(value, dict):
        return st.fixed_dictionaries({name: mangled(item) for name, item in value.items()}) | odd
    if isinstance(value, list):
        return st.tuples(*map(mangled, value)).map(list) | odd
    return st.sampled_from([value] * 3) | odd


@given(st.data())
def test_an_event_of_any_shape_is_read_or_refused(data):
    agent = data.draw(st.sampled_from(list(WHOLE)))
    stream, _, recorder, troubles = reader(agent)

    stream.feed(lines(*data.draw(st.tuples(*map(mangled, [*WHOLE[agent], command_item(1)])))).encode())
    stream.end_turn()

    assert all(isinstance(trouble, AgentError) for trouble in troubles)
    transcript = recorder.transcript(None)
    assert (
        all(isinstance(event, Notice) for event in transcript.events)
        or transcript.answers
        or transcript.tools
    )
    assert isinstance(stream.usage.total, int) and isinstance(stream.session or "", str)
