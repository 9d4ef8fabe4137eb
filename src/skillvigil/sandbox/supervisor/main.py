"""The first process of a trial. It starts commands on request, and when it ends so do they.

It runs as a script, with the standard library alone, on the socket whose number is its argument.
A request is a length, a marshalled dict and, for a command, three file descriptors. A reply is a JSON line.
With the further argument `watch`, it reports each program that is about to start and waits for an answer.
The socket closes when the trial is over or its runner has died, however it died.
"""

import marshal
import os
import resource
import select
import sys

MAX_FILE_BYTES = 2 * 1024**3
_PR_SET_CHILD_SUBREAPER = 36

# Every trial waits for this start. `typing`, `json`, `signal` and `socket` would triple it.
TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    import socket

    from skillvigil.sandbox.supervisor.programs import Tracer
else:
    import _signal as signal
    import _socket as socket


def main() -> None:
    channel = socket.socket(fileno=int(sys.argv[1]))
    os.set_inheritable(channel.fileno(), False)
    child_ended, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a namespace's first process then ignores it
    adopts_orphans = os.getpid() != 1 and sys.platform == "linux"
    if adopts_orphans:
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    requests: dict[int, int] = {}
    groups: list[int] = []
    tracer = _tracer() if "watch" in sys.argv[2:] else None
    sources = [channel.fileno(), child_ended, *([tracer.listener] if tracer else [])]
    try:
        channel.sendall(b"{}\n")
        while True:
            ready, _, _ = select.select(sources, [], [])
            if tracer and tracer.listener in ready and (attempt := tracer.take()):
                import json

                channel.sendall(json.dumps(attempt).encode() + b"\n")
            if child_ended in ready:
                os.read(child_ended, 4096)
                while (ended := _reap()) is not None:
                    if ended[0] in requests:
                        channel.sendall(b'{"id": %d, "exit": %d}\n' % (requests.pop(ended[0]), ended[1]))
            if channel.fileno() in ready:
                length, beside, _, _ = channel.recvmsg(8, socket.CMSG_LEN(3 * 4))
                streams = [stream for _, _, data in beside for stream in memoryview(data).cast("i")]
                if not length:
                    return
                request = marshal.loads(channel.recv(int.from_bytes(length), socket.MSG_WAITALL))
                if tracer and "call" in request:
                    tracer.release(request["call"], request["refusal"])
                else:
                    pid = tracer.fork() if tracer else os.fork()
                    groups.append(_start(pid, request["argv"], request["cwd"], request["env"], streams))
                    requests[groups[-1]] = request["id"]
    except (OSError, ValueError, EOFError):
        return
    finally:
        if os.getpid() != 1:  # in a namespace, the kernel does this
            for group in groups:
                _kill(-group)
            if adopts_orphans:
                _kill_children()


def _tracer() -> "Tracer":
    sys.path.append(os.path.dirname(__file__))
    # The filter holds writes to descriptor 2 until we answer, so a traceback of our own would hang us.
    sys.stderr = sys.stdout
    try:
        tracer: Tracer = __import__("programs").Tracer()
    except OSError as error:
        sys.exit(f"this case depends on which programs run, and they cannot be observed here: {error}")
    return tracer


def _start(pid: int, argv: list[str], cwd: str, env: dict[str, str], streams: list[int]) -> int:
    """Both sides of a fork call it."""
    if pid:
        for stream in streams:
            os.close(stream)
        return pid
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
        os.execvpe(argv[0], argv, env)
    except (OSError, ValueError) as error:
        os.write(2, f"{argv[0]}: {error}\n".encode(errors="replace"))
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)
    finally:
        os._exit(126)


def _reap() -> tuple[int, int] | None:
    try:
        pid, status = os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return None
    code = os.waitstatus_to_exitcode(status)
    return (pid, code if code >= 0 else 128 - code) if pid else None


def _kill(pid: int) -> None:
    try:
        os.kill(pid, signal.SIGKILL)
    except OSError:
        return


def _kill_children() -> None:
    """Each one that dies hands its own children to us, so go on until there are none."""
    while children := [int(name) for name in os.listdir("/proc") if name.isdigit() and _is_ours(name)]:
        for child in children:
            _kill(child)
            os.waitpid(child, 0)


def _is_ours(pid: str) -> bool:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:
            return int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid()
    except (OSError, IndexError):
        return False


if __name__ == "__main__":
    main()
    os._exit(0)  # the runner waits for this, and there is nothing to tidy
