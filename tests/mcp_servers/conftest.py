import pytest
from support.mcp_server import Remote


@pytest.fixture
def remote():
    with Remote() as server:
        yield server
        server.shutdown()
