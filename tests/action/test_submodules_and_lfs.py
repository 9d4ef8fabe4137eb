"""Skills and files that a plain checkout lacks."""

import pytest
import yaml
from support.act import longer, tool
from support.repo import KEY, Repo

from skillvigil.init.file_templates import WORKFLOW

FINDS = [{"id": "finds", "checks": [{"type": "output", "contains": "06236"}]}]


@pytest.fixture
def vendor(repo):
    """A submodule with two skills, committed in the repository."""
    (repo.base / "upstream").mkdir()
    upstream = Repo(repo.base / "upstream")
    for name in ("zipcode", "weather"):
        upstream.skill(name, cases=FINDS)
    upstream.commit()
    repo.commit()
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", upstream.root.as_uri(), "vendor")
    repo.commit()
    upstream.root = repo.root / "vendor"
    return upstream


def forget_history(vendor):
    """Leaves only the newest commit, as a shallow clone does."""
    vendor.git("checkout", "-q", "--orphan", "newest")
    vendor.commit()
    for ref in vendor.git("for-each-ref", "--format=%(refname)").split():
        if ref != "refs/heads/newest":
            vendor.git("update-ref", "--no-deref", "-d", ref)
    vendor.git("reflog", "expire", "--expire=now", "--all")
    vendor.git("gc", "-q", "--prune=now")


@pytest.mark.parametrize(
    ("is_shallow", "tested"), [(False, {"zipcode"}), pytest.param(True, {"zipcode", "weather"}, marks=longer)]
)
def test_a_submodules_new_failure_is_tested_and_is_not_taken_for_an_old_one(repo, vendor, is_shallow, tested):
    vendor.skill("zipcode", "exit 1", FINDS)
    vendor.commit()
    if is_shallow:
        forget_history(vendor)
    repo.commit()

    run = repo.run("--changed-since", "HEAD~1", "--against", "HEAD~1", "--confirm", 0)

    assert (run.skills.keys(), run.skills["zipcode"]["status"], run.code) == (tested, "fail", 1)
    assert ("the earlier files of the submodule vendor" in run.stdout) == is_shallow


@longer
def test_a_deleted_submodule_excuses_nothing(repo, vendor):
    repo.skill("user", 'cat "$SKILL_DIR/../../vendor/skills/zipcode/scripts/run.sh"', FINDS)
    repo.commit()
    repo.git("rm", "-q", "vendor")
    repo.commit()
    assert repo.run("--against", "HEAD~1", "--confirm", 0).verdict == ("fail", "skill", 1)


@longer
def test_the_workflow_checks_out_submodules_and_lfs_files_on_request(act, repo, vendor, product):
    lfs = tool("git-lfs")
    repo.env["PATH"] = f"{lfs.parent}:{repo.env['PATH']}"
    for name, value in {"clean": f"{lfs} clean -- %f", "smudge": f"{lfs} smudge -- %f"}.items():
        repo.git("config", f"filter.lfs.{name}", value)
    repo.write(".gitattributes", "*.csv filter=lfs\n")
    repo.skill("table", "cat codes.csv", [{**FINDS[0], "files": ["codes.csv"]}])
    repo.write("skills/table/evals/codes.csv", "06236\n")
    assert repo.cli("init").code == 0
    repo.commit()
    assert "git-lfs" in repo.git("show", "HEAD:skills/table/evals/codes.csv")

    plain = act.run("schedule")

    assert plain.jobs == {"plan": "success", "run (table)": "failure", "publish": "failure"}, plain
    assert "set `lfs: true`" in plain.log

    workflow = yaml.safe_load((repo.root / WORKFLOW).read_text())
    workflow["on"] = workflow.pop(True)
    workflow["jobs"]["qa"]["with"] |= {"submodules": True, "lfs": True, "shards": 1}
    workflow["jobs"]["qa"]["secrets"] |= {
        name: f"${{{{ secrets.{name[0]} }}}}" for name in ("checkout-token", "action-token")
    }
    repo.write(WORKFLOW, workflow)
    repo.commit()
    repo.write(".git/private-token", "token-of-the-skills")
    (private := product / ".git/private-token").write_text("token-of-the-copy")
    try:
        whole = act.run(
            "schedule", secrets={"OPENAI_API_KEY": KEY, "c": "token-of-the-skills", "a": "token-of-the-copy"}
        )
    finally:
        private.unlink()

    assert list(whole.jobs.values()) == ["success"] * 3, whole
    assert "3 pass" in whole.summary
