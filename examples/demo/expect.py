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
    ("expense-report", "month-with-a-flight"): "fail",
    ("subnet-info", "impossible-prefix"): "pass",
    ("subnet-info", "office-network"): "pass",
    ("webhook-signature", "ping"): "skip",
}
BUG = "could not convert string to float: '1,249.00'"


def surprises(results: dict[str, Any]) -> Iterator[str]:
    cases = {(skill["name"], case["id"]): case for skill in results["skills"] for case in skill["cases"]}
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
    try:
        found = list(surprises(json.loads(Path(sys.argv[1], "results.json").read_bytes())))
    except OSError as error:
        sys.exit(f"The demo left no results: {error}")
    if found:
        sys.exit("\n  ".join(["The demo did not show what it should:", *found]))
    print("\nAs it should be: four skills pass, one is skipped, and the bug in expense-report is caught.")
