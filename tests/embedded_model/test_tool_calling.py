"""Tool use as JSON steps, against a server whose replies are given."""

import asyncio
import json

import pytest

from skillvigil.common.domain import Usage
from skillvigil.llm import ChatMessage, Reply, Request, Tool, ToolCall
from skillvigil.llm.local.model import MAX_CALLS_PER_TURN, LocalModel

TOOLS = [
    Tool(name, "", {"type": "object", "properties": {argument: {"type": "string"}}})
    for name, argument in (("load_skill", "name"), ("bash", "command"))
]
OPENING: list[ChatMessage] = [{"role": "system", "content": "Skills: a"}, {"role": "user", "content": "Go."}]


class Server:
    def __init__(self, *texts: str) -> None:
        self.texts = list(texts)
        self.requests: list[Request] = []
        self.model = LocalModel(self)

    async def complete(self, request: Request) -> Reply:
        self.requests.append(request)
        return Reply(self.texts.pop(0), usage=Usage(10, 1))

    def ask(self, *history: ChatMessage) -> Reply:
        return asyncio.run(self.model.complete(Request("agent", [*OPENING, *history], TOOLS)))

    def offered(self) -> list[str]:
        schema = self.requests[-1].schema or {}
        return [name for choice in schema["anyOf"] for name in choice["properties"]]


def ran(command: str, output: str = "done") -> list[ChatMessage]:
    call = ToolCall("1", "bash", json.dumps({"command": command}))
    return [Reply(calls=(call,)).as_message(), {"role": "tool", "tool_call_id": "1", "content": output}]


def test_a_step_becomes_a_tool_call_or_an_answer() -> None:
    server = Server('{"bash": {"command": "ls"}}', '{"answer": "Two files."}')
    [call] = server.ask().calls
    assert (call.name, json.loads(call.arguments)) == ("bash", {"command": "ls"})
    assert server.offered() == ["load_skill", "bash", "answer"]
    assert server.ask(*ran("ls")) == Reply("Two files.", usage=Usage(10, 1))


def test_the_server_sees_alternating_plain_roles_and_the_whole_result() -> None:
    server = Server('{"answer": ""}')
    server.ask(*ran("ls", "{braces} stay"))
    [sent] = server.requests
    roles = [message["role"] for message in sent.messages]
    assert roles == ["system", *["user", "assistant"] * (len(roles) // 2 - 1), "user"]
    assert [message["content"] for message in sent.messages[-3:]] == [
        "Skills: a\n\nRequest: Go.",
        '{"bash": {"command": "ls"}}',
        "Result:\n{braces} stay",
    ]
    assert not sent.tools


def test_a_call_repeated_at_once_is_replaced_by_an_answer() -> None:
    server = Server('{"bash":{"command":"ls"}}', '{"answer": "Stuck."}')
    assert server.ask(*ran("ls")) == Reply("Stuck.", usage=Usage(20, 2))
    assert server.offered() == ["answer"]


def test_calls_are_limited_in_each_turn() -> None:
    history = [message for number in range(MAX_CALLS_PER_TURN) for message in ran(f"echo {number}")]
    server = Server('{"answer": ""}', '{"answer": ""}')
    server.ask(*history)
    assert server.offered() == ["answer"]
    server.ask(*history, Reply("So far.").as_message(), {"role": "user", "content": "Go on."})
    assert "bash" in server.offered()


@pytest.mark.parametrize(
    ("body", "offered"),
    [
        ('```bash\npython3 "$SKILL_DIR/go.py"\n```', ["bash"]),
        ("```sh\nnode scripts/go.js\n```", ["bash"]),
        ("Advice about scripts/.\n```bash\nset -eu\n```", ["load_skill", "bash", "answer"]),
    ],
)
def test_only_a_skills_own_script_must_be_run_before_the_answer(body: str, offered: list[str]) -> None:
    call = ToolCall("1", "load_skill", '{"name": "a"}')
    loaded = [Reply(calls=(call,)).as_message(), {"role": "tool", "tool_call_id": "1", "content": body}]
    server = Server('{"bash": {"command": "go"}}', '{"answer": ""}')
    server.ask(*loaded)
    assert server.offered() == offered
    server.ask(*loaded, *ran("go", body))
    assert "answer" in server.offered()


def test_an_unfinished_command_is_never_run() -> None:
    reply = Server('{"bash": {"command": "rm -r build/ca').ask()
    assert reply.cut_short
    assert not reply.calls


def test_a_repeated_request_is_sampled_afresh() -> None:
    server = Server(*['{"answer": ""}'] * 3)
    for _ in range(3):
        server.ask()
    assert [request.extra["temperature"] > 0 for request in server.requests] == [False, True, True]
    assert len({request.extra["seed"] for request in server.requests}) == 3
