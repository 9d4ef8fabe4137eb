import pytest
from limits.capped import MIB, Capped
from limits.disks import SmallDisk


@pytest.fixture
def repo(tmp_path, model):
    return Capped(tmp_path, model)


@pytest.fixture
def disk(repo):
    try:
        repo.disk = SmallDisk(repo.base / "disk", 16 * MIB)
    except OSError as error:
        pytest.skip(f"no small disk can be mounted: {error}")
    yield repo.disk
    repo.disk.close()
