import pytest
from hypothesis import settings
from support.clis import ModelForAnyAgent
from support.emulate import Emulate
from support.github_stub import GitHubStub
from support.repo import Repo

from skillvigil.sandbox.bubblewrap import why_bwrap_unusable

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


@pytest.fixture
def model():
    server = ModelForAnyAgent()
    yield server
    server.close()


@pytest.fixture
def repo(tmp_path, model):
    return Repo(tmp_path, model)


@pytest.fixture(scope="session")
def bwrap():
    if obstacle := why_bwrap_unusable():
        pytest.skip(obstacle)


@pytest.fixture
def hub():
    stub = GitHubStub()
    yield stub
    stub.close()


@pytest.fixture(scope="session")
def emulate(tmp_path_factory):
    server = Emulate(tmp_path_factory.mktemp("emulate"))
    yield server
    server.close()
