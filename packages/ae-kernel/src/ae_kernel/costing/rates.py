"""One entry of a rate card: which of its prices hold for a call, and what the call's units come to."""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from msgspec.structs import asdict, replace

from ae_kernel.evidence.records import PRICE_FIELDS, TOKEN_FIELDS, ModelPrices, ModelRate, TokenPrices, TraceEvent
from ae_kernel.evidence.units import UNITS, Unit, units_in

_EARLIEST = datetime.min.replace(tzinfo=UTC)
_BUCKETS = {bucket: Unit(price) for bucket, price in zip(TOKEN_FIELDS, PRICE_FIELDS, strict=True)}


class History:
    """A model's list prices over time. Prices that the user filled in where the list has none hold throughout."""

    def __init__(self, rate: ModelRate) -> None:
        periods = sorted(rate.listed, key=lambda period: period.since or _EARLIEST)
        self._starts = [period.since or _EARLIEST for period in periods[1:]]
        self._prices: list[ModelPrices] = [with_blanks_filled(period, rate) for period in periods]
        self.is_edited = with_blanks_filled(rate, periods[-1]) != rate or flat_prices(self._prices[-1]) != flat_prices(
            rate
        )
        """Whether the entry's own prices differ from the latest listed ones."""

    def at(self, time: datetime | None) -> ModelPrices:
        """A call without a time takes the latest prices."""
        return self._prices[bisect_right(self._starts, time) if time else -1]


history_of = lru_cache(maxsize=256)(History)
"""Each part of an export has a card of its own, and most have the same entries."""


def is_list_price(rate: ModelRate) -> bool:
    """Whether `init` copied the entry from the list, and the user has changed none of those prices."""
    return bool(rate.listed) and not History(rate).is_edited


def flat_prices(prices: ModelPrices) -> dict[str, float]:
    """Each price that is not blank, such as `long_context input_per_million_usd`."""
    own = {name: getattr(prices, name) for name in ModelPrices.__struct_fields__ if name != "long_context"}
    above = asdict(prices.long_context) if prices.long_context else {}
    own |= {f"long_context {name}": price for name, price in above.items()}
    return {name: price for name, price in own.items() if price is not None}


def is_long(event: TraceEvent, prices: ModelPrices) -> bool:
    """Whether the call passes the size above which it takes the prices of `long_context`."""
    cached = event.cache_read_tokens + event.cache_write_tokens + event.cache_write_1h_tokens
    long = prices.long_context
    return long is not None and (event.input_tokens or 0) + cached > long.above_input_tokens


def billed_units(event: TraceEvent) -> Iterator[tuple[Unit, int]]:
    """Each unit that a model call used, with its count. None lies inside another."""
    buckets = {bucket: getattr(event, bucket) or 0 for bucket in _BUCKETS}
    for name, count in units_in(event.other_units).items():
        unit = UNITS[name]
        if unit.part_of:
            buckets[unit.part_of] = max(buckets[unit.part_of] - count, 0)
        yield unit, count
    yield from ((_BUCKETS[bucket], count) for bucket, count in buckets.items() if count)


def charges(event: TraceEvent, prices: ModelPrices) -> dict[str, float | None]:
    """What the call pays at each price that it needs, or `None` where that is blank."""
    of_tokens = prices.long_context if is_long(event, prices) else prices
    paid: dict[str, float | None] = {}
    for unit, count in billed_units(event):
        price = getattr(of_tokens if unit.price in TokenPrices.__struct_fields__ else prices, unit.price)
        paid[unit.price] = None if price is None else count * price / unit.per
    if prices.per_request_usd and event.event_type == "model":
        paid["per_request_usd"] = prices.per_request_usd * event.calls
    return paid


def with_blanks_filled(prices: Any, others: Any) -> Any:
    """The prices, with the others in their blanks. A blank fee or long-context size says that there is none."""
    taken = {}
    for name in set(prices.__struct_fields__) & set(others.__struct_fields__):
        own, other = getattr(prices, name), getattr(others, name)
        if own is None and name not in ("long_context", "per_request_usd"):
            taken[name] = other
        elif name == "long_context" and own and other:
            taken[name] = with_blanks_filled(own, other)
    return replace(prices, **taken)
