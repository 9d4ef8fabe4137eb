import os
import shutil
import subprocess

import pytest
from support.act import WHEELS
from support.repo import PROJECT, Repo


@pytest.fixture(scope="session")
def offline():
    """An environment in which pip sees the local wheels and no index."""
    if not (WHEELS / ".complete").exists():
        pytest.skip("the wheels are missing: make .tools/wheels/.complete")
    pip = {"CONFIG_FILE": os.devnull, "NO_INDEX": "1", "FIND_LINKS": WHEELS.resolve().as_uri()}
    pip |= {"DISABLE_PIP_VERSION_CHECK": "1", "COMPILE": "0", "NO_CACHE_DIR": "1"}
    return {"PATH": os.environ["PATH"], "HOME": os.environ["HOME"]} | {f"PIP_{k}": v for k, v in pip.items()}


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """The working tree as a repository of its own, so that work not yet committed is tested too."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    listed = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True)
    if listed.returncode:
        pytest.skip("this is not a git checkout")
    copy = Repo(tmp_path_factory.mktemp("a clone"))
    for name in filter(lambda name: (PROJECT / name).is_file(), listed.stdout.split("\0")):
        (copy.root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(PROJECT / name, copy.root / name)
    copy.commit()
    return copy
