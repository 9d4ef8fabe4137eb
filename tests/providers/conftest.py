import pytest


@pytest.fixture
def serve(repo):
    """Starts a provider's stand-in, and makes it the only endpoint that the repository knows."""
    started = []

    def start(kind, **settings):
        started.append(provider := kind())
        repo.env.pop("OPENAI_BASE_URL", None)
        repo.settings(**provider.settings() | settings)
        return provider

    yield start
    for provider in started:
        provider.close()
