import platform
import sys

import pytest


@pytest.fixture(autouse=True)
def observable():
    if sys.platform != "linux" or platform.machine() not in ("x86_64", "aarch64"):
        pytest.skip("programs can be observed only on Linux")
