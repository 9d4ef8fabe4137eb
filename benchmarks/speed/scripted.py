"""A scripted Chat Completions server that costs next to no CPU, so that it measures its client.

python scripted.py DELAY_SEC LOG    prints its base URL, serves until its input closes, then writes LOG
"""

import asyncio
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

ANSWER = "The postcode is 06236."
CRITERION = "Gives the postcode."
RUN_IT, BREAK_IT = "Run the script.", "Get it wrong."
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"


def _said(value: object) -> dict[str, object]:
    return {"content": json.dumps(value)}


def _called(name: str, arguments: object) -> dict[str, object]:
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"content": None, "tool_calls": [{"id": "call_1", "type": "function", "function": function}]}


def _verdict(met: bool) -> dict[str, object]:
    return _said(
        {
            "verdict": "pass" if met else "fail",
            "symptom_class": "success" if met else "wrong-output",
            "reason": "It gives the postcode." if met else "That is another district's postcode.",
            "confidence": 1,
            "evidence_quote": ANSWER,
            "criteria": [{"text": CRITERION, "met": met}],
        }
    )


def message_for(body: bytes) -> dict[str, object]:
    """Each tool's judge is known by the shape of the reply that it asks for."""
    if b"evidence_quote" in body:
        return _verdict(BREAK_IT.encode() not in body)
    if b"assertion_results" in body:  # agent-skills-eval
        return _said({"assertion_results": [{"text": CRITERION, "passed": True, "evidence": ANSWER}]})
    if b"final_result" in body:  # skill-lens
        return _called("final_result", {"checks": [{"id": "r1", "passed": True, "evidence": ANSWER}]})
    if b"<Rubric>" in body:  # promptfoo
        return _said({"reason": "It gives the postcode.", "pass": True, "score": 1})
    # A failure counts against a skill only if the agent used it.
    if (RUN_IT.encode() in body or BREAK_IT.encode() in body) and b'"tool_call_id"' not in body:
        return _called("bash", {"command": '"$SKILL_DIR/run.sh"'})
    return {"content": ANSWER}


def reply_to(body: bytes) -> bytes:
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message_for(body)}}
    tokens = len(body) // 4
    usage = {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10}
    about = {"id": "scripted", "object": "chat.completion", "created": 1, "model": "scripted"}
    return json.dumps({**about, "choices": [choice], "usage": usage}).encode()


async def serve(delay: float, log: Path) -> None:
    bodies, asked, answered = [], [], []

    async def connection(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := (await reader.readuntil(b"\r\n\r\n")).lower():
                length = re.search(rb"content-length: (\d+)", head)
                bodies.append(await reader.readexactly(int(length[1]) if length else 0))
                asked.append(time.monotonic())
                data = reply_to(bodies[-1])
                await asyncio.sleep(delay)
                writer.write(HEAD % len(data) + data)
                answered.append(time.monotonic())

    server = await asyncio.start_server(connection, "127.0.0.1", 0)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await asyncio.to_thread(sys.stdin.read)
    log.with_suffix(".times").write_text(json.dumps([asked, answered]))
    with log.open("wb") as stream:
        stream.writelines(body.replace(b"\n", b" ") + b"\n" for body in bodies)


@contextmanager
def scripted_model(delay: float, log: Path) -> Iterator[str]:
    """Afterwards `log` has each request's body on a line. Beside it, `.times` has when each came and left."""
    command = [sys.executable, __file__, str(delay), str(log)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        yield server.stdout.readline().strip()


if __name__ == "__main__":
    asyncio.run(serve(float(sys.argv[1]), Path(sys.argv[2])))
