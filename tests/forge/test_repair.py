"""`repair` from end to end, on skills that are really broken."""

import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.forging import SOUND, adder, by_conversation, skill_text
from support.model import Http, bash, load, relay, steps, verdict

LOOKUP = 'grep "^$1" "$SKILL_DIR/{}/codes.tsv" | cut -f2'
RIGHT_PATH = "sed -i s,/assets/,/data/, scripts/run.sh"
QUICK = ("--confirm", "0")


def finds(city, code):
    return {"id": city.lower(), "prompt": city, "checks": [{"type": "output", "contains": code}]}


def edits(command):
    return steps(bash(command), "Edited.")


@pytest.fixture(autouse=True)
def agent(model):
    model.agent = steps(lambda asked: bash(f'"$SKILL_DIR/scripts/run.sh" {asked.prompt}'), relay)


def wrong_path(repo):
    """Seoul is looked up in a folder that was renamed. Busan is not."""
    repo.write("skills/zipcode/data/codes.tsv", "Seoul\t06236\n")
    script = f'[ "$1" = Busan ] && echo 48058 && exit\n{LOOKUP.format("assets")}'
    return repo.skill(script=script, cases=[finds("Seoul", "06236"), finds("Busan", "48058")])


def stale_flag(repo):
    repo.write("bin/geo", '#!/bin/sh\n[ "$1" = --city ] && echo 06236 || echo "unknown flag $1"\n', True)
    repo.skill(script='"$SKILL_DIR/../../bin/geo" --town "$1"', cases=[finds("Seoul", "06236")])


@pytest.fixture
def api(tmp_path):
    (tmp_path / "api").mkdir()
    (tmp_path / "api/Seoul").write_text('{"postal_code": "06236"}')
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "api")
    )
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()


def renamed_field(repo, api):
    code = (
        f'import json, sys, urllib.request as u; print(json.load(u.urlopen("{api}/" + sys.argv[1]))["zip"])'
    )
    repo.skill(script=f"python3 -c '{code}' \"$1\"", cases=[finds("Seoul", "06236")])


def repair(repo, *args, skill="skills/zipcode", **options):
    out = repo.base / "out"
    result = repo.cli("repair", skill, "--out", out, *args, **options)
    result.out = out
    return result, json.loads((out / "forge.json").read_text()) if (out / "forge.json").exists() else None


@pytest.mark.parametrize(
    ("breakage", "clue", "cure"),
    [
        ("field", "KeyError: 'zip'", 'sed -i \'s/"zip"/"postal_code"/\' scripts/run.sh'),
        ("path", "assets/codes.tsv: No such file", RIGHT_PATH),
        ("flag", "unknown flag --town", "sed -i s/--town/--city/ scripts/run.sh"),
    ],
)
def test_mends_real_breakage(repo, model, api, breakage, clue, cure):
    {"field": partial(renamed_field, api=api), "path": wrong_path, "flag": stale_flag}[breakage](repo)
    repo.commit()
    model.author = edits(cure)

    result, record = repair(repo, "--confirm", "1")

    assert (result.code, record["stop"], record["cycles"]) == (0, "passed", 1)
    assert clue in model.asked("author")[0].prompt
    assert "| seoul | builtin | fail | pass |" in (result.out / "repair.md").read_text()
    assert repo.git("status", "--porcelain", "--ignored") == ""
    repo.git("apply", result.out / "repair.patch")
    assert repo.git("diff", "--numstat") == "1\t1\tskills/zipcode/scripts/run.sh"
    assert repo.run().code == 0


def test_rejects_a_hard_coded_answer_and_a_broken_case_and_remembers_both(repo, model):
    script = wrong_path(repo) / "scripts/run.sh"
    before = script.read_text()
    cheat, careless = "echo 'echo 06236' >> scripts/run.sh", f"{RIGHT_PATH}; sed -i /Busan/d scripts/run.sh"
    model.author = by_conversation(edits(cheat), edits(careless), edits(RIGHT_PATH))

    result, record = repair(repo, *QUICK, skill="zipcode")

    assert (result.code, record["cycles"]) == (0, 3)
    why = [cycle["rejected"] for cycle in record["history"]]
    assert why[0] == 'it hard-codes "06236", the expected answer of seoul'
    assert why[1].startswith("it breaks busan, which passed") and why[2] == ""
    last = model.asked("author")[-1].prompt
    assert why[0] in last and "+echo 06236" in last and why[1] in last
    assert script.read_text() == before

    paid = len(model.requests)
    assert repair(repo, *QUICK, "--apply", skill="zipcode")[0].code == 0
    assert script.read_text() == before.replace("assets", "data")
    assert len(model.requests) == paid

    result, record = repair(repo, *QUICK)
    assert (result.code, record["cycles"], record["stop"]) == (0, 0, "passed")
    assert not (result.out / "repair.patch").exists()


def test_an_author_that_edits_the_tests_or_too_much_changes_nothing(repo, model):
    wrong_path(repo)
    repo.write("skills/zipcode/check.sh", "#!/bin/sh\ngrep -q '^0.2.6$'\n", executable=True)
    repo.skill(script=None, cases=[{"id": "seoul", "checks": [{"type": "script", "run": "./check.sh"}]}])
    (repo.root / "skills/zipcode/shared").symlink_to(repo.root / "skills")
    repo.commit()
    by_answer = json.dumps({"files": dict.fromkeys(["shared/planted", "../planted", ".env"], "x")})
    model.author = by_conversation(
        edits("echo true >> check.sh; mkdir evals; echo 'cases: []' > evals/cases.yml"),
        by_answer,
        edits(f"{RIGHT_PATH}; seq 100 | sed s/^/#/ >> scripts/run.sh"),
    )

    result, record = repair(repo, *QUICK, "--apply")

    assert (result.code, record["stop"], record["cycles"]) == (1, "same-error", 3)
    assert [(cycle["rejected"], cycle["ignored"]) for cycle in record["history"]] == [
        ("it changes nothing", ["check.sh", "evals/cases.yml"]),
        ("it changes nothing", ["shared/planted", "../planted", ".env"]),
        ("it changes 102 lines, past the limit of 80", []),
    ]
    assert not any("^0.2.6$" in asked.prompt for asked in model.asked("author"))
    assert repo.git("status", "--porcelain", "--ignored") == ""
    assert not (result.out / "repair.patch").exists()


def test_a_pass_that_is_not_confirmed_does_not_count(repo, model):
    wrong_path(repo)
    model.author = edits("echo '# no cure' >> scripts/run.sh")
    seoul = by_conversation(steps(load(), "No idea."), "06236, at a guess.", steps(load(), "No idea."))
    model.agent = lambda asked: seoul(asked) if asked.prompt == "Seoul" else "48058"

    result, record = repair(repo, *QUICK, "--max-cycles", "1")

    assert (result.code, record["stop"]) == (1, "max-cycles")
    assert "seoul passed once, but not on confirmation" in record["history"][0]["rejected"]


def test_a_patch_that_mends_some_cases_is_built_on(repo, model):
    script = wrong_path(repo) / "scripts/run.sh"
    script.write_text(script.read_text().replace("Busan", "Pusan"))
    model.author = by_conversation(edits(RIGHT_PATH), edits("sed -i s/Pusan/Busan/ scripts/run.sh"))

    result, record = repair(repo, *QUICK)

    assert (result.code, [cycle["passed"] for cycle in record["history"]]) == (0, [1, 2])
    assert (result.out / "repair.patch").read_text().count("\n+") == 1 + 2


def test_a_field_may_take_the_name_that_a_check_expects(repo, model):
    repo.write("skills/zipcode/data.json", {"price": 12})
    code = 'import json, sys; print("cost", json.load(sys.stdin)["cost"])'
    repo.skill(script=f"python3 -c '{code}' < \"$SKILL_DIR/data.json\"", cases=[finds("Seoul", "price")])
    cheat, cure = "echo 'echo price' >> scripts/run.sh", "sed -i s/cost/price/g scripts/run.sh"
    model.author = by_conversation(edits(cheat), edits(cure))

    result, record = repair(repo, *QUICK)

    assert result.code == 0
    assert [cycle["rejected"][:21] for cycle in record["history"]] == ['it hard-codes "price"', ""]


@pytest.mark.parametrize(
    ("city", "failing_tries", "codes", "rejected"),
    [
        ("Busan", {2}, [0], ""),
        ("Seoul", {2}, [0], ""),
        ("Busan", {2, 3, 4}, [3, 0], ""),  # an outage: the next start tries the same patch
        ("Busan", {2, 3}, [1], "it breaks busan"),  # only ever with the patch
    ],
)
def test_a_provider_s_failure_is_not_held_against_a_patch(repo, model, city, failing_tries, codes, rejected):
    wrong_path(repo)
    model.author, usual = edits(RIGHT_PATH), model.agent
    unlucky = by_conversation(*(Http(400) if n in failing_tries else usual for n in range(1, 6)))
    model.agent = lambda asked: (unlucky if asked.prompt == city else usual)(asked)

    for code in codes:
        result, record = repair(repo, *QUICK, "--max-cycles", "1")
        assert result.code == code, result.stdout + result.stderr

    assert [cycle["rejected"][:15] for cycle in record["history"]] == [rejected]


def test_a_script_that_a_check_tests_may_change_and_a_validator_may_not(repo, model):
    wrong_path(repo)
    repo.write("skills/zipcode/scripts/validate.sh", "#!/bin/sh\ngrep -q .\n", executable=True)
    check = {"type": "script", "run": 'scripts/run.sh Seoul | "${SKILL_DIR}"/scripts/validate.sh'}
    repo.skill(script=None, cases=[{"checks": [check]}], body="Run scripts/run.sh, then validate.sh.")
    model.author = by_conversation(edits("echo true >> scripts/validate.sh"), edits(RIGHT_PATH))

    result, record = repair(repo, *QUICK)

    assert (result.code, [cycle["ignored"] for cycle in record["history"]]) == (
        0,
        [["scripts/validate.sh"], []],
    )
    assert "which the patch changes" in (result.out / "repair.md").read_text()


def test_the_judges_criteria_and_secrets_stay_out_of_a_patch(repo, model):
    repo.skill(script="exit 1", body="Run scripts/run.sh.\n\n## Done when\n\nA postcode is given.")
    repo.settings(skills={"zipcode": {"env": {"required": ["GEO_KEY"]}}})
    model.agent, model.judge = steps(load(), "It failed."), verdict("fail")
    weaken = "sed -i 's/A postcode is given/Anything is said/' SKILL.md"
    model.author = by_conversation(edits(weaken), edits('echo "key=$GEO_KEY" | tee -a scripts/run.sh'))

    result, record = repair(repo, *QUICK, "--max-cycles", "2", env={"GEO_KEY": "geo-0123456789"})

    why = [cycle["rejected"] for cycle in record["history"]]
    assert "what the judge goes by" in why[0] and "would hold a secret" in why[1]
    assert not any("geo-0123456789" in json.dumps(asked.body) for asked in model.requests)
    (kept,) = result.out.rglob("author-2.json")
    assert json.loads(kept.read_text())["changes"] == {}


def test_the_author_may_find_no_fault_in_the_skill(repo, model):
    repo.skill(cases=[finds("Seoul", "99999")])
    model.author = "**NO CHANGE:** Seoul is 06236, so the case is wrong."
    result, record = repair(repo, *QUICK)
    assert (result.code, record["stop"], len(model.asked("author"))) == (1, "no-change", 1)
    assert "The author says: Seoul is 06236, so the case is wrong." in result.stdout
    assert not (result.out / "repair.patch").exists()


def test_a_shipped_file_may_change_though_a_case_takes_it_and_a_fixture_may_not(repo, model):
    files = ["assets/form.txt", "assets/fixture.txt"]
    for name in files:
        repo.write(f"skills/zipcode/{name}", "zpi\n")
    case = {"files": files, "checks": [{"type": "file", "path": files[0], "not_contains": "zpi"}]}
    repo.skill(body="Fill in assets/form.txt.", cases=[case])
    model.author = steps(bash("sed -i s/zpi/zip/ assets/*"), "The form had a typo, @everyone.")
    result, record = repair(repo, *QUICK)
    assert (result.code, record["history"][0]["ignored"]) == (0, [files[1]])
    text = (result.out / "repair.md").read_text()
    assert "```text\nThe form had a typo, @\u2060everyone.\n```" in text
    assert "A case takes assets/form.txt as input" in text


def test_an_input_named_like_a_private_file_reaches_its_case_and_the_real_one_stays_hidden(repo, model):
    repo.skill(script="cat shop/.evn", cases=[{**finds("Seoul", "06236"), "files": ["shop/.env"]}])
    repo.write("skills/zipcode/evals/shop/.env", "ZIP=06236")
    repo.write("skills/zipcode/.env", "OURS=1")
    model.author = edits("ls -A; sed -i s/evn/env/ scripts/run.sh")
    result, record = repair(repo, *QUICK)
    assert (result.code, record["cycles"]) == (0, 1)
    assert model.asked("author")[-1].results[-1].split() == ["SKILL.md", "scripts"]


def test_a_patch_that_works_only_in_a_trial_is_rejected(repo, model):
    repo.skill(script="cat codes", cases=[finds("Seoul", "06236")], body="Run scripts/run.sh.")
    repo.write("skills/zipcode/codes", "06236")
    model.author = edits("sed -i 's,codes,$SKILL_DIR/codes,' scripts/run.sh")
    result, record = repair(repo, *QUICK, "--max-cycles", 1)
    assert result.code == 1
    assert "relies on the variable SKILL_DIR" in record["history"][0]["rejected"]


def test_a_lone_skill_beside_its_test_skill(repo, model):
    repo.write("adder-test/SKILL.md", skill_text("adder-test"))
    repo.write("adder-test/scripts/verify", SOUND, executable=True)
    repo.write("adder/evals/numbers.txt", "1101\n2202\n")
    case = {"files": ["numbers.txt"], "checks": [{"type": "skill_eval", "skill": "adder-test"}]}
    repo.skill("adder", adder(start=1), [case], at="adder")
    model.author = f"Start from 0.\n\n**scripts/run.sh**\n```sh\n{adder()}```\n"

    result, _ = repair(repo, *QUICK, "--apply", skill="adder")

    assert result.code == 0
    assert "expected: total: 3303; actual: total: 3304" in model.asked("author")[0].prompt
    assert (repo.root / "adder/scripts/run.sh").read_text() == adder()
    assert "+++ b/adder/scripts/run.sh" in (result.out / "repair.patch").read_text()


@pytest.mark.parametrize("limit", [0, 4, 9])
def test_max_calls_is_never_exceeded(repo, model, limit):
    wrong_path(repo)
    model.author = edits(RIGHT_PATH)
    result, record = repair(repo, *QUICK, "--max-calls", limit)
    assert (result.code, record["stop"]) == (1, "budget")
    assert len(model.requests) <= limit


def test_what_cannot_be_repaired_is_said_before_any_call(repo, model):
    repo.skill()
    repo.skill("phone")
    repo.settings(skills={"phone": {"skip": "needs a phone"}})
    for skill, code, said in (
        ("zipcod", 2, "did you mean 'zipcode'"),
        ("*", 2, "repair takes one skill"),
        ("skills/none", 2, "skills/none is not a folder"),
        ("phone", 3, "needs a phone"),
    ):
        result, _ = repair(repo, skill=skill)
        assert (result.code, said in result.stderr) == (code, True), result.stderr
    assert model.requests == []
