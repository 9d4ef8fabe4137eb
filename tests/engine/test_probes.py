"""Probes: watching a healthy skill with no model."""

import json
import re

import pytest
from support.model import Http, bash, in_turn, load, relay, steps, verdict
from support.scenarios import case_of

from skillvigil.grading.output_shape import output_shape

WEATHER = {"city": "Seoul", "days": [{"high": 21, "rain": False}], "by_date": {"2030-01-01": 1}}


@pytest.fixture
def watch(repo, model):
    """A skill that fetches from a service, and a way to run it with a state folder."""
    fetch = f"python3 -c 'import urllib.request as u; print(u.urlopen(\"{model.url}\").read().decode())'"
    repo.skill(script=fetch, cases=[{"id": "today", "expect": "Gives the weather."}])
    model.page = Http(200, json.dumps(WEATHER))

    def run(probe, *args, **more):
        model.requests.clear()
        return repo.run("--state", repo.base / "state", "--probe", probe, *args, **more)

    return run


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_a_matching_probe_passes_with_no_model_call(model, watch, sandbox):
    by_its_folder = lambda asked: bash(asked.results[0].split()[3] + "/scripts/run.sh > out.json")  # noqa: E731
    model.agent = steps(load(), by_its_folder, bash("$SKILL_DIR/scripts/run.sh; test -s out.json"), relay)
    first = watch("off", "--sandbox", sandbox)
    assert (first.case["via"], "has no history yet" in first.stderr) == ("agent", True)
    changed = {"city": "Busan", "days": [{"high": 3.5, "rain": True}] * 2, "by_date": {"2030-01-02": 7}}
    model.page = Http(200, json.dumps(changed, indent=2))

    for probe in ("first", "only"):
        run = watch(probe, "--sandbox", sandbox, env={"OPENAI_API_KEY": None})
        assert (run.verdict, run.case["via"], model.requests) == (("pass", None, 0), "probe", [])
    assert watch("off").case["via"] == "agent"


@pytest.mark.parametrize(
    ("page", "said"),
    [
        (Http(404), "exited with 1, not 0"),
        (Http(200, ""), "now has [empty]"),
        (Http(200, json.dumps(WEATHER).replace("high", "max")), "now has [.days[].max: number]"),
        (Http(200, json.dumps({**WEATHER, "days": []})), "now has [.days: empty list]"),
        (Http(200, json.dumps({**WEATHER, "city": None})), "now has [.city: null]"),
    ],
)
def test_a_probe_that_differs_calls_the_agent_and_never_fails_by_itself(model, watch, page, said):
    watch("first")
    model.page = page
    only = watch("only")
    assert (only.case["status"], only.code, model.requests) == ("error", 3, [])
    assert said in only.case["reason"]

    model.agent, model.judge = steps(load(), bash("$SKILL_DIR/scripts/run.sh"), "No luck."), verdict("fail")
    full = watch("first")
    assert (full.verdict, full.case["via"], len(full.case["trials"])) == (("fail", "skill", 1), "agent", 3)

    model.page = Http(200, json.dumps(WEATHER))
    assert watch("only").verdict == ("skip", None, 3), "the failure discarded the probe"


@pytest.mark.parametrize("change", ["skill", "case", "watched", "pointed-to", "model", "age"])
def test_a_change_sends_the_agent_again(repo, watch, change):
    skill_md = repo.root / "skills/zipcode/SKILL.md"
    skill_md.write_text(skill_md.read_text() + "See ../../shared/terms.md")
    settings = {"defaults": {"watch": ["packages/**"]}}
    repo.settings(**settings)
    watch("first")
    repo.write("README.md", "An unrelated change.")
    assert watch("first").case["via"] == "probe"
    {
        "skill": lambda: repo.write("skills/zipcode/reference.md", ""),
        "case": lambda: repo.write("skills/zipcode/evals/cases.yml", [{"id": "today", "prompt": "Other."}]),
        "watched": lambda: repo.write("packages/api/index.js", ""),
        "pointed-to": lambda: repo.write("shared/terms.md", ""),
        "model": lambda: repo.settings(**settings, model="newer"),
        "age": lambda: repo.settings(**settings, probe_max_age="0s"),
    }[change]()
    assert watch("only").case["status"] == "skip"
    assert watch("first").case["via"] == "agent"


def test_a_probe_runs_the_checks_that_its_commands_satisfied(repo, model):
    fetch = f"curl -s {model.url} | tee out.txt"
    checks = {
        "output": {"type": "output", "contains": ["Seoul", "Here you are"]},
        "regex": {"type": "regex", "pattern": "Seo+ul"},
        "file": {"type": "file", "path": "out.txt", "contains": "Seoul"},
        "script": {"type": "script", "run": "grep -q Seoul out.txt"},
        "agents-file": {"type": "file", "path": "notes.txt", "contains": "Seoul"},
    }
    for name, check in checks.items():
        repo.skill(name, fetch, [{"checks": [check]}])
    model.agent = steps(
        load(), bash("$SKILL_DIR/scripts/run.sh"), bash("echo Seoul > notes.txt"), "Here you are: Seoul"
    )
    model.page, state = Http(200, "Seoul"), ("--state", repo.base / "state")
    repo.run(*state)
    assert {case["status"] for case in repo.run(*state, "--probe", "only").cases} == {"pass"}

    model.page = Http(200, "Busan")
    run = repo.run(*state, "--probe", "only")
    assert [name for name, skill in run.skills.items() if skill["status"] == "pass"] == ["agents-file"]
    assert 'failed: the answer lacks "Seoul"' in case_of(run, "output")["reason"]

    (file,) = repo.base.glob("state/*.json")
    file.write_text(re.sub(r',\s*"checks":\s*\[.*?\]', "", file.read_text(), flags=re.DOTALL))
    model.page = Http(200, "Seoul")
    earlier = {name: skill["status"] for name, skill in repo.run(*state, "--probe", "only").skills.items()}
    assert earlier == {**dict.fromkeys(checks, "pass"), "output": "skip", "agents-file": "skip"}


@pytest.mark.parametrize(
    ("judge", "status"), [(in_turn(verdict("fail"), verdict("fail"), verdict()), "flaky"), ("?", "error")]
)
def test_any_full_result_but_a_pass_discards_the_probe(model, watch, judge, status):
    watch("off")
    model.judge = judge
    assert watch("off").case["status"] == status
    assert watch("only").verdict == ("skip", None, 3)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"status": "ok", "message": "Sunny"}, {"status": "error", "message": "Sunny"}),
        ({"message": "Sunny"}, {"message": "Invalid API key"}),
        ({"success": True}, {"success": False}),
        ({"meta": {"code": 200}}, {"meta": {"code": 503}}),
        ([{"error": False}], [{"error": True}]),
        ("21 degrees", "Rate limit exceeded"),
        ("21 degrees", "401 Unauthorized"),
    ],
)
def test_the_signs_of_an_error_change_the_shape(before, after):
    assert output_shape(json.dumps(before)) != output_shape(json.dumps(after))


def test_errors_in_the_data_do_not_change_the_shape():
    jobs = [
        {"jobs": [{"status": "passed", "title": "a"}, {"status": s, "title": s}]} for s in ("ok", "error")
    ]
    assert output_shape(json.dumps(jobs[0])) == output_shape(json.dumps(jobs[1]))


def test_what_has_no_probe(repo, model):
    repo.skill("prose", script=None)
    repo.skill("unused-script")
    repo.skill("trigger", cases=[{"checks": [{"type": "skill_used"}]}])
    reads = steps(load(), bash("cat $SKILL_DIR/SKILL.md"), "Done.")
    uses = steps(load("trigger"), bash("$SKILL_DIR/scripts/run.sh"), relay)
    model.agent = lambda asked: reads(asked) if asked.skill else uses(asked)
    assert repo.run("--state", repo.base / "state").code == 0
    assert [c["status"] for c in repo.run("--state", repo.base / "state", "--probe", "only").cases] == [
        "skip"
    ] * 3


def test_state_holds_no_secret(repo, model):
    secret = "zip-s3cr3t-key"
    repo.skill("printed", script='echo "{\\"$ZIP_KEY\\": 1}"')
    repo.skill("typed")
    repo.settings(defaults={"env": {"required": ["ZIP_KEY"]}})
    model.agent = lambda asked: steps(
        bash(f"$SKILL_DIR/scripts/run.sh {secret * (asked.skill == 'typed')}"), relay
    )(asked)
    repo.run("--state", repo.base / "state", env={"ZIP_KEY": secret})
    (stored,) = (file.read_text() for file in repo.base.glob("state/*.json"))
    assert ".***: number" in stored
    assert secret not in stored


def test_shapes_of_text():
    assert output_shape("21 degrees") == output_shape("[info] 3 degrees\nand rain") == output_shape("42")
    assert output_shape("21 degrees") != output_shape("None degrees")
    assert output_shape('warning\n{"a": 1}\n{"a": 2}') == (".a: number", "text")
    wide = {f"key{n}": n for n in range(100)}
    assert output_shape(json.dumps(wide)) != output_shape(json.dumps({**wide, "key99": "text"}))


@pytest.mark.parametrize(
    "said",
    [
        "curl: (6) Could not resolve host: api.example",
        "fetching\nError: the endpoint is gone",
        "run.sh: line 2: jq: command not found",
    ],
)
def test_an_error_behind_a_pipe_changes_the_shape(said):
    assert output_shape(said) != output_shape("21 degrees, margin of error: 2") == ("text",)
