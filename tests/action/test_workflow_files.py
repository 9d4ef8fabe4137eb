"""What can be known of action.yml and the workflows without running them."""

import re
import subprocess

import pytest
import yaml
from support.act import tool
from support.manual import BLOCKS
from support.repo import PROJECT
from support.step import ACTION

from skillvigil.init import file_templates

QA = yaml.safe_load((PROJECT / ".github/workflows/qa.yml").read_text())
CALL = QA[True]["workflow_call"]  # YAML 1.1 reads `on` as true
IN_DOCS = [block.text for block in BLOCKS if block.is_workflow]


def findings(folder):
    """Of actionlint and zizmor. Neither reads a settings file, so nothing is waived out of sight."""
    workflows = sorted(folder.glob(".github/workflows/*.yml"))
    assert workflows
    commands = (
        [tool("actionlint"), "-shellcheck", tool("shellcheck"), "-pyflakes", "", *workflows],
        [
            tool("zizmor"),
            "--offline",
            "--no-config",
            "--strict-collection",
            *workflows,
            *folder.glob("action.yml"),
        ],
    )
    runs = (subprocess.run(command, cwd=folder, capture_output=True, text=True) for command in commands)
    return [run.stdout + run.stderr for run in runs if run.returncode]


def test_our_own_are_clean():
    assert findings(PROJECT) == []


@pytest.mark.parametrize(
    "args",
    [
        ("--agent", "claude,builtin"),
        ("my: skills #1", "--hourly-probes", "--action", f"someone/else@{'1a' * 20}"),
    ],
)
def test_what_init_writes_is_clean(repo, args):
    repo.skill(at="my: skills #1/zipcode")
    repo.commit()
    assert repo.cli("init", *args).code == 0
    assert findings(repo.root) == []


def test_those_in_the_docs_are_clean(repo):
    for number, text in enumerate(IN_DOCS):
        repo.write(f".github/workflows/{number}.yml", text)
    assert findings(repo.root) == []


def test_both_checkers_can_object(repo):
    job = {"runs-on": "ubuntu-24.04", "steps": [{"run": "echo ${{ github.event.issue.title }}"}]}
    repo.write(".github/workflows/bad.yml", {"on": "issues", "jobs": {"bad": job}})
    assert len(findings(repo.root)) == 2


def test_callers_use_only_what_there_is():
    """actionlint cannot look into a workflow or an action that is elsewhere."""
    workflows = [QA, *map(yaml.safe_load, [file_templates.workflow(path="skills"), *IN_DOCS])]
    for job in (job for workflow in workflows for job in workflow["jobs"].values()):
        if "uses" in job:
            assert job["uses"] == f"{file_templates.REPOSITORY}/.github/workflows/qa.yml@{file_templates.REF}"
            assert job["with"].keys() <= CALL["inputs"].keys()
            assert job.get("secrets", {}).keys() <= CALL["secrets"].keys()
            for_pages = {"pages": "write", "id-token": "write"} if job["with"].get("pages") else {}
            for_repair = {"contents": "write"} if job["with"].get("repair") else {}
            assert job["permissions"] == QA["jobs"]["publish"]["permissions"] | for_pages | for_repair
        for step in job.get("steps", ()):
            if "skillvigil" in step.get("uses", ""):
                assert step["uses"] in (
                    "./.skillvigil/action",
                    f"{file_templates.REPOSITORY}@{file_templates.REF}",
                )
                assert step["with"].keys() <= ACTION["inputs"].keys()
    assert CALL["inputs"]["action-repository"]["default"] == file_templates.REPOSITORY
    assert CALL["inputs"]["action-ref"]["default"] == file_templates.REF


@pytest.mark.parametrize("writer", ["publish", "propose"])
def test_a_job_that_can_write_has_no_key_and_no_skill(writer):
    readers = [name for name, job in QA["jobs"].items() if job.get("permissions") == {"contents": "read"}]
    assert QA["jobs"].keys() - readers == {"publish", "propose", "pages"}
    steps = QA["jobs"][writer]["steps"]
    assert re.findall(r"secrets\.[\w-]+", str(steps)) == ["secrets.action-token"]
    assert all("repository" in step["with"] for step in steps if "checkout" in step.get("uses", ""))


def test_every_artifact_expires():
    steps = [step for job in QA["jobs"].values() for step in job["steps"]]
    uploads = [step["with"] for step in steps if "upload-artifact" in step.get("uses", "")]
    assert [upload["retention-days"] for upload in uploads] == ["${{ inputs.retention-days }}"] * 5


def test_no_job_asks_for_more_than_the_callers_of_the_first_release_grant():
    granted = {("contents", "read"), ("issues", "write"), ("pull-requests", "write")}
    assert {item for job in QA["jobs"].values() for item in job.get("permissions", {}).items()} == granted


def test_a_caller_need_not_grant_pages_and_only_githubs_action_gets_the_grant():
    """GitHub checks the permissions that a job asks for even if the job is skipped."""
    pages = QA["jobs"]["pages"]
    assert "permissions" not in QA and "permissions" not in pages
    assert not {"pages", "id-token"} & QA["jobs"]["publish"]["permissions"].keys()
    assert [step["uses"].partition("@")[0] for step in pages["steps"]] == ["actions/deploy-pages"]
    assert "secrets." not in str(pages)


@pytest.mark.parametrize(
    ("result", "has_work", "prefix", "code"),
    [
        ("success", "true", "skillvigil-1", 0),
        ("success", "false", "", 0),  # no skill, or a pull request with no key
        ("failure", "true", "skillvigil-1", 1),
        ("success", "true", "", 1),  # GitHub withheld an output
        ("success", "", "", 1),
    ],
)
def test_the_gate_is_green_only_if_the_plan_passed_and_its_work_was_published(result, has_work, prefix, code):
    gate = QA["jobs"]["publish"]["steps"][-1]
    plan = {"result": result, "outputs.has-work": has_work, "outputs.artifact-prefix": prefix}
    env = {name: plan[value.split()[1].removeprefix("needs.plan.")] for name, value in gate["env"].items()}
    ended = subprocess.run(["/bin/bash", "-ec", gate["run"]], env=env, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout.count("::error")) == (code, code)


def test_the_manual_has_the_workflow_of_init():
    assert file_templates.workflow() in IN_DOCS
