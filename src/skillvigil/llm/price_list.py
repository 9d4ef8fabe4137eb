"""Providers' list prices, from the data that is installed with genai-prices. Nothing is fetched.

The library is imported on first need. Its own `calc_price` is too slow to call for every request.
"""

import re
from datetime import UTC, datetime
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from skillvigil.llm.price import FREE, Price, Rates

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice

# There the user names each deployment, so a name does not say which model it is, or on what terms.
_NAMED_BY_THE_USER = ("azure", "databricks", "modal")
_RATES = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")
_UNCOUNTED_CHARGES = ("requests_kcount", "output_reasoning_mtok", "output_citation_mtok")


def at_address(model: str, base_url: str) -> Price | None:
    """Goes by the address, since the same model has other prices at a gateway or on one's own server."""
    parts = urlsplit(base_url)
    if parts.scheme != "https":  # every provider's is
        return None
    from genai_prices.data_snapshot import get_snapshot

    origin = f"https://{parts.hostname}"
    for provider in get_snapshot().providers:
        # A pattern may match just the start of a host. It may leave out only the top-level domain.
        found = re.match(provider.api_pattern, f"{origin}{parts.path}")
        if found and re.fullmatch(r"\w*" if found[0].endswith(".") else "", origin[found.end() :]):
            return None if provider.id in _NAMED_BY_THE_USER else of_provider(model, provider.id)
    return None


def of_provider(model: str, provider: str) -> Price | None:
    from genai_prices.data_snapshot import get_snapshot

    try:
        _, info = get_snapshot().find_provider_model(model, None, provider, None)
    except LookupError:
        return None
    listed = info.get_prices(datetime.now(UTC))
    if listed.input_mtok is None or listed.output_mtok is None:
        return FREE if info.id.endswith(":free") else None
    return None if any(getattr(listed, name) for name in _UNCOUNTED_CHARGES) else _convert(listed)


def _convert(listed: "ModelPrice") -> Price:
    from genai_prices.types import TieredPrices

    prices = [getattr(listed, name) for name in _RATES]
    starts = sorted({tier.start for one in prices if isinstance(one, TieredPrices) for tier in one.tiers})

    def rates_above(start: int) -> Rates:
        read, written, *of_cache = (
            [one.base, *(tier.price for tier in one.tiers if tier.start <= start)][-1]
            if isinstance(one, TieredPrices)
            else one
            for one in prices
        )
        return Rates.of(
            float(read), float(written), *(None if one is None else float(one) for one in of_cache)
        )

    return Price(rates_above(-1), tuple((start, rates_above(start)) for start in starts))
