"""The real-faults benchmark: its runner on a small repository, and its list of faults."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "real_faults"
FRONT = "---\nname: notes\ndescription: Keeps notes.\n---\n"


def commit(clone, files):
    for name, text in files.items():
        (clone / "notes" / name).write_text(text)
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "add", "."], check=True)
    subprocess.run([*git, "commit", "--quiet", "--message", "fix"], check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


def run(*arguments):
    return subprocess.run([sys.executable, BENCHMARK / "run.py", *arguments], capture_output=True, text=True)


def test_a_fault_is_found_only_if_its_fix_ends_a_finding_of_its_kind(tmp_path):
    clone = tmp_path / "owner" / "name"
    (clone / "notes").mkdir(parents=True)
    subprocess.run(["git", "init", "--quiet", clone], check=True)
    links = "Read [a](a.md).\nRead [b](b.md).\n"
    commit(clone, {"SKILL.md": FRONT + links})
    moved = commit(clone, {"SKILL.md": FRONT + "Be brief.\n" + links})
    mended = commit(clone, {"a.md": "A\n"})
    tidied = commit(clone, {"SKILL.md": FRONT + "Be thorough.\n"})
    faults = tmp_path / "faults.tsv"
    faults.write_text(
        "repository\tcommit\tskill\tkind\tstratum\tset\n"
        f"owner/name\t{moved}\tnotes\tmissing-file\trandom\ttuning\n"
        f"owner/name\t{mended}\tnotes\tmissing-file\trare\theld-out\n"
        f"owner/name\t{tidied}\tnotes\twrong-instruction\trandom\ttuning\n"
    )

    done = run(tmp_path, "--faults", faults, "--verbose")

    assert done.returncode == 0, done.stderr
    assert re.findall(r"(counts|unrelated): .*?\b([ab]\.md)", done.stdout) == [
        ("counts", "a.md"),
        ("unrelated", "b.md"),
    ]
    assert done.stdout.endswith(
        "| kind | random, tuning | rare, held-out | total |\n"
        "| --- | --- | --- | --- |\n"
        "| missing-file | 0 of 1 | 1 of 1 | 1 of 2 |\n"
        "| wrong-instruction | 0 of 1 | - | 0 of 1 |\n"
        "| all | 0 of 2 | 1 of 1 | 1 of 3 |\n"
    )


def test_a_missing_clone_is_named(tmp_path):
    done = run(tmp_path)

    assert done.returncode == 1
    assert re.match(r"No clone of (\S+)\. Run: git clone https://github.com/\1 ", done.stderr)


def test_the_list_is_well_formed_and_its_held_out_third_follows_the_rule():
    module = runpy.run_path(str(BENCHMARK / "faults.py"))
    faults = module["read"]()

    assert all(re.fullmatch("[0-9a-f]{40}", fault.commit) for fault in faults)
    assert len({fault.commit for fault in faults}) == len(faults)
    assert {fault.kind for fault in faults} <= set(module["KINDS"])
    assert {fault.kind for fault in faults if fault.stratum == "rare"} <= set(module["RARE_KINDS"])
    assert {fault.stratum for fault in faults} == set(module["STRATA"])
    assert {fault.set for fault in faults} == set(module["SETS"])
    held_out = {fault.commit for fault in faults if fault.set == "held-out"}
    assert held_out == module["held_out"](faults)
    assert len(held_out) == round(len(faults) / 3)
