"""The price of one model, and the cost of a request to it."""

from dataclasses import dataclass
from typing import Self

from skillvigil.common.domain import Usage


@dataclass(frozen=True, slots=True)
class Rates:
    """US dollars for a million tokens."""

    input: float
    output: float
    cached: float
    cache_write: float

    @classmethod
    def of(cls, input: float, output: float, cached: float | None, cache_write: float | None) -> Self:
        """Where the cache has no rate of its own, its tokens cost as much as other input."""
        return cls(input, output, *(input if rate is None else rate for rate in (cached, cache_write)))


@dataclass(frozen=True, slots=True)
class Price:
    rates: Rates
    # The rates for all of a request that has more input tokens than the number. The lowest number is first.
    tiers: tuple[tuple[int, Rates], ...] = ()

    def of_request(self, usage: Usage) -> float:
        rates = next((r for start, r in reversed(self.tiers) if usage.input_tokens > start), self.rates)
        uncached = usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens
        millionths = uncached * rates.input + usage.output_tokens * rates.output
        millionths += usage.cached_tokens * rates.cached + usage.cache_write_tokens * rates.cache_write
        return round(millionths / 1e6, 12)


FREE = Price(Rates(0, 0, 0, 0))
