"""Limits the size of a model's HTTP response."""

from collections.abc import AsyncIterable, AsyncIterator

import httpx2

from skillvigil.llm.types import ProviderError

MAX_REPLY = 16 * 1024**2


async def limit_size(response: httpx2.Response) -> None:
    """Makes reading the response raise `ProviderError` once it exceeds the limit."""
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    stream = response.stream
    chunks: AsyncIterable[bytes] = stream
    # The limit applies to the decompressed size, so decompress here.
    if encoding := response.headers.pop("content-encoding", None):
        chunks = httpx2.Response(200, headers={"content-encoding": encoding}, stream=stream).aiter_bytes()
    response.stream = _LimitedStream(chunks, stream)


def size_error() -> ProviderError:
    return ProviderError(f"the model's reply is past the limit of {MAX_REPLY >> 20} MiB")


class _LimitedStream(httpx2.AsyncByteStream):
    def __init__(self, chunks: AsyncIterable[bytes], source: httpx2.AsyncByteStream) -> None:
        self._chunks = chunks
        self._source = source

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for data in self._chunks:
            size += len(data)
            if size > MAX_REPLY:
                raise size_error()
            yield data

    async def aclose(self) -> None:
        await self._source.aclose()
