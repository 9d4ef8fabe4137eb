"""The runner's side of a trial's processes; `supervisor/` is the other."""

import asyncio
import fcntl
import itertools
import json
import marshal
import os
import socket
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from skillvigil.errors import EnvironmentFault
from skillvigil.sandbox.script_log import ScriptLog
from skillvigil.sandbox.supervisor import main, observer
from skillvigil.sandbox.watch import Attempt, Watch
from skillvigil.text import one_line

Sink = Callable[[bytes], None]

INTERPRETER = os.path.realpath(sys.executable)
# Importing its modules leaves their compiled form behind, which no sandbox could write.
SUPERVISOR = Path(os.path.commonpath([main.__file__, observer.__file__]))
_MAIN = "import sys; sys.path.append(sys.argv[2]); from supervisor.main import main; main()"
_START_LIMIT = 60
_STOP_LIMIT = 10


class Processes:
    """Commands that share one sandbox. What one leaves in the background lives until `close`."""

    def __init__(
        self,
        supervisor: asyncio.subprocess.Process,
        channel: socket.socket,
        watch: Watch | None,
        scripts: ScriptLog | None,
    ) -> None:
        self._watch = watch
        self._scripts = scripts
        self._supervisor = supervisor
        self._channel = channel
        self._ids = itertools.count(1)
        self._replies = b""
        self._waiting: dict[int, asyncio.Future[int | None]] = {}
        self._pipes: dict[int, Sink] = {}
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(channel, self._read_replies)

    @classmethod
    async def start(
        cls, wrapper: Sequence[str], code: Path, watch: Watch | None = None, scripts: ScriptLog | None = None
    ) -> "Processes":
        """`wrapper` is the sandbox's command line, and `code` the supervisor's folder as seen inside it."""
        wanted = scripts.begin() if scripts else None
        ours, theirs = socket.socketpair()
        with theirs, tempfile.TemporaryFile() as complaints:
            try:
                supervisor = await asyncio.create_subprocess_exec(
                    *(*wrapper, INTERPRETER, "-I", "-S", "-X", "utf8", "-c", _MAIN),
                    *(str(theirs.fileno()), str(code.parent)),
                    stdin=asyncio.subprocess.DEVNULL,
                    stdout=complaints,
                    stderr=complaints,
                    pass_fds=[theirs.fileno()],
                    env={name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ},
                    cwd="/",
                    start_new_session=True,
                )
            except BaseException:
                ours.close()
                raise
            theirs.close()
            processes = cls(supervisor, ours, watch, scripts)
            started = False
            try:
                processes._send({"programs": bool(watch), "scripts": wanted})
                with suppress(TimeoutError):
                    started = await asyncio.wait_for(processes._reply_to(0), _START_LIMIT) is not None
            finally:
                if not started:
                    await processes.close()
            if not started:
                complaints.seek(0)
                cause = one_line(complaints.read(4096).decode(errors="replace"), 400)
                raise EnvironmentFault(f"the sandbox did not start: {cause or 'it gave no reason'}")
        return processes

    async def run(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        output: Sink,
        errors: Sink | None = None,
        stdin: bytes = b"",
    ) -> int:
        """The exit code, as soon as the command itself ends. Without `errors`, `output` gets both."""
        number = next(self._ids)
        request = marshal.dumps({"id": number, "argv": [*argv], "cwd": str(cwd), "env": dict(env)})
        pipes: list[int] = []
        try:
            with ExitStack() as theirs:
                source = theirs.enter_context(tempfile.TemporaryFile())
                source.write(stdin)
                source.seek(0)
                ends = []
                for sink in filter(None, (output, errors)):
                    ours, end = os.pipe()
                    theirs.callback(os.close, end)
                    os.set_blocking(ours, False)
                    self._pipes[ours] = sink
                    self._loop.add_reader(ours, self._read_pipe, ours, pipes)
                    pipes.append(ours)
                    ends.append(end)
                socket.send_fds(
                    self._channel, [len(request).to_bytes(8)], [source.fileno(), ends[0], ends[-1]]
                )
                self._channel.sendall(request)
            code = await self._reply_to(number)
        except ConnectionError:
            code = None
        finally:
            for pipe in list(pipes):
                self._read_pipe(pipe, pipes)
                if pipe in pipes:  # a background child holds it: keep it flowing, to nowhere
                    self._pipes[pipe] = lambda _: None
        if code is None:
            raise EnvironmentFault("the sandbox ended in the middle of a command")
        return code

    async def close(self) -> None:
        self._loop.remove_reader(self._channel)
        self._channel.close()
        for pipe in self._pipes:
            self._loop.remove_reader(pipe)
            os.close(pipe)
        self._pipes.clear()
        try:
            await asyncio.wait_for(self._supervisor.wait(), _STOP_LIMIT)
        except TimeoutError:
            with suppress(ProcessLookupError):  # it ended, and a busy loop had not yet heard of it
                self._supervisor.kill()
            await self._supervisor.wait()

    def _reply_to(self, number: int) -> asyncio.Future[int | None]:
        self._waiting[number] = self._loop.create_future()
        return self._waiting[number]

    def _read_replies(self) -> None:
        try:
            data = self._channel.recv(1024 * 1024)
        except OSError:
            data = b""
        *lines, self._replies = (self._replies + data).split(b"\n")
        answers: dict[int, int | None] = {}
        for reply in map(json.loads, lines):
            if "call" in reply:
                self._release(reply.pop("call"), reply)
            elif "id" in reply:
                answers[reply["id"]] = reply["exit"]
            elif self._scripts:
                self._scripts.add(reply)
        if not data:
            self._loop.remove_reader(self._channel)
            answers = dict.fromkeys(self._waiting)
        for number, code in answers.items():
            if (future := self._waiting.pop(number, None)) and not future.done():
                future.set_result(code)

    def _release(self, call: int, seen: dict[str, Any]) -> None:
        assert self._watch
        self._send({"call": call, "refusal": self._watch.refusal(Attempt(**seen))})

    def _send(self, request: dict[str, Any]) -> None:
        data = marshal.dumps(request)
        with suppress(OSError):  # the next read finds the sandbox gone
            self._channel.sendall(len(data).to_bytes(8) + data)

    def _read_pipe(self, pipe: int, open_pipes: list[int]) -> None:
        if pipe not in self._pipes:
            return
        try:
            data = os.read(pipe, _capacity(pipe))  # all that it holds, so one read is enough at the end
        except BlockingIOError:
            return
        if data:
            self._pipes[pipe](data)
            return
        self._loop.remove_reader(pipe)
        os.close(pipe)
        del self._pipes[pipe]
        open_pipes.remove(pipe)


def _capacity(pipe: int) -> int:
    return fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ) if sys.platform == "linux" else 1024 * 1024
