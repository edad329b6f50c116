"""The same tokens at another model's prices. It says nothing of quality."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from math import fsum

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.reading.parts.adding import Sums, sums_of
from ae_adapters.reading.spend.model_names import plain_name
from ae_kernel import EvidenceError, TraceEvent
from ae_kernel.costing.pricing import PriceList, Unknown
from ae_kernel.numeric.rounding import rounded
from ae_kernel.phrases import listed, quoted


class RepricedModel(Struct, kw_only=True):
    """The calls of one model that have a price both ways."""

    model: str
    priced_as: str
    matched_model: str | None = None
    """If the other model has list prices: the listed model that its name was taken for."""
    calls: int
    known_cost_usd: float
    cost_usd: float
    unpriced_calls: int
    """They lack a price on one of the two models, and stay as they are."""


class Repriced(Struct, kw_only=True):
    """The known cost of the whole export, with some models at the prices of others."""

    cost_usd: float
    saving_usd: float
    """It is negative if the others cost more."""
    rows: list[RepricedModel]


class Swapped(Struct, array_like=True):
    """The calls of one model in some parts, at both prices."""

    sums: Sums
    causes: set[str]
    """Why some lack a price."""
    matched_model: str | None = None


def candidates(wanted: Mapping[str, str], events: Iterable[TraceEvent]) -> dict[tuple[str, str], list[TraceEvent]]:
    """The calls of each model that a name may stand for, by that model and the other one."""
    calls: dict[str, list[TraceEvent]] = defaultdict(list)
    for event in events:
        if event.event_type == "model" and event.direct_cost_usd != 0:
            calls[event.model].append(event)
    pairs = ((model, name) for model in calls for name in wanted if plain_name(model) == plain_name(name))
    return {(model, wanted[name]): calls[model] for model, name in pairs}


def swapped(calls: Sequence[TraceEvent], other: str, card: PriceList, others: PriceList) -> Swapped:
    """`others` prices the other model."""
    now, then, unknown, count = [], [], [], 0
    for call in calls:
        own, moved = card.cost_usd(call, 0), others.model_cost_usd(_as_call_of(other, call, others), 0)
        if isinstance(own, Unknown):
            unknown.append(own.cause)
        elif isinstance(moved, Unknown):
            unknown.append(moved.cause)
        else:
            now.append(own)
            then.append(moved)
            count += call.calls
    return Swapped(sums_of({"calls": count, "unpriced": len(unknown)}, {"now": now, "then": then}), set(unknown))


def repriced(
    wanted: Mapping[str, str], models: Collection[str], found: Mapping[tuple[str, str], Swapped], known_usd: float
) -> Repriced:
    """Raises `EvidenceError` if a name fits no model, or if no call of some model has both prices."""
    rows = [_row(*pair, found[pair]) for pair in sorted(_swaps_for(wanted, models).items()) if pair in found]
    saving_usd = rounded(fsum(row.known_cost_usd - row.cost_usd for row in rows))
    return Repriced(cost_usd=rounded(known_usd - saving_usd), saving_usd=saving_usd, rows=rows)


def _swaps_for(wanted: Mapping[str, str], models: Collection[str]) -> dict[str, str]:
    """The other model for each of the export's. A name may leave out its date."""
    swaps: dict[str, str] = {}
    for name, other in wanted.items():
        meant = [name] if name in models else [model for model in models if plain_name(model) == plain_name(name)]
        if not meant:
            problem = f"no call is on the model {quoted(name)}"
            fix = f"Name one of {listed(sorted(models), 20)}." if models else "Give an export with model calls."
            raise EvidenceError(code="unknown-model", where="--price-as", problem=problem, fix=fix)
        swaps |= dict.fromkeys(meant, other)
    return swaps


def _row(model: str, other: str, found: Swapped) -> RepricedModel:
    if not found.sums.terms["now"]:
        problem = f"the calls of {quoted(model)} cannot be priced both ways: {min(found.causes)}"
        fix = "Check the name, or give a rate card with --rates that prices both models."
        raise EvidenceError(code="unknown-cost", where="--price-as", problem=problem, fix=fix)
    return RepricedModel(
        model=model,
        priced_as=other,
        matched_model=found.matched_model,
        calls=found.sums.count("calls"),
        known_cost_usd=rounded(found.sums.amount("now")),
        cost_usd=rounded(found.sums.amount("then")),
        unpriced_calls=found.sums.count("unpriced"),
    )


def _as_call_of(other: str, call: TraceEvent, others: PriceList) -> TraceEvent:
    """Tokens of a kind of caching that the other model lacks count as the next plainer kind."""
    call = replace(call, model=other)
    prices = others.token_prices_of(call)
    if prices is None or call.input_tokens is None:
        return call
    fresh, read, write, hour = (
        call.input_tokens,
        call.cache_read_tokens,
        call.cache_write_tokens,
        call.cache_write_1h_tokens,
    )
    if prices.cache_write_1h_per_million_usd is None:
        write, hour = write + hour, 0
    if prices.cache_write_per_million_usd is None:
        fresh, write = fresh + write, 0
    if prices.cache_read_per_million_usd is None:
        fresh, read = fresh + read, 0
    return replace(
        call, input_tokens=fresh, cache_read_tokens=read, cache_write_tokens=write, cache_write_1h_tokens=hour
    )
