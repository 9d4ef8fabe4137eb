"""Runs the CLI in a process forked from one that has its imports done, which saves 1.5 s a call.

`Repo.start` runs it from cold, for tests of start-up, signals and `/proc`.
"""

import multiprocessing
import os
import sys
import tempfile
from functools import cache
from importlib import import_module
from multiprocessing import forkserver
from pathlib import Path
from unittest.mock import patch

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["support.preload"])


@cache
def _start_server():
    # Older Pythons do not pass `sys.path` on to the server.
    with patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parents[1])):
        forkserver.ensure_running()


def run(args, cwd, env, timeout, module="skillvigil.cli"):
    _start_server()
    with tempfile.NamedTemporaryFile() as stdout, tempfile.NamedTemporaryFile() as stderr:
        process = _context.Process(target=_main, args=(module, args, cwd, env, stdout.name, stderr.name))
        process.start()
        try:
            process.join(timeout)
            assert process.exitcode is not None, f"skillvigil {' '.join(args)} took more than {timeout} s"
        finally:
            process.kill()
        return process.exitcode, stdout.read().decode(), stderr.read().decode()


def _main(module, args, cwd, env, stdout, stderr):
    main = import_module(module).main
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    for stream, file in enumerate((os.devnull, stdout, stderr)):
        os.dup2(os.open(file, os.O_RDWR), stream)
    sys.argv = ["skillvigil", *args]
    main()
