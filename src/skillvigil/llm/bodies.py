"""Ends a model's reply that would never end."""

from collections.abc import AsyncIterable, AsyncIterator

import httpx2

from skillvigil.llm.types import ProviderError

MAX_REPLY = 16 * 1024**2


async def bound(response: httpx2.Response) -> None:
    """For a reply that is to be held whole. Reading past the limit then raises `ProviderError`."""
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    stream = response.stream
    pieces: AsyncIterable[bytes] = stream
    # What counts is its size when unpacked, so the unpacking moves in here.
    if packing := response.headers.pop("content-encoding", None):
        pieces = httpx2.Response(200, headers={"content-encoding": packing}, stream=stream).aiter_bytes()
    response.stream = _Bounded(pieces, stream)


def too_long() -> ProviderError:
    return ProviderError(f"the model's reply is past the limit of {MAX_REPLY >> 20} MiB")


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, pieces: AsyncIterable[bytes], source: httpx2.AsyncByteStream) -> None:
        self._pieces = pieces
        self._source = source

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for data in self._pieces:
            size += len(data)
            if size > MAX_REPLY:
                raise too_long()
            yield data

    async def aclose(self) -> None:
        await self._source.aclose()
