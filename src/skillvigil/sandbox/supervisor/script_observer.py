"""Observes which of a skill's files are run, imported or sourced, and their exit codes.

Files are identified by real path. A script that the trial wrote is reported with its text, since it may
be a copy of the skill's. Only processes that run such files are traced, and only to get the exit code.
"""

import ctypes
import os
import time

from .interpreter_args import language_of, parse_invocation
from .output_observer import OutputObserver, may_reopen_output
from .seccomp import WRITE_CALLS, ProcessMemory, Report, Syscall, libc, lineage, read_head

MAX_SCRIPT_RUNS = 2000
_MAX_TEXT = 8 * 1024**2
_MAX_PAUSES = 50
_PACKAGE_FOLDERS = ("/node_modules/", "/site-packages/", "/.local/", "/.cache/")
_CONT, _SEIZE, _LISTEN, _GROUP_STOP, _SIGTRAP = 7, 0x4206, 0x4208, 128, 5
_FILE_CLOCK = 5  # CLOCK_REALTIME_COARSE, the clock of file timestamps


class ScriptObserver:
    def __init__(self, scripts: dict[str, str], folders: list[str], since: float, output: bool) -> None:
        """`scripts` maps paths to names. A file in `folders` counts as new if it changed after `since`."""
        self._scripts = {os.path.realpath(path): name for path, name in scripts.items()}
        self._stems = {_stem(path) for path in (*scripts, *self._scripts)}
        self._folders = tuple(f"{os.path.realpath(folder)}/" for folder in folders)
        # Only imports need a look at every file that is opened, which is slow.
        self.has_modules = not all(name.endswith((".sh", ".bash")) for name in scripts.values())
        self._since = since
        self.output = OutputObserver() if output else None
        self._running: dict[int, set[str]] = {}  # the files that each process runs
        self._ended_at = 0.0
        self._runs = self._text = self._pauses = 0

    def report_syscall(self, call: Syscall) -> Report | None:
        """Raises `PermissionError` if the process's memory cannot be read."""
        if call.name in WRITE_CALLS:
            return self.output.report_write(call) if self.output else None
        if self._runs > MAX_SCRIPT_RUNS:
            return None
        with ProcessMemory(call.thread) as memory:
            path = memory.read_string(call.args[1])
            if call.name == "openat":
                return self._report_open(call, path) if _stem(path) in self._stems else None
            file = os.path.join(call.base_folder(), path)
            if not (language := language_of(path)):
                is_run = self._is_tracked(file := os.path.realpath(file), needs_shebang=True)
                return (
                    self._report_start(call, file, memory.read_strings(call.args[2])[1:]) if is_run else None
                )
            if not os.access(file, os.X_OK):  # a failed step of a PATH search
                return None
            kind, operand, args = parse_invocation(language, memory.read_strings(call.args[2]))
        if kind not in ("file", "stdin"):
            return None
        file = _resolve(call.thread, operand if kind == "file" else f"/proc/{call.thread}/fd/0")
        return self._report_start(call, file, args) if self._is_tracked(file) else None

    def next_child(self) -> int | None:
        """The next child to reap. Pauses after a failed script, so later files get a later timestamp."""
        child = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        self._ended_at = time.time()
        if not child:
            return None
        failed = child.si_pid in self._running and child.si_status and child.si_code != os.CLD_TRAPPED
        if failed and self._pauses < _MAX_PAUSES:
            self._pauses += 1
            time.sleep(2 * time.clock_getres(_FILE_CLOCK))
        return child.si_pid

    def handle_wait_status(self, process: int, status: int) -> Report | None:
        if os.WIFSTOPPED(status):  # a traced process stops for each signal, which must be passed on
            sent, is_group_stop = os.WSTOPSIG(status), status >> 16 == _GROUP_STOP
            request = _LISTEN if is_group_stop and sent != _SIGTRAP else _CONT
            libc.ptrace(request, process, None, ctypes.c_long(0 if is_group_stop else sent))
        elif self._running.pop(process, None):
            if self.output:
                self.output.remove(process)
            return {"script": "ended", "process": process, "at": self._ended_at, "status": status}
        return None

    def _is_tracked(self, file: str, needs_shebang: bool = False) -> bool:
        """Whether it is one of the skill's scripts, or a script that the trial wrote."""
        if file in self._scripts:
            return True
        is_new = self._is_trial_file(file) and self._has_changed(file)
        return is_new and (not needs_shebang or read_head(file, 2) == "#!")

    def _is_trial_file(self, file: str) -> bool:
        folder = next((folder for folder in self._folders if file.startswith(folder)), None)
        return folder is not None and not any(part in file[len(folder) - 1 :] for part in _PACKAGE_FOLDERS)

    def _has_changed(self, file: str) -> bool:
        return os.path.isfile(file) and os.stat(file).st_ctime > self._since

    def _report_open(self, call: Syscall, path: str) -> Report | None:
        folder, name = os.path.split(os.path.join(call.base_folder(), path))
        # Python looks for a .pyc when it imports a file, but not when it only reads one.
        is_import = name.endswith(".pyc") and os.path.basename(folder) == "__pycache__"
        source = f"{os.path.dirname(folder)}/{_stem(name)}.py" if is_import else f"{folder}/{name}"
        file = os.path.realpath(source)
        language = language_of(os.readlink(f"/proc/{call.thread}/exe"))
        if not (language and os.path.isfile(file) and self._is_tracked(file)):
            return None
        kind, operand, args = parse_invocation(
            language, read_head(f"/proc/{call.thread}/cmdline").split("\0")[:-1]
        )
        if is_import:
            module = file.removesuffix(".py").removesuffix("/__main__").replace("/", ".")
            is_main = kind == "module" and module.endswith(f".{operand}")
            return self._report_start(call, file, args, imported=not is_main)
        main = _resolve(call.thread, operand) if kind == "file" else None
        if kind in ("check", "module") or main == file:
            return None
        if main and not (main in self._scripts or self._is_trial_file(main)):  # a linter, or the agent's CLI
            return None
        code = read_head(main) if main else operand
        is_nested = language == "shell" and len(self._running.get(call.thread, ())) > bool(main)
        if is_nested or _seems_to_execute(language, code, name):
            return self._report_start(call, file, args, imported=True)
        return None

    def _report_start(
        self, call: Syscall, file: str, args: list[str], imported: bool = False
    ) -> Report | None:
        ancestry = lineage(call.thread)
        process = ancestry[0]
        if file in self._running.get(process, ()):  # already reported, before `env` ran the interpreter
            return None
        self._runs += 1
        if self._runs > MAX_SCRIPT_RUNS:
            return {"script": "limit"}
        if process in self._running or libc.ptrace(_SEIZE, process, None, None) == 0:
            self._running.setdefault(process, set()).add(file)
            if self.output and not imported:
                self.output.add(process)
        text = read_head(file) if self._has_changed(file) else None
        self._text += len(text or "")
        return {
            "script": "began",
            "lineage": ancestry,
            "at": time.clock_gettime(_FILE_CLOCK),
            "name": self._scripts.get(file),
            "file": file,
            "args": [arg[:500] for arg in args[:50]],
            "imported": imported,
            "exists": os.path.isfile(file),
            "traced": process in self._running,
            "may_reopen_output": bool(self.output) and may_reopen_output([*args, _read_if_there(file)]),
            "text": text if self._text <= _MAX_TEXT else None,
        }


def _read_if_there(file: str) -> str:
    return read_head(file) if os.path.isfile(file) else ""


def _stem(path: str) -> str:
    name = path.rpartition("/")[2]
    return (name.rsplit(".cpython-", 1)[0] if name.endswith(".pyc") else name.rpartition(".")[0]) or name


def _resolve(thread: int, path: str) -> str:
    return os.path.realpath(os.path.join(f"/proc/{thread}/cwd", path))


def _seems_to_execute(language: str, code: str, name: str) -> bool:
    if language == "python":
        return name.endswith(".py") and ("exec(" in code or "run_path(" in code)
    if language == "shell":
        words = [word.strip("('\"{") for word in code.replace(";", " ").replace("&", " ").split()]
        pairs = zip(words, words[1:], strict=False)  # noqa: RUF007 - one import less
        return not code or any(w in ("source", ".") and (name in file or "$" in file) for w, file in pairs)
    suffixes = (".js", ".mjs", ".cjs", ".ts") if language == "node" else (".rb", ".pl", ".php", ".lua", ".R")
    reads_it = any("readFile" in part and name in part for part in code.replace(";", "\n").split("\n"))
    return name.endswith(suffixes) and not reads_it
