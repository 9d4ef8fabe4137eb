"""Starts the supervisor inside a sandbox, and sends it commands to run."""

import asyncio
import fcntl
import itertools
import json
import marshal
import os
import socket
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from skillvigil.common import signals
from skillvigil.common.errors import EnvironmentFault
from skillvigil.common.text import one_line
from skillvigil.sandbox.program_monitor import ProgramAttempt, ProgramMonitor
from skillvigil.sandbox.script_log import ScriptLog
from skillvigil.sandbox.supervisor import host_observer, main, observer, script_observer

if TYPE_CHECKING:
    from skillvigil.sandbox.network.gateway import Gateway

OutputSink = Callable[[bytes], None]

INTERPRETER = os.path.realpath(sys.executable)
# Importing these modules here caches their bytecode, which the read-only sandbox could not write.
SUPERVISOR_DIR = Path(
    os.path.commonpath([str(m.__file__) for m in (main, observer, script_observer, host_observer)])
)
_MAIN = "import sys; sys.path.append(sys.argv[2]); from supervisor.main import main; main()"
_START_TIMEOUT = 60
_STOP_TIMEOUT = 10
_UNANSWERED_TIMEOUT = 2


class SupervisorClient:
    """Runs commands in one sandbox. Their background processes live until `close`."""

    def __init__(
        self,
        supervisor: asyncio.subprocess.Process,
        channel: socket.socket,
        watch: ProgramMonitor | None,
        scripts: ScriptLog | None,
        gateway: "Gateway | None",
    ) -> None:
        self._gateway = gateway
        self._sockets: deque[socket.socket] = deque()  # sent with replies that are not yet read
        self._watch = watch
        self._scripts = scripts
        self._hosts = scripts.hosts if scripts else None
        self._supervisor = supervisor
        self._channel = channel
        self._ids = itertools.count(1)
        self._reply_buffer = b""
        self._waiting: dict[int, asyncio.Future[int | None]] = {}
        self._pipes: dict[int, OutputSink] = {}
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(channel, self._read_replies)

    @classmethod
    async def start(
        cls,
        wrapper: Sequence[str],
        code: Path,
        watch: ProgramMonitor | None = None,
        scripts: ScriptLog | None = None,
        gateway: "Gateway | None" = None,
    ) -> "SupervisorClient":
        """`wrapper` is the sandbox's command prefix; `code` is the supervisor's folder inside the sandbox."""
        script_config = scripts.begin() if scripts else None
        ours, theirs = socket.socketpair()
        with theirs, tempfile.TemporaryFile() as startup_log:
            try:
                supervisor = await asyncio.create_subprocess_exec(
                    *(*wrapper, INTERPRETER, "-I", "-S", "-X", "utf8", "-c", _MAIN),
                    *(str(theirs.fileno()), str(code.parent)),
                    stdin=asyncio.subprocess.DEVNULL,
                    stdout=startup_log,
                    stderr=startup_log,
                    pass_fds=[theirs.fileno()],
                    env={name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ},
                    cwd="/",
                    start_new_session=True,
                )
            except BaseException:
                ours.close()
                raise
            theirs.close()
            processes = cls(supervisor, ours, watch, scripts, gateway)
            started = False
            try:
                hosts = bool(scripts and scripts.hosts)
                observed = {"programs": bool(watch), "scripts": script_config, "hosts": hosts}
                processes._send({**observed, "redirect": bool(gateway)})
                with suppress(TimeoutError):
                    started = await asyncio.wait_for(processes._expect_reply(0), _START_TIMEOUT) is not None
            finally:
                if not started:
                    await processes.close()
            if not started:
                startup_log.seek(0)
                cause = one_line(startup_log.read(4096).decode(errors="replace"), 400)
                raise EnvironmentFault(f"the sandbox did not start: {cause or 'it gave no reason'}")
        return processes

    async def run(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        output: OutputSink,
        errors: OutputSink | None = None,
        stdin: bytes | BinaryIO = b"",
    ) -> int:
        """Returns the exit code without waiting for children. Without `errors`, `output` gets stderr too."""
        request_id = next(self._ids)
        request = marshal.dumps({"id": request_id, "argv": [*argv], "cwd": str(cwd), "env": dict(env)})
        pipes: list[int] = []
        try:
            with ExitStack() as theirs:
                if isinstance(stdin, bytes):
                    data, stdin = stdin, theirs.enter_context(tempfile.TemporaryFile())
                    stdin.write(data)
                    stdin.seek(0)
                ends = []
                for sink in filter(None, (output, errors)):
                    ours, end = os.pipe()
                    theirs.callback(os.close, end)
                    os.set_blocking(ours, False)
                    self._pipes[ours] = sink
                    self._loop.add_reader(ours, self._read_pipe, ours, pipes)
                    pipes.append(ours)
                    ends.append(end)
                streams = [stdin.fileno(), ends[0], ends[-1]]
                socket.send_fds(self._channel, [len(request).to_bytes(8)], streams)
                self._channel.sendall(request)
            code = await self._expect_reply(request_id)
        except ConnectionError:
            code = None
        finally:
            for pipe in list(pipes):
                self._read_pipe(pipe, pipes)
                if pipe in pipes:  # a background child still has it open: keep draining it
                    self._pipes[pipe] = lambda _: None
        if code is None:
            raise EnvironmentFault("the sandbox ended in the middle of a command")
        return code

    async def close(self) -> None:
        try:
            await self._find_unanswered_hosts()
        finally:
            await self._end_supervisor()
            if self._gateway:
                await self._gateway.close()

    async def _find_unanswered_hosts(self) -> None:
        """A command that was cut off may have been waiting for a host."""
        if self._waiting and self._hosts and self._hosts.has_connections and not signals.stop_requested():
            request_id = next(self._ids)
            self._send({"id": request_id, "unanswered": True})
            with suppress(TimeoutError):
                await asyncio.wait_for(self._expect_reply(request_id), _UNANSWERED_TIMEOUT)

    async def _end_supervisor(self) -> None:
        self._loop.remove_reader(self._channel)
        self._channel.close()
        for pipe in self._pipes:
            self._loop.remove_reader(pipe)
            os.close(pipe)
        self._pipes.clear()
        try:
            await asyncio.wait_for(self._supervisor.wait(), _STOP_TIMEOUT)
        except TimeoutError:
            with suppress(ProcessLookupError):  # it has exited, but the busy event loop had not noticed
                self._supervisor.kill()
            await self._supervisor.wait()

    def _expect_reply(self, number: int) -> asyncio.Future[int | None]:
        self._waiting[number] = self._loop.create_future()
        return self._waiting[number]

    def _read_replies(self) -> None:
        try:
            data, sent, _, _ = socket.recv_fds(self._channel, 1024 * 1024, 1)
            self._sockets.extend(socket.socket(fileno=number) for number in sent)
        except OSError:
            data = b""
        *lines, self._reply_buffer = (self._reply_buffer + data).split(b"\n")
        answers: dict[int, int | None] = {}
        for reply in map(json.loads, lines):
            if "call" in reply:  # a program is paused until we allow or refuse it
                assert self._watch
                call = reply.pop("call")
                self._send({"call": call, "refusal": self._watch.check_attempt(ProgramAttempt(**reply))})
            elif self._gateway and "gateway" in reply:
                has_socket = reply["socket"] and self._sockets
                if answer := self._gateway.handle(
                    reply["gateway"], self._sockets.popleft() if has_socket else None
                ):
                    self._send(answer)
            elif "id" in reply:
                answers[reply["id"]] = reply["exit"]
            elif self._hosts and "network" in reply:
                self._hosts.add(reply)
            elif self._scripts:
                self._scripts.add(reply)
        if not data:
            self._loop.remove_reader(self._channel)
            answers = dict.fromkeys(self._waiting)
        for number, code in answers.items():
            if (future := self._waiting.pop(number, None)) and not future.done():
                future.set_result(code)

    def _send(self, request: dict[str, Any]) -> None:
        data = marshal.dumps(request)
        with suppress(OSError):  # the next read will notice that the sandbox has exited
            self._channel.sendall(len(data).to_bytes(8) + data)

    def _read_pipe(self, pipe: int, open_pipes: list[int]) -> None:
        if pipe not in self._pipes:
            return
        try:
            # Reading the pipe's whole capacity means that one last read after the exit is enough.
            size = fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ) if sys.platform == "linux" else 1024 * 1024
            data = os.read(pipe, size)
        except BlockingIOError:
            return
        if data:
            self._pipes[pipe](data)
            return
        self._loop.remove_reader(pipe)
        os.close(pipe)
        del self._pipes[pipe]
        open_pipes.remove(pipe)
