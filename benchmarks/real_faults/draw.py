"""Lists the fix commits from which faults.tsv was drawn, in the order in which they were read.

python benchmarks/real_faults/draw.py CLONES

Each line has the repository, the commit and the skills that it changed. Where a commit mends
several skills, the benchmark takes the first in this line that had the fault.
"""

import argparse
import random
import re
from pathlib import Path

import clones

SEED = 1
HEADS = {
    "NVIDIA/skills": "7149a886d50da8db72cdc1f20ff01cefeadfe6a9",
    "NomaDamas/k-skill": "e6a39968e5dd76b6130f26e3ccc58a12d5e6811c",
    "anthropics/skills": "9d2f1ae187231d8199c64b5b762e1bdf2244733d",
    "daymade/claude-code-skills": "723a962ddca0f89a67f43963b20fc8949a2c79e1",
    "dotnet/skills": "1b8f2aa1e4e691c8176312829f67e367cdfc1862",
    "obra/superpowers": "44c9b2d6e889982ac18c27d05a19fefe335194e1",
    "wshobson/agents": "367cb6a4a182cf7e9b0a17c9429f7411ddd9cf35",
}
SAYS_FIX = re.compile(r"\b(bug|hot)?fix(e[sd]|ing)?\b", re.IGNORECASE)


def changed_skills(clone: Path, commit: str) -> list[str]:
    before = clones.files(clone, f"{commit}^")
    skills = {file.removesuffix("/SKILL.md") for file in before if file.endswith("/SKILL.md")}
    folders = {
        folder.as_posix() for file in clones.changed_files(clone, commit) for folder in Path(file).parents
    }
    return sorted(skills & folders)


def candidates(folder: Path) -> list[list[str]]:
    found = []
    for repository, head in HEADS.items():
        clone = clones.find(folder, repository)
        log = clones.git(clone, "log", "--no-merges", "--min-parents=1", "--format=%H %s", head)
        for commit in sorted(line[:40] for line in log.split("\n") if SAYS_FIX.search(line)):
            if skills := changed_skills(clone, commit):
                found.append([repository, commit, *skills])
    random.Random(SEED).shuffle(found)
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", type=Path)
    for candidate in candidates(parser.parse_args().clones):
        print(*candidate, sep="\t")
