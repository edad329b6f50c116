"""List prices from genai-prices, as rate card entries. A decision reads them only from a stored rate card."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, Provider, TieredPrices

from ae_adapters.tracing.usage import Prices
from ae_kernel import LongContextRate, ModelRate, TraceEvent
from ae_kernel.costing.pricing import PriceList, Unknown
from ae_kernel.evidence.records import PRICE_FIELDS

NAME = f"genai-prices {version('genai-prices')}"
_TIER = re.compile(r"(?i)(?::(?:fast|ultrafast|priority|flex|batch|scale|reserved))+$")
_BEDROCK = re.compile(r"(?:[a-z-]+\.)?(?:anthropic|amazon|meta|mistral|cohere|ai21|deepseek|qwen|openai)\.")
_PROMPTFOO = re.compile(r"^([a-z]+):(?:(?:chat|messages|responses|completion|converse):)?")  # openai:chat:gpt-4o
_ROUTERS = {"bedrock": "aws", "bedrock_converse": "aws", "vertex_ai": "google", "models": "google"}


def list_prices() -> Prices:
    """Prices each call as listed at its time."""
    cards: dict[tuple[str, datetime | None], PriceList] = {}
    no_card = PriceList({})

    def cost_usd(event: TraceEvent, missing_output_tokens: int) -> float | Unknown:
        if event.event_type != "model":
            return no_card.cost_usd(event)
        when = event.timestamp and event.timestamp.replace(second=0, microsecond=0)  # prices change on the minute
        if (key := (event.model, when)) not in cards:
            cards[key] = _card(event.model, list_rate(event.model, when))
        return cards[key].cost_usd(event, missing_output_tokens)

    return Prices(name=NAME, cost_usd=cost_usd, matched=matched_model)


def matched_model(model: str) -> str | None:
    """The provider and model that a name is taken for. Matching is loose, so users are shown it."""
    name, tier = _without_tier(model)
    found = _match(name)
    if found is None or list_rate(model, None) is None:
        return None
    mode = " in fast mode" if tier == "fast" else f" at the {tier} tier" if tier else ""
    return f"{found[0].id}/{found[1].id}{mode}"


def list_rate(model: str, when: datetime | None) -> ModelRate | None:
    """The model's list price at that time, or today's.

    A name that ends in a service tier, such as `gpt-5:priority`, has that tier's price or none.
    """
    name, tier = _without_tier(model)
    found = _match(name)
    if found is None:
        return None
    seller, listed = found
    when = when or datetime.now(UTC)
    standard = _rate(listed.get_prices(when))
    if not tier:
        return standard
    if not any(listed is own for own in seller.models):  # a reseller's tiers are not those of the model's maker
        return None
    for variant in listed.price_variants or ():
        if list(variant.when.values()) == [tier] and (not variant.constraint or variant.constraint.active(when)):
            return _rate(variant.prices)
    return None


def _without_tier(model: str) -> tuple[str, str]:
    """The name, and the service tier that it ends in, if any."""
    suffix = _TIER.search(model)
    return (model[: suffix.start()], suffix[0][1:].lower()) if suffix else (model, "")


@cache
def _card(model: str, rate: ModelRate | None) -> PriceList:
    return PriceList({model: rate} if rate else {})


@cache
def _match(model: str) -> tuple[Provider, ModelInfo] | None:
    router, _, name = _PROMPTFOO.sub(r"\1/", model).partition("/")
    if name:
        provider: str | None = _ROUTERS.get(router.lower(), router)
    else:
        name = model
        provider = "aws" if _BEDROCK.match(model) else "openai" if model.startswith("text-embedding-3") else None
    with suppress(LookupError):
        return get_snapshot().find_provider_model(name, None, provider, None)
    return None


def _rate(listed: ModelPrice) -> ModelRate | None:
    prices: list[Any] = [vars(listed).get(field.replace("_per_million_usd", "_mtok")) for field in PRICE_FIELDS]
    starts = {tier.start for price in prices if isinstance(price, TieredPrices) for tier in price.tiers}
    if not prices[0] or len(starts) > 1:  # a card has room for one long-context size
        return None
    base = [price.base if isinstance(price, TieredPrices) else price for price in prices]
    above = [
        price.tiers[0].price if isinstance(price, TieredPrices) and price.tiers else low
        for price, low in zip(prices, base, strict=True)
    ]
    long_context = LongContextRate(above_input_tokens=starts.pop(), **_fields(above)) if starts else None
    return ModelRate(long_context=long_context, **_fields(base))


def _fields(prices: list[Any]) -> dict[str, Any]:
    return {field: None if price is None else float(price) for field, price in zip(PRICE_FIELDS, prices, strict=True)}
