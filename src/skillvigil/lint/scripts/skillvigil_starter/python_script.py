"""Runs a Python script as `python` would, and reports how it ended."""

from __future__ import annotations

import builtins
import json
import linecache
import os
import re
import runpy
import sys
import time
import traceback
import types
from contextlib import suppress

from .stand_ins import StandIns, accept_placeholders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

# Importing these has no side effect, and takes longer than most scripts take to parse their arguments.
_SHARED_MODULES = re.compile(
    rb"(?m)^(?:try:\s+)?(?:import|from) "
    rb"(argparse|asyncio|base64|concurrent\.futures|csv|dataclasses|datetime|decimal"
    rb"|hashlib|html\.parser|http\.client|logging|pathlib|random|shutil|sqlite3|ssl|statistics|subprocess"
    rb"|tempfile|textwrap|typing|urllib\.parse|urllib\.request|uuid|xml\.etree\.ElementTree|zipfile"
    rb"|bs4|click|httpx|numpy|openpyxl|pandas|pydantic|requests|yaml)\b"
)
_NETWORK_EVENTS = ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.bind")


class PythonScript:
    """Is compiled once. `run` is then called in a new fork for each start."""

    def __init__(self, path: str, request: dict[str, Any]) -> None:
        self._path = path
        self._repo = request["repo"] + "/"
        self._stand_ins = StandIns(self._repo, {*request["own_modules"], *request["standard_modules"]})
        self._placeholder = request["placeholder"]
        self._facts: dict[str, Any] = {}
        self._code = None
        with suppress(Exception):  # `run` meets the same error, and reports it
            self._code = self._compile()
            for name in map(bytes.decode, _SHARED_MODULES.findall(self._read())):
                if name.partition(".")[0] not in request["own_modules"]:
                    with suppress(ImportError):
                        __import__(name)

    def run(self, args: list[str], module: str, report: int) -> int:
        """Returns the exit code. The facts are written to `report` as JSON."""
        self._report, self._process = report, os.getpid()
        self._install_hooks()
        sys.argv = [self._path, *args]
        sys.path[0] = os.getcwd() if module else os.path.dirname(os.path.realpath(self._path))
        code = 0
        try:
            self._execute(module)
        except SystemExit as request:
            code = request.code if isinstance(request.code, int) else int(request.code is not None)
            if not isinstance(request.code, (int, type(None))):
                print(request.code, file=sys.stderr)
        except BaseException as error:
            self._facts["crash"], code = self._describe(error), 1
        self._write_report()
        return code & 255

    def _read(self) -> bytes:
        with open(self._path, "rb") as file:
            return file.read()

    def _compile(self) -> types.CodeType:
        return compile(self._read(), self._path, "exec", dont_inherit=True)

    def _execute(self, module: str) -> None:
        if module:
            runpy.run_module(module, run_name="__main__", alter_sys=True)
            return
        main = sys.modules["__main__"] = types.ModuleType("__main__")
        vars(main).update(__file__=self._path, __builtins__=builtins)
        exec(self._code or self._compile(), main.__dict__)

    def _install_hooks(self) -> None:
        """Ends the script as soon as there is nothing more to learn from it."""
        self._sleep, time.sleep = time.sleep, self._stop_at_long_sleep  # type: ignore[assignment]
        sys.addaudithook(self._stop_at_network)
        sys.meta_path.append(self._stand_ins)
        accept_placeholders(self._placeholder, self._after_parsing)

    def _stop_at_long_sleep(self, seconds: float) -> None:
        if seconds >= 0.3:
            self._stop("waiting")
        self._sleep(seconds)

    def _stop_at_network(self, event: str, args: tuple[Any, ...]) -> None:
        # urllib3 binds a socket when it is imported, to see if there is IPv6.
        if event in _NETWORK_EVENTS and (event != "socket.bind" or args[1][1:2] != (0,)):
            self._stop("network")

    def _after_parsing(self, made_up_values: bool) -> None:
        self._facts["parsed"] = True
        if made_up_values or self._stand_ins.used:
            self._stop("parsed")

    def _stop(self, reason: str) -> NoReturn:
        self._facts["stopped"] = reason
        self._write_report()
        os._exit(0)

    def _write_report(self) -> None:
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        files = (vars(m).get("__file__") for m in list(sys.modules.values()) if type(m) is types.ModuleType)
        imported = [file for file in files if isinstance(file, str) and file.startswith(self._repo)]
        facts = {**self._facts, "lacked": self._stand_ins.used[:50], "imported": imported[:200]}
        if os.getpid() == self._process:
            os.write(self._report, json.dumps(facts).encode())

    def _describe(self, error: BaseException) -> dict[str, Any]:
        frames = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        places = [(code.co_filename, line) for code, line in frames]
        if isinstance(error, SyntaxError) and error.filename:
            places.append((error.filename, error.lineno or 1))
        own = [place for place in places if place[0].startswith(self._repo)]
        file, line = own[-1] if own else (self._path, 1)
        return {
            "kind": type(error).__name__,
            "message": (error.msg if isinstance(error, SyntaxError) else str(error))[:1000],
            "file": file,
            "line": line or 1,
            "source": linecache.getline(file, line or 1).strip()[:300],
            "raised_in": places[-1][0],
            "on_import": frames[-1][0].co_name == "<module>",
            "python_minor": sys.version_info.minor,
        }
