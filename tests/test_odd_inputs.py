"""Streams, numbers and names that nobody meant to give."""

import os
import sys

import pytest
from support.model import Http, bash, steps


def test_a_closed_pipe_leaves_the_exit_code_alone(repo):
    repo.skill()
    repo.settings(defaults={"skip": "not today"}, skills={"misspelt": None})
    reader, writer = os.pipe()
    os.close(reader)
    process = repo.start("run", "--out", repo.base / "out", stdout=writer, stderr=writer)
    os.close(writer)
    assert process.wait() == 0
    assert (repo.base / "out/results.json").exists()


def test_a_timeout_that_is_not_a_number_is_wrong_usage(repo):
    repo.skill()
    run = repo.run("--timeout", "nan")
    assert (run.code, run.stderr) == (2, "Error: --timeout: should be a number of seconds\n")


@pytest.mark.parametrize(
    "reply",
    [
        Http(429, headers={"Retry-After": "nan"}),
        Http(200, '{"choices": [{"message": {"content": "OK"}}], "usage": {"prompt_tokens": 1e999}}'),
    ],
)
def test_a_provider_that_sends_no_real_number(repo, model, reply):
    repo.skill()
    repo.settings(retries=1)
    model.agent = reply
    assert repo.run().verdict == ("error", "agent", 3)
    first, second = model.asked("agent")
    assert second.at - first.at > 0.3


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_folders_whose_names_are_not_utf8_stay_apart(repo):
    for name in (b"caf\xe9", b"caf\xe8"):
        repo.skill(at=f"skills/{os.fsdecode(name)}")
    assert list(repo.plan()) == [r"skills/caf\xe8", r"skills/caf\xe9"]


def test_a_change_behind_a_link_counts_as_a_change_to_the_skill(repo):
    repo.skill("plain")
    repo.write("common/scripts/run.sh", "echo 06236")
    (repo.skill("linked", script=None) / "scripts").symlink_to("../../common/scripts")
    base = repo.commit()
    repo.write("common/scripts/run.sh", "exit 1")
    assert list(repo.plan("--changed-since", base)) == ["skills/linked"]


def test_a_linked_script_that_crashes_is_not_covered_up(repo, model):
    repo.write("common/scripts/run.sh", "#!/bin/sh\nexit 1", executable=True)
    (repo.skill(script=None) / "scripts").symlink_to("../../common/scripts")
    model.agent = steps(bash("$SKILL_DIR/scripts/run.sh"), "The code is 06236.")
    assert repo.run("--confirm", 0).verdict == ("fail", "skill", 1)


def test_a_fault_in_json_with_an_escaped_emoji_has_its_line(repo):
    repo.skill()
    repo.write("skills/zipcode/evals/evals.json", '[\n{"prompt": "\\ud83d\\ude00"},\n{"id": "bad"}\n]')
    assert "evals.json:3:" in repo.plan()["skills/zipcode"]["cases"][1]["problem"]


def test_a_scripts_link_out_of_the_repository_is_not_searched(repo, model):
    (repo.skill(script=None) / "scripts").symlink_to(repo.write("../elsewhere/private.sh", "").parent)
    model.agent = "Done."
    assert "private.sh" not in repo.run().everything_written()
