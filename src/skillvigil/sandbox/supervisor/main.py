"""Starts a trial's commands on request, and kills them when it exits.

Its first argument is the descriptor of a socket to the runner. A request is a length, a marshalled dict
and, for a command, three file descriptors. A reply is a JSON line. The first request says what to observe.
The socket closes when the trial ends or the runner dies.
"""

import marshal
import os
import resource
import select
import sys

MAX_FILE_BYTES = 2 * 1024**3
_PR_SET_CHILD_SUBREAPER = 36

# Startup delays every trial. Importing `typing`, `json`, `signal` and `socket` would triple it.
TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    import socket
    from json.encoder import py_encode_basestring_ascii as encode_basestring_ascii
    from typing import Any

    from .observer import SyscallObserver
else:
    import _signal as signal
    import _socket as socket
    from _json import encode_basestring_ascii


def main() -> None:
    channel = socket.socket(fileno=int(sys.argv[1]))
    os.set_inheritable(channel.fileno(), False)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # PID 1 of a namespace then ignores it
    adopts_orphans = os.getpid() != 1 and sys.platform == "linux"
    if adopts_orphans:
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    supervisor = _Supervisor(channel)
    try:
        supervisor.serve()
    except (OSError, ValueError, EOFError):
        pass
    finally:
        if os.getpid() != 1:  # in a namespace, the kernel does this
            for group in supervisor.groups:
                _kill(-group)
            if adopts_orphans:
                _kill_children()
    os._exit(0)  # skip interpreter cleanup, because the runner is waiting


class _Supervisor:
    def __init__(self, channel: "socket.socket") -> None:
        self.groups: list[int] = []
        self._channel = channel
        self._requests: dict[int, int] = {}  # request ids, by pid
        self._observer: SyscallObserver | None = None
        self._poller = select.poll()

    def serve(self) -> None:
        child_ended, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for source in (self._channel.fileno(), child_ended):
            self._poller.register(source, select.POLLIN)
        self._start_observing(**self._receive()[0])
        self._send({"id": 0, "exit": 0})
        while True:
            hosts = self._observer.hosts if self._observer else None
            if hosts:
                self._poller.register(hosts.events, select.POLLIN)
            ready = self._poller.poll(hosts.timeout_ms if hosts else None)
            for report in hosts.finished() if hosts else ():
                self._send(report)
            for source, events in ready:
                if hosts and source == hosts.events.fileno():
                    continue
                if source == child_ended:
                    os.read(child_ended, 4096)
                    self._reap()
                elif source == self._channel.fileno():
                    self._handle_request(*self._receive())
                elif self._observer and events & select.POLLIN:
                    for message in self._observer.handle_syscall(source):
                        self._send(message)
                else:  # the last process under that filter has ended
                    self._poller.unregister(source)
                    os.close(source)

    def _start_observing(
        self, programs: bool, scripts: "dict[str, Any] | None", hosts: bool, redirect: bool
    ) -> None:
        if not (programs or scripts or hosts or redirect):
            return
        from .observer import SyscallObserver

        if scripts:
            from .script_observer import ScriptObserver
        try:
            script_observer = ScriptObserver(**scripts) if scripts else None
            self._observer = SyscallObserver(programs, script_observer, hosts, redirect)
            if self._observer.redirector:
                self._send_socket({"name_server": True}, self._observer.redirector.name_server.dup())
        except OSError as error:
            if redirect:
                sys.exit(f"this case's network is closed, and connections cannot be redirected here: {error}")
            if programs:
                problem = "this case depends on which programs run, and they cannot be observed here"
                sys.exit(f"{problem}: {error}")
            self._send({"script": "unobserved", "reason": str(error)})

    def _receive(self) -> "tuple[dict[str, Any], list[int]]":
        length, ancillary, _, _ = self._channel.recvmsg(8, socket.CMSG_LEN(3 * 4))
        if not length:
            raise EOFError
        streams = [stream for _, _, data in ancillary for stream in memoryview(data).cast("i")]
        return marshal.loads(self._channel.recv(int.from_bytes(length), socket.MSG_WAITALL)), streams

    def _send(self, reply: dict[str, object] | None) -> None:
        if reply:
            self._channel.sendall(f"{_as_json(reply)}\n".encode())

    def _send_socket(self, report: dict[str, object], sent: "socket.socket | None") -> None:
        line = f"{_as_json({'gateway': report, 'socket': bool(sent)})}\n".encode()
        rights = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, sent.fileno().to_bytes(4, "little"))] if sent else []
        self._channel.sendall(line[self._channel.sendmsg([line], rights) :])
        if sent:
            sent.close()

    def _handle_request(self, request: "dict[str, Any]", streams: list[int]) -> None:
        if self._observer and self._observer.redirector and "connect" in request:
            number = request["connect"]
            self._send_socket(
                {"connected": number}, self._observer.redirector.release(number, request["route"])
            )
            return
        if self._observer and "call" in request:
            self._send(self._observer.release(request["call"], request["refusal"]))
            return
        if "unanswered" in request:
            for report in (
                self._observer.hosts.unanswered() if self._observer and self._observer.hosts else ()
            ):
                self._send(report)
            self._send({"id": request["id"], "exit": 0})
            return
        process, listener = self._observer.fork() if self._observer else (os.fork(), None)
        if not process:
            _exec_command(request["argv"], request["cwd"], request["env"], streams)
        for stream in streams:
            os.close(stream)
        self.groups.append(process)
        self._requests[process] = request["id"]
        if isinstance(listener, str):
            self._send({"script": "unobserved", "reason": listener})
        elif listener is not None:
            self._poller.register(listener, select.POLLIN)

    def _reap(self) -> None:
        scripts = self._observer.scripts if self._observer else None
        try:
            while process := scripts.next_child() if scripts else -1:
                process, status = os.waitpid(process, os.WNOHANG)
                if not process:
                    return
                self._send(scripts.handle_wait_status(process, status) if scripts else None)
                if process in self._requests and not os.WIFSTOPPED(status):
                    code = os.waitstatus_to_exitcode(status)
                    self._send({"id": self._requests.pop(process), "exit": code if code >= 0 else 128 - code})
        except ChildProcessError:
            return


def _as_json(value: object) -> str:
    if isinstance(value, str):
        return encode_basestring_ascii(value)
    if isinstance(value, dict):
        return "{" + ",".join(f"{_as_json(key)}:{_as_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_as_json, value)) + "]"
    return "null" if value is None else str(value).lower()


def _exec_command(argv: list[str], cwd: str, env: dict[str, str], streams: list[int]) -> None:
    """Runs in the forked child, and never returns."""
    try:
        os.setsid()
        for target, stream in enumerate(streams):
            os.dup2(stream, target)
            os.close(stream)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if resource.getrlimit(resource.RLIMIT_FSIZE)[1] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_FILE_BYTES + 1, MAX_FILE_BYTES + 1))
        os.chdir(cwd)
        # `os.execvpe` would import a module, and trigger the seccomp filter for each folder on PATH.
        candidates = (os.path.join(folder, argv[0]) for folder in env.get("PATH", os.defpath).split(":"))
        found = (path for path in candidates if os.path.isfile(path) and os.access(path, os.X_OK))
        os.execve(argv[0] if "/" in argv[0] else next(found, f"/bin/{argv[0]}"), argv, env)
    except (OSError, ValueError) as error:
        os.write(2, f"{argv[0]}: {error}\n".encode(errors="replace"))
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)
    finally:
        os._exit(126)


def _kill(pid: int) -> None:
    try:
        os.kill(pid, signal.SIGKILL)
    except OSError:
        return


def _kill_children() -> None:
    """A killed child's children are reparented to this process, so repeat until none are left."""
    while children := [int(name) for name in os.listdir("/proc") if name.isdigit() and _is_our_child(name)]:
        for child in children:
            _kill(child)
            os.waitpid(child, 0)


def _is_our_child(pid: str) -> bool:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:
            return int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid()
    except (OSError, IndexError):
        return False
