import pytest
from support.act import Act, published
from support.step import ActionStep


@pytest.fixture(scope="session")
def product(tmp_path_factory):
    return published(tmp_path_factory.mktemp("product"))


@pytest.fixture
def act(repo, model, emulate, product, tmp_path_factory, worker_id):
    # One tool cache for all of pytest's workers, so that the Action installs itself once.
    base = tmp_path_factory.getbasetemp()
    return Act(repo, model, emulate, product, (base.parent if worker_id != "master" else base) / "act")


@pytest.fixture
def step(repo):
    return ActionStep(repo)
