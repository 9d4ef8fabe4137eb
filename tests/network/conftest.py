import pytest


@pytest.fixture
def mocking(repo, mitmproxy):
    """A repository whose runs find mitmproxy, and so never install it."""
    repo.env["SKILLVIGIL_MITMDUMP"] = str(mitmproxy)
    return repo
