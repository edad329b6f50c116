"""What each cause of avoidable spend cost, and what to change. Causes may overlap, so they are never added up."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from itertools import chain
from math import fsum

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.reading.parts.adding import Sums, sums_of
from ae_adapters.reading.spend.model_names import maker_of
from ae_kernel import TraceEvent
from ae_kernel.costing.pricing import PriceList, Unknown
from ae_kernel.evidence.records import Cause, Excess, RateCard, TokenPrices
from ae_kernel.numeric.rounding import rounded

_AFTER_A_BREAK = "After a break, start a new conversation rather than continue a long one"
_SAME_START = "Keep the start of the prompt the same from call to call, with anything that changes at the end"
_ADVICE: dict[Cause, dict[str, str]] = {
    "cache-expired": {
        "": f"{_AFTER_A_BREAK}.",
        "anthropic": f"{_AFTER_A_BREAK}, or try the one-hour cache, which costs more to write.",
        "openai": f"{_AFTER_A_BREAK}, or ask for extended cache retention if the model offers it.",
    },
    "cache-broken": {
        "": f"{_SAME_START}.",
        "anthropic": "Keep the tools, the system prompt and earlier messages unchanged during a conversation.",
        "openai": "Keep the tools and the start of the prompt unchanged, and give each conversation one cache key.",
        "google": f"{_SAME_START}, or use explicit caching, since automatic hits are not guaranteed.",
    },
    "cache-unused": {
        "": f"{_SAME_START}, and turn on prompt caching if the provider does not.",
        "anthropic": "Turn on prompt caching, which Claude uses only on request, and keep the start of the prompt the same.",
        "openai": f"{_SAME_START}, since the automatic cache needs an exact match.",
        "google": f"{_SAME_START}, or use explicit caching.",
    },
    "long-context": {"": "Summarise a long conversation sooner, and start a new one for each new piece of work."},
    "abandoned": {"": "Agree on a plan before the agent starts long work, and stop it early when it goes astray."},
}


class Avoidable(Struct, kw_only=True):
    """One cause. Its cost is the most that a change could save on the calls that have a price."""

    code: Cause
    calls: int
    cost_usd: float | None
    """It is `None` if none of the calls has a price."""
    unpriced_calls: int
    advice: str
    task_ids: list[str]
    """The most expensive first."""
    task_costs_usd: list[float]
    """For each of those tasks in turn, its part of the cost."""


class Costed(Struct, array_like=True):
    """The calls of one cause in some parts."""

    sums: Sums
    """Its amounts are by model."""
    task_costs_usd: dict[str, float]


class _Condensed(Excess, frozen=True, gc=False):
    """Calls of one cause and model together, with their cost at one rate card. It is never stored."""

    cost_usd: float | None = None


def condensed(excess: Iterable[Excess], task_ids: Container[str], rates: RateCard) -> list[Excess]:
    """That of these tasks in a few records, which give the same cost and advice for each cause at these rates."""
    alike: dict[object, list[tuple[Excess, float | None]]] = defaultdict(list)
    for each, cost_usd in costs_of((own for own in excess if own.call.task_id in task_ids), PriceList(rates)):
        alike[each.cause, each.call.model, each.call.cache_write_1h_tokens > 0, cost_usd is None].append(
            (each, cost_usd)
        )
    found: list[Excess] = []
    for (first, first_usd), *others in alike.values():
        call = replace(first.call, calls=first.call.calls + sum(each.call.calls for each, _ in others))
        found.append(
            _Condensed(first.cause, call, 0, first_usd and fsum([first_usd, *(usd or 0 for _, usd in others)]))
        )
    return found


def costs_of(excess: Iterable[Excess], card: PriceList) -> Iterator[tuple[Excess, float | None]]:
    """Each that cost anything, or has no price."""
    costs = ((each, _cost_usd(each, card)) for each in excess)
    return ((each, cost_usd) for each, cost_usd in costs if cost_usd is None or cost_usd > 0)


def by_cause(costs: Iterable[tuple[Excess, float | None]]) -> dict[Cause, Costed]:
    """Added up."""
    calls: dict[Cause, list[tuple[TraceEvent, float | None]]] = defaultdict(list)
    for each, cost_usd in costs:
        calls[each.cause].append((each.call, cost_usd))
    return {cause: _costed(own) for cause, own in calls.items()}


def avoidable_of(causes: Mapping[Cause, Costed]) -> list[Avoidable]:
    """The most expensive first."""
    found = [_avoidable(cause, costed) for cause, costed in causes.items()]
    return sorted(found, key=lambda cause: (-(cause.cost_usd or 0), cause.code))


def _costed(calls: list[tuple[TraceEvent, float | None]]) -> Costed:
    by_task: dict[str, list[float]] = defaultdict(list)
    by_model: dict[str, list[float]] = defaultdict(list)
    for call, cost_usd in calls:
        by_task[call.task_id].append(cost_usd or 0.0)
        by_model[call.model].append(cost_usd or 0.0)
    counts = {
        "rows": len(calls),
        "calls": sum(call.calls for call, _ in calls),
        "unpriced": sum(cost_usd is None for _, cost_usd in calls),
        "written for an hour": sum(call.calls for call, _ in calls if call.cache_write_1h_tokens),
    }
    return Costed(sums_of(counts, by_model), {task_id: rounded(fsum(own)) for task_id, own in by_task.items()})


def _avoidable(cause: Cause, costed: Costed) -> Avoidable:
    sums, task_costs = costed.sums, costed.task_costs_usd
    task_ids = sorted(sorted(task_costs), key=task_costs.__getitem__, reverse=True)
    model = max(sorted(sums.terms), key=sums.amount)
    has_longer_cache = cause == "cache-expired" and 2 * sums.count("written for an hour") > sums.count("calls")
    is_priced = sums.count("unpriced") < sums.count("rows")
    return Avoidable(
        code=cause,
        calls=sums.count("calls"),
        cost_usd=rounded(fsum(chain.from_iterable(sums.terms.values()))) if is_priced else None,
        unpriced_calls=sums.count("unpriced"),
        advice=_ADVICE[cause].get("" if has_longer_cache else maker_of(model), _ADVICE[cause][""]),
        task_ids=task_ids,
        task_costs_usd=[task_costs[task_id] for task_id in task_ids],
    )


def _cost_usd(excess: Excess, card: PriceList) -> float | None:
    if isinstance(excess, _Condensed):
        return excess.cost_usd
    if excess.cause == "abandoned":
        whole = card.cost_usd(excess.call, 0)
        return None if isinstance(whole, Unknown) else whole
    prices = card.token_prices_of(excess.call)
    if prices is None or prices.input_per_million_usd is None:
        return None
    fresh, read = prices.input_per_million_usd, prices.cache_read_per_million_usd
    if read is None:
        return 0.0 if excess.cause == "cache-unused" else None  # nothing shows that this model has a cache
    if excess.cause == "long-context":
        return excess.tokens * read / 1e6
    if excess.cause == "cache-unused":
        premium = max((prices.cache_write_per_million_usd or 0) - fresh, 0)
        return excess.tokens * (fresh - read - premium) / 1e6
    return _paid_again_usd(excess, prices, read)


def _paid_again_usd(excess: Excess, prices: TokenPrices, read: float) -> float | None:
    """After its reads, a prompt has the writes for an hour, the other writes, and then plain input."""
    call, left, per_million = excess.call, excess.tokens, 0.0
    for count, price in (
        (call.cache_write_1h_tokens, prices.cache_write_1h_per_million_usd),
        (call.cache_write_tokens, prices.cache_write_per_million_usd),
        (call.input_tokens or 0, prices.input_per_million_usd),
    ):
        if taken := min(count, left):
            if price is None:
                return None
            per_million += taken * (price - read)
            left -= taken
    return per_million / 1e6
