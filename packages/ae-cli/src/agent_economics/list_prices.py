"""List prices from genai-prices, as rate card entries. A decision reads them only from a stored rate card."""

import re
from collections import defaultdict
from collections.abc import Container, Mapping
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

from genai_prices.types import ModelInfo, ModelPrice, TieredPrices
from msgspec.structs import replace

from ae_adapters.reading.spend.usage import Prices
from ae_adapters.reading.traces import Traces
from ae_kernel import LongContextRate, ModelRate, TraceEvent
from ae_kernel.costing.pricing import PriceList, Unknown, has_tokens
from ae_kernel.evidence.records import PRICE_FIELDS
from agent_economics.listed_models import find_model

NAME = f"genai-prices {version('genai-prices')}"
_TIER = re.compile(r"(?i)(?::(?:fast|ultrafast|priority|flex|batch|scale|reserved))+$")
_SONNET_4 = re.compile(r"claude-(?:sonnet-4(?:[-.][05])?|4-sonnet)(?:-\d{8}|$)")

Hosts = Mapping[str, str]
"""The provider that served each model, where the source names one."""


def split_by_host(traces: Traces, card: Container[str] = ()) -> tuple[Traces, Hosts]:
    """The traces with one list price for each model's name, and the hosts of those names.

    A model that ran at hosts with different prices gets a name for each, `HOST/NAME`, unless the card prices it.
    """
    if not traces.hosts:
        return traces, {}
    host_of = traces.hosts.get
    seen: dict[str, set[str]] = defaultdict(set)
    for event in traces.events:
        if event.event_type == "model" and event.model not in card and has_tokens(event):
            seen[event.model].add(host_of(event.event_id, ""))
    hosts = {model: max(names) for model, names in seen.items()}
    renamed: dict[tuple[str, str], str] = {}
    for model, names in seen.items():
        if len({list_rate(model, None, host) for host in names}) > 1:
            hosts[model] = ""
            renamed |= {(model, host): f"{host}/{model}" for host in names if host}
    if not renamed:
        return traces, hosts
    events = [
        replace(event, model=name) if (name := renamed.get((event.model, host_of(event.event_id, "")))) else event
        for event in traces.events
    ]
    return replace(traces, events=events), hosts | {name: host for (_, host), name in renamed.items()}


def list_prices(hosts: Hosts, keeps_rates: bool = False) -> Prices:
    """Prices each call as listed at its time. With `keeps_rates`, `rate_of` knows each call that was priced."""
    cards: dict[tuple[str, datetime | None], tuple[PriceList, ModelRate | None]] = {}
    rates: dict[str, ModelRate | None] = {}
    no_card = PriceList({})

    def cost_usd(event: TraceEvent, missing_output_tokens: int) -> float | Unknown:
        if event.event_type != "model":
            return no_card.cost_usd(event)
        when = event.timestamp and event.timestamp.replace(second=0, microsecond=0)  # prices change on the minute
        if (key := (event.model, when)) not in cards:
            rate = list_rate(event.model, when, hosts.get(event.model, ""))
            cards[key] = _card(event.model, rate), rate
        card, rate = cards[key]
        if keeps_rates:
            rates[event.event_id] = rate
        return card.cost_usd(event, missing_output_tokens)

    def rate_of(event: TraceEvent) -> ModelRate | None:
        return rates.get(event.event_id)

    return Prices(
        name=NAME, cost_usd=cost_usd, matched=lambda model: matched_model(model, hosts.get(model, "")), rate_of=rate_of
    )


def matched_model(model: str, host: str = "") -> str | None:
    """The provider and model that a name is taken for. Matching is loose, so users are shown it."""
    name, tier = _without_tier(model)
    found = find_model(name, host)
    if found is None or list_rate(model, None, host) is None:
        return None
    mode = " in fast mode" if tier == "fast" else f" at the {tier} tier" if tier else ""
    return f"{found[0].id}/{found[1].id}{mode}"


def list_rate(model: str, when: datetime | None, host: str = "") -> ModelRate | None:
    """The model's list price at that time, or today's.

    A name that ends in a service tier, such as `gpt-5:priority`, has that tier's price or none.
    """
    name, tier = _without_tier(model)
    found = find_model(name, host)
    if found is None:
        return None
    seller, listed = found
    when = when or datetime.now(UTC)
    if not tier:
        return _with_long_context(listed, _rate(listed.get_prices(when)))
    if not any(listed is own for own in seller.models):  # a reseller's tiers are not those of the model's maker
        return None
    for variant in listed.price_variants or ():
        if list(variant.when.values()) == [tier] and (not variant.constraint or variant.constraint.active(when)):
            return _with_long_context(listed, _rate(variant.prices))
    return None


def _without_tier(model: str) -> tuple[str, str]:
    """The name, and the service tier that it ends in, if any."""
    suffix = _TIER.search(model)
    return (model[: suffix.start()], suffix[0][1:].lower()) if suffix else (model, "")


@cache
def _card(model: str, rate: ModelRate | None) -> PriceList:
    return PriceList({model: rate} if rate else {})


def _with_long_context(listed: ModelInfo, rate: ModelRate | None) -> ModelRate | None:
    """Above 200,000 tokens, Claude Sonnet 4 and 4.5 cost more at every host, which some entries of the list omit."""
    if rate is None or rate.long_context is not None or not _SONNET_4.search(listed.id):
        return rate
    prices = {field: getattr(rate, field) for field in PRICE_FIELDS}
    factors = dict.fromkeys(PRICE_FIELDS, 2.0) | {"output_per_million_usd": 1.5}
    above = {field: None if price is None else round(price * factors[field], 9) for field, price in prices.items()}
    return replace(rate, long_context=LongContextRate(above_input_tokens=200_000, **above))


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
