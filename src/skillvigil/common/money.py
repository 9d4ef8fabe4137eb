"""Costs in words. An unknown cost never reads as 0, nor a part of a cost as the whole."""

from skillvigil.common.domain import Usage


def dollars(amount: float) -> str:
    """Below 10 cents, two significant digits, so that a small cost does not read as nothing."""
    if not 0 < (rounded := float(f"{amount:.2g}")) < 0.1:
        return f"${amount:,.2f}"
    return f"${max(rounded, 1e-6):.7f}".rstrip("0")


def describe_cost(usage: Usage) -> str:
    """Empty if no model was asked."""
    if usage.cost_usd is not None:
        return dollars(usage.cost_usd) if usage.total else ""
    return f"{dollars(usage.known_cost_usd)} plus an unknown cost" if usage.known_cost_usd else "cost unknown"


def describe_usage(usage: Usage) -> str:
    """Such as `12,400 tokens (8,000 cached), $0.041`."""
    cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    tokens = f"{usage.total:,} {'token' if usage.total == 1 else 'tokens'}{cached}"
    return ", ".join(filter(None, (tokens, describe_cost(usage))))
