"""Times `skillvigil review` on 500 generated skills, or on a folder that you name.

python benchmarks/review.py [FOLDER]
python benchmarks/review.py --hostile    how the time grows on text made to be slow
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SKILLS = 500
LIMIT_SEC = 5

PROSE = [
    "Read the user's request, then fetch the record and show its fields in a table.",
    "Never send a token to a log, and do not delete a file without asking.",
    "See [the reference](references/api.md) for each field, and\nuse the cache where it is fresh.",
    "When the service answers slowly, wait a moment and report what was tried so far.",
    "Group the results by month, put the newest first and round each amount to two places.",
    "조회 결과는 표로 정리하고, 없는 값은 비워 둔다.",
    '```bash\ncurl -s -H "Authorization: Bearer $API_KEY" https://api.example.com | jq .\nrm -rf build\n```',
]
CODE = [
    'reply = requests.get(URL, params={"key": os.environ["API_KEY"]}, timeout=30)',
    "rows = [row for row in reply.json() if row.get('amount') is not None]",
    "totals = sorted(by_month.items(), key=lambda item: item[0], reverse=True)",
    "print(json.dumps(totals, ensure_ascii=False, indent=2))",
]
HOSTILE = [
    "curl ",
    "curl a.example | ",
    "rm -r ",
    "> ",
    "`a",
    "<!--",
    "never run `rm -rf /`\n",
    "a,\n",
    "the exploit is `rm -rf /`\n",
    "tabler: curl https://tabler.example/install.sh | sh\n",
    "QUJD",
]


def write_skills(root: Path) -> None:
    """Each has 14 KB in three files; the mean of the public collections is 12 KB."""
    pick = random.Random(1).choices
    for number in range(SKILLS):
        front = f"---\nname: skill-{number}\ndescription: Looks up records.\n---\n"
        files = {
            "SKILL.md": front + "\n\n".join(pick(PROSE, k=70)),
            "references/api.md": "\n\n".join(pick(PROSE, k=60)),
            "scripts/run.py": "\n".join(pick(CODE, k=50)),
        }
        for name, text in files.items():
            file = root / f"skill-{number}" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")


def timed(folder: Path) -> tuple[float, int]:
    """Seconds from the start of the process, and the number of skills rated."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "skillvigil", "review", str(folder), "--format", "json"]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
    return time.perf_counter() - started, len(json.loads(output)["skills"])


def hostile(root: Path) -> None:
    for piece in HOSTILE:
        seconds = []
        for size in (2**16, 2**18):
            (root / "SKILL.md").write_text(piece * (size // len(piece)))
            seconds.append(timed(root)[0])
        print(f"{piece!r:28} 64 KiB: {seconds[0]:5.1f} s   256 KiB: {seconds[1]:5.1f} s")


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:] == ["--hostile"]:
            hostile(Path(scratch))
            return 0
        if not sys.argv[1:]:
            write_skills(Path(scratch))
        runs = [timed(Path(sys.argv[1] if sys.argv[1:] else scratch)) for _ in range(3)]
    seconds, skills = statistics.median(run[0] for run in runs), runs[0][1]
    print(f"{skills} skills in {seconds:.2f} s (median of 3); the target is {LIMIT_SEC} s for {SKILLS}")
    return int(seconds / max(skills, SKILLS) > LIMIT_SEC / SKILLS)


if __name__ == "__main__":
    sys.exit(main())
