"""Many skills are linted by several processes. Each test has a process of its own, which has no thread."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs Linux and two cores"
)


def test_each_of_many_skills_gets_its_own_findings(repo):
    for number in range(201):
        repo.skill(f"s{number:03}", script=None, body=f"[a](gone-{number}.md)")
    found = [(f["path"], f["message"]) for f in repo.cli("lint", "--format", "json").json["findings"]]
    assert found == [(f"skills/s{n:03}/SKILL.md", f"gone-{n}.md does not exist") for n in range(201)]


@pytest.mark.parametrize(
    ("in_fork", "processes"), [("pass", 2), ("os.kill(os.getpid(), 9)", 1), ("raise KeyboardInterrupt", 1)]
)
def test_the_share_of_a_fork_that_fails_is_still_done(in_fork, processes):
    code = f"""import os
from skillvigil.lint.forked_map import forked_map
parent = os.getpid()
def work(item):
    if os.getpid() != parent: {in_fork}
    return item, os.getpid()
items, processes = zip(*forked_map(work, range(201)))
print(items == tuple(range(201)), len(set(processes)))"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == (f"True {processes}\n", "")
