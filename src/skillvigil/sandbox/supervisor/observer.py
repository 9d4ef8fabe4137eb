"""Puts each command under the filter, and hands its paused calls to whoever wants to see them."""

import errno
import os

from .scripts import Report, ScriptObserver
from .seccomp import Call, Filter

TYPE_CHECKING = False
if TYPE_CHECKING:
    import socket

    from .programs import ProgramObserver
else:
    import _socket as socket


class Observer:
    """Raises `OSError` if programs are to be watched and cannot be."""

    def __init__(self, programs: bool, scripts: ScriptObserver | None) -> None:
        self.scripts = scripts
        self._filter = Filter(complaints=programs, reads=bool(scripts and scripts.has_modules))
        self._programs: ProgramObserver | None = None
        self._held: dict[int, Call] = {}
        self._commands: set[int] = set()
        if programs:
            from . import programs as module  # it is slow to load, and few trials need it

            self._programs = module.ProgramObserver()
            process, listener = self.fork()
            if not process:
                os._exit(0)
            os.waitpid(process, 0)
            if isinstance(listener, str):
                raise OSError(listener)
            os.close(listener)

    def fork(self) -> tuple[int, int | str]:
        """The child's id, with its listener or the reason why it has none. We stay outside the filter."""
        ours, theirs = socket.socketpair()
        try:
            if not (process := os.fork()):
                self._install(theirs)
                return 0, ""
            theirs.close()
            reason, beside, _, _ = ours.recvmsg(1024, socket.CMSG_LEN(4))
        finally:
            ours.close()
        self._commands.add(process)
        if not beside:
            return process, reason.decode()
        listener = memoryview(beside[0][2]).cast("i")[0]
        os.set_inheritable(listener, False)
        return process, listener

    def _install(self, parent: "socket.socket") -> None:
        try:
            listener = self._filter.install()
        except OSError as error:
            parent.send(str(error).encode())
            return
        parent.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, listener.to_bytes(4, "little"))])
        os.close(listener)

    def take(self, listener: int) -> Report | None:
        """A report with the key `call` waits for `release`."""
        if not (call := self._filter.receive(listener)):
            return None
        if self._programs and (attempt := self._programs.see(call)):
            self._held[call.number] = call
            return {"call": call.number, **attempt}
        return self._let_through(call)

    def release(self, number: int, refusal: str | None) -> Report | None:
        call = self._held.pop(number)
        if refusal is None:
            return self._let_through(call)
        if refusal and self._programs:
            self._programs.tell(call.thread, refusal)
        call.answer(errno.EPERM)
        return None

    def _let_through(self, call: Call) -> Report | None:
        try:
            return self.scripts.see(call) if self.scripts else None
        except PermissionError as error:
            if call.name == "execveat" and call.thread in self._commands:  # then no process can be read
                return {"script": "unobserved", "reason": f"processes cannot be read: {error.strerror}"}
        except (OSError, ValueError, OverflowError, IndexError):  # it is gone, or its pointers are bad
            pass
        finally:
            call.answer()
        return None
