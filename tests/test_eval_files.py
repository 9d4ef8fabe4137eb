"""Other tools' eval files: where they are found, what their graders mean, and what is refused."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.model import bash, load, steps, verdict

from skillvigil.common.domain import Skill
from skillvigil.common.errors import InputError
from skillvigil.skills.cases.case_source import CaseSource
from skillvigil.skills.cases.eval_formats import find_reader

ASK = {"prompt": "Find it."}
ANSWER = "The code is 06236\nin Gangnam."


def scenarios(*names):
    return {"scenarios": [{"name": name, "prompt": f"Find {name}."} for name in names]}


def grader(kind, **config):
    return {"type": kind, "config": config}


def ids_by_path(repo, *args):
    return {path: [case["id"] for case in skill["cases"]] for path, skill in repo.plan(*args).items()}


def statuses(repo, model, agent):
    model.agent = agent
    result = repo.run("--confirm", "0")
    return {case["id"]: case["status"] for skill in result.results["skills"] for case in skill["cases"]}


def as_named(ids):
    return {name: name.partition("-")[0] for name in ids}


def test_each_file_goes_to_its_skill_or_is_named_in_a_warning(repo):
    for folder in ("plugins/post/skills/zipcode", "plugins/maps/skills/zipcode", "skills/flights"):
        repo.skill(folder.rpartition("/")[2], at=folder)
    repo.write("tests/post/zipcode/eval.yaml", scenarios("post"))
    repo.write("tests/maps/zipcode/eval.yaml", scenarios("maps"))
    repo.write("evals/air/a.yaml", {"tags": {"skill": "flights"}, "stimuli": [{"name": "tagged", **ASK}]})
    for path in ("evals.json", "eval/evals.json", "benchmark/evals.json", "evals/evals-full.json"):
        repo.write(f"skills/flights/{path}", [{"id": path, "question": path}, {"id": "twice", **ASK}])
    repo.write("skills/flights/tests/Eval.yml", scenarios("own"))
    unread = {
        "tests/post/zipcod/eval.yaml": scenarios("misspelt"),
        "skills/flights/evals/evals copy.json": [ASK],
        "skills/flights/evals/eval.yaml": {"of": "another tool"},
        "skills/flights/examples/evals.json": [ASK],
        "skills/flights/eval_config.json": "{{ model }}",
        "evals/evals.json": [ASK],
        "skills/flights/cases.yml": {"cases": [ASK]},
    }
    no_evals = {
        "skills/flights/evals/faq.json": [{"question": "Where?", "answer": "Here."}],
        "skills/flights/evals/files/evals.json": [ASK],
        "skills/flights/configs/eval.yaml": {"batch_size": 8},
        "flights-workspace/iteration-1/eval-1/eval_metadata.json": {**ASK, "assertions": []},
        ".github/workflows/eval.yml": {"jobs": {}},
    }
    for path, content in (unread | no_evals).items():
        repo.write(path, content)
    repo.commit()

    found = ids_by_path(repo)
    assert sorted(found.pop("skills/flights")) == [
        *("benchmark/evals.json", "eval/evals.json", "evals.json", "evals/evals-full.json"),
        *("own", "tagged", "twice"),
    ]
    assert found == {"plugins/maps/skills/zipcode": ["maps"], "plugins/post/skills/zipcode": ["post"]}
    warnings = repo.cli("plan").stderr.splitlines()
    assert sorted(line.split(": ")[1] for line in warnings) == sorted(unread)
    assert any(line.endswith("no skill is named 'zipcod'; did you mean 'zipcode'?") for line in warnings)
    assert ids_by_path(repo, "plugins/post/skills/zipcode") == {"plugins/post/skills/zipcode": ["post"]}

    repo.write("tests/maps/zipcode/eval.yaml", scenarios("changed"))
    assert ids_by_path(repo, "--changed-since", "HEAD") == {"plugins/maps/skills/zipcode": ["changed"]}
    repo.settings(exclude=["tests/post", "**/evals-full.json"])
    found = ids_by_path(repo)
    assert found["plugins/post/skills/zipcode"] == ["smoke"]
    assert "evals/evals-full.json" not in found["skills/flights"]


def test_scenarios_get_their_fixtures_and_assertions_and_stay_hidden(repo, model):
    repo.skill()
    repo.write("tests/post/zipcode/src/a.csproj", "<Nullable>")
    setup = {
        "copy_test_files": True,
        "files": [{"path": "in/b.txt", "content": "B"}, {"path": "c.sh", "source": "scripts/run.sh"}],
        "commands": ["cat in/b.txt c.sh > log; exit 1"],
    }
    assertions = {
        "pass-all": [
            {"type": "output_contains", "value": "GANGNAM"},
            {"type": "output_not_contains", "value": "Looking"},
            {"type": "output_matches", "pattern": r"^the code is \d+"},
            {"type": "output_not_matches", "pattern": "^in"},
            {"type": "file_contains", "path": "**/*.csproj", "value": "<Nullable>"},
            {"type": "file_contains", "path": "log", "value": "B#!/bin/bash"},
            {"type": "file_not_contains", "path": "seen", "value": "eval.yaml"},
            {"type": "file_not_exists", "path": "*.yaml"},
            {"type": "exit_success"},
        ],
        "fail-forbidden": [{"type": "output_not_matches", "pattern": "GANG"}],
        "fail-case": [{"type": "file_contains", "path": "**/*.csproj", "value": "nullable"}],
        "fail-no-file": [{"type": "file_not_contains", "path": "*.sln", "value": "x"}],
    }
    entries = [{"name": name, **ASK, "setup": setup, "assertions": it} for name, it in assertions.items()]
    entries[0] |= {"rubric": ["Gives the code."], "expect_tools": ["bash"]}
    entries.append({"name": "error-no-sdk", **ASK, "setup": {"commands": ["no-such-sdk build"]}})
    repo.write("tests/post/zipcode/eval.yaml", {"scenarios": entries})
    model.judge = verdict()
    look = bash('find . "$SKILL_DIR/../.." -type f > /tmp/seen && mv /tmp/seen seen')
    agent = steps(load("zipcode"), look, ANSWER)
    assert statuses(repo, model, agent) == as_named(entry["name"] for entry in entries)
    assert "Gives the code." in model.asked("judge")[0].text


def test_a_scenario_needs_its_skill_picked_unless_it_says_otherwise(repo, model):
    repo.skill()
    entry = {**ASK, "assertions": [{"type": "exit_success"}]}
    entries = [{"name": "fail", **entry}, {"name": "pass", **entry, "expect_activation": False}]
    repo.write("skills/zipcode/tests/eval.yaml", {"scenarios": entries})
    assert statuses(repo, model, steps(ANSWER)) == as_named(["fail", "pass"])


def test_waza_tasks_run_with_the_suites_graders_and_their_own(repo, model):
    repo.skill()
    everyone = grader("code", assertions=["len(output) > 5", "any(c.isdigit() for c in output)"])
    repo.write(
        "checks/post/eval.yaml", {"skill": "zipcode", "graders": [everyone], "tasks": ["tasks/*.yaml"]}
    )
    repo.write("checks/post/fixtures/a.txt", "A\n")
    graders = {
        "pass-all": [
            grader("text", contains=["GANGNAM"], not_contains_cs=["GANGNAM"], regex_not_match=["^in"]),
            grader(
                "file", must_not_exist=["b"], content_patterns=[{"path": "seen", "must_not_match": "yaml"}]
            ),
            grader("diff", expected_files=[{"path": "a.txt", "snapshot": "a.txt", "contains": ["+A", "-B"]}]),
            grader("skill_invocation", required_skills=["zipcode"], mode="any_order"),
        ],
        "fail-code": [grader("code", assertions=["'Busan' in output"])],
        "fail-regex": [grader("regex", must_not_match=[r"(?m)^in"])],
        "fail-snapshot": [grader("diff", expected_files=[{"path": "seen", "snapshot": "a.txt"}])],
    }
    for name, own in graders.items():
        task = {"id": name, "inputs": {**ASK, "files": [{"path": "a.txt"}]}, "graders": own}
        repo.write(f"checks/post/tasks/{name}.yaml", task)
    repo.write(
        "checks/post/tasks/x.yaml",
        {"id": "fail-any", "inputs": ASK, "expected": {"output_contains_any": ["Busan", "0.236"]}},
    )
    repo.write("checks/post/tasks/off.yaml", {"enabled": False, "inputs": ASK})
    triggers = {"should_trigger_prompts": [ASK], "should_not_trigger_prompts": [ASK]}
    repo.write("checks/post/trigger_tests.yaml", {"skill": "zipcode", **triggers})
    agent = steps(load("zipcode"), bash('find "$SKILL_DIR/../.." -type f ! -name off.yaml > seen'), ANSWER)
    expected = as_named([*graders, "fail-any"]) | {"trigger-1": "pass", "no-trigger-1": "fail"}
    assert statuses(repo, model, agent) == expected
    assert "tasks/off.yaml: is not read; it has `enabled: false`" in repo.cli("plan").stderr


def test_vally_stimuli_run_and_may_lose_what_the_threshold_allows(repo, model):
    repo.skill()
    repo.write(".vally.yaml", {"environments": {"city": {"files": [{"src": "data", "dest": "."}]}}})
    repo.write("data/infra/main.tf", "Seoul")
    good, bad = grader("output-contains", substring="GANGNAM"), grader("output-matches", pattern="GANGNAM")
    graders = {
        "pass-all": [
            grader("output-matches", pattern="(?im)^IN "),
            grader("file-matches", path="**/*.{bicep,tf}", pattern="(?i)SEOUL"),
        ],
        "pass-more": [
            grader("file-not-contains", path="*.absent", value="x"),
            grader("run-command", command='test "$(cat made)" = "eu Seoul"'),
            grader("tool-calls", required=[{"name": "bash", "command": "run.sh"}]),
            grader("skill-invocation", required=["zipcode"]),
        ],
        "pass-four-of-five": [bad, *[good] * 4],
        "fail-three-of-four": [bad, *[good] * 3],
        "fail-four-of-six": [bad, bad, *[good] * 4],
        "fail-negated": [grader("file-exists", path="infra/*", negate=True)],
        "fail-command": [grader("tool-calls", disallowed=[{"name": "^(bash|pwsh)$", "command": "run"}])],
    }
    own = {"commands": ['echo "$${ZONE} $(cat infra/*)" > made'], "env": {"ZONE": "${REGION=eu}"}}
    stimuli = [{"name": name, **ASK, "environment": own, "graders": it} for name, it in graders.items()]
    stimuli.append({"name": "error-setup", **ASK, "environment": {"commands": ["false"]}})
    suite = {"agent_environment": "city", "scoring": {"threshold": 0.8}, "stimuli": stimuli}
    repo.write("evals/zipcode/eval.yaml", suite)
    agent = steps(load("zipcode"), bash('"$SKILL_DIR/scripts/run.sh"'), ANSWER)
    assert statuses(repo, model, agent) == as_named(entry["name"] for entry in stimuli)


def test_further_assertions_of_evals_json_are_enforced(repo, model):
    repo.skill()
    entries = {
        "pass-all": [
            {"type": "contains_phrase", "phrase": "Gangnam", "text": "Names the district"},
            {"type": "contains_pattern", "pattern": r"\d{5}"},
            {"type": "not_contains_pattern", "pattern": r"sk-\w+"},
        ],
        "fail-phrase": [{"type": "contains_phrase", "phrase": "Busan"}],
        "fail-pattern": [{"type": "not_contains_pattern", "pattern": r"\d{5}"}],
    }
    repo.write("evals/files/a.csv", "A")
    repo.write(
        "evals/evals.json",
        [
            {"id": id, "input": "Find it.", "files": "evals/files/a.csv", "assertions": it}
            for id, it in entries.items()
        ],
    )
    assert statuses(repo, model, steps(load("zipcode"), ANSWER)) == as_named(entries)


REFUSED = {
    "max_turns: cannot be honoured": {"scenarios": [{**ASK, "max_turns": 3}]},
    "needs `value`": "scenarios:\n- prompt: a\n  assertions:\n  - type: output_contains\n    value: #a",
    "inside the workspace": {"scenarios": [{**ASK, "setup": {"files": [{"path": "../a", "content": ""}]}}]},
    "may hold the checkout's keys": {
        "stimuli": [{**ASK, "environment": {"files": [{"src": "../../../.env", "dest": "a"}]}}]
    },
    "its own cases": {"stimuli": [{**ASK, "environment": {"files": [{"src": ".", "dest": "."}]}}]},
    "mcpServers: cannot be honoured": {"stimuli": [{**ASK, "environment": {"mcpServers": {"a": {}}}}]},
    "type 'panel'": {"stimuli": [{**ASK, "graders": [grader("panel")]}]},
    "with 'turn'": {"stimuli": [{**ASK, "graders": [{"type": "completed", "turn": 0}]}]},
    "only shell commands": {"stimuli": [{**ASK, "graders": [grader("tool-calls", required=["view"])]}]},
    "the parameter CITY": {"stimuli": [{"prompt": "Find ${CITY}."}]},
    "matches no file": {"skill": "a", "tasks": ["absent/*.yaml"]},
    "no hooks": {"skill": "a", "tasks": ["task.yaml"], "hooks": {"before_run": ["a"]}},
    "uses `tool_calls`": {"tasks": ["task.yaml"], "graders": [grader("code", assertions=["tool_calls"])]},
    "with 'forbidden'": {"tasks": ["task.yaml"], "graders": [grader("text", forbidden=["a"])]},
    "tests nothing": {"tasks": ["task.yaml"], "graders": [grader("text")]},
    "one prepared machine (H100)": {"platforms": ["H100"], "expects": [{"query": "Deploy.", "checks": []}]},
    "invalid YAML": "stimuli: [",
}


def test_what_cannot_be_honoured_is_an_error_that_names_the_line(repo):
    repo.write(".env", "KEY=1")
    for number, content in enumerate(REFUSED.values()):
        repo.skill(f"s{number}")
        repo.write(f"skills/s{number}/tests/eval.yaml", content)
        repo.write(f"skills/s{number}/tests/task.yaml", {"inputs": ASK})
    planned, findings = repo.plan(), repo.cli("lint", "--format", "json").json["findings"]
    for number, cause in enumerate(REFUSED):
        (case,) = planned[f"skills/s{number}"]["cases"]
        assert case["problem"].startswith(f"skills/s{number}/tests/eval.yaml:") and cause in case["problem"]
    bad_cases = [finding for finding in findings if finding["rule"] == "unread-cases"]
    assert len(bad_cases) == len(REFUSED) and all("tests/eval.yaml" in str(found) for found in bad_cases)


KEYS = """prompt name setup files path source content commands assertions type value pattern rubric graders
config environment src dest turns scoring weights threshold required command output-matches file_contains
code text diff expected_files tool-calls run-command inputs . 1 ${A} ../a"""
WORDS = st.sampled_from(KEYS.split())
VALUES = st.recursive(
    st.none() | WORDS,
    lambda it: st.lists(it, max_size=2) | st.dictionaries(WORDS, it, max_size=3),
    max_leaves=8,
)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("skill")
    (folder / "task.yaml").write_text("inputs: {prompt: a}")
    return CaseSource(folder / "eval.yaml", Skill("a", ".", folder, folder / "SKILL.md"), folder, [])


@given(fields=st.dictionaries(WORDS, VALUES, max_size=2))
def test_any_content_gives_cases_or_a_message(source, fields):
    entries = [{**ASK, **fields}, {**ASK, "graders": [fields]}, {**ASK, "assertions": [fields]}]
    for data in ({"scenarios": entries}, {"stimuli": entries}, {"tasks": "task.yaml", "graders": [fields]}):
        try:
            cases = list(find_reader(data, True)(source, data))
        except InputError as error:
            assert error.file.endswith("eval.yaml")
        else:
            assert cases and all(case.problem or case.prompt for case in cases)


def test_an_override_does_not_vouch_for_the_cases_of_an_eval_file(repo):
    repo.skill("pay")
    repo.settings(skills={"pay": {"side_effects": True}})
    repo.write("config/skill-overrides.yml", {"pay": {"default_inputs": {"test_prompt": "Only look."}}})
    repo.write(
        "tests/pay/eval.yaml", {"scenarios": [{"name": "charge", "prompt": "Pay.", "rubric": ["Pays."]}]}
    )
    assert {case["id"]: case["status"] for case in repo.run().cases} == {"charge": "skip", "override": "pass"}
    repo.write("skills/pay/evals/case-look.txt", "Look again.")
    statuses = {case["id"]: case["status"] for case in repo.run().cases}
    assert (statuses["charge"], statuses["case-look"]) == ("skip", "pass")


def test_an_unknown_key_of_an_assertion_is_not_dropped(repo):
    repo.skill()
    assertion = {"type": "contains", "value": "password", "expected": False}
    repo.write("skills/zipcode/evals/evals.json", [{"prompt": "Go.", "assertions": [assertion]}])
    assert "'expected' cannot be enforced" in repo.plan()["skills/zipcode"]["cases"][0]["problem"]


def test_another_suite_is_no_test_file_to_copy(repo, model):
    repo.skill()
    scenario = {"name": "a", "prompt": "Go.", "rubric": ["Goes."], "setup": {"copy_test_files": True}}
    repo.write("tests/zipcode/eval.yaml", {"scenarios": [scenario]})
    repo.write("tests/zipcode/eval.other.yaml", {"scenarios": [scenario]})
    repo.write("tests/zipcode/data.txt", "a")
    repo.run()
    assert model.asked("agent")[0].messages[0]["content"].endswith("In your working folder: data.txt")


def test_cases_in_a_skills_tests_folder_get_a_warning(repo):
    repo.skill()
    repo.write("skills/zipcode/tests/cases.json", [{"prompt": "Go.", "assertions": ["Goes."]}])
    assert "tests/cases.json: is not read; move it into the skill's evals/" in repo.cli("plan").stderr
