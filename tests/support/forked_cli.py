"""Runs the CLI in a process forked from one that has its imports done, which saves 1.5 s a call.

`Repo.start` runs it from cold, for tests of start-up, signals and `/proc`.
"""

import multiprocessing
import os
import sys
import tempfile
from importlib import import_module

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        "openai",
        "httpcore2",
        "anyio._backends._asyncio",
        "skillvigil.cli.run",
        "skillvigil.github.publish",
        "pytest",
    ]
)


def run(args, cwd, env, timeout, module="skillvigil.cli"):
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
