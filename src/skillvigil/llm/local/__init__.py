"""The embedded model: a small LLM that runs on this machine's CPU and needs no API key."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.util import find_spec

from skillvigil import llm
from skillvigil.common.errors import UsageError
from skillvigil.llm.local import subprocesses
from skillvigil.llm.local.model import LocalModel

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# The `local` extra. Only the child processes import these.
_EXTRA_PACKAGES = ("xllamacpp", "gguf", "huggingface_hub", "filelock", "numpy", "tqdm")
# A full context takes minutes to process on two cores. The trial's timeout applies separately.
_REQUEST_TIMEOUT = 900


def missing_packages() -> list[str]:
    return [package for package in _EXTRA_PACKAGES if find_spec(package) is None]


@asynccontextmanager
async def open_model(name: str) -> AsyncIterator[llm.Model]:
    """Serves `local` or `local:NAME` until the block ends, fetching it on first use."""
    source = DEFAULT_MODEL if name == "local" else name.removeprefix("local:")
    if not source:
        raise UsageError("`local:` needs a hub model or a file after it, as in local:OWNER/MODEL")
    if missing := missing_packages():
        raise UsageError(
            f"the embedded model needs the `local` extra ({missing[0]} is missing). "
            "In a clone of skillvigil, run: pip install '.[local]'"
        )
    weights = await subprocesses.fetch(source)
    async with subprocesses.serve(weights) as (url, key):
        client = llm.Client(llm.Endpoint(url, key, api="chat", retries=0, request_timeout=_REQUEST_TIMEOUT))
        try:
            yield LocalModel(client.model(name))
        finally:
            await client.close()
