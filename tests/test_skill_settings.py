"""A skill's own `requires`, `setup` and `env.from`, a case's `safe`, and the skills that a case expects."""

import json

import pytest
from support.machine import ANY, both_kinds, outputs
from support.model import bash, relay, steps
from support.repo import KEY

WORKS = [{"checks": [{"type": "output", "contains": "it works"}]}]


def installing(name, says="it works"):
    return f"mkdir -p ~/.local/bin; cd ~/.local/bin; echo 'echo {says}' > {name}; chmod +x {name}"


def statuses(run):
    return {
        name: (skill["cases"][0]["status"], skill["cases"][0]["blame"]) for name, skill in run.skills.items()
    }


def test_a_required_program_is_looked_for_again_after_setup(repo, model):
    for name in ("present", "absent", "installed", "still-absent"):
        repo.skill(name, cases=ANY)
    repo.settings(
        defaults={"requires": {"bins": "sh"}},
        skills={
            "*absent": {"requires": {"bins": ["made"]}},
            "installed": {"requires": {"bins": ["made"]}, "setup": installing("made")},
            "still-absent": {"requires": {"bins": ["sh"]}, "setup": "true"},
        },
    )
    model.agent = steps("Done.")
    run = repo.run()
    assert [skill["status"] for skill in run.skills.values()] == ["skip", "pass", "pass", "skip"]
    assert "needs the program made" in run.skills["still-absent"]["reason"]


@both_kinds
@pytest.mark.parametrize("workspace", ["empty", "repo"])
def test_a_skills_setup_runs_once_in_its_folder_and_for_it_alone(repo, model, sandbox, workspace):
    for name in ("one", "two"):
        repo.skill(name, cases=ANY * 2)
    env = {"set": {"FIXED": "fixed"}, "optional": ["ZIP_KEY"]}
    repo.settings(
        defaults={"workspace": workspace, "env": env, "setup": "echo $FIXED$ZIP_KEY >> SKILL.md"},
        skills={name: {"setup": installing(f"only-{name}", name)} for name in ("one", "two")},
    )
    repo.commit()
    look = (
        "tail -2 $SKILL_DIR/SKILL.md; echo more >> $SKILL_DIR/SKILL.md; (only-one; only-two; :) 2>/dev/null"
    )
    model.agent = steps(bash(look), "Done.")
    assert repo.run("--sandbox", sandbox, env={"ZIP_KEY": "abc"}).code == 0
    seen = sorted(asked.results[0] for asked in model.asked("agent") if asked.results)
    assert seen == [f"Run scripts/run.sh.\nfixed\n{name}\n" for name in ("one", "one", "two", "two")]
    assert repo.git("status", "--porcelain") == ""


def test_a_failed_setup_is_that_skills_error_alone(repo, model):
    setups = {
        "broken": "echo no such package; exit 7",
        "slow": "sleep 600",
        "sound": "true",
        "skipped": "false",
    }
    for name in setups:
        repo.skill(name, cases=ANY)
    skills = {name: {"setup": setup, "skip": name == "skipped"} for name, setup in setups.items()}
    repo.settings(setup_timeout=3, skills=skills)
    model.agent = steps("Done.")
    run = repo.run()
    assert statuses(run) == {
        "broken": ("error", "environment"),
        "skipped": ("skip", None),
        "slow": ("error", "environment"),
        "sound": ("pass", None),
    }
    assert "exited with 7: no such package" in run.skills["broken"]["reason"]
    assert "took more than 3 s" in run.skills["slow"]["reason"]
    assert "setup of skipped" not in run.stdout + run.stderr
    assert "setup of sound" in run.stdout + run.stderr
    assert len(model.asked("agent")) == 1


@both_kinds
@pytest.mark.parametrize("at", ["skills/checker", "skills/zipcode/evals/checker"])
def test_a_test_skill_gets_its_own_setup(repo, model, sandbox, at):
    repo.skill(cases=[{"checks": [{"type": "skill_eval", "skill": "checker"}]}])
    repo.skill("checker", at=at, script=None)
    verify = '#!/bin/bash\nmade && shared && cat "$SKILL_DIR/built" > "$DIFFS_FILE"'
    repo.write(f"{at}/scripts/verify", verify, executable=True)
    checker = {"setup": ["echo 'diffs: []' > built", installing("made")], "requires": {"bins": "made"}}
    repo.settings(setup=installing("shared"), skills={"checker": checker})
    assert outputs(repo, model, "command -v made || echo unseen", args=("--sandbox", sandbox)) == ["unseen"]

    repo.settings(skills={"checker": {"setup": "false"}})
    model.requests.clear()
    assert repo.run("--sandbox", sandbox).verdict[:2] == ("error", "environment")
    assert not model.asked("agent")


def test_a_baseline_and_an_earlier_commit_get_the_skills_setup(repo, model):
    repo.skill(cases=WORKS)
    repo.write("skills/zipcode/tool", "echo it works", executable=True)
    repo.settings(skills={"zipcode": {"setup": "mkdir -p ~/.local/bin; cp tool ~/.local/bin"}})
    repo.commit()
    repo.write("skills/zipcode/tool", "echo it is broken", executable=True)
    model.agent = steps(bash('cd "$SKILL_DIR"; tool'), relay)
    repo.run("--baseline", "--against", "HEAD", "--confirm", 0)
    seen = [asked.results[0] for asked in model.asked("agent") if asked.results]
    assert seen == ["it is broken\n", "it is broken\n", "it works\n"]


def test_a_probe_has_the_setup_and_is_void_when_that_changes(repo, model):
    repo.skill(cases=WORKS, script="made")
    repo.settings(skills={"zipcode": {"setup": installing("made")}})
    model.agent = steps(bash("$SKILL_DIR/scripts/run.sh"), relay)
    state = ("--state", repo.base / "state")
    assert repo.run(*state).code == 0
    assert repo.run(*state, "--probe", "only").case["status"] == "pass"
    repo.settings(skills={"zipcode": {"setup": [installing("made"), "true"]}})
    assert "have changed" in repo.run(*state, "--probe", "only").case["reason"]


def test_a_skill_that_uses_no_new_setting_keeps_the_fingerprint_of_its_stored_probe(repo, model):
    repo.skill(cases=ANY)
    repo.settings(setup="true", skills={"zipcode": {"env": {"set": {"A": "b"}}}})
    model.agent = steps(bash("$SKILL_DIR/scripts/run.sh"), relay)
    repo.run("--state", repo.base / "state")
    stored = "".join(file.read_text() for file in (repo.base / "state").rglob("*.json"))
    assert "871494c754b0e7da" in stored  # as commit 783ba2a wrote it


def test_audit_runs_the_skills_setup(repo, model):
    repo.skill(cases=WORKS, script="made")
    repo.settings(skills={"zipcode": {"setup": installing("made")}})
    model.agent = steps(bash("$SKILL_DIR/scripts/run.sh"), relay)
    result = repo.cli("audit")
    assert "no case passes" not in result.stdout
    assert "it works\n" in [asked.results[0] for asked in model.asked("agent") if asked.results]


def test_from_gives_a_skill_its_own_key_under_a_name_of_ours(repo, model):
    own, ours = "skills-own-token-12345", "ghs_the-runs-token-678"
    repo.skill(cases=ANY, front="metadata: {requires: {env: [GH_TOKEN]}}")
    repo.settings(
        defaults={"env": {"from": {"GH_TOKEN": "SKILL_GH_TOKEN"}}},
        skills={"zip*": {"env": {"from": {"OPENAI_API_KEY": "SKILL_GH_TOKEN"}}}},
    )
    model.agent = steps(bash('echo "$GH_TOKEN $OPENAI_API_KEY$SKILL_GH_TOKEN"; rev <<< $GH_TOKEN'), relay)
    run = repo.run(env={"GH_TOKEN": ours, "SKILL_GH_TOKEN": own})
    assert model.asked("agent")[-1].results == [f"*** ***\n{own[::-1]}\n"]
    assert own not in run.everything_written()


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("OPENAI_API_KEY", "a key of the run itself"),
        ("GITHUB_TOKEN", "a key of the run itself"),
        ("COPY", "a key of the run itself"),
        ("HEADER", "a key of the run itself"),
        ("UNSET", "needs TOKEN from the variable UNSET, which is not set"),
    ],
)
def test_from_never_hands_over_a_key_of_the_run(repo, source, why):
    repo.skill(cases=ANY)
    repo.settings(skills={"zipcode": {"env": {"from": {"TOKEN": source}}}})
    env = {"GITHUB_TOKEN": "ghs_token123", "COPY": "ghs_token123", "HEADER": f"Bearer {KEY}"}
    assert why in repo.plan(env=env)["skills/zipcode"]["skip"]


def test_safe_lifts_a_skip_for_side_effects_for_that_case_alone(repo, model):
    cases = [{"id": "search", "safe": True, **ANY[0]}, {"id": "pay", **ANY[0]}]
    for name in ("books", "logs-in"):
        repo.skill(name, cases=cases)
    repo.skill("sibling", cases=ANY)
    repo.settings(skills={"books": {"side_effects": True}, "logs-in": {"side_effects": True, "login": True}})
    model.agent = steps("Done.")
    run = repo.run("--parallel", 1)
    assert [case["status"] for case in run.cases] == ["pass", "skip", "skip", "skip", "pass"]
    assert ["- books:" in asked.text for asked in model.asked("agent")] == [True, False]
    assert ["skip" in case for case in repo.plan()["skills/books"]["cases"]] == [False, True]
    assert "side effects" in repo.plan("--case", "pay")["skills/books"]["skip"]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"requires": {"bins": ["a, b"]}}, "one program's name"),
        ({"requires": {"bin": ["a"]}}, "did you mean 'bins'"),
        ({"env": {"from": {"A": "$B"}}}, "not the name of a variable"),
        ({"env": {"sources": {"A": "B"}}}, "unknown key 'sources'"),
    ],
)
def test_a_mistake_in_the_settings_is_named(repo, entry, cause):
    repo.skill()
    repo.settings(skills={"zipcode": entry})
    result = repo.cli("plan")
    assert result.code == 2
    assert "skillvigil.yml:" in result.stderr
    assert cause in result.stderr


def expecting(repo, name):
    repo.skill()
    repo.write(
        "skills/zipcode/evals/evals.json", json.dumps([{"prompt": "Find it.", "expected_skill": name}])
    )


def test_a_case_that_expects_the_skills_former_name_starts_no_agent(repo, model):
    expecting(repo, "zip-codes")
    run = repo.run()
    assert run.verdict[:2] == ("error", "case")
    assert "evals.json" in run.case["reason"]
    assert "does not have; did you mean 'zipcode'?" in run.case["reason"]
    assert not model.asked("agent")


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("weather", None),
        ("skills/weather", None),
        ("pays", "which is skipped"),
        ("manual", "which no agent may pick by itself"),
        ("far", "which is outside PATH, at more/far"),
        ("xyz", "which the repository does not have; this skill is named 'zipcode'"),
    ],
)
def test_why_an_expected_skill_cannot_be_had(repo, name, problem):
    expecting(repo, name)
    repo.skill("weather")
    repo.skill("pays")
    repo.skill("manual", front="disable-model-invocation: true")
    repo.skill("far", at="more/far")
    repo.settings(skills={"pays": {"side_effects": True}})
    repo.commit()
    (case,) = repo.plan("skills")["skills/zipcode"]["cases"]
    assert case["problem"].endswith(problem) if problem else case["problem"] is None


def test_a_skill_that_the_case_brings_or_forbids_need_not_be_in_the_repository(repo):
    brought = {"files": ["vendor"], "checks": [{"type": "skill_used", "skill": "other"}]}
    repo.skill(cases=[brought, {"checks": [{"type": "skill_not_used", "skill": "other"}]}])
    repo.write("skills/zipcode/evals/vendor/other/SKILL.md", "Text.")
    assert [case["problem"] for case in repo.plan()["skills/zipcode"]["cases"]] == [None, None]


def test_the_author_of_a_repair_has_the_skills_setup_and_its_files_are_not_in_the_patch(repo, model):
    repo.skill(cases=WORKS, script="mad")
    repo.settings(skills={"zipcode": {"setup": ["touch built", installing("made")]}})
    repo.commit()
    model.agent = steps(bash("$SKILL_DIR/scripts/run.sh"), relay)
    model.author = steps(bash("test -e built && made && sed -i s/mad/made/ scripts/run.sh"), "Edited.")
    assert repo.cli("repair", "zipcode", "--out", repo.base / "out", "--confirm", 0).code == 0
    assert (
        repo.git("apply", "--numstat", repo.base / "out/repair.patch")
        == "1\t1\tskills/zipcode/scripts/run.sh"
    )
