"""A checkout that git refuses to read."""

import pytest

from skillvigil.skills.checkout import open_checkout

ANOTHER_USERS = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1", "GIT_CONFIG_NOSYSTEM": "1"}


def test_another_users_checkout_keeps_its_commit_and_warns(repo):
    repo.skill()
    commit, env = repo.commit(), {**ANOTHER_USERS, "HOME": str(repo.base / "home")}
    run = repo.run(env=env)
    assert (run.code, run.results["run"]["commit"]) == (0, commit)
    assert f"safe.directory {repo.root}" in run.stderr

    refused = repo.run("--changed-since", "HEAD", env=env)
    assert (refused.code, "another user owns it" in refused.stderr) == (2, True)


@pytest.mark.parametrize("command", ["pack-refs --all", "checkout --detach", "worktree add ../linked"])
def test_the_commit_is_read_without_git(repo, monkeypatch, command):
    commit = repo.commit()
    repo.git(*command.split())
    monkeypatch.setenv("PATH", "")
    assert open_checkout(repo.base / "linked" if "linked" in command else repo.root).commit() == commit
