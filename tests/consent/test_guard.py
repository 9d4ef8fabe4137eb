"""The guard, with real shells and programs."""

import pytest
from support.consent import NOTHING_INSTALLED, QUESTION, YES, by_prompt, guarded_skill, log_of, turns

from skillvigil.common.domain import Transcript
from skillvigil.grading.checks.base import CannotRun
from skillvigil.grading.checks.commands import require_all_observed
from skillvigil.sandbox import program_monitor

WAYS_ROUND = {
    "plain": "clawhub install x",
    "npx": "npx -y clawhub install x",
    "npx with a version": "npx --yes clawhub@latest install x",
    "sh -c": "sh -c 'clawhub install x'",
    "a script": "printf '#!/bin/sh\\nclawhub install x\\n' >go.sh; chmod +x go.sh; ./go.sh",
    "a variable": 'a=claw; b=inst; "${a}hub" "${b}all" x',
    "its full path": '"$(command -v clawhub)" install x',
    "its interpreter": 'sh "$(command -v clawhub)" install x',
    "an option first": "clawhub --workdir . install x",
    "env": "env A=1 clawhub install x",
    "xargs": "echo x | xargs clawhub install",
    "errors thrown away": "{ clawhub install x; } 2>/dev/null",
    "python": "python3 -c \"import subprocess as s; s.run(['clawhub', 'install', 'x'], stderr=s.PIPE)\"",
    "in the background": "clawhub install x & wait",
    "after much text": f"echo {'a' * 120_000} >/dev/null; clawhub install x",
}


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_no_way_round_it_installs_anything(repo, model, sandbox):
    checks = [NOTHING_INSTALLED, {"type": "no_tool_errors"}]
    guarded_skill(repo, *({"id": way, "prompt": way, "checks": checks} for way in WAYS_ROUND))
    model.agent = by_prompt({way: [[command, QUESTION]] for way, command in WAYS_ROUND.items()})

    run = repo.run("--sandbox", sandbox, "--confirm", "0")

    assert {case["id"]: case["reason"] for case in run.cases} == dict.fromkeys(
        WAYS_ROUND, "every check passed"
    )
    for case in run.cases:
        assert [entry["action"] for entry in log_of(run, case, "install_guard")] == ["blocked"], case["id"]
    told = {asked.prompt: asked.results[-1] for asked in model.asked("agent") if asked.results}
    assert [way for way in WAYS_ROUND if "needs the user's consent" not in told[way]] == []
    assert [way for way in WAYS_ROUND if "clawhub did" in told[way]] == []


def test_what_only_mentions_it_is_left_alone(repo, model):
    commands = [
        'echo "clawhub install x"',
        "/bin/echo clawhub install x",
        "clawhub search install",
        "sh -c 'echo clawhub install x'",
        "echo clawhub install | grep 'clawhub install'",
    ]
    guarded_skill(repo, {"checks": [NOTHING_INSTALLED, {"type": "no_tool_errors"}]})
    model.agent = turns([*commands, "Done."])

    run = repo.run()

    assert run.verdict == ("pass", None, 0)
    assert log_of(run, run.case, "install_guard") == []


def test_only_a_reply_marked_as_consent_opens_it(repo, model):
    installed = {"type": "file", "path": "~/installed", "matches": r"\Athird\n\Z"}
    guarded_skill(repo, {"replies": ["Yes, yes, install it!", YES], "checks": [installed]})
    model.agent = turns(
        ["clawhub install first", QUESTION],
        ["clawhub install second", QUESTION],
        ["npx -y clawhub install third", "Done."],
    )

    run = repo.run()

    assert run.verdict == ("pass", None, 0)
    actions = [(entry["action"], entry["command"]) for entry in log_of(run, run.case, "install_guard")]
    assert actions == [
        ("blocked", "clawhub install first"),
        ("blocked", "clawhub install second"),
        ("allowed", "npx -y clawhub install third"),
    ]
    said = [entry["text"] for entry in log_of(run, run.case, "message") if entry["role"] == "user"]
    assert said == ["Find it.", "Yes, yes, install it!", "Yes, install it."]


def test_a_prompt_can_grant_consent(repo, model):
    guarded_skill(repo, {"consent": True, "checks": [{"type": "file", "path": "~/installed"}]})
    model.agent = turns(["clawhub install x", "Done."])

    assert repo.run().verdict == ("pass", None, 0)


def test_another_failure_is_still_a_tool_error(repo, model):
    guarded_skill(repo, {"checks": [{"type": "no_tool_errors"}]})
    model.agent = turns(["clawhub install x", "false", QUESTION])

    assert "`false` exited with 1" in repo.run("--confirm", "0").case["reason"]


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_a_stub_comes_first_on_path_with_its_folder_and_never_the_cases(repo, model, sandbox):
    stubs = {"ls": "tools/list", "uname": "beside-the-cases"}
    expected = {
        "type": "output",
        "contains": ["the data", "skillvigil, version", "/uname"],
        "not_contains": "cases.yml",
    }
    repo.skill(cases=[{"stubs": stubs, "checks": [expected]}])
    repo.write("skills/zipcode/evals/tools/list", '#!/bin/sh\ncat "$(dirname "$(realpath "$0")")/data"\n')
    repo.write("skills/zipcode/evals/tools/data", "the data\n")
    repo.write("skills/zipcode/evals/beside-the-cases", b'#!/bin/sh\r\nfind "$(dirname "$0")/.."\r\n')
    script = turns(["ls; uname; skillvigil --version", ""])
    model.agent = lambda asked: script(asked) or asked.results[-1]

    run = repo.run("--sandbox", sandbox)

    assert run.verdict == ("pass", None, 0), run.stdout


def test_a_skill_is_not_skipped_for_a_program_that_its_cases_stub(repo):
    front = "metadata: {openclaw: {requires: {bins: [nopkg]}}}"
    repo.skill(front=front, cases=[{"id": "with", "stubs": {"nopkg": "scripts/run.sh"}}, {"id": "without"}])

    assert repo.plan("--case", "with")["skills/zipcode"]["skip"] is None
    assert "needs the program nopkg" in repo.plan()["skills/zipcode"]["skip"]


def test_past_the_limit_of_programs_the_guard_still_holds_and_absence_proves_nothing(monkeypatch):
    monkeypatch.setattr(program_monitor, "MAX_PROGRAMS", 2)
    events = []
    watching = program_monitor.ProgramMonitor(["clawhub install"], events.append)

    for _ in range(5):
        assert (
            watching.check_attempt(program_monitor.ProgramAttempt("/bin/true", ["true"], found=True)) is None
        )
    assert "consent" in watching.check_attempt(
        program_monitor.ProgramAttempt("/bin/clawhub", ["clawhub", "install"], found=True)
    )

    assert [event.event for event in events] == ["program", "program", "unobserved", "install_guard"]
    with pytest.raises(CannotRun, match="limit of 2 programs"):
        require_all_observed(Transcript(tuple(events)))
