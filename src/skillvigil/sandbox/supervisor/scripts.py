"""Sees which of a skill's files are run, imported or sourced, and how the process then ends.

A file is known by its real path. A script that the trial wrote is reported with its text, since it may be
a copy. Only a process that runs such a file is traced, and only to learn its exit code.
"""

import ctypes
import os
import time

from .interpreters import language_of, program_of
from .seccomp import Call, Memory, head, libc, lineage

MOST_RUNS = 2000
_MOST_TEXT = 8 * 1024**2
_MOST_PAUSES = 50
_INSTALLED = ("/node_modules/", "/site-packages/", "/.local/", "/.cache/")
_CONT, _SEIZE, _LISTEN, _GROUP_STOP, _SIGTRAP = 7, 0x4206, 0x4208, 128, 5
_FILE_CLOCK = 5  # CLOCK_REALTIME_COARSE, which stamps files

Report = dict[str, object]


class ScriptObserver:
    def __init__(self, scripts: dict[str, str], folders: list[str], since: float) -> None:
        """`scripts` has each one's name by its place. A file in `folders` is new if changed after `since`."""
        self._scripts = {os.path.realpath(place): name for place, name in scripts.items()}
        self._stems = {_stem(place) for place in (*scripts, *self._scripts)}
        self._folders = tuple(f"{os.path.realpath(folder)}/" for folder in folders)
        # Only imports need a look at every file that is opened, which is slow.
        self.has_modules = not all(name.endswith((".sh", ".bash")) for name in scripts.values())
        self._since = since
        self._running: dict[int, set[str]] = {}  # the files of each process
        self._ended_at = 0.0
        self._runs = self._text = self._pauses = 0

    def see(self, call: Call) -> Report | None:
        """Raises `PermissionError` if the process hides its memory."""
        if call.name == "write" or self._runs > MOST_RUNS:
            return None
        with Memory(call.thread) as memory:
            path = memory.text(call.args[1])
            if call.name == "openat":
                return self._opened(call, path) if _stem(path) in self._stems else None
            file = os.path.join(call.folder(), path)
            if not (language := language_of(path)):
                is_run = self._is_ours(file := os.path.realpath(file), needs_shebang=True)
                return self._began(call, file, memory.texts(call.args[2])[1:]) if is_run else None
            if not os.access(file, os.X_OK):  # a step of a search along PATH
                return None
            kind, operand, args = program_of(language, memory.texts(call.args[2]))
        if kind not in ("file", "stdin"):
            return None
        file = _real(call.thread, operand if kind == "file" else f"/proc/{call.thread}/fd/0")
        return self._began(call, file, args) if self._is_ours(file) else None

    def next_child(self) -> int | None:
        """The next process with news. A failed script waits, so that later files have a later time."""
        news = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        self._ended_at = time.time()
        if not news:
            return None
        failed = news.si_pid in self._running and news.si_status and news.si_code != os.CLD_TRAPPED
        if failed and self._pauses < _MOST_PAUSES:
            self._pauses += 1
            time.sleep(2 * time.clock_getres(_FILE_CLOCK))
        return news.si_pid

    def changed(self, process: int, status: int) -> Report | None:
        if os.WIFSTOPPED(status):  # a traced process shows us each signal before it gets it
            sent, is_group_stop = os.WSTOPSIG(status), status >> 16 == _GROUP_STOP
            request = _LISTEN if is_group_stop and sent != _SIGTRAP else _CONT
            libc.ptrace(request, process, None, ctypes.c_long(0 if is_group_stop else sent))
        elif self._running.pop(process, None):
            return {"script": "ended", "process": process, "at": self._ended_at, "status": status}
        return None

    def _is_ours(self, file: str, needs_shebang: bool = False) -> bool:
        """One of the skill's scripts, or a script that the trial wrote."""
        if file in self._scripts:
            return True
        is_new = self._is_the_trials(file) and self._has_changed(file)
        return is_new and (not needs_shebang or head(file, 2) == "#!")

    def _is_the_trials(self, file: str) -> bool:
        folder = next((folder for folder in self._folders if file.startswith(folder)), None)
        return folder is not None and not any(part in file[len(folder) - 1 :] for part in _INSTALLED)

    def _has_changed(self, file: str) -> bool:
        return os.path.isfile(file) and os.stat(file).st_ctime > self._since

    def _opened(self, call: Call, path: str) -> Report | None:
        folder, name = os.path.split(os.path.join(call.folder(), path))
        # Python looks for the compiled form of whatever it imports, and of nothing that it only reads.
        is_import = name.endswith(".pyc") and os.path.basename(folder) == "__pycache__"
        source = f"{os.path.dirname(folder)}/{_stem(name)}.py" if is_import else f"{folder}/{name}"
        file = os.path.realpath(source)
        language = language_of(os.readlink(f"/proc/{call.thread}/exe"))
        if not (language and os.path.isfile(file) and self._is_ours(file)):
            return None
        kind, operand, args = program_of(language, head(f"/proc/{call.thread}/cmdline").split("\0")[:-1])
        if is_import:
            module = file.removesuffix(".py").removesuffix("/__main__").replace("/", ".")
            is_main = kind == "module" and module.endswith(f".{operand}")
            return self._began(call, file, args, imported=not is_main)
        main = _real(call.thread, operand) if kind == "file" else None
        if kind in ("check", "module") or main == file:
            return None
        if main and not (main in self._scripts or self._is_the_trials(main)):  # a linter, or the agent's CLI
            return None
        code = head(main) if main else operand
        is_nested = language == "shell" and len(self._running.get(call.thread, ())) > bool(main)
        if is_nested or _loads(language, code, name):
            return self._began(call, file, args, imported=True)
        return None

    def _began(self, call: Call, file: str, args: list[str], imported: bool = False) -> Report | None:
        ancestry = lineage(call.thread)
        process = ancestry[0]
        if file in self._running.get(process, ()):  # `env` hands it on to the interpreter
            return None
        self._runs += 1
        if self._runs > MOST_RUNS:
            return {"script": "limit"}
        if process in self._running or libc.ptrace(_SEIZE, process, None, None) == 0:
            self._running.setdefault(process, set()).add(file)
        text = head(file) if self._has_changed(file) else None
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
            "text": text if self._text <= _MOST_TEXT else None,
        }


def _stem(path: str) -> str:
    name = path.rpartition("/")[2]
    return (name.rsplit(".cpython-", 1)[0] if name.endswith(".pyc") else name.rpartition(".")[0]) or name


def _real(thread: int, path: str) -> str:
    return os.path.realpath(os.path.join(f"/proc/{thread}/cwd", path))


def _loads(language: str, code: str, name: str) -> bool:
    """Whether a program that opened the file `name` is likely to run it, and not just to read it."""
    if language == "python":
        return name.endswith(".py") and ("exec(" in code or "run_path(" in code)
    if language == "shell":
        words = [word.strip("('\"{") for word in code.replace(";", " ").replace("&", " ").split()]
        pairs = zip(words, words[1:], strict=False)  # noqa: RUF007 - one import less
        return not code or any(w in ("source", ".") and (name in file or "$" in file) for w, file in pairs)
    endings = (".js", ".mjs", ".cjs", ".ts") if language == "node" else (".rb", ".pl", ".php", ".lua", ".R")
    reads_it = any("readFile" in part and name in part for part in code.replace(";", "\n").split("\n"))
    return name.endswith(endings) and not reads_it
