"""release.yml under act. Its tests, `gh` and the upload to PyPI are stand-ins; the build and git are real."""

import shutil

import pytest
import yaml
from support.act import Act, longer
from support.repo import PROJECT, Repo

from skillvigil import __version__

JOBS = yaml.safe_load((PROJECT / ".github/workflows/release.yml").read_text())["jobs"]
TAG = f"v{__version__}"
MAJOR = TAG.partition(".")[0]
FILES = f"dist/skillvigil-{__version__}-py3-none-any.whl dist/skillvigil-{__version__}.tar.gz"


def test_a_job_that_can_write_has_one_permission_and_runs_none_of_our_code():
    writers = {name: job for name, job in JOBS.items() if "write" in job["permissions"].values()}
    assert {name: list(job["permissions"]) for name, job in writers.items()} == {
        "pypi": ["id-token"],
        "release": ["contents"],
    }
    scripts = " ".join(step.get("run", "") for job in writers.values() for step in job["steps"])
    assert not {"make", "python3", "pip"} & set(scripts.split())


@pytest.fixture
def release(clone, offline, tmp_path, model, emulate):
    """Pushes a tag. Returns what `gh` and PyPI were given, and whether the major tag came to it."""

    def push(tag=TAG, pypi=None, tests="true", released=""):
        shutil.copytree(clone.root, tmp_path / "repo")
        repo, log = Repo(tmp_path), tmp_path / "published"
        job = {"runs-on": "ubuntu-24.04", "steps": [{"run": tests}]}
        repo.write(".github/workflows/ci.yml", {"on": "workflow_call", "jobs": {"test": job}})
        step = {"shell": "bash", "run": f"{pypi} && echo pypi dist/* >> {log}"}
        upload = repo.write("../upload/action.yml", {"runs": {"using": "composite", "steps": [step]}}).parent
        gh = f'#!/bin/sh\nif [ "$2" = list ]; then printf "{released}"; else echo "gh $*" >> {log}; fi\n'
        repo.env["PATH"] = f"{repo.write('../bin/gh', gh, executable=True).parent}:{repo.env['PATH']}"
        repo.git("tag", MAJOR)
        commit = repo.commit()
        repo.git("tag", "-a", "-m", "release", tag)
        publisher = JOBS["pypi"]["steps"][-1]["uses"]
        ran = Act(repo, model, emulate, clone.root, tmp_path / "act").run(
            "push",
            {"ref": f"refs/tags/{tag}"},
            *("--workflows", ".github/workflows/release.yml", f"--local-repository={publisher}={upload}"),
            *["--var=PUBLISH_TO_PYPI=true"] * bool(pypi),
        )
        print(ran)
        return (
            log.read_text().splitlines() if log.exists() else [],
            repo.git("rev-parse", MAJOR) == commit,
            ran,
        )

    return push


RELEASED = f"gh release create {TAG} --verify-tag --generate-notes {FILES}"


@longer
@pytest.mark.parametrize(
    ("given", "published", "moved"),
    [
        ({"pypi": "true", "released": r"v0.0.9\nv99.0.0\n"}, [f"pypi {FILES}", RELEASED], True),
        ({}, [RELEASED], True),
        ({"released": rf"{MAJOR}.999.0\n"}, [RELEASED], False),
    ],
    ids=["with PyPI", "without", "a backport"],
)
def test_a_release(release, given, published, moved):
    assert release(**given)[:2] == (published, moved)


@longer
@pytest.mark.parametrize(
    ("given", "job"),
    [
        ({"tag": f"{MAJOR}.999.0"}, "build"),
        ({"tests": "false"}, "test"),
        ({"pypi": "false"}, "publish to PyPI"),
    ],
)
def test_nothing_is_released_after_a_job_fails(release, given, job):
    published, moved, ran = release(**given)
    assert (published, moved) == ([], False)
    assert [name for name, result in ran.jobs.items() if result == "failure"] == [job]
