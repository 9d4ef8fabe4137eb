"""What a trial has, and what it cannot reach."""

import base64
import os
import re
import uuid
from unittest.mock import Mock
from urllib.parse import quote

import pytest
from support.machine import ANY, both_kinds, outputs
from support.model import bash, load, relay, steps
from support.repo import KEY, Repo, processes_with

from skillvigil.sandbox.file_trees import remove_tree


def test_the_key_is_in_no_environment_that_a_trial_can_read(repo, model, bwrap):
    repo.skill(cases=ANY)
    # Reversed, so that masking cannot hide a leak from this test.
    look = "(env; cat /proc/*/environ /proc/*/cmdline) | tr '\\0' '\\n' | rev"
    model.agent = steps(bash(look), "Done.")
    with repo.start(
        "run", "--out", repo.base / "out", env={"GITHUB_TOKEN": "ghs_token123", "OTHER": "x"}
    ) as run:
        run.communicate()
    seen = model.asked("agent")[-1].results[0][::-1]
    assert "SKILL_DIR=" in seen
    assert not re.search(f"{KEY}|ghs_token123|OTHER=|OPENAI", seen)


def test_criteria_history_and_keys_of_the_checkout_are_out_of_sight(repo, model, bwrap):
    repo.skill(cases=[{"expect": "RUBRIC"}])
    repo.skill("other", cases=[{"expect": "RUBRIC"}])
    repo.write(".env", "OPENAI_API_KEY=RUBRIC")
    repo.write("ci/other.conf", "RUBRIC")
    repo.write("notes.md", "RUBRIC is what to look for")
    (repo.root / "skills/zipcode/peek").symlink_to(repo.root / "skills/zipcode/evals")
    repo.settings(skills={"other": {"home_files": {"x": "ci/other.conf"}}})
    repo.commit()
    found, outside = outputs(
        repo,
        model,
        "grep -Rls RUBRIC /trial /tmp; find /trial -name .git",
        f"ls -d {repo.root}/skills {repo.base}/run-1/plan.json 2>/dev/null; true",
        args=("--skill", "zipcode"),
    )
    assert found == "/trial/repo/notes.md"
    assert outside == "[no output]"


@both_kinds
@pytest.mark.parametrize("workspace", ["empty", "skill", "repo"])
def test_nothing_written_reaches_the_checkout_or_another_trial(repo, model, sandbox, workspace):
    repo.skill(cases=ANY * 2)
    repo.settings(defaults={"workspace": workspace})
    repo.commit()
    places = "./mark ~/mark $TMPDIR/mark $SKILL_DIR/mark"
    write = f"ls {places} 2>/dev/null | wc -l; touch {places} && echo broken >> $SKILL_DIR/scripts/run.sh"
    model.agent = steps(bash(write + " && wc -l < $SKILL_DIR/scripts/run.sh"), "Done.")
    assert repo.run("--sandbox", sandbox, "--parallel", 1).code == 0
    assert [r.results[0].split() for r in model.asked("agent") if r.results] == [["0", "3"], ["0", "3"]]
    assert repo.git("status", "--porcelain") == ""


def test_the_sandbox_refuses_writes_elsewhere(repo, model, bwrap):
    repo.skill(cases=ANY)
    repo.write("shared/terms.md", "terms")
    repo.commit()
    targets = [f"{repo.root}/skills/new", "$SKILL_DIR/../../shared/terms.md", "/usr/new", "/etc/new", "/new"]
    (written,) = outputs(
        repo, model, f"for f in {' '.join(targets)}; do (echo x > $f) 2>/dev/null && echo $f; done; :"
    )
    assert written == "[no output]"
    assert repo.git("status", "--porcelain") == ""


@both_kinds
def test_background_processes_last_for_the_trial_and_no_longer(repo, model, sandbox):
    repo.skill(cases=ANY)
    mark = f"600.{uuid.uuid4().int % 10**9}"
    detach = f'python3 -c \'import os; os.fork() or (os.setsid(), os.execlp("sleep", "sleep", "{mark}"))\''
    _, alive = outputs(
        repo,
        model,
        f"sleep {mark} & echo $! > $TMPDIR/pid; " + (detach if os.uname().sysname == "Linux" else ":"),
        "kill -0 $(cat $TMPDIR/pid) && echo alive",
        args=("--sandbox", sandbox),
    )
    assert alive == "alive"
    assert processes_with(mark) == []


@both_kinds
def test_paths_resolve_as_in_the_checkout(repo, model, sandbox):
    repo.skill(cases=[{"files": ["fixtures/", "notes.txt"], **ANY[0]}], body="Read ../shared/terms.md")
    repo.write("skills/shared/terms.md", "the terms")
    repo.write("skills/zipcode/evals/fixtures/deep/a.csv", "a,b")
    repo.write("skills/zipcode/notes.txt", "notes")
    commands = (
        "cat $SKILL_DIR/../shared/terms.md",
        "$SKILL_DIR/scripts/run.sh",
        "cat fixtures/deep/a.csv notes.txt",
    )
    for path in (".", "skills/zipcode"):
        assert outputs(repo, model, *commands, args=(path, "--sandbox", sandbox)) == [
            "the terms",
            "06236",
            "a,bnotes",
        ]


@both_kinds
def test_loading_a_skill_or_a_sibling_names_its_folder(repo, model, sandbox):
    repo.skill(cases=ANY, body="SECRET-BODY. See `helper` and `pays`.")
    repo.skill("helper", script="echo helped", at="plugins/x/skills/helper")
    repo.skill("zipcode", body="A NAMESAKE", at="plugins/x/skills/zipcode")
    repo.skill("pays", body="SPENDS MONEY")
    repo.settings(skills={"pays": {"skip": "it pays"}})

    def run_it(asked):
        return bash(re.search(r"Folder: (\S+)", asked.results[-1])[1] + "/scripts/run.sh")

    model.agent = steps(load(), run_it, load("helper"), run_it, load("pays"), "Done.")
    assert repo.run("--skill", "skills/zipcode", "--sandbox", sandbox).code == 0
    first, *_, last = model.asked("agent")
    assert "- helper: Finds a helper." in first.text
    assert "SECRET-BODY" not in first.text
    assert "SECRET-BODY" in last.results[0]
    assert [last.results[1], last.results[3]] == ["06236\n", "helped\n"]
    assert "no skill named 'pays'" in last.results[4]


@both_kinds
def test_setup_runs_once_on_a_copy_with_no_keys(repo, model, sandbox):
    repo.skill(cases=ANY * 2, front="metadata: {openclaw: {requires: {bins: [made-tool]}}}")
    repo.skill("lacking", front="metadata: {openclaw: {requires: {bins: [never-made]}}}")
    make_tool = "mkdir -p ~/.local/bin; cd ~/.local/bin; echo 'echo made' > made-tool; chmod +x made-tool"
    setup = ['echo "built${OPENAI_API_KEY}${ZIP_KEY}" >> built.txt', make_tool]
    repo.settings(setup=setup, defaults={"workspace": "repo", "env": {"optional": ["ZIP_KEY"]}})
    model.agent = steps(bash("cat built.txt; made-tool"), "Done.")
    run = repo.run("--sandbox", sandbox, env={"ZIP_KEY": "abc"})
    assert [case["status"] for case in run.cases] == ["skip", "pass", "pass"]
    assert [r.results for r in model.asked("agent") if r.results] == [["built\nmade\n"]] * 2
    assert not (repo.root / "built.txt").exists()


def test_a_skill_gets_the_variables_that_the_maintainer_allows(repo, model):
    repo.skill(cases=ANY)
    repo.skill("greedy", front="metadata: {clawdbot: {requires: {env: [AWS_SECRET]}}}")
    repo.skill("wants-key")
    env = {
        "required": ["A"],
        "optional": ["B", "UNSET", "GITHUB_TOKEN", "ALIAS"],
        "set": {"LANG": "ko_KR.UTF-8"},
    }
    repo.settings(skills={"zipcode": {"env": env}, "wants-key": {"env": {"required": ["OPENAI_API_KEY"]}}})
    model.agent = steps(bash('echo "$A|$B|$LANG|$AWS_SECRET|$GITHUB_TOKEN|$ALIAS"'), "Done.")
    run = repo.run(env={"A": "1", "B": "2", "AWS_SECRET": "3", "GITHUB_TOKEN": "4", "ALIAS": KEY})
    assert model.asked("agent")[-1].results[0].endswith("1|2|ko_KR.UTF-8|||\n")
    assert "allow it under `env.required`" in run.skills["greedy"]["reason"]
    assert "a key of the run itself" in run.skills["wants-key"]["reason"]


def test_secrets_are_masked_in_every_form_before_anything_is_cut(repo, model):
    secret, password = "zip/key+" + "s3cr3t" * 14, "hunter2-password"
    repo.skill(cases=[{"expect": "It works."}])
    repo.write("ci/zip.conf", f"[auth]\npassword = {password}\n")
    env = {"required": ["ZIP_KEY"], "set": {"REGION": "ap-northeast-2"}}
    repo.settings(skills={"zipcode": {"env": env, "home_files": {".config/zip": "ci/zip.conf"}}})
    forms = (
        "echo $ZIP_KEY $REGION; cat ~/.config/zip; for p in '' a ab; do printf %s $p$ZIP_KEY | base64; done; "
        "python3 -c 'import os, urllib.parse as u; print(u.quote_plus(os.environ[\"ZIP_KEY\"]))'"
    )
    model.agent = steps(bash(forms), bash("yes $ZIP_KEY | head -c 3000000 | sed '$d'"), relay)

    run = repo.run(env={"ZIP_KEY": secret})

    everything = run.everything_written() + "".join(request.text for request in model.requests)
    assert "*** ap-northeast-2" in everything
    assert "password = ***" in everything
    encoded = [base64.b64encode(f"{pad}{secret}".encode()).decode()[16:32] for pad in ("", "a", "ab")]
    for form in (secret[:7], "s3cr3t", password, quote(secret, safe="")[:12], *encoded):
        assert form not in everything


def test_endless_output_is_cut_and_a_long_command_runs(repo, model):
    repo.skill(cases=ANY)
    flood, long = outputs(
        repo, model, "echo first; yes | head -c 30000000; echo last", f"echo {'x' * 200_000} | wc -c"
    )
    assert re.fullmatch(r"first\n[y\n]+\[\.\.\. [\d,]+ bytes cut \.\.\.\][y\n]+last", flood)
    assert len(flood) <= 32 * 1024
    assert long == "200001"
    (log,) = repo.base.glob("run-1/trials/*/run-log.jsonl")
    assert log.stat().st_size < 3 * 1024**2


def test_a_trial_that_kills_everything_it_can_still_ends_well(repo, model, bwrap):
    repo.skill(cases=ANY)
    assert outputs(repo, model, '[ "$PPID" = 1 ] && kill -9 1 -1; echo survived', "echo next")[1] == "next"


def test_a_listed_folder_keeps_its_secrets_wherever_the_repository_is(tmp_path, model):
    (tmp_path / "evals").mkdir()
    repo = Repo(tmp_path / "evals", model)
    repo.skill(cases=[{"files": ["../../../app"], "checks": [{"type": "output", "contains": "[main.py]"}]}])
    for name in (".env", "main.py", "login.conf"):
        repo.write(f"app/{name}", "text")
    repo.skill("other")
    repo.settings(skills={"other": {"home_files": {".login": "app/login.conf"}}})
    repo.commit()
    model.agent = steps(bash('echo "[$(ls -A app)]"'), relay)
    assert repo.run("--skill", "zipcode").verdict == ("pass", None, 0)


def test_removing_a_stubborn_copy_leaves_the_checkouts_files_as_they_were(tmp_path, monkeypatch):
    original, copy = tmp_path / "original", tmp_path / "copy"
    original.touch(0o444)
    (copy / "locked/inner").mkdir(parents=True)
    (copy / "locked/inner/shared").hardlink_to(original)
    for folder in ("locked/inner", "locked"):
        (copy / folder).chmod(0)
    monkeypatch.setattr("shutil.rmtree", Mock(side_effect=PermissionError))  # as for anyone but root
    remove_tree(copy)
    assert (copy.exists(), original.stat().st_mode & 0o777) == (False, 0o444)
