"""Which of a skill's files really ran, by identity and not by a name in a command."""

import json
import shutil
import sys

import pytest
from support.model import bash, load, steps
from support.scenarios import SAYS_42, Scenario, case_of, ran, run_scenarios, verdicts
from support.unobserved import run_unobserved

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="scripts are observed only on Linux")

FILES = {
    "scripts/a.sh": "#!/bin/bash\necho 42\n",
    "scripts/b.py": "#!/usr/bin/env python3\nprint(42)\n",
    "scripts/outer.py": "import os, subprocess\nsubprocess.run([os.path.dirname(__file__) + '/a.sh'])\n",
    "scripts/lib.py": "ANSWER = 42\n",
    "scripts/lib.sh": "answer() { echo 42; }\n",
    "scripts/tests/test_b.py": "",
}
A, B = ["scripts/a.sh"], ["scripts/b.py"]
WAYS = {
    "variable": ('tool=@/scripts/a.sh; "$tool"', A),
    "loop": ('for f in @/scripts/[ab].*; do "$f"; done', A + B),
    "xargs": ("echo @/scripts/b.py | xargs python3", B),
    "find": ("find @/scripts -name 'a.*' -exec bash {} ';'", A),
    "wrapper": (
        "printf '#!/bin/sh\\nexec \"$@\"\\n' >w; chmod +x w; timeout 99 env X=1 ./w @/scripts/a.sh",
        A,
    ),
    "another-script": ("python3 -u @/scripts/outer.py", [*A, "scripts/outer.py"]),
    "link": ("ln -s @/scripts/b.py other; ./other", B),
    "module": ("cd @/ && python3 -m scripts.b", B),
    "stdin": ("bash -e <@/scripts/a.sh", A),
    "same-copy": ("cp @/scripts/b.py c.py; python3 c.py", B),
    "import": ("PYTHONPATH=@/scripts python3 - <<E\nimport lib\nprint(lib.ANSWER)\nE", ["scripts/lib.py"]),
    "source": (". @/scripts/lib.sh; answer", ["scripts/lib.sh"]),
    "exec": ("python3 -c \"exec(open('@/scripts/b.py').read())\"", B),
    "here-document": ("cat <<E\npython3 @/scripts/b.py\n42\nE", []),
    "read": ("cat @/scripts/a.sh; wc -l <@/scripts/a.sh; python3 -c \"open('@/scripts/b.py').read()\"", []),
    "checked": ("bash -n @/scripts/a.sh; python3 -m py_compile @/scripts/b.py; echo 42", []),
    "help": ("@/scripts/b.py --help", []),
    "dead-branch": ("false && @/scripts/a.sh; echo 42", []),
    "namesake": ("echo 'import math; print(math.floor(42.5))' >b.py; python3 b.py", []),
}


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_a_script_counts_as_run_however_it_was_started(repo, model, sandbox):
    scenarios = {name: Scenario(FILES, [command]) for name, (command, _) in WAYS.items()}
    run = run_scenarios(repo, model, scenarios, "--sandbox", sandbox)
    assert {name: ran(run, name) for name in WAYS} == {name: scripts for name, (_, scripts) in WAYS.items()}
    assert set(verdicts(run).values()) == {("pass", None)}
    assert run.skills["variable"]["scripts"][:2] == [
        {"path": A[0], "ran": True},
        {"path": B[0], "ran": False},
    ]
    assert len(run.skills["variable"]["scripts"]) == 5, "its tests are not among its scripts"


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_node_modules_count_when_they_are_loaded(repo, model):
    files = {
        "a.js": "console.log(require('./b.js'))",
        "b.js": "module.exports = 42",
        "c.mjs": "console.log(42)",
    }
    ways = {
        "require": ("node @/a.js", ["a.js", "b.js"]),
        "import": ("node -e \"import('@/c.mjs')\"", ["c.mjs"]),
        "read": ("node -e \"console.log(require('fs').readFileSync('@/b.js', 'utf8'))\"", []),
    }
    run = run_scenarios(
        repo, model, {name: Scenario(files, [command]) for name, (command, _) in ways.items()}
    )
    assert {name: ran(run, name) for name in ways} == {name: scripts for name, (_, scripts) in ways.items()}


def test_how_each_run_ended_is_known_whatever_the_command_hides(repo, model):
    ways = {
        "piped": ("exit 3", "@/a.sh | cat", "failed", 3),
        "silenced": ("exit 3", "@/a.sh 2>/dev/null || true", "failed", 3),
        "signal": ("kill -SEGV $$", "@/a.sh; true", "crashed", 139),
        "syntax": ("if", "@/a.sh; true", "crashed", 2),
        "head": ("while echo 42; do :; done", "@/a.sh | head -1", "ok", 141),
        "server": (
            "touch up; sleep 99",
            "@/a.sh & until [ -e up ]; do sleep .05; done; kill $!; wait",
            "ok",
            143,
        ),
        "paused": ("(sleep .2; kill -CONT $$) & kill -STOP $$; exit 5", "@/a.sh", "failed", 5),
        "trap": ("trap 'exit 7' USR1; kill -USR1 $$; sleep 1", "@/a.sh", "failed", 7),
    }
    scenarios = {
        name: Scenario({"a.sh": f"#!/bin/bash\n{way[0]}\n"}, [way[1]], "42") for name, way in ways.items()
    }
    run = run_scenarios(repo, model, scenarios)

    def ending(name):
        trial = json.loads((run.out / case_of(run, name)["trials"][0]["dir"] / "trial.json").read_text())
        (only,) = trial["evidence"]["runs"]
        return only["ending"], only["exit_code"]

    assert {name: ending(name) for name in ways} == {name: way[2:] for name, way in ways.items()}


def test_past_the_limit_of_runs_the_commands_text_is_read(repo, model):
    scenario = Scenario({"a.sh": "#!/bin/sh\n"}, ["for n in $(seq 2001); do @/a.sh; done; echo 42"])
    run = run_scenarios(repo, model, {"many": scenario})
    assert run.verdict == ("pass", None, 0)
    assert run.skills["many"]["scripts"] == [{"path": "a.sh", "ran": None}]
    assert "more than 2,000 times" in run.case["notes"][0]


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_where_running_cannot_be_observed_the_commands_text_is_read(repo, model, sandbox):
    repo.skill("works", script="echo 42", cases=[{"checks": SAYS_42}])
    # A random folder in the error may hold a bare 42.
    repo.skill("crashes", script="if", cases=[{"checks": [{"type": "output", "contains": "is 42"}]}])
    model.agent = steps(load(), bash("$SKILL_DIR/scripts/run.sh"), "It is 42.")
    run = run_unobserved(repo, "--confirm", 0, "--sandbox", sandbox)
    assert verdicts(run) == {"works": ("pass", None), "crashes": ("fail", "skill")}
    assert run.skills["works"]["scripts"] == [{"path": "scripts/run.sh", "ran": None}]
