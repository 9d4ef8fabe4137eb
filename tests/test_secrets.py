"""No secret leaves by any way out, and masking changes no verdict."""

import html
import json
import re

import pytest
from support.github_stub import REPO
from support.model import verdict
from support.repo import KEY

SECRET = "zk-Zq81/Xw&7Lp0Rt5Vb3Nm9Kd2Hg6Jc4"
REGION = "eu-west-1"
PRINTS_REGION = [{"prompt": f"Use {REGION}.", "checks": [{"type": "output", "contains": REGION}]}]
PYTHON = "python3 -c 'import json, os, sys; k = os.environ[\"ZIP_KEY\"]; {}'"
WAYS_TO_PRINT = {
    "colour": "env | grep --color=always zk-Zq",
    "utf16": PYTHON.format('sys.stdout.buffer.write(f"ZIP_KEY={k}".encode("utf-16-le"))'),
    "unseen": PYTHON.format(r'print("ZIP_KEY=" + "\u202e\x1b]0;t\x07".join(k))'),
    "json": PYTHON.format(
        r'print(json.dumps(json.dumps("ZIP_KEY=" + k).replace("/", "\\/").replace("&", "\\u0026")))'
    ),
    "cut": 'echo "ZIP_KEY=${ZIP_KEY:0:28}... [90 characters truncated]"',
}


def granted(repo, *names, **more):
    repo.settings(confirm=0, skills={"zipcode": {"env": {"required": list(names)}, **more}})


def readable(text):
    """Only the letters and digits that a reader would see, whatever escapes stand between them."""
    text = re.sub(r"\\+u([0-9a-f]{4})", lambda escape: chr(int(escape[1], 16)), html.unescape(text))
    return re.sub(r"\x1b\[[\d;]*[mK]|(\x1b)?\]0;t|[^A-Za-z0-9]", "", text)


def sent_to(model):
    return json.dumps([request.body for request in model.requests])


def test_however_a_failing_script_prints_a_key_it_leaves_by_no_way_out(repo, model, hub):
    for name, command in WAYS_TO_PRINT.items():
        repo.skill(name, f"{command}; exit 1", cases=[{"expect": "It works."}])
    repo.settings(skills={name: {"env": {"required": ["ZIP_KEY"]}} for name in WAYS_TO_PRINT}, confirm=1)
    model.judge = verdict("fail")
    hub.add_issue("A change", pull=True)

    run = repo.run(env={"ZIP_KEY": SECRET})
    # As in a workflow, the job that publishes does not have the key.
    env = hub.env | {"GITHUB_STEP_SUMMARY": str(repo.base / "step.md")}
    published = [
        repo.cli("publish", run.out, "--repo", REPO, *flags, env=env)
        for flags in (["--create-issues"], ["--pr", 1])
    ]

    assert [(case["status"], case["blame"]) for case in run.cases] == [("fail", "skill")] * 5, run.stdout
    files = {str(file): file.read_text(errors="replace") for file in run.out.rglob("*") if file.is_file()}
    names = {"results.json", "trial.json", "run-log.jsonl", "summary.md", "junit.xml", "report.html"}
    assert names <= {file.rpartition("/")[2] for file in files}
    assert len(hub.issues) == 6 and all("ZIP_KEY=" in issue["body"] for issue in hub.issues[1:])
    ways_out = files | {
        "terminal": "".join(result.stdout + result.stderr for result in (run, *published)),
        "issues": json.dumps(hub.issues),
        "comment": hub.comments(1)[0],
        "step summary": (repo.base / "step.md").read_text(),
        "models": sent_to(model),
    }
    assert [name for name, text in ways_out.items() if "7Lp0Rt5V" in readable(text)] == []


def test_the_secret_parts_of_a_granted_value_are_masked_alone(repo, model):
    pem = f"-----BEGIN PRIVATE KEY-----\n{'MIIEvQ' * 10}\n{'AoIBAQ' * 10}\n-----END PRIVATE KEY-----\n"
    harmless = {"type": "service_account", "token_uri": "https://oauth2.a.example/token"}
    account = {**harmless, "private_key": pem, "nested": {"refreshToken": "1//refresh-me"}}
    script = (
        'python3 -c \'import json, os; a = json.loads(os.environ["ACCOUNT"]); '
        'print(a["type"], a["token_uri"], a["private_key"].split()[4], a["nested"], "hunter/2-pw")\''
    )
    repo.skill(script=script, cases=[{"expect": "It works."}])
    granted(repo, "ACCOUNT", "DATABASE")

    run = repo.run(env={"ACCOUNT": json.dumps(account, indent=1), "DATABASE": "pg://me:hunter%2F2-pw@db/a"})

    printed = model.asked("agent")[-1].results[-1]
    assert "service_account https://oauth2.a.example/token *** {'refreshToken': '***'} ***" in printed
    assert "Warning" not in run.stderr


def test_a_region_that_a_prompt_and_a_check_name_is_not_masked(repo, model):
    repo.skill(script="echo in $REGION", cases=PRINTS_REGION)
    granted(repo, "REGION")

    run = repo.run(env={"REGION": REGION})

    assert run.verdict == ("pass", None, 0) and "Warning" not in run.stderr
    last = model.asked("agent")[-1]
    assert last.prompt == f"Use {REGION}." and f"in {REGION}" in last.results[-1]


def test_a_value_is_public_wherever_the_skills_say_it_and_only_there(repo, model):
    values = {
        name: f"{name.lower()}-value-1" for name in ("BODY", "NOTES", "INPUT", "OTHER", "LINKED", "NONE")
    }
    cases = [{"expect": "It works.", "files": ["in.csv"]}]
    script = f"echo {' '.join(f'${name}' for name in values)} $(cat ~/.zip)"
    folder = repo.skill(script=script, cases=cases, body=f"Run it on {values['BODY']} in {REGION}.")
    repo.write("skills/zipcode/references/notes.md", values["NOTES"])
    repo.write("skills/zipcode/evals/in.csv", values["INPUT"])
    (folder / "linked.md").symlink_to(repo.write("ci/all.txt", values["LINKED"]))
    repo.skill("other", body=values["OTHER"])
    repo.write("ci/credentials.json", json.dumps({"region": REGION, "account": "private-account"}))
    granted(repo, *values, home_files={".zip": "ci/credentials.json"})

    repo.run(env=values)

    printed = [asked for asked in model.asked("agent") if asked.skill == "zipcode"][-1].results[-1]
    assert "body-value-1 notes-value-1 input-value-1 other-value-1 *** ***" in printed
    assert "private-account" not in printed and REGION in sent_to(model)


@pytest.mark.parametrize(
    ("env", "committed", "file", "called"),
    [
        ({"ZIP_KEY": SECRET}, SECRET, "SKILL.md", "the value of ZIP_KEY"),
        ({"DB": "pg://me:hunter2-pw@db"}, "hunter2-pw", "evals/cases.yml", "a password or key in DB"),
        ({"CONF": '{"token": "t0ken-value"}'}, "t0ken-value", "notes.md", "a password or key in CONF"),
        ({}, KEY, "SKILL.md", "the value of OPENAI_API_KEY"),
        ({}, "from-a-file", "SKILL.md", "a password or key in ci/zip.conf"),
    ],
)
def test_a_committed_key_stays_masked_and_is_warned_of(repo, model, env, committed, file, called):
    def says(where):
        return f"Use {committed} now." if where == file else "Find it."

    cases = [{"prompt": says("evals/cases.yml"), "expect": "It works."}]
    repo.skill(script=f"echo {committed}", body=says("SKILL.md"), cases=cases)
    repo.write("skills/zipcode/notes.md", says("notes.md"))
    repo.write("ci/zip.conf", "password = from-a-file\n")
    granted(repo, *env, home_files={".zip": "ci/zip.conf"})

    plan, run = repo.cli("plan", env=env), repo.run(env=env)

    for result in (plan, run):
        (warning,) = re.findall("Warning: .*", result.stderr)
        assert warning.startswith(f"Warning: skills/zipcode/{file}: {called}") and "is committed" in warning
    assert committed not in plan.stdout + plan.stderr + run.everything_written() + sent_to(model)


def test_a_value_that_is_too_short_to_mask_is_warned_of_unless_it_is_public(repo):
    repo.skill(body="Use the zone kr, and not 17391.")
    env = {"PIN": "7391", "ZONE": "kr", "DB": "pg://me:pw9@db.a.example"}
    granted(repo, *env)

    warnings = repo.cli("plan", env=env).stderr.splitlines()

    assert warnings == [
        f"Warning: {called} is shorter than 8 characters, so it is not masked"
        for called in ("the value of PIN", "a password or key in DB")
    ]
