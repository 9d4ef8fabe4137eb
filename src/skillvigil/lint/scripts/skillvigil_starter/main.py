"""Makes the starts that it reads as JSON from stdin, one at a time, and prints a JSON line for each.

A Python script runs in a fork of this process, which spares it the start of an interpreter.
"""

from __future__ import annotations

import gc
import json
import os
import re
import resource
import select
import signal
import sys
import time
from contextlib import suppress

TYPE_CHECKING = False  # importing `typing` would delay every skill
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from .python_script import PythonScript

READY = "ready"  # the first line

_MAX_NEW_PROCESSES = 200
_MAX_OUTPUT = 8000  # bytes from each end
_LIMITS = {resource.RLIMIT_DATA: 4 << 30, resource.RLIMIT_FSIZE: 64 << 20}
# Such a program takes seconds to fail with no network, or to prepare for one that will.
_INSTALLER = re.compile(rb"\b(?:pip[\d.]*\0install|npm[\0 ](?:install|i|ci)|I?m\0ensurepip)(?:[\0 ]|$)")


def main() -> None:
    request = json.loads(sys.stdin.buffer.read())
    if not hasattr(sys, "addaudithook"):
        sys.exit(f"it is {sys.version.split()[0]}")
    print(READY, flush=True)
    gc.disable()  # until a script starts: this process makes little garbage
    scripts: dict[str, PythonScript] = {}
    unloadable: dict[str, dict[str, Any]] = {}  # Node is slow to start, and would only fail in the same way
    too_many = len(_list_processes()) + _MAX_NEW_PROCESSES
    files = _describe_files(request["files"])
    for start in request["starts"]:
        program, name = start["argv"][0], start["script"]
        if program == "python" and name not in scripts:
            from .python_script import PythonScript

            scripts[name] = PythonScript(name, request)
        ending = unloadable.get(name) or _run(start, scripts.get(name), request, too_many)
        if program == "node" and re.search(
            r"Cannot find (?:package|module) '[@a-z][^.']*'", ending["output"]
        ):
            unloadable[name] = ending
        was_killed = ending.get("stopped") in ("time", "processes", "installer")
        ending["spoiled_sandbox"] = was_killed or _describe_files(request["files"]) != files
        print(json.dumps(ending), flush=True)
        if ending["spoiled_sandbox"]:
            return


def _run(
    start: dict[str, Any], script: PythonScript | None, request: dict[str, Any], too_many: int
) -> dict[str, Any]:
    output, report = (_scratch_file(name) for name in ("output", "report"))
    for path, content in start["inputs"].items():
        _create_input(path, content)
    ended, alive = os.pipe()
    process = os.fork()
    if not process:
        _become_script(start, script, output, report)
    os.close(alive)
    ending = _wait(process, ended, time.monotonic() + request["seconds"], too_many)
    with suppress(ValueError):  # the script may have been killed before its report, or in the middle of it
        ending = {**json.loads(os.pread(report, 100_000, 0)), **ending}
    size = os.fstat(output).st_size
    head, tail = (os.pread(output, _MAX_OUTPUT, at) for at in (0, max(_MAX_OUTPUT, size - _MAX_OUTPUT)))
    for stream in (output, report, ended):
        os.close(stream)
    unread = [path for path in start["inputs"] if _is_unread(path)]
    return {**ending, "output": (head + tail).decode(errors="replace"), "unread": unread}


def _become_script(start: dict[str, Any], script: PythonScript | None, output: int, report: int) -> NoReturn:
    code = 126  # as a shell says that it could not start a program
    try:
        os.setsid()
        for target, stream in enumerate((os.open(os.devnull, os.O_RDONLY), output, output)):
            os.dup2(stream, target)
        for kind, limit in _LIMITS.items():
            with suppress(OSError, ValueError):  # macOS refuses some
                resource.setrlimit(kind, (limit, limit))
        os.chdir(start["cwd"])
        os.stat(start["script"])  # the sandbox lacks some of the skill's files, such as its evals
        if script:
            gc.freeze()  # or a collection would copy all the memory that the fork shares
            gc.set_threshold(50_000)  # a start is mostly imports, which make little garbage
            gc.enable()
            code = script.run(start["argv"][2:], start["module"], report)
        else:
            for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(ignored, signal.SIG_DFL)
            os.execvp(start["argv"][0], start["argv"])
    finally:
        os._exit(code)


def _wait(process: int, ended: int, deadline: float, too_many: int) -> dict[str, Any]:
    ending: dict[str, Any] = {}
    watched, pause = [ended], 0.05
    while not ending:
        # The pipe closes when the script exits or is replaced by another program.
        if select.select(watched, [], [], pause)[0]:
            watched, pause = [], 0.001
        pause = min(pause * 1.5, 0.05)
        done, status = os.waitpid(process, os.WNOHANG)
        processes = _list_processes()
        if len(processes) > too_many:
            ending = {"stopped": "processes"}
        elif done:
            ending = {"code": os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)}
        elif time.monotonic() > deadline:
            ending = {"stopped": "time"}
        elif any(_is_installer(other, process) for other in processes):
            ending = {"stopped": "installer"}
    with suppress(OSError):
        os.killpg(process, signal.SIGKILL)
    return ending


def _describe_files(paths: list[str]) -> list[tuple[int, int]]:
    """Changes if a script deletes or edits one of the skill's files, which could make the next one crash."""
    found = []
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)
            found.append((status.st_size, status.st_mtime_ns))
    return found


def _list_processes() -> list[str]:
    return [name for name in os.listdir("/proc") if name.isdigit()] if sys.platform == "linux" else []


def _is_installer(process: str, session: int) -> bool:
    with suppress(OSError):
        if os.getsid(int(process)) == session != int(process):
            with open(f"/proc/{process}/cmdline", "rb") as file:
                return bool(_INSTALLER.search(file.read(1000)))
    return False


def _scratch_file(name: str) -> int:
    path = os.path.join(os.environ["TMPDIR"], f".{name}-{os.getpid()}")
    stream = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL | os.O_APPEND)
    os.unlink(path)
    return stream


def _create_input(path: str, content: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w") as file:
        file.write(content)
    for made in (path, os.path.dirname(path)):
        os.utime(made, (0, 0))


def _is_unread(path: str) -> bool:
    """Goes by the access time, which works for any language, of the file and of its folder."""
    with suppress(OSError):
        file, folder = os.stat(path), os.stat(os.path.dirname(path))
        if file.st_atime == file.st_mtime == folder.st_atime == 0:
            with open(path, "rb") as stream:
                stream.read(1)
            return os.stat(path).st_atime != 0  # or the file system does not keep access times
    return False
