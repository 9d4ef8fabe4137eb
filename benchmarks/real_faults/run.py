"""Counts the real faults of faults.tsv that `skillvigil lint` finds.

python benchmarks/real_faults/run.py CLONES

CLONES holds a clone of each repository, as OWNER/NAME or OWNER+NAME. A fault is found if a finding
is there before the fix and not after it, lies in or names a file that the fix changed, and is of
a rule that can name that kind of fault. `--run-scripts` is used if the release has it.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import clones
import faults
from faults import Fault

# A fix often tidies other things as well, so a finding of any other rule does not count.
MISSING = {"missing-file", "missing-script", "missing-mention", "outside-file"}
RULES_FOR = {
    "crash": {"script-syntax", "script-crash", "python-version"},
    "load": {
        "unreadable",
        "front-matter",
        "no-description",
        "unquoted-value",
        "cut-description",
        "field-type",
    },
    "rejected-command": {"rejected-command"},
    "missing-file": MISSING,
    "machine-path": {"machine-path", *MISSING},
    "undeclared-dependency": {"undeclared-dependency", "python-version"},
    "wrong-result": {"ignored-input"},
    "api-changed": {"script-crash"},
}


def complaint(finding: dict) -> str:
    """The message without its advice, which can change while the fault stays."""
    return finding["message"].partition("; ")[0]


def identity(finding: dict) -> tuple[str, str, str]:
    """A fix moves lines, and a message may quote a line's number."""
    return finding["rule"], finding["path"], re.sub(r"\d+", "", complaint(finding))


def concerns(finding: dict, changed: list[str]) -> bool:
    named = {word.rstrip(".") for word in re.findall(r"[\w.-]+", complaint(finding))}
    return finding["path"] in changed or any(Path(file).name in named for file in changed)


def lint(command: list[str], tree: Path, commit: str, skill: str) -> list[dict]:
    clones.git(tree, "checkout", "--quiet", "--force", "--detach", commit)
    clones.git(tree, "clean", "--quiet", "-ffdx")
    done = subprocess.run([*command, skill], cwd=tree, capture_output=True, encoding="utf-8", check=False)
    if done.returncode not in (0, 1) or not done.stdout:
        sys.exit(f"lint failed on {skill} at {commit}: {done.stderr.strip()}")
    return json.loads(done.stdout)["findings"]


def vanished(command: list[str], tree: Path, fault: Fault) -> list[dict]:
    """The findings about the fix's files that the fix ended."""
    changed = clones.changed_files(tree, fault.commit)
    before = [
        each for each in lint(command, tree, f"{fault.commit}^", fault.skill) if concerns(each, changed)
    ]
    if not before:
        return []
    after = {identity(each) for each in lint(command, tree, fault.commit, fault.skill)}
    return [each for each in before if identity(each) not in after]


def is_found(command: list[str], tree: Path, fault: Fault, verbose: bool) -> bool:
    findings = vanished(command, tree, fault)
    counts = [finding["rule"] in RULES_FOR.get(fault.kind, ()) for finding in findings]
    if verbose:
        print("found " if any(counts) else "missed", fault.commit[:12], fault.kind, fault.skill, flush=True)
        for finding, counted in zip(findings, counts, strict=True):
            text = "{path}:{line}: {message!r} [{rule}]".format_map(finding)
            print("    counts:" if counted else "    unrelated:", text)
    return any(counts)


def table(found: dict[Fault, bool]) -> str:
    """Markdown, with a column for each set in each stratum."""
    present = {(fault.stratum, fault.set) for fault in found}
    columns = [
        (stratum, name) for stratum in faults.STRATA for name in faults.SETS if (stratum, name) in present
    ]
    kinds = {kind: [kind] for kind in faults.KINDS} | {"all": list(faults.KINDS)}

    def cell(members: list[Fault]) -> str:
        return f"{sum(found[fault] for fault in members)} of {len(members)}" if members else "-"

    rows = [["kind", *(", ".join(column) for column in columns), "total"]]
    rows.append(["---" for _ in rows[0]])
    for label, included in kinds.items():
        if members := [fault for fault in found if fault.kind in included]:
            cells = [
                cell([each for each in members if (each.stratum, each.set) == column]) for column in columns
            ]
            rows.append([label, *cells, cell(members)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def lint_command(program: str) -> list[str]:
    path = shutil.which(program)
    if path is None:
        sys.exit(f"{program} is not a program")
    command = [str(Path(path).absolute()), "lint", "--format", "json"]
    usage = subprocess.run([*command, "--help"], capture_output=True, text=True, check=True).stdout
    return [*command, "--run-scripts"] if "--run-scripts" in usage else command


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clones", type=Path)
    parser.add_argument("--set", choices=[*faults.SETS, "all"], default="all")
    parser.add_argument(
        "--only", action="append", metavar="COMMIT", help="a fix, or its beginning; repeatable"
    )
    parser.add_argument(
        "--skillvigil", default=str(Path(sys.executable).with_name("skillvigil")), metavar="PATH"
    )
    parser.add_argument(
        "--faults", type=Path, default=faults.FILE, metavar="FILE", help="in place of faults.tsv"
    )
    parser.add_argument("--verbose", action="store_true", help="print each finding that a fix ended")
    return parser.parse_args()


def main() -> None:
    options = arguments()
    chosen = [
        fault
        for fault in faults.read(options.faults)
        if options.set in (fault.set, "all") and fault.commit.startswith(tuple(options.only or [""]))
    ]
    if not chosen:
        sys.exit("No fault matches --set and --only.")
    sources = {fault.repository: clones.find(options.clones, fault.repository) for fault in chosen}
    command = lint_command(options.skillvigil)
    print("skillvigil", *command[1:], end="\n\n", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        # A skill may use any file of its repository. One work tree each keeps whole checkouts cheap.
        for repository, source in sources.items():
            clones.make_work_tree(source, Path(scratch, repository))
        found = {
            fault: is_found(command, Path(scratch, fault.repository), fault, options.verbose)
            for fault in chosen
        }
    print(table(found))


if __name__ == "__main__":
    main()
