"""Measures an embedded model as an agent and as a judge, on working and broken copies of the examples.

Usage: python benchmarks/embedded.py [--model local:NAME] [--out FOLDER]
"""

import argparse
import json
import re
import shutil
import statistics
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples/demo/skills"


@dataclass(frozen=True)
class Probe:
    skill: str
    edit: tuple[str, str]  # to its script
    prompts: tuple[tuple[str, str], ...]  # a request, and what the right answer holds
    edit_mends: bool = False


# No request here is one of the demo's, on which the worked examples were tuned.
PROBES = (
    Probe(
        "business-days",
        (">= 5", ">= 6"),
        (
            ("An order placed on 2027-06-10 ships in 7 working days. When is that?", "2027-06-21"),
            ("Add 3 business days to 1 October 2027.", "2027-10-06"),
        ),
    ),
    Probe(
        "color-contrast",
        ("import math", "import math, webcolours"),
        (
            ("Is #ff0000 readable on #000000? Give the ratio.", "5.25"),
            ("Check the contrast of white text on #0055aa.", "7.2"),
        ),
    ),
    Probe(
        "csv-to-markdown",
        ("args.input.open", "args.source.open"),
        (
            ("Make pricing.md out of plans.csv.", "pricing.md"),
            ("I need plans.csv as a table for the wiki. Save it as wiki.md.", "wiki.md"),
        ),
    ),
    Probe(
        "expense-report",
        ('row["amount"]', 'row["amount"].replace(",", "")'),
        (
            ("How much did I spend, according to bank.csv?", "1351.95"),
            ("Add up bank.csv for my expense claim.", "1351.95"),
        ),
        edit_mends=True,
    ),
    Probe(
        "subnet-info",
        ("last -= 1", "last -= 2"),
        (
            ("How many machines fit in 198.51.100.0/25?", "126"),
            ("Give me the host range of 203.0.113.16/28.", "203.0.113.30"),
        ),
    ),
)


def build(folder: Path, broken: bool) -> dict[tuple[str, str], str]:
    """Writes a collection whose cases have no checks, so that the judge sees them all."""
    answers = {}
    shutil.rmtree(folder, ignore_errors=True)
    for probe in PROBES:
        skill = shutil.copytree(EXAMPLES / probe.skill, folder / probe.skill)
        if broken != probe.edit_mends:
            [script] = skill.glob("scripts/*.py")
            assert probe.edit[0] in script.read_text(), f"{script} has changed"
            script.write_text(script.read_text().replace(*probe.edit))
        files, cases = [file.name for file in skill.glob("evals/*.csv")], []
        for number, (prompt, answer) in enumerate(probe.prompts[: 1 if broken else None], 1):
            expect = f"The script works, and the result has {answer}."
            cases.append({"id": f"request-{number}", "prompt": prompt, "files": files, "expect": expect})
            answers[probe.skill, f"request-{number}"] = answer
        (skill / "evals/cases.yml").write_text(json.dumps({"cases": cases}))
    return answers


def measure(variant: str, model: str, out: Path) -> None:
    skills, run = out / variant / "skills", out / variant / "run"
    answers = build(skills, broken=variant == "broken")
    command = ["run", str(skills), "--model", model, "--confirm", "0", "--timeout", "0", "--out", str(run)]
    subprocess.run([sys.executable, "-m", "skillvigil", *command], stdout=sys.stderr, check=False)
    results = json.loads((run / "results.json").read_bytes())
    tally: Counter[str] = Counter()
    seconds = []
    for skill in results["skills"]:
        for case in skill["cases"]:
            [trial] = case["trials"]
            events = [json.loads(line) for line in (run / trial["dir"] / "run-log.jsonl").open()]
            commands = [e for e in events if e["event"] == "tool_end" and e["tool"] == "bash"]
            said = " ".join(e["text"] for e in events if e.get("role") == "agent")
            wanted = answers[skill["name"], case["id"]]
            worked = any(e["exit_code"] == 0 and wanted in e["output"] for e in commands)
            right = worked and wanted in re.sub(r"(?<=\d),(?=\d)", "", said)
            verdict = (case["verdict"] or {}).get("verdict", "nothing usable")
            tally[f"result {'right' if right else 'wrong'}, judge said {verdict}"] += 1
            tally[f"status {case['status']}, blame {case['blame']}"] += 1
            seconds.append(trial["duration_sec"])
    print(f"{variant}: {len(seconds)} trials in {results['run']['duration_sec']:.0f} s")
    print(f"  the agent's median time: {statistics.median(seconds):.0f} s")
    for line, count in sorted(tally.items()):
        print(f"  {count:2} {line}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="local")
    parser.add_argument("--out", type=Path, default=Path(".skillvigil/embedded"))
    args = parser.parse_args()
    for name in ("working", "broken"):
        measure(name, args.model, args.out)
