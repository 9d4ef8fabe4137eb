"""`--http record` and `replay`, and what a recording says about a live failure."""

import base64
import gzip
import json
from urllib.parse import parse_qs, quote, urlsplit

import yaml
from support.github_stub import REPO
from support.model import bash, load, relay, steps
from support.scenarios import SAYS_42, Scenario, case_of, run_scenarios, verdicts
from support.service import Service, slow

from skillvigil.engine.recordings import _digest
from skillvigil.mocks.exchanges import MAX_RECORDED_BODY
from skillvigil.planning.project import open_project

KEY, COOKIE, TOKEN = "granted/key+0123", "cookie0of0the0session", "issued-by-the-service"
PRINTS_ZIP = "grep -o '\"zip\":[0-9]*'"


def scripts(**texts):
    return {name: Scenario({"run.sh": f"#!/bin/bash\n{text}"}, ["@/run.sh"]) for name, text in texts.items()}


def recording_of(repo, name):
    return repo.root / "skills" / name / "evals/recordings/case-1.yml"


def account_service(request):
    path, _, query = request.path.partition("?")
    if path == "/login":
        headers = {"Set-Cookie": f"sid={COOKIE}; HttpOnly", "X-Auth-Token": TOKEN, "Content-Encoding": "gzip"}
        return (
            200,
            headers,
            gzip.compress(json.dumps({"access_token": TOKEN, "asked": request.body}).encode()),
        )
    if path == "/large":
        return "x" * (MAX_RECORDED_BODY + 1)
    day = parse_qs(query).get("day", [""])[0]
    signed = "https://files.example/a?X-Amz-Signature=feedface0123&X-Amz-Expires=60"
    return {"zip": 42, "day": day, "echo": [request.path, str(request.headers)], "download": signed}


def test_a_recording_holds_no_secret_and_replays_without_the_service(mocking, model, tmp_path):
    with Service(account_service, certificate_in=tmp_path) as service:
        scenarios = scripts(
            account=f"""
                curl -sS --compressed -c jar {service.url}/login --data-urlencode "q=$ZIP_KEY" > login
                curl -sS -b jar -u "me:$ZIP_KEY" -G {service.url}/me --data-urlencode "k=$ZIP_KEY" |
                    {PRINTS_ZIP}
            """,
            personal=f"curl -sS {service.url}/me | {PRINTS_ZIP}",
            varying=f"""
                day=$(date -d "+$DAYS days" +%F)
                query=$(printf '%s\\n' day=$day nonce=$RANDOM id=$(cat /proc/sys/kernel/random/uuid) | $ORDER)
                curl -sS "{service.url}/day?$(echo $query | tr ' ' '&')" | grep '"day":"'$day | {PRINTS_ZIP}
            """,
            large=f"curl -sS {service.url}/large > /dev/null; echo 42",
            failing=f"curl -sS {service.url}/me > /dev/null",
            offline="echo 42",
            books="echo 42",
        )
        secret = {"env": {"required": ["ZIP_KEY"]}}
        skills = {"account": {**secret, "record": True}, "personal": secret, "books": {"side_effects": True}}
        mocking.settings(defaults={"env": {"set": {"DAYS": "0", "ORDER": "sort"}}}, skills=skills)
        env = {"ZIP_KEY": KEY, "SSL_CERT_FILE": str(service.certificate)}
        recorded = run_scenarios(mocking, model, scenarios, "--http", "record", env=env)
        live_connections = service.connections
        mocking.settings(defaults={"env": {"set": {"DAYS": "9", "ORDER": "sort -r"}}}, skills=skills)
        state = tmp_path / "state"
        replayed = mocking.run("--http", "replay", "--state", state, env={"ZIP_KEY": "another-key-entirely"})

    passed, skipped = ("pass", None), ("skip", None)
    kept = dict.fromkeys(("account", "varying", "offline"), passed)
    others = {"personal": passed, "large": ("error", "case"), "failing": ("fail", "skill"), "books": skipped}
    assert verdicts(recorded) == kept | others, recorded.stdout
    assert {name for name in scenarios if recording_of(mocking, name).exists()} == set(kept)
    assert "`record: true`" in case_of(recorded, "personal")["notes"][0]
    assert case_of(recorded, "large")["reason"].endswith("has 1,048,577 bytes, past the limit of 1 MiB")
    text = recording_of(mocking, "account").read_text()
    basic = base64.b64encode(f"me:{KEY}".encode()).decode()
    for value in (KEY, quote(KEY, safe=""), basic, COOKIE, TOKEN, "feedface0123", "0123"):
        assert value.lower() not in text.lower(), text
    assert yaml.safe_load(text)["http"][1]["json"]["zip"] == 42

    assert verdicts(replayed) == kept | dict.fromkeys(others, skipped), replayed.stdout
    assert service.connections == live_connections
    assert "has no recording" in case_of(replayed, "failing")["reason"]
    assert case_of(replayed, "varying")["rerun"].startswith("skillvigil run . --http replay")
    assert all("varying" not in file.read_text() for file in state.glob("*.json"))


def test_the_issue_tells_a_changed_service_from_a_changed_skill(mocking, model, hub):
    answers = {}

    def answer(request):
        return answers.get(urlsplit(request.path).path, {"place": {"zip": 42, "city": "Seoul"}})

    with Service(answer) as service:
        names = ("field", "bug", "header", "damaged", "unsound")
        answers["/unsound"] = 503, {}, '"zip":42'
        scenarios = scripts(**{name: f"curl -sS {service.url}/{name} | {PRINTS_ZIP}" for name in names})
        recorded = run_scenarios(mocking, model, scenarios, "--http", "record")
        scenarios["unsound"].case = {"checks": [{"type": "output", "contains": "43"}]}
        answers["/field"] = {"place": {"postcode": 42, "city": "Seoul"}}
        answers["/header"] = answers["/damaged"] = 401, {}, "Who are you?"
        scenarios["bug"].files["run.sh"] += " | cut -c1-5"
        scenarios["header"].files["run.sh"] += " # with a wrong header"
        recording_of(mocking, "damaged").write_text("recorded: 2026-01-01\nhttp:\n- {url: [\n")
        run = run_scenarios(mocking, model, scenarios)

    assert verdicts(run) == dict.fromkeys(names, ("fail", "skill"))
    difference = f"GET {service.url}/field: the field `place.zip` is gone; the field `place.postcode` is new"
    assert "It holds an answer with status 503." in case_of(recorded, "unsound")["notes"][0]
    field, bug, header, damaged, unsound = (case_of(run, name) for name in names)
    assert (field["change"]["source"], field["change"]["details"]) == ("service", [difference])
    assert [trial["status"] for trial in field["recorded"]] == ["pass", "fail"]
    assert (run.out / field["recorded"][1]["dir"] / "run-log.jsonl").exists()
    assert bug["change"]["source"] == "skill"
    assert header["change"] is None and "the status is 401, and was 200" in header["notes"][0]
    assert damaged["change"] is None and "case-1.yml:4: invalid YAML" in damaged["notes"][0]
    assert unsound["change"] is None and "may never have worked" in unsound["notes"][0]
    assert "The service changed." in run.stdout

    assert mocking.cli("publish", run.out, "--repo", REPO, "--create-issues", env=hub.env).code == 0
    bodies = {issue["title"].split()[1]: issue["body"] for issue in hub.issues}
    assert "**The service changed." in bodies["field"] and difference in bodies["field"]
    assert "**The skill changed." in bodies["bug"]


DAMAGES = {
    "": (1, "is empty"),
    "recorded: 2026-01-01\n": (1, "http: is required"),
    "recorded: yesterday\nhttp: []\n": (1, "recorded: should be a date such as"),
    "recorded: 2026-01-01\nhttp:\n- url: https://a.example\n  status: many\n": (
        4,
        "should be a whole number",
    ),
    "recorded: 2026-01-01\nhttp:\n- url: https://a.example\n  base64: '!'\n": (4, "is not valid Base64"),
    "recorded: 2026-01-01\n<<<<<<< HEAD\nhttp: []\n": (3, "resolve the merge conflict"),
    "recorded: 2026-01-01\nhttp:\n- url: https://a.example\n  file: /etc/passwd\n": (
        4,
        "outside the repository",
    ),
}


def test_a_damaged_recording_is_an_error_of_its_case(repo, model):
    for number, text in enumerate(DAMAGES):
        repo.skill(f"s{number}", cases=[{"checks": SAYS_42}])
        repo.write(recording_of(repo, f"s{number}"), text)

    run = repo.run("--http", "replay")

    for number, (line, message) in enumerate(DAMAGES.values()):
        case = case_of(run, f"s{number}")
        assert (case["status"], case["blame"]) == ("error", "case")
        assert case["reason"].startswith(f"skills/s{number}/evals/recordings/case-1.yml:{line}: "), case[
            "reason"
        ]
        assert message in case["reason"]
    assert not model.requests


@slow
def test_nothing_is_recorded_outside_the_repository_or_from_a_baseline(mocking, model, tmp_path):
    for name in ("linked", "plain"):
        mocking.skill(name, "echo 42", cases=[{"checks": SAYS_42}])
    (tmp_path / "outside").mkdir()
    recording_of(mocking, "linked").parent.symlink_to(tmp_path / "outside")
    model.agent = lambda asked: steps(load(), bash("echo 42"), relay)(asked) if asked.skill else "42"

    run = mocking.run("--http", "record", "--baseline")

    assert verdicts(run) == {"linked": ("error", "case"), "plain": ("pass", None)}
    assert not list((tmp_path / "outside").iterdir())
    assert list((mocking.root / "skills/plain").rglob("case-1.yml")) == [recording_of(mocking, "plain")]


def test_an_edit_to_a_shared_file_counts_as_an_edit_to_the_skill(repo):
    repo.write("lib/get.sh", "curl -H 'Accept: */*'")
    folder = repo.skill(script='sh "$SKILL_DIR/../../lib/get.sh"')
    repo.commit()
    (skill,) = open_project(repo.root).skills
    before = _digest(skill, repo.root)
    repo.write("lib/get.sh", "curl -H 'Acept: */*'")
    assert (skill.folder, _digest(skill, repo.root) != before) == (folder, True)
