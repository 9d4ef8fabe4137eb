"""Fuzzes each target in turn with atheris, and prints how many inputs each took. See docs/limits.md."""

import argparse
import multiprocessing
import os
import random
import re
import sys
import time
import traceback
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["skillvigil"]), redirect_stderr(StringIO()):  # it lists them all
    from targets import TARGETS
    from targets.base import ODD_JSON

WORK = Path(__file__).resolve().parents[1] / ".tools/fuzz"
SLOW_SEC = 2  # of processor time, for an input of at most 4 KiB
VALUE = re.compile(rb'(?<=: )(?=("(?:[^"\\]|\\.)*+"|[\w.+-]++|\{[^{}]*+\}|\[[^\[\]]*+\]))')


def mutated(data: bytes, size: int, seed: int) -> bytes:
    """Changed bytes seldom leave JSON or YAML valid, so a third of the time a whole value is changed."""
    chance, values = random.Random(seed), list(VALUE.finditer(data))
    if not values or chance.randrange(3):
        return atheris.Mutate(data, size)
    old, new = chance.choice(values), chance.choice([*map(str.encode, ODD_JSON), chance.choice(values)[1]])
    return (data[: old.start()] + new + data[old.end(1) :])[:size]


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
        try:
            target.check(text := data.decode(errors="ignore"))
            assert time.process_time() - began < SLOW_SEC, "this input is slow"
        except Exception:
            (kept := WORK / f"{name}-fault").write_bytes(text.encode())
            print(f"{name}: a fault after {inputs:,} inputs, with {kept}", flush=True)
            print(traceback.format_exc(-3), flush=True)
            os._exit(1)
        if began > deadline:  # libFuzzer's own limit is on the clock, which a busy machine would spend
            print(f"{name}: {inputs:,} inputs, no fault", flush=True)
            os._exit(0)

    flags = ["-max_len=4096", "-timeout=120", f"-dict={words}", f"-artifact_prefix={WORK}/{name}-"]
    atheris.Setup([sys.argv[0], *flags, str(corpus)], one_input, custom_mutator=mutated)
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
        faults += bool(process.exitcode)
        if process.exitcode not in (0, 1):
            print(f"{name}: libFuzzer gave up; see {WORK / name}.log", flush=True)
    return min(faults, 1)


if __name__ == "__main__":
    sys.exit(main())
