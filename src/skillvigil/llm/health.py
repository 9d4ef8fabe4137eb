"""One small request that shows a dead key or a wrong model before any trial pays for it."""

from skillvigil.llm.types import Model, ProviderError, Request


async def check_health(model: Model) -> None:
    try:
        await model.complete(Request("health", [{"role": "user", "content": "Reply with OK."}]))
    except ProviderError as error:
        # Any other refusal is about this one request, and shows that the provider is there.
        if error.fatal or error.transient:
            raise
