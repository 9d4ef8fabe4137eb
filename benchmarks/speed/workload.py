"""The generated repository that every tool is given."""

import json
from collections.abc import Iterable
from pathlib import Path

from scripted import CRITERION

PROMPT = "Find the postcode."
PARALLEL = 16
BODY = "## Steps\n" + "Read the address, run the script and report the postcode that it prints.\n" * 40


def write_skills(root: Path, prompts: Iterable[str], script: str = "echo 06236") -> Path:
    """One skill for each prompt, with that as its one case."""
    for index, prompt in enumerate(prompts):
        folder = root / f"skills/skill-{index:05}"
        (folder / "evals").mkdir(parents=True)
        description = f"Looks up postcodes in district {index}. Use when the user gives an address there."
        (folder / "SKILL.md").write_text(f"---\nname: {folder.name}\ndescription: {description}\n---\n{BODY}")
        (folder / "run.sh").write_text(f"#!/bin/sh\n{script}\n")
        (folder / "run.sh").chmod(0o755)
        case = {"id": 1, "prompt": prompt, "assertions": [CRITERION]}
        (folder / "evals/evals.json").write_text(json.dumps({"skill_name": folder.name, "evals": [case]}))
    return root
