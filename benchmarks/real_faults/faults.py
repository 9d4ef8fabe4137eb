"""The faults of faults.tsv, what their model-labelled kinds mean, and which are held out."""

import csv
import hashlib
import itertools
from pathlib import Path
from typing import NamedTuple

FILE = Path(__file__).with_name("faults.tsv")
KINDS = {
    "crash": "a script dies of an error that it does not handle, at its start or on some input",
    "load": "an agent cannot read the front matter, or reads only part of it",
    "rejected-command": "the skill's own script rejects a command that the skill's text gives",
    "missing-file": "the text points to a file or skill that is not there, or that an install lacks",
    "machine-path": "the skill relies on a path that only some machines or installs have",
    "undeclared-dependency": "the skill needs a package or program, and does not say so or how to get it",
    "wrong-result": "a script runs, and gives a wrong result or refuses a right input",
    "wrong-instruction": "an instruction or example is wrong",
    "api-changed": "an outside service, program or library changed",
    "windows-only": "the skill fails only on Windows or WSL",
}
RARE_KINDS = list(KINDS)[:6]
# `random` has the first 90 faults in the order of draw.py. `rare` has all later ones of the rare kinds.
STRATA = ["random", "rare"]
SETS = ["tuning", "held-out"]
SEED = 1
# These fixes were read while lint was designed, so they cannot be held out.
SEEN = ("b041a68f", "de8b8032", "48096b8d", "2a69d2f0", "8d501f60", "337355e4", "3128a2c3", "6015d37f")


class Fault(NamedTuple):
    repository: str
    commit: str  # the fix
    skill: str
    kind: str
    stratum: str
    set: str


def read(file: Path = FILE) -> list[Fault]:
    with file.open(encoding="utf-8", newline="") as lines:
        return [Fault(**row) for row in csv.DictReader(lines, delimiter="\t")]


def held_out(faults: list[Fault]) -> set[str]:
    """The commits of a third of each kind in each stratum. A remainder carries over to the next."""

    def group(fault: Fault) -> tuple[str, str]:
        return fault.stratum, fault.kind

    def order(fault: Fault) -> tuple[bool, bytes]:
        return fault.commit.startswith(SEEN), hashlib.sha256(f"{SEED} {fault.commit}".encode()).digest()

    chosen: set[str] = set()
    passed = 0
    for _, members in itertools.groupby(sorted(faults, key=group), key=group):
        commits = [fault.commit for fault in sorted(members, key=order)]
        passed += len(commits)
        wanted = commits[: round(passed / 3) - len(chosen)]
        chosen.update(commit for commit in wanted if not commit.startswith(SEEN))
    return chosen
