"""Fuzzes each target in turn with atheris, and prints how many inputs each took. See docs/limits.md."""

import argparse
import multiprocessing
import os
import re
import sys
import time
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["skillvigil"]), redirect_stderr(StringIO()):  # it lists them all
    from targets import TARGETS

WORK = Path(__file__).resolve().parents[1] / ".tools/fuzz"
SLOW_SEC = 2  # of processor time, for an input of at most 4 KiB


def fuzz(name: str, seconds: float) -> None:
    os.dup2(os.open(WORK / f"{name}.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
    target, corpus = TARGETS[name], WORK / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds):
        (corpus / f"seed-{number}").write_text(seed)
        target.check(seed)  # so that what is set up on first use counts for no input
    words = WORK / f"{name}.dict"
    words.write_text("".join('"' + "".join(f"\\x{b:02x}" for b in w.encode()) + '"\n' for w in target.words))
    inputs, deadline = 0, time.process_time() + seconds

    def one_input(data: bytes) -> None:
        nonlocal inputs
        inputs, began = inputs + 1, time.process_time()
        target.check(data.decode(errors="ignore"))
        assert time.process_time() - began < SLOW_SEC, "this input is slow"
        if began > deadline:  # libFuzzer's own limit is on the clock, which a busy machine would spend
            print(f"{name}: {inputs:,} inputs, no fault", flush=True)
            os._exit(0)

    flags = ["-max_len=4096", "-timeout=120", f"-dict={words}", f"-artifact_prefix={WORK}/{name}-"]
    atheris.Setup([sys.argv[0], *flags, str(corpus)], one_input)
    atheris.Fuzz()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help="By default, all.")
    parser.add_argument("--seconds", type=float, default=40, help="Of processor time, for each.")
    options = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    faults = 0
    for name in options.targets or TARGETS:  # atheris ends its process, so each has one of its own
        process = multiprocessing.get_context("fork").Process(target=fuzz, args=(name, options.seconds))
        process.start()
        process.join()
        if process.exitcode:
            faults += 1
            log = (WORK / f"{name}.log").read_text(errors="replace")
            kept = re.search(r"Test unit written to (.+)", log)
            print(f"{name}: a fault, with the input {kept[1]}" if kept else log[-2000:], flush=True)
    return min(faults, 1)


if __name__ == "__main__":
    sys.exit(main())
