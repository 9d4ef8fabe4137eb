"""What a model's requests cost: by the `prices` setting, or else by its provider's list price."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from skillvigil.common.domain import Usage
from skillvigil.common.log import log
from skillvigil.llm import price_list
from skillvigil.llm.endpoint import Endpoint
from skillvigil.llm.price import FREE, Price, Rates
from skillvigil.llm.types import Model, Reply, Request
from skillvigil.settings import PriceSettings, is_local


class Prices:
    def __init__(self, configured: Mapping[str, PriceSettings], warn: bool = False) -> None:
        """With `warn`, each cause of an unknown cost is logged as a warning."""
        self._warn = warn
        self._warned: set[str] = set()
        self._configured = {name.lower(): entry for name, entry in configured.items()}
        self._found: dict[tuple[str, str], Price | None] = {}

    def find(self, model: str, base_url: str) -> Price | None:
        if (model, base_url) not in self._found:
            self._found[model, base_url] = self._look_up(model, base_url)
        return self._found[model, base_url]

    def with_cost(self, usage: Usage, model: str, base_url: str) -> Usage:
        """`usage` is that of one request, since a long request may have a higher price."""
        price = self.find(model, base_url)
        if price and (usage.input_tokens or price == FREE):
            dollars = price.of_request(usage)
            return replace(usage, cost_usd=dollars, known_cost_usd=dollars)
        cause = f"{model} gave no token counts" if price else f"{model} has no entry under `prices`"
        if self._warn and cause not in self._warned:
            self._warned.add(cause)
            log.warning(f"the cost of a request is unknown: {cause}")
        return replace(usage, cost_usd=None, unpriced_requests=1)

    def _look_up(self, model: str, base_url: str) -> Price | None:
        if is_local(model):
            return FREE
        names = (f"{model}@{Endpoint(base_url).host}".lower(), model.lower())
        entry = next((self._configured[name] for name in names if name in self._configured), None)
        if not entry:
            return price_list.at_address(model, base_url)
        if not entry.same_as:
            return Price(Rates.of(entry.input or 0, entry.output or 0, entry.cached, entry.cache_write))
        provider, _, listed = entry.same_as.partition("/")
        if not (price := price_list.of_provider(listed, provider)):
            log.warning(f"`prices` gives {model} the price of {entry.same_as}, which is in no price list")
        return price


@dataclass(frozen=True, slots=True)
class PricedModel:
    """Adds its cost to each reply."""

    model: Model
    name: str
    base_url: str
    prices: Prices

    async def complete(self, request: Request) -> Reply:
        reply = await self.model.complete(request)
        return replace(reply, usage=self.prices.with_cost(reply.usage, self.name, self.base_url))
