"""A scripted Chat Completions server that costs next to no CPU, so that it measures its client.

python benchmarks/scripted.py DELAY_SEC    prints its base URL, and serves until its input closes
"""

import asyncio
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

ANSWER = "The postcode is 06236."
VERDICT = {
    "verdict": "pass",
    "symptom_class": "success",
    "reason": "It gives the postcode.",
    "confidence": 1,
    "evidence_quote": ANSWER,
    "criteria": [{"text": "Gives the postcode.", "met": True}],
}
COMMAND = {"name": "bash", "arguments": json.dumps({"command": '"$SKILL_DIR/run.sh"'})}
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"


def message_for(head: bytes, body: bytes) -> dict[str, object]:
    if b"x-skillvigil-role: judge" in head:
        return {"content": json.dumps(VERDICT)}
    if b"Run the script." in body and b'"tool_call_id"' not in body:
        return {"content": None, "tool_calls": [{"id": "call_1", "type": "function", "function": COMMAND}]}
    return {"content": ANSWER}


async def serve(delay: float) -> None:
    async def connection(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := (await reader.readuntil(b"\r\n\r\n")).lower():
                length = re.search(rb"content-length: (\d+)", head)
                body = await reader.readexactly(int(length[1]) if length else 0)
                message = {"role": "assistant", **message_for(head, body)}
                choice = {"index": 0, "finish_reason": "stop", "message": message}
                usage = {"prompt_tokens": len(body) // 4, "completion_tokens": 10}
                data = json.dumps({"choices": [choice], "usage": usage}).encode()
                await asyncio.sleep(delay)
                writer.write(HEAD % len(data) + data)

    server = await asyncio.start_server(connection, "127.0.0.1", 0)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await asyncio.to_thread(sys.stdin.read)


@contextmanager
def scripted_model(delay: float) -> Iterator[str]:
    command = [sys.executable, __file__, str(delay)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        yield server.stdout.readline().strip()


if __name__ == "__main__":
    asyncio.run(serve(float(sys.argv[1])))
