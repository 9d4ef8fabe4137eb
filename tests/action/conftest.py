import os

import pytest
from support.act import Act, published
from support.emulate import Emulate
from support.step import ActionStep


@pytest.fixture(scope="session")
def github(tmp_path_factory):
    server = Emulate(tmp_path_factory.mktemp("emulate"))
    yield server
    server.close()


@pytest.fixture(scope="session")
def product(tmp_path_factory):
    return published(tmp_path_factory.mktemp("product"))


@pytest.fixture
def act(repo, model, github, product, tmp_path_factory):
    # One tool cache for all of pytest's workers, so that the Action installs itself once.
    base = tmp_path_factory.getbasetemp()
    return Act(
        repo, model, github, product, (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "act"
    )


@pytest.fixture
def step(repo):
    return ActionStep(repo)
