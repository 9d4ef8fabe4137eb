"""History and `--against` in the Action's step."""

import pytest
from support.act import pull_request

FINDS = [{"checks": [{"type": "output", "contains": "06236"}]}]


def test_a_pull_request_is_not_red_for_what_was_already_broken(step, repo):
    repo.skill("old", "echo 0", FINDS)
    base = repo.commit()
    repo.write("skills/old/notes.md", "An unrelated edit.")
    step.on("pull_request", pull_request(repo, "owner/skills", 7, base))

    ended = step(args="--confirm 0")

    assert (ended.code, ended.results["old"]["cases"][0]["preexisting"]) == (0, True), ended.log
    assert "already broken before this change" in ended.summary
    assert step(args="--confirm 0", against="none").code == 1


@pytest.mark.parametrize(("ref", "kept"), [("refs/heads/main", True), ("refs/heads/other", False)])
def test_only_the_default_branch_writes_history_and_the_status_page(step, repo, ref, kept):
    repo.skill(cases=FINDS)
    repo.commit()
    step.on("workflow_dispatch", {})
    step.env["GITHUB_REF"] = ref
    ran = step(command="run", state=repo.base / "shards-own")

    published = step(command="publish", run_dir=ran.outputs["run-dir"], state=repo.base / "state")

    assert published.outputs["keep-state"] == str(kept).lower(), published.log
    assert bool(published.outputs["status-dir"]) == kept
    assert repo.run("--state", repo.base / "state", "--probe", "only").case["status"] == (
        "pass" if kept else "skip"
    )
