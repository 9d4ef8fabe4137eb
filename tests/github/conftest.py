import itertools

import pytest
from support.github_stub import REPO
from support.repo import Repo
from support.results import record

from skillvigil.records.codec import encode


@pytest.fixture
def summary(tmp_path):
    return tmp_path / "step-summary.md"


@pytest.fixture
def publish(tmp_path, hub, summary):
    """Publishes made-up results through the CLI. Each run is later than the last, or at `minute`."""
    minutes = itertools.count(1)
    repo = Repo(tmp_path)

    def publish(skills, *flags, write=True, code=0, env=None, **run):
        folder = tmp_path / "run"
        folder.mkdir(exist_ok=True)
        (folder / "results.json").write_bytes(encode(record(skills, **{"minute": next(minutes)} | run)))
        summary.write_text("")
        hub.requests.clear()
        env = hub.env | {"GITHUB_STEP_SUMMARY": str(summary)} | (env or {})
        result = repo.cli("publish", folder, "--repo", REPO, *flags, *["--create-issues"] * write, env=env)
        assert result.code == code, result.stdout + result.stderr
        return result

    return publish
