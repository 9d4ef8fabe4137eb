"""Exits 0 only if a run of this folder showed what it should. Usage: expect.py RUN_FOLDER"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

EXPECTED = {
    ("business-days", "payment-terms"): "pass",
    ("color-contrast", "grey-on-white"): "pass",
    ("csv-to-markdown", "commas-and-pipes"): "pass",
    ("currency-convert", "mocked-rate"): "pass",
    ("expense-report", "month-with-a-flight"): "fail",
    ("subnet-info", "impossible-prefix"): "pass",
    ("subnet-info", "office-network"): "pass",
    ("webhook-signature", "ping"): "skip",
}
BUG = "could not convert string to float: '1,249.00'"


def surprises(cases: dict[tuple[str, str], Any]) -> Iterator[str]:
    for key in sorted(EXPECTED.keys() | cases.keys()):
        name, case = "/".join(key), cases.get(key, {})
        if case.get("status") != EXPECTED.get(key):
            yield f"{name} is {case.get('status', 'missing')}, not {EXPECTED.get(key, 'absent')}"
        elif case["status"] == "fail":
            if case["blame"] != "skill":
                yield f"{name} blames the {case['blame']}, not the skill"
            if BUG not in (case["evidence"] or ""):
                yield f"{name} does not have the script's own error as its evidence"
            if len(case["trials"]) != 3:
                yield f"{name} was not confirmed in three trials"


if __name__ == "__main__":
    run = Path(sys.argv[1])
    try:
        results = json.loads((run / "results.json").read_bytes())
    except OSError as error:
        sys.exit(f"The demo left no results: {error}")
    cases = {(skill["name"], case["id"]): case for skill in results["skills"] for case in skill["cases"]}
    if found := list(surprises(cases)):
        sys.exit("\n  ".join(["The demo did not show what it should:", *found]))
    kept = run / cases["csv-to-markdown", "commas-and-pipes"]["trials"][-1]["dir"] / "files/plans.md"
    if not kept.is_file():
        sys.exit(f"The demo did not keep {kept}")
    print(f"\nThe file that csv-to-markdown wrote is kept as {kept}:\n\n{kept.read_text(encoding='utf-8')}")
    request = cases["currency-convert", "mocked-rate"]["checks"][0]["detail"]
    print(f"currency-convert ran against a mocked service: {request}")
    print("\nAs it should be: five skills pass, one is skipped, and the bug in expense-report is caught.")
