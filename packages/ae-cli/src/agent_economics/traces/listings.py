"""The prices of an entry of genai-prices, as plain data. Importing that library takes longer than many reads."""

import re
from datetime import UTC, date, datetime, time
from functools import cache
from typing import Any, NamedTuple

from genai_prices import __version__
from genai_prices.types import ModelInfo, StartDateConstraint, TieredPrices, TimeOfDateConstraint
from msgspec.structs import replace

from ae_adapters.reading.meter.terms import REGIONAL, split_terms
from ae_kernel import LongContextRate
from ae_kernel.evidence.records import ModelPrices, TokenPrices
from ae_kernel.evidence.units import UNITS
from agent_economics.traces.list_prices import Listing
from agent_economics.traces.listed_models import find_model

NAME = f"genai-prices {__version__}"
_UNKNOWN_TIER = re.compile(r"^(?!ft:).*\d[^:]*:(?!(?:free|thinking|extended|nitro|floor|online|exacto|beta)$)[a-z_-]+$")
"""Names are matched by their start, so such an ending would get the standard price. OpenRouter's variants are no tiers."""
_SONNET_4 = re.compile(r"claude-(?:sonnet-4(?:[-.][05])?|4-sonnet)(?:-\d{8}|$)")
_REGIONAL_PREMIUM = 1.1
_LONG_AGO = date(2000, 1, 1)
_OF_TOKENS = {
    **{field: field.replace("_per_million_usd", "_mtok") for field in TokenPrices.__struct_fields__},
    "cache_read_audio_per_million_usd": "cache_audio_read_mtok",
    "cache_read_image_per_million_usd": "cache_image_read_mtok",
}
_OF_OTHER_UNITS = (  # our price, that of the list, and how many of our units the list's price is for
    ("citations_per_million_usd", "output_citation_mtok", 1),
    ("characters_per_million_usd", "input_mchars", 1),
    ("per_audio_second_usd", "audio_hours", 3600),
    ("per_audio_second_usd", "input_audio_hours", 3600),
    ("per_page_usd", "input_document_kpages", 1000),
    ("per_web_search_usd", "web_searches_kcount", 1000),
    ("per_file_search_usd", "storage_searches_kcount", 1000),
    ("per_request_usd", "requests_kcount", 1000),
)


class _Entry(NamedTuple):
    """The entry of the list that a name stands for, and the terms that the name ends in."""

    seller: str
    model: ModelInfo
    tier: str
    is_regional: bool

    def __str__(self) -> str:
        mode = " in fast mode" if self.tier == "fast" else f" at the {self.tier} tier" if self.tier else ""
        return f"{self.seller}/{self.model.id}{mode}{' with the regional premium' * self.is_regional}"

    def listing(self) -> Listing:
        """Its prices at the start of each period."""
        conditional = self.model.prices if isinstance(self.model.prices, list) else []
        constraints = [own.constraint for own in (*conditional, *_variants(self.model, self.tier))]
        days = sorted({own.start_date for own in constraints if isinstance(own, StartDateConstraint)})
        daily = [own for own in constraints if isinstance(own, TimeOfDateConstraint)]
        times = sorted({_in_utc(edge) for own in daily for edge in (own.start_time, own.end_time)})
        starts = [datetime.combine(day, edge, UTC) for day in (_LONG_AGO, *days) for edge in (time(), *times)]
        early = [self.tier_start(start) is not None for start in starts]
        return Listing(str(self), days, times, list(map(self.prices_at, starts)), early)

    def prices_at(self, when: datetime) -> ModelPrices | None:
        """Before the list starts a tier, that has its first ratio to the standard prices."""
        start = self.tier_start(when)
        if start is None:
            prices = self._listed_at(when, self.tier)
        else:
            first = self._listed_at(start, self.tier)
            prices = first and _in_ratio(first, self._listed_at(when, ""), self._listed_at(start, ""))
        return _times(prices, _REGIONAL_PREMIUM) if prices and self.is_regional else prices

    def tier_start(self, when: datetime) -> datetime | None:
        """When the list starts the tier, if that is after this time."""
        constraints = [variant.constraint for variant in _variants(self.model, self.tier)]
        if not constraints or any(constraint is None or constraint.active(when) for constraint in constraints):
            return None
        days = [constraint.start_date for constraint in constraints if isinstance(constraint, StartDateConstraint)]
        return datetime.combine(min(days), time(), UTC) if days else None

    def _listed_at(self, when: datetime, tier: str) -> ModelPrices | None:
        context = {key: value for variant in _variants(self.model, tier) for key, value in variant.when.items()}
        listed = self.model.get_prices(when, context)
        return _prices(
            tuple(sorted((key, _hashable(price)) for key, price in vars(listed).items() if price is not None)),
            self.model.id,
        )


def look_up(model: str, host: str) -> Listing | None:
    """A name that ends in a service tier, such as `gpt-5:priority`, has that tier's prices or none."""
    name, ending = split_terms(model)
    tier = ending.lower().removesuffix(f":{REGIONAL}").removeprefix(":")
    found = None if _UNKNOWN_TIER.search(name) else find_model(name, host)
    if found is None:
        return None
    seller, listed = found
    is_resold = not any(listed is own for own in seller.models)  # a reseller's tiers are not those of the maker
    if tier and (is_resold or not _variants(listed, tier)):
        return None
    listing = _Entry(seller.id, listed, tier, ending.lower().endswith(REGIONAL)).listing()
    return listing if listing.prices[-1] else None


def _in_utc(edge: time) -> time:
    return datetime.combine(_LONG_AGO, edge, edge.tzinfo or UTC).astimezone(UTC).time()


def _variants(model: ModelInfo, tier: str) -> list[Any]:
    return [variant for variant in model.price_variants or () if list(variant.when.values()) == [tier]]


_Steps = tuple[tuple[int, float], ...]
"""A price from each size of the context on."""


def _hashable(price: Any) -> _Steps:
    if isinstance(price, TieredPrices):
        return (0, float(price.base)), *((tier.start, float(tier.price)) for tier in price.tiers)
    return ((0, float(price)),)


@cache
def _prices(listed: tuple[tuple[str, _Steps], ...], model_id: str) -> ModelPrices | None:
    steps = dict(listed)
    starts = {start for own in steps.values() for start, _ in own[1:]}
    if len(starts) > 1 or not any(price for own in steps.values() for _, price in own):
        return None  # a card has room for one long-context size
    others: dict[str, Any] = {
        field: round(steps[key][0][1] / per, 12) for field, key, per in _OF_OTHER_UNITS if key in steps
    }
    prices = ModelPrices(**_token_prices(steps, 0), **others)
    if starts:
        return replace(
            prices, long_context=LongContextRate(above_input_tokens=starts.pop(), **_token_prices(steps, -1))
        )
    return _with_long_context(prices) if _SONNET_4.search(model_id) else prices


def _token_prices(steps: dict[str, _Steps], at: int) -> dict[str, Any]:
    """Where the list has no price for audio, images or video, they cost what text does."""
    prices = {field: steps[key][at][1] if key in steps else None for field, key in _OF_TOKENS.items()}
    for unit in UNITS.values():
        if unit.part_of and prices[unit.price] is None:
            prices[unit.price] = prices[unit.part_of.replace("_tokens", "_per_million_usd")]
    return prices


def _with_long_context(prices: ModelPrices) -> ModelPrices:
    """Above 200,000 tokens, Claude Sonnet 4 and 4.5 cost more at every host, which some entries of the list omit."""
    above = {field: _product(getattr(prices, field), 1.5 if field.startswith("output") else 2) for field in _OF_TOKENS}
    return replace(prices, long_context=LongContextRate(above_input_tokens=200_000, **above))


@cache
def _times(prices: Any, factor: float) -> Any:
    """The premium is on tokens alone."""
    raised = {field: _product(getattr(prices, field), factor) for field in _OF_TOKENS}
    if getattr(prices, "long_context", None):
        raised["long_context"] = _times(prices.long_context, factor)
    return replace(prices, **raised)


@cache
def _in_ratio(tier: Any, standard: Any, standard_later: Any) -> Any:
    """The later prices of a tier, moved by as much as the standard ones differed before."""
    moved = {}
    for field in _OF_TOKENS:
        then, later = getattr(standard, field, None), getattr(standard_later, field, None)
        moved[field] = _product(getattr(tier, field), then / later if then and later else 1)
    if getattr(tier, "long_context", None):
        moved["long_context"] = _in_ratio(tier.long_context, standard.long_context, standard_later.long_context)
    return replace(tier, **moved)


def _product(price: float | None, factor: float) -> Any:
    return None if price is None else round(price * factor, 9)
