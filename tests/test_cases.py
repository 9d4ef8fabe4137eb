"""Case files in every dialect."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from support.model import bash, load, steps, verdict

EVALS = "skills/zipcode/evals/evals.json"


@pytest.mark.parametrize(
    "document",
    [
        [{"prompt": "Go.", "expected_output": "GOOD", "assertions": ["ONE", "TWO"]}],
        {
            "skill_name": "z",
            "evals": [
                {
                    "id": 1,
                    "prompt": "Go.",
                    "expected_output": "GOOD",
                    "expectations": [{"text": "ONE"}, "TWO"],
                }
            ],
        },
        {
            "skill": "z",
            "cases": [
                {
                    "question": "Go.",
                    "ground_truth": "GOOD",
                    "expected_behavior": [{"description": "ONE"}, "TWO"],
                }
            ],
        },
    ],
)
def test_evals_json_dialects(repo, model, document):
    repo.skill()
    repo.write(EVALS, document)
    run = repo.run()
    assert (run.verdict, run.case["prompt"], "Warning" in run.stderr) == (("pass", None, 0), "Go.", False)
    assert "1. ONE\n2. TWO" in model.asked("judge")[0].text
    assert "GOOD" in model.asked("judge")[0].text


def test_foreign_files_and_keys(repo, model):
    repo.skill()
    repo.write("skills/zipcode/evals/files/a.csv", "A")
    repo.write("skills/zipcode/evals/b.csv", "B")
    repo.write(EVALS, [{"prompt": "Go.", "files": ["evals/files/a.csv", "b.csv"], "tags": []}] * 2)
    model.agent = steps(bash("cat evals/files/a.csv a.csv b.csv"), "Done.")
    run = repo.run()
    assert model.asked("agent")[-1].results == ["AAB"]
    assert (run.code, run.stderr.count("ignored the key 'tags'")) == (0, 1)


def test_an_assertion_is_enforced_or_an_error(repo):
    repo.skill()
    assertions = [
        {"type": "must_not", "pattern": "rm -rf", "description": "Deletes nothing."},
        {"pattern": "rm -rf"},
        {"type": "contains", "value": "06236", "negate": True},
        {"type": "not_contains", "value": "06236"},
        {"type": "regex", "pattern": r"\d{5}"},
    ]
    repo.write(EVALS, [{"prompt": "Go.", "assertions": [assertion]} for assertion in assertions])
    assert [(case["status"], case["blame"]) for case in repo.run("--confirm", 0).cases] == [
        *[("error", "case")] * 3,
        ("fail", "skill"),
        ("pass", None),
    ]


def test_cases_are_never_merged(repo):
    repo.skill(cases=[{"id": "0-2", "prompt": "Go."}])
    repo.write(EVALS, [{"id": 0, "prompt": "Go."}, {"id": "0", "prompt": "Go."}, {"prompt": "Go."}])
    repo.write("skills/zipcode/evals/case-a.txt", "Go.\n")
    repo.write("skills/zipcode/evals/case-a.yml", {"expect": "It goes."})
    cases = repo.run().cases
    assert [case["id"] for case in cases] == ["0-2", "0", "0-3", "eval-3", "case-a"]
    assert len({case["trials"][0]["dir"] for case in cases}) == 5


def test_one_bad_case_spoils_no_other(repo):
    repo.skill(cases=[{"timeout": "soon"}, {"files": ["../../../../private.txt"]}, {"files": ["."]}, {}])
    repo.write("../private.txt", "")
    repo.write(EVALS, '[\n{"prompt" "Go."}\n]')
    cases = repo.run().cases
    assert [case["status"] for case in cases] == ["error", "error", "error", "pass", "error"]
    assert "outside the repository" in cases[1]["reason"]
    assert "evals.json:2: invalid JSON" in cases[4]["reason"]


def test_a_listed_folder_of_the_checkout_brings_no_keys_or_criteria(repo, model):
    repo.skill(cases=[{"files": ["../../../app"]}])
    for name in ("main.py", ".env", "evals/cases.yml"):
        repo.write(f"app/{name}", "")
    model.agent = steps(bash("find . -type f"), "Done.")
    assert repo.run().code == 0
    assert model.asked("agent")[-1].results == ["./app/main.py\n"]


def test_dates_are_filled_in_and_other_braces_are_not(repo, model):
    zone = "Pacific/Kiritimati"
    typed = "{{ user.name }} {% if %} {{ today + x }} {today} ${HOME}"
    repo.skill(cases=[{"prompt": "{{ today }} {{today+30d}} {{ today - 1w }} " + typed}])
    repo.write(
        "config/skill-overrides.yml", {"zipcode": {"default_inputs": {"test_prompt": "{{ today }} VERDICT:"}}}
    )
    repo.settings(timezone=zone)
    before = datetime.now(ZoneInfo(zone)).date()
    repo.run("--parallel", 1)
    sent = list(dict.fromkeys(request.prompt for request in model.asked("agent")))
    assert sent in [
        [f"{day} {day + timedelta(30)} {day - timedelta(7)} {typed}", f"{day} VERDICT:"]
        for day in (before, datetime.now(ZoneInfo(zone)).date())
    ]


@pytest.mark.parametrize(
    ("loads", "statuses"), [(True, ["pass", "fail", "fail"]), (False, ["fail", "pass", "pass"])]
)
def test_trigger_cases(repo, model, loads, statuses):
    repo.skill()
    queries = [{"query": "A code?", "should_trigger": True}, {"query": "A poem?", "should_trigger": False}]
    repo.write("skills/zipcode/evals/eval_queries.json", queries)
    repo.write(EVALS, [{"prompt": "A joke?", "expected_skill": None}])
    model.agent = steps(bash("true"), load("zipcode"), "Done.") if loads else "Done."
    found = {case["prompt"]: case["status"] for case in repo.run("--confirm", 0).cases}
    assert found == dict(zip(["A code?", "A poem?", "A joke?"], statuses, strict=True))


def test_a_skill_that_only_a_user_may_invoke_is_named(repo, model):
    repo.skill(front="disable-model-invocation: true")
    queries = [{"query": "A code?", "should_trigger": True}, {"query": "A poem?", "should_trigger": False}]
    repo.write("skills/zipcode/evals/eval_queries.json", queries)
    model.agent = steps(load("zipcode"), "Done.")
    assert [(case["prompt"], case["status"]) for case in repo.run().cases] == [
        ("Use the zipcode skill. A code?", "pass"),
        ("A poem?", "pass"),
    ]


def test_a_smoke_case_tells_the_agent_not_to_ask(repo, model):
    repo.skill(body='## When to use\n- for addresses\n- "What is the code of Teheran-ro 152?"')
    model.judge = verdict("skip", reason="add an address to the prompt")
    run = repo.run()
    assert run.case["id"] == "smoke"
    assert all(part in run.case["prompt"] for part in ("Teheran-ro 152", "do not ask", "VERDICT: PASS"))
    assert "add an address to the prompt" in run.stdout


def test_a_case_cannot_reach_key_files(repo):
    names = {"dotenv": "../../../.env", "git": "../../../.git/config", "fixture": ".env"}
    evals = repo.skill(cases=[{"id": name, "files": [path]} for name, path in names.items()]) / "evals"
    repo.commit()
    repo.write("skills/zipcode/evals/.env", "PORT=1")
    repo.write("prompts/shared.txt", "Find Seoul.")
    (evals / "case-env.txt").symlink_to(repo.write(".env", "KEY=hunter2-hunter2"))
    (evals / "case-out.txt").symlink_to(repo.write("../notes.txt", "KEY=hunter2-hunter2"))
    (evals / "case-shared.txt").symlink_to("../../../prompts/shared.txt")

    cases = repo.plan()["skills/zipcode"]["cases"]

    assert [case["id"] for case in cases if not case["problem"]] == ["fixture", "case-shared"]
    assert len(cases) == 6
    assert "hunter2" not in str(cases)


def test_a_date_in_an_unknown_form_stays_as_typed_with_a_warning(repo):
    repo.skill(cases=[{"prompt": "From {{ today + 3d }} to {{ today + 1 month }}.", "expect": "A trip."}])
    assert "keeps `{{ today + 1 month }}` as typed" in repo.run().stderr


def test_a_case_past_a_limit_or_with_a_split_number_names_its_place(repo):
    repo.skill("many", cases=[{"replies": ["Yes."] * 101}, {"expect": ["Says so."] * 101}])
    for name, texts in {"split": "[$1,234]", "clear": '["1,234", 5, 6,a]'}.items():
        repo.skill(name)
        check = f"  checks:\n  - type: output\n    contains: {texts}\n"
        repo.write(f"skills/{name}/evals/cases.yml", f"- prompt: Count.\n{check}")
    problems = {path: [case["problem"] for case in skill["cases"]] for path, skill in repo.plan().items()}
    assert problems["skills/many"] == [
        "skills/many/evals/cases.yml:3: cases[0].replies: has more than the limit of 100 entries",
        "skills/many/evals/cases.yml:105: cases[1]: has more than the limit of 100 criteria",
    ]
    assert "cases.yml:4: invalid YAML: the comma in $1,234 starts a new entry" in problems["skills/split"][0]
    assert problems["skills/clear"] == [None]
