"""`draft`, with a scripted drafter, agent and judge, and real scripts."""

import json

import pytest
import yaml
from support.model import Http, bash, relay, steps, verdict
from support.repo import KEY

from skillvigil.draft.drafted_case import read_draft

GOOD = {
    "id": "Gangnam code",
    "prompt": "Find it for {{ today }}.",
    "expect": ["Gives it."],
    "contains": ["06236"],
}


def drafts(*cases):
    return f"Here they are:\n```json\n{json.dumps({'cases': cases})}\n```"


def review(at_fault, reason, *cases):
    return json.dumps({"reason": reason, "at_fault": at_fault, "cases": cases})


@pytest.fixture(autouse=True)
def _models(model):
    with_script = steps(bash('"$SKILL_DIR/scripts/run.sh"'), relay)
    model.agent = lambda asked: "Hello" if "Greet" in asked.prompt else with_script(asked)
    model.drafter = drafts(GOOD)
    model.reviewer = review("case", "It is 06236.")


def written(repo):
    return sorted(str(file.relative_to(repo.root)) for file in repo.root.rglob("cases.yml"))


def test_it_keeps_what_passes_and_notices_a_break_and_a_run_reads_it(repo, model):
    repo.skill(body="Run scripts/run.sh. It knows Gangnam. See codes.md.")
    repo.write("skills/zipcode/assets/street.txt", "Teheran-ro")
    repo.write("skills/zipcode/codes.md", "Five digits.")
    repo.write("skills/zipcode/notes.md", "Not linked.")
    model.drafter = drafts(
        {**GOOD, "files": ["assets/street.txt"]},
        {"id": "easy", "prompt": "Greet me.", "expect": ["Greets."]},
        {**GOOD, "contains": ["99999"]},
    )
    result = repo.cli("draft", "--out", ".")
    assert (result.code, written(repo)) == (0, ["skills/zipcode/evals/cases.yml"])
    assert "dropped  easy: passes without the skill too" in result.stdout
    assert "dropped  gangnam-code-2: no clear fault of the skill: It is 06236." in result.stdout
    assert yaml.safe_load((repo.root / written(repo)[0]).read_text())["cases"] == [
        {
            "id": "gangnam-code",
            "prompt": "Find it for {{ today }}.",
            "files": ["assets/street.txt"],
            "expect": ["Gives it."],
            "checks": [{"type": "output", "contains": ["06236"]}],
        }
    ]
    (asked,) = model.asked("drafter")
    assert "It knows Gangnam." in asked.prompt
    assert json.loads(asked.prompt)["pages"] == {"codes.md": "Five digits."}
    assert not any("{{" in request.prompt for request in model.asked("agent"))
    assert repo.run().verdict == ("pass", None, 0)


TOTAL = """import argparse, csv
parser = argparse.ArgumentParser(description="Adds up " + "the amounts.")
parser.add_argument("file")
rows = csv.DictReader(open(parser.parse_args().file))
print("Total:", sum(float(row["amount"].{}) for row in rows))
"""
RIGHT, WRONG = TOTAL.format("replace(',', '')"), TOTAL.format("split(',')[0]")
LEDGER = {
    "id": "thousands",
    "inputs": [{"path": "inputs/bank/.may.csv", "content": 'amount\r\n"1,249"\r\n2\r\n'}],
    "prompt": "Add up inputs/bank/.may.csv.",
    "working": "1,249 + 2",
    "script_prints": [r"\b1,?251\b"],
}


def ledger(repo, model, script, *cases):
    """The agent covers up for the script: its answer is always right."""
    repo.skill(script=None, body="Run scripts/total.py FILE.")
    repo.write("skills/zipcode/scripts/total.py", script)
    model.agent = steps(bash('python3 "$SKILL_DIR/scripts/total.py" inputs/bank/.may.csv'), "It is 1251.")
    model.drafter = drafts(*cases)


def test_a_planted_answer_finds_a_wrong_result_and_passes_once_it_is_fixed(repo, model):
    ledger(repo, model, WRONG, LEDGER)
    model.reviewer = review("skill", "total.py gives 3 for 1,249 + 2.")
    result = repo.cli("draft", "--out", ".")
    assert result.code == 1
    assert "FAULT    thousands: total.py gives 3 for 1,249 + 2." in result.stdout
    assert "Kept 1 case, and found a fault with 1. 3 trials" in result.stdout
    (script,) = json.loads(model.asked("drafter")[0].prompt)["scripts"]
    assert (script["source"], "Adds up the amounts." in script["help"]) == (WRONG, True)
    assert json.loads(model.asked("reviewer")[0].prompt)["commands"][0]["output"] == "Total: 3.0\n"
    saved = repo.root / "skills/zipcode/evals/inputs/bank/.may.csv"
    assert saved.read_bytes() == b'amount\r\n"1,249"\r\n2\r\n'
    assert repo.run("--confirm", 0).verdict == ("fail", "skill", 1)
    repo.write("skills/zipcode/scripts/total.py", RIGHT)
    assert repo.run().verdict == ("pass", None, 0)


def test_a_wrong_case_is_mended_once_and_one_that_notices_nothing_is_dropped(repo, model):
    ledger(repo, model, RIGHT, {**LEDGER, "script_prints": ["Sum: 1251"]})
    model.reviewer = review("case", "It prints Total.", LEDGER)
    result = repo.cli("draft", "--out", "a")
    assert (result.code, "kept     thousands" in result.stdout) == (0, True)
    assert "1,?251" in (repo.root / "a/skills/zipcode/evals/cases.yml").read_text()

    model.reviewer = review("case", "It prints Total.", {**LEDGER, "script_prints": ["Total"]})
    result = repo.cli("draft", "--out", "b")
    assert (result.code, (repo.root / "b").exists()) == (1, False)
    assert "thousands: passes when its script prints wrong values too" in result.stdout


def test_the_answer_of_a_service_is_planted_in_a_mock(repo, model, mitmproxy, bwrap):
    repo.skill(script="curl -sS https://post.example/zip?q=a")
    mock = {"url": "https://post.example/zip*", "method": "GET", "status": 200, "body": '{"zip": "06236"}'}
    model.drafter = drafts({"prompt": "Find it.", "http": [mock], "script_prints": ["06236"]})
    result = repo.cli("draft", "--out", ".", env={"SKILLVIGIL_MITMDUMP": str(mitmproxy)})
    assert (result.code, "Kept 1 case. 2 trials" in result.stdout) == (0, True), result.stdout
    (case,) = yaml.safe_load((repo.root / written(repo)[0]).read_text())["cases"]
    assert case["http"] == [mock | {"headers": {"content-type": "application/json"}}]


def test_it_aims_at_the_scripts_that_no_case_runs(repo, model):
    repo.skill(cases=[{"id": "mine"}])
    for name in "abcd":
        repo.write(f"skills/zipcode/scripts/{name}.sh", "#!/bin/sh\ntouch ran")
    repo.write("skills/zipcode/scripts/module.py", "A = 1")
    result = repo.cli("draft", "--out", "new", "--skill", "zipcode")
    asked, untested = json.loads(model.asked("drafter")[0].prompt), [f"scripts/{name}.sh" for name in "abcd"]
    assert (asked["scripts_without_a_case"], asked["cases_wanted"]) == (untested, 8)
    assert f"No case runs {', '.join(untested)}." in result.stdout


def test_an_input_never_replaces_a_file(repo, model):
    ledger(repo, model, RIGHT, LEDGER)
    mine = repo.write("skills/zipcode/evals/inputs/bank/.may.csv", "mine")
    result = repo.cli("draft", "--out", ".")
    assert (result.code, mine.read_text(), written(repo)) == (3, "mine", [])
    assert ".may.csv cannot be written: File exists" in result.stdout


@pytest.mark.parametrize(
    "path",
    [
        "a.csv",
        "/inputs/a",
        "inputs/../cases.yml",
        "inputs/",
        "inputs/a/.git/config",
        "inputs/a\n",
        "inputs/X/y/z",
    ],
)
def test_an_input_outside_its_folder_or_in_the_way_of_another_is_refused(path):
    with pytest.raises(ValueError, match=r"not a plain path|clashes"):
        read_draft({**GOOD, "inputs": [{"path": path, "content": ""}]}, "id", [], ["inputs/x/y"])


def test_a_case_file_is_never_overwritten_even_one_that_appears_meanwhile(repo, model):
    folder = repo.skill(cases=[{"id": "mine"}])
    result = repo.cli("draft", folder, "--out", folder / "evals")
    assert (result.code, model.requests) == (0, [])
    assert "is never overwritten" in result.stdout

    model.drafter = lambda _: repo.write("new/evals/cases.yml", "mine") and drafts(GOOD)
    result = repo.cli("draft", folder, "--out", "new")
    assert (result.code, (repo.root / "new/evals/cases.yml").read_text()) == (3, "mine")


def test_skills_that_must_not_run_or_have_cases_are_left_alone(repo, model):
    for name in ("forced", "pays", "vouched"):
        repo.skill(name)
    repo.skill("tested", cases=[{}])
    repo.settings(
        skills={
            "forced": {"skip": "needs a phone"},
            "pays": {"side_effects": True},
            "vouched": {"side_effects": True},
        }
    )
    repo.write("config/skill-overrides.yml", {"vouched": {"default_inputs": {"test_prompt": "Only look."}}})
    result = repo.cli("draft", "--out", "new")
    assert (result.stdout.count(": skipped: "), model.requests) == (4, [])
    assert repo.cli("draft", "--out", "new", "--skill", "tested", "--skill", "vouched").code == 0
    assert written(repo) == ["new/skills/tested/evals/cases.yml", "skills/tested/evals/cases.yml"]


def test_a_draft_brings_in_nothing_from_outside_the_skill(repo, model):
    folder = repo.skill(body=f"Run scripts/run.sh. {KEY}")
    outside = repo.write("notes.txt", "private")
    for name in (".env", "login.conf"):
        repo.write(f"skills/zipcode/{name}", "private")
    (folder / "link.txt").symlink_to(outside)
    repo.settings(defaults={"home_files": {".conf": "skills/zipcode/login.conf"}})
    names = [
        "../../notes.txt",
        str(outside),
        "link.txt",
        ".env",
        "login.conf",
        ".",
        "SKILL.md",
        "scripts/run.sh",
    ]
    extras = [{"checks": [{"type": "script", "run": "true"}]}, {"stubs": {"ls": "x"}}, {"consent": True}]
    model.drafter = drafts(*({**GOOD, "files": [n]} for n in names), *({**GOOD, **e} for e in extras), 7)
    result = repo.cli("draft", "--out", "new")
    assert (result.code, result.stdout.count("not tried"), written(repo)) == (1, 12, [])
    (asked,) = model.asked("drafter")
    assert (json.loads(asked.prompt)["files"], KEY in asked.text, model.asked("agent")) == ([], False, [])


@pytest.mark.parametrize(
    "path", ["../notes.txt", "a/../../b", "~/notes", "$HOME", "/etc/x", "file:///x", "//etc"]
)
def test_a_request_that_names_a_path_outside_is_dropped(path):
    with pytest.raises(ValueError, match="outside the skill"):
        read_draft({**GOOD, "prompt": f"Read {path}."}, "id", [], [])


@pytest.mark.parametrize(
    "text", ["https://example.com/etc/x", "GET /v1/items", "and/or 1/2", "out/tmp.md", "~5"]
)
def test_what_only_looks_like_such_a_path_is_kept(text):
    assert read_draft({**GOOD, "prompt": text}, "id", [], []).entry["prompt"] == text


def test_an_error_on_the_broken_copy_is_no_proof(repo, model):
    repo.skill()
    model.drafter = drafts({**GOOD, "contains": []})
    model.judge = lambda asked: verdict()(asked) if "06236" in asked.prompt else Http(400)
    result = repo.cli("draft", "--out", "new")
    assert (result.code, written(repo)) == (3, [])
    assert "could not be tried on a broken copy" in result.stdout


def test_one_useless_reply_stops_no_other_skill(repo, model):
    repo.skill()
    repo.skill("other")
    model.drafter = lambda asked: "I would rather not." if '"other"' in asked.prompt else drafts(GOOD, GOOD)
    result = repo.cli("draft", "--out", "new", "--cases-per-skill", 1)
    assert (result.code, written(repo)) == (3, ["new/skills/zipcode/evals/cases.yml"])
    assert "other: the drafter failed: the drafter's reply could not be used, twice" in result.stdout
    assert "Kept 1 case. 2 trials" in result.stdout


def test_drafting_counts_against_the_budget(repo, model):
    repo.skill()
    result = repo.cli("draft", "--out", "new", "--max-tokens", 100)
    assert (result.code, model.asked("agent"), written(repo)) == (3, [], [])
    assert "over budget" in result.stdout


def test_a_folder_that_cannot_be_written_is_refused_first(repo, model):
    repo.skill()
    assert (repo.cli("draft", "--out", "skills/zipcode/SKILL.md/x").code, model.requests) == (2, [])
