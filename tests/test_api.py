"""The Python API, used from a program of the user's."""

import json
import re
import subprocess
import sys

from support.repo import PROJECT

FINDS = [{"id": "finds", "checks": [{"type": "output", "contains": "06236"}]}]


def python(repo, code, **env):
    """Returns what the code puts into `result`. Nothing else may be printed."""
    program = f"import json, skillvigil\n{code}\nprint(json.dumps(result, default=str))"
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=repo.root, env=repo.env | env, capture_output=True, text=True
    )
    assert done.stderr == ""
    return json.loads(done.stdout)


def test_a_run_gives_what_the_cli_gives(repo, model):
    repo.skill("works", cases=FINDS)
    repo.skill("broken", script="echo 99999", cases=FINDS)
    repo.skill("unasked", cases=FINDS)
    code = """
chosen = ["works", "broken"]
run = skillvigil.run_skills("skills", skill=chosen, confirm=0, model="m", out="out", state="state")
loaded = skillvigil.load_results(run.folder)
result = [
    [[s.name, s.status, s.blame] for s in r.skills] + [r.status, r.exit_code, r.skills[0].cases[0].rerun]
    for r in (run, loaded)
]
"""
    rerun = "skillvigil run skills --model m --skill broken --case finds"
    assert (
        python(repo, code) == [[["broken", "fail", "skill"], ["works", "pass", None], "fail", 1, rerun]] * 2
    )
    assert [asked.body["model"] for asked in model.asked("agent")] == ["m"] * 6
    assert (repo.root / "out/report.html").exists() and list(repo.root.glob("state/state-*.json"))


def test_a_plan_and_findings_have_the_fields_of_the_json(repo):
    repo.skill("a", cases=FINDS, body="Run `$SKILL_DIR/scripts/gone.sh`.")
    repo.skill("b")
    repo.settings(skills={"b": {"skip": "it pays"}})
    code = """
from dataclasses import asdict
plan, findings = skillvigil.plan_skills("."), skillvigil.lint_skills(".", skill="a")
result = [
    [[s.name, s.skip, [c.id for c in s.cases]] for s in plan.skills], plan.estimated_tokens,
    isinstance(findings, list), [asdict(finding) for finding in findings],
    [s.name for shard in ("1/2", (2, 2)) for s in skillvigil.plan_skills(shard=shard).skills],
]
"""
    skills, tokens, is_list, findings, sharded = python(repo, code)
    printed = repo.cli("plan", "--json").json
    assert skills == [[s["name"], s["skip"], [c["id"] for c in s["cases"]]] for s in printed["skills"]]
    assert (tokens, is_list, sorted(sharded)) == (printed["estimated_tokens"], True, ["a", "b"])
    assert findings == repo.cli("lint", "--skill", "a", "--format", "json").json["findings"] != []


def test_wrong_usage_raises_and_names_the_cause(repo):
    repo.skill()
    calls = {
        "run_skills('nowhere')": "nowhere does not exist",
        "run_skills(parallel=0)": "parallel",
        "run_skills(sandbox='docker')": "sandbox",
        "run_skills(shard='3/2')": "is not I/N",
        "run_skills(probe='first')": "--probe needs --state",
        "run_skills()": "MAX_PARALLEL",
        "plan_skills(skill='zipcod')": "matches no skill",
        "load_results('skills')": "is not a run folder",
        "lint_skills(colour=True)": "TypeError",
    }
    code = f"""
import os
result = []
for call in {list(calls)}:
    os.environ["MAX_PARALLEL"] = "many" if call == "run_skills()" else ""
    try:
        eval("skillvigil." + call)
    except (skillvigil.UsageError, TypeError) as error:
        result.append(repr(error))
"""
    for cause, error in zip(calls.values(), python(repo, code), strict=True):
        assert cause in error


def test_importing_the_package_loads_none_of_its_parts(repo):
    code = (
        "import sys\nresult = [m for m in sys.modules if m.startswith(('skillvigil.', 'pydantic', 'click'))]"
    )
    assert python(repo, code) == []


def test_the_pytest_example(repo):
    repo.skill("works", cases=FINDS)
    repo.skill("broken", script="echo 99999", cases=FINDS)
    example = re.search(r"(?s)```python\n(.*?)```", (PROJECT / "docs/python-api.md").read_text())[1]
    repo.write("test_skills.py", example)
    command = [sys.executable, "-m", "pytest", "-q", "test_skills.py"]
    done = subprocess.run(command, cwd=repo.root, env=repo.env, capture_output=True, text=True)
    assert "1 failed, 2 passed" in done.stdout
    assert 'check output-1 failed: the answer lacks "06236"' in done.stdout
