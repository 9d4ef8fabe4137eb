"""Runs each command under the seccomp filter, and dispatches its paused system calls."""

import errno
import os
import struct

from .seccomp import NETWORK_CALLS, Report, SeccompFilter, Syscall

TYPE_CHECKING = False
if TYPE_CHECKING:
    import socket

    from .host_observer import HostObserver
    from .program_observer import ProgramObserver
    from .redirector import Redirector
    from .script_observer import ScriptObserver
else:
    import _socket as socket


class SyscallObserver:
    """Raises `OSError` if `programs` or `redirect` is set and this machine cannot pause system calls."""

    def __init__(
        self, programs: bool, scripts: "ScriptObserver | None", hosts: bool = False, redirect: bool = False
    ) -> None:
        self.redirector: Redirector | None = None
        self._observes_hosts = hosts
        self.scripts = scripts
        self.hosts: HostObserver | None = None  # loaded at the first use of the network
        self._filter = SeccompFilter(
            programs=programs or bool(scripts) or redirect,  # which also keeps an agent CLI readable
            stderr_writes=programs,
            output=bool(scripts and scripts.output),
            reads=bool(scripts and scripts.has_modules),
            network=hosts or redirect,
        )
        self._programs: ProgramObserver | None = None
        self._paused: dict[int, Syscall] = {}
        self._commands: set[int] = set()
        if programs:
            from . import program_observer as module  # it is slow to load, and few trials need it

            self._programs = module.ProgramObserver()
        if redirect:
            from . import redirector

            self.redirector = redirector.Redirector()
        if programs or redirect:
            process, listener = self.fork()
            if not process:
                os._exit(0)
            os.waitpid(process, 0)
            if isinstance(listener, str):
                raise OSError(listener)
            os.close(listener)

    def fork(self) -> tuple[int, int | str]:
        """Forks a filtered child. Returns its pid, and its listener or the reason why it has none."""
        ours, theirs = socket.socketpair()
        try:
            if not (process := os.fork()):
                self._install_filter(theirs)
                return 0, ""
            theirs.close()
            reason, ancillary, _, _ = ours.recvmsg(1024, socket.CMSG_LEN(4))
        finally:
            ours.close()
        self._commands.add(process)
        if not ancillary:
            return process, reason.decode()
        listener = memoryview(ancillary[0][2]).cast("i")[0]
        os.set_inheritable(listener, False)
        return process, listener

    def _install_filter(self, parent: "socket.socket") -> None:
        try:
            listener = self._filter.install()
        except OSError as error:
            parent.send(str(error).encode())
            return
        parent.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, listener.to_bytes(4, "little"))])
        os.close(listener)

    def handle_syscall(self, listener: int) -> list[Report | None]:
        """Handles one system call. If a report has the key `call`, it stays paused until `release`."""
        if not (call := self._filter.receive(listener)):
            return []
        if call.name in NETWORK_CALLS:
            report = self._observe_network_call(call) if self._observes_hosts else None
            if self.redirector and call.name == "connect":
                question = self.redirector.handle_connect(call)
                return [report, question and {"gateway": question, "socket": False}]
            call.answer()
            return [report]
        if self._programs and (attempt := self._programs.describe_attempt(call)):
            self._paused[call.number] = call
            return [{"call": call.number, **attempt}]
        return [self._resume(call)]

    def release(self, number: int, refusal: str | None) -> Report | None:
        call = self._paused.pop(number)
        if refusal is None:
            return self._resume(call)
        if refusal and self._programs:
            self._programs.write_refusal(call.thread, refusal)
        call.answer(errno.EPERM)
        return None

    def _observe_network_call(self, call: Syscall) -> Report | None:
        try:
            if not self.hosts:
                from . import host_observer

                self.hosts = host_observer.HostObserver(self._filter.idle_calls)
            return self.hosts.report_syscall(call)
        except (OSError, ValueError, OverflowError, IndexError, struct.error):  # as in `_resume`
            return None

    def _resume(self, call: Syscall) -> Report | None:
        try:
            return self.scripts.report_syscall(call) if self.scripts else None
        except PermissionError as error:
            if call.name == "execveat" and call.thread in self._commands:  # then no process can be read
                return {"script": "unobserved", "reason": f"processes cannot be read: {error.strerror}"}
        except (OSError, ValueError, OverflowError, IndexError):  # it has exited, or passed bad pointers
            pass
        finally:
            call.answer()
        return None
