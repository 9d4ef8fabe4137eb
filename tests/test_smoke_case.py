"""The smoke case of a skill that documents commands: what it asks for, and when it passes."""

import json
import re
from pathlib import Path

import pytest
from support.model import bash, load, relay, steps, verdict
from support.unobserved import run_unobserved

from skillvigil.common.domain import Skill
from skillvigil.records.state_folder import StateFolder
from skillvigil.skills.cases.smoke_commands import choose_commands
from skillvigil.skills.commands import find_commands

FIND = "bash scripts/run.sh find Seoul"
RUN = 'bash "$SKILL_DIR/scripts/run.sh" find Busan'


def block(*commands):
    return "\n".join(["```bash", *commands, "```"])


def chosen(body, name="zip", description="Finds a postcode."):
    skill = Skill(name, name, Path(name), Path(name, "SKILL.md"), description, body)
    pages, scripts = (
        {skill.file: body},
        {f"scripts/{file}" for file in re.findall(r"scripts/(\S+\.\w+)", body)},
    )
    commands = find_commands(skill, pages, sorted(scripts))
    assert commands, "there must be something to choose from"
    return choose_commands(skill, commands, pages)


def commands_in(prompt):
    return re.findall(r"(?m)^    (.+)", prompt)


@pytest.mark.parametrize(
    "text",
    [
        block("python scripts/setup_env.py"),
        block("python scripts/zip.py login"),
        block("python scripts/zip.py --help"),
        block("python scripts/test_zip.py"),
        block("python scripts/zip.py --port 8000"),
        block("python scripts/zip.py &"),
        block("source scripts/common.sh"),
        block("node scripts/sendMail.js a@example.com"),
        block("python scripts/zip.py letters --delete"),
        block("python scripts/zip.py Seoul && rm -r out"),
        block("# Book the courier", "python scripts/zip.py 3"),
        block("python scripts/zip.py 3  # 결제하기"),
        "## Deploying\n" + block("python scripts/zip.py prod"),
        "Set ZIP_API_KEY.\n" + block("python scripts/zip.py label create"),
        block("python scripts/zip.py " + "Seoul " * 60),
    ],
)
def test_chores_and_actions_are_not_asked_for(text):
    assert chosen(f"{text}\n## Usage\n{block(FIND)}") == [FIND]


def test_the_first_three_different_whole_commands_are_chosen():
    commands = [
        f"python scripts/zip.py {words}" for words in ("find A", "find B", "near A", "map A", "area A")
    ]
    mention = "python scripts/other.py"
    assert chosen(f"See `{mention}`.\n{block(*commands)}") == [commands[0], commands[2], commands[3]]
    assert chosen(f"See `{mention}`.") == [mention]


@pytest.mark.parametrize("skill", [{"name": "post-to-x"}, {"description": "Send a letter."}])
def test_a_skill_that_acts_is_only_asked_to_read(skill):
    body = block('python scripts/main.py "Hello"', FIND)
    assert (len(chosen(body)), chosen(body, **skill)) == (2, [FIND])


def test_a_published_copy_is_asked_for_as_the_skills_own():
    body = block('npx -y @nomadamas/k-skill@0 exec zip scripts/zip.py -- "서울" --json')
    assert chosen(body) == ['<interpreter> scripts/zip.py "서울" --json']


def test_the_plan_shows_which_prompts_ask_for_commands(repo):
    for name in ("plain", "by-path", "by-prompt"):
        repo.skill(name, body=block(FIND))
    repo.skill("written", body=block(FIND), cases=[{"expect": "A code."}])
    repo.skill("unsafe", body=block("bash scripts/run.sh delete 1"))
    repo.skill("linked", body="Read usage.md.\n" + block("bash scripts/run.sh --help"))
    repo.write("skills/linked/references/usage.md", block(FIND))
    overrides = {"by-path": {"test_path": "search"}, "by-prompt": {"default_inputs": {"test_prompt": "Hi."}}}
    repo.write("config/skill-overrides.yml", overrides)
    skills = repo.cli("plan", "--json").json["skills"]
    asked = {skill["name"]: commands_in(skill["cases"][0]["prompt"]) for skill in skills}
    assert asked == {"plain": [FIND], "linked": [FIND]} | {
        name: [] for name in ("by-path", "by-prompt", "written", "unsafe")
    }


UNUSED = ("error", "agent")
TRIALS = {  # the agent's command, the judge, and the result
    "runs": (RUN, verdict(), ("pass", None)),
    "wrong": (RUN, verdict("fail"), ("fail", "skill")),
    "answers": ("echo 06236", verdict(), UNUSED),
    "answers-badly": ("echo 99999", verdict("fail"), UNUSED),
    "reads": ('cat "$SKILL_DIR/scripts/run.sh"', verdict(), UNUSED),
    "asks-for-help": ('"$SKILL_DIR/scripts/run.sh" --help', verdict(), UNUSED),
    "lacks-a-key": ("echo No key.", verdict("fail", symptom="auth-failure"), ("skip", "environment")),
    "lacks-a-device": ("echo No printer.", verdict("skip"), ("skip", "case")),
}


def set_up(repo, model, names):
    for name in names:
        repo.skill(name, body=block(FIND))
    model.agent = lambda asked: steps(load(), bash(TRIALS[asked.skill][0]), relay)(asked)
    model.judge = lambda asked: TRIALS[re.search(r"(?m)^name: (.+)", asked.text)[1]][1](asked)
    return {name: TRIALS[name][2] for name in names}


def results(skills):
    return {skill["name"]: (skill["cases"][0]["status"], skill["cases"][0]["blame"]) for skill in skills}


def test_a_verdict_on_the_skill_needs_a_script_to_have_run(repo, model):
    expected = set_up(repo, model, TRIALS)
    run = repo.run("--confirm", 0)
    assert results(run.results["skills"]) == expected
    assert "ran none of the skill's scripts" in run.skills["answers"]["reason"]
    assert all(commands_in(case["prompt"]) == [FIND] for case in run.cases)

    again = repo.base / "again"
    repo.cli("grade", run.out, "--out", again)
    assert results(json.loads((again / "results.json").read_text())["skills"]) == expected


def test_the_commands_text_decides_where_scripts_cannot_be_observed(repo, model):
    expected = set_up(repo, model, ["runs", "reads"])
    run = run_unobserved(repo)
    assert results(run.results["skills"]) == expected
    assert run.skills["runs"]["scripts"][0]["ran"] is None


def test_a_baseline_needs_no_script(repo, model):
    repo.skill(body=block(FIND))
    model.agent = steps("06236")
    case = repo.run("--baseline").case
    assert (case["status"], [trial["status"] for trial in case["baseline"]]) == ("error", ["pass"])


def test_history_carries_on_when_the_prompt_gains_commands(repo, model):
    state = repo.base / "state"
    repo.skill()
    before = repo.run("--state", state).case
    repo.skill(body=block(FIND))
    after = repo.run("--state", state).case
    assert (commands_in(before["prompt"]), commands_in(after["prompt"])) == ([], [FIND])
    history = StateFolder(state).state.history_of(("skills/zipcode", "smoke", "builtin"))
    assert [past.status for past in history.past] == ["pass", "pass"]
