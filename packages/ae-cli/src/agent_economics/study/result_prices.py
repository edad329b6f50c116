"""Prices for the calls in results: the user's rate card, or else list prices as on the date of each attempt."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from functools import cache
from math import isclose

from msgspec import Struct
from msgspec.structs import asdict, replace

from ae_adapters.families.attempts.attempts import ArmResults, Attempt, as_stated
from ae_kernel import ModelRate, TraceEvent
from ae_kernel.costing.pricing import PriceList, has_tokens
from ae_kernel.costing.stated import difference
from ae_kernel.evidence.records import ListedPrices, ModelPrices, RateCard
from ae_kernel.phrases import listed, quoted

_CardAt = Callable[[str, datetime | None], PriceList]


class Priced(Struct, frozen=True, kw_only=True):
    """Arms with the card that prices them. An arm has a warning if its stated costs disagree with the prices."""

    arms: dict[str, ArmResults]
    card: RateCard
    notes: tuple[str, ...] = ()
    repriced: tuple[str, ...] = ()
    """The models that had more than one list price. Calls at an earlier price are renamed to an entry of their own."""


def priced(arms: Mapping[str, ArmResults], card: RateCard | None) -> Priced:
    """The arms under this card, or under list prices if there is none."""
    if card is not None:
        prices = PriceList(card)
        ranked = {arm: _ranked(arm, own, lambda *_: prices) for arm, own in arms.items()}
        return Priced(arms={arm: _with_paid_tools(own, prices) for arm, own in ranked.items()}, card=card)
    card_at = cache(_list_card)
    return _at_list_prices({arm: _ranked(arm, own, card_at) for arm, own in arms.items()})


def _list_card(model: str, when: datetime | None) -> PriceList:
    prices = _list_prices(model, when)
    return PriceList({model: _entry(prices, ranks_as_listed=True)} if prices else {})


def _list_prices(model: str, when: datetime | None) -> ModelPrices | None:
    from agent_economics.traces.list_prices import listing_of

    listing = listing_of(model)
    return listing.prices_at(when) if listing else None


def _entry(prices: ModelPrices, ranks_as_listed: bool) -> ModelRate:
    return ModelRate(**asdict(prices), listed=(ListedPrices(**asdict(prices)),) if ranks_as_listed else ())


def _ranked(arm: str, results: ArmResults, card_at: _CardAt) -> ArmResults:
    """A cost stays direct unless a rate outranks it and gives another figure. It is then a stated one."""
    stated: list[float] = []
    rated: list[float] = []

    def ranked(event: TraceEvent, when: datetime | None) -> TraceEvent:
        if not (event.direct_cost_usd and event.event_type == "model" and has_tokens(event)):
            return event
        card, demoted = card_at(event.model, when), as_stated(event, results.cost_rank)
        price_usd = card.model_cost_usd(event, 0)
        if not isinstance(price_usd, float):
            return event
        if demoted is not event and not card.takes_stated(demoted) and not isclose(price_usd, event.direct_cost_usd):
            return demoted
        stated.append(event.direct_cost_usd)
        rated.append(price_usd)
        return event

    def with_ranks(attempt: Attempt) -> Attempt:
        if results.cost_rank == "billed" and any(event.unknown_calls for event in attempt.events):
            return attempt  # its cost covers calls that it does not list
        events = tuple(ranked(event, attempt.ran_at) for event in attempt.events)
        return attempt if events == attempt.events else replace(attempt, events=events)

    attempts = list(map(with_ranks, results.attempts))
    warnings = (
        f"Arm {quoted(arm)}: {each} The stated cost is the one that counts here." for each in difference(stated, rated)
    )
    return replace(results, attempts=attempts, warnings=[*results.warnings, *warnings])


def _with_paid_tools(results: ArmResults, card: PriceList) -> ArmResults:
    """An eval's log states no cost for a tool, so it is free only if the card does not charge for it."""
    if results.cost_rank == "direct":
        return results
    attempts = [replace(own, events=tuple(_tools_at_rates(own, card))) for own in results.attempts]
    return replace(results, attempts=attempts)


def _tools_at_rates(attempt: Attempt, card: PriceList) -> Iterator[TraceEvent]:
    for event in attempt.events:
        if event.event_type != "tool" or event.direct_cost_usd != 0:
            yield event
            continue
        calls_of = attempt.tool_calls or {event.name: event.calls}
        paid = {name: calls for name, calls in calls_of.items() if card.may_charge_for(name)}
        for name, calls in sorted(paid.items()):
            yield replace(event, event_id=f"{event.event_id}/{name}", name=name, calls=calls, direct_cost_usd=None)
        if len(paid) < len(calls_of):
            yield replace(event, calls=event.calls - sum(paid.values()))


def _at_list_prices(arms: dict[str, ArmResults]) -> Priced:
    times: dict[str, set[datetime | None]] = defaultdict(set)
    calls: dict[str, list[TraceEvent]] = defaultdict(list)
    for results in arms.values():
        for attempt in results.attempts:
            for event in filter(_needs_rate, attempt.events):
                times[event.model].add(attempt.ran_at)
                calls[event.model].append(event)
    card: dict[str, ModelRate] = {}
    earlier: dict[tuple[str, datetime | None], str] = {}
    for model in sorted(times):
        entries: dict[ModelRate | None, str] = {}
        rate_at = cache(lambda prices, own=calls[model]: prices and _entry_for(prices, own))
        for when in sorted(times[model], key=lambda time: (time is None, time), reverse=True):
            rate = rate_at(_list_prices(model, when))
            entry = entries.setdefault(rate, f"{model} until {when:%Y-%m-%d %H:%M:%S}" if entries else model)
            if rate:
                card[entry] = rate
            if entry != model:
                earlier[model, when] = entry
    if earlier:
        arms = {arm: replace(own, attempts=[_renamed(a, earlier) for a in own.attempts]) for arm, own in arms.items()}
    repriced = tuple(sorted({model for model, _ in earlier}))
    used = {model: times[model] for model in sorted(times) if model in card}
    return Priced(arms=arms, card=card, notes=tuple(_notes(used, repriced)), repriced=repriced)


def _entry_for(prices: ModelPrices, calls: list[TraceEvent]) -> ModelRate:
    from agent_economics.traces.list_card import for_calls

    return _entry(for_calls(prices, calls), ranks_as_listed=any(call.stated_as_billed for call in calls))


def _needs_rate(event: TraceEvent) -> bool:
    return event.event_type == "model" and event.direct_cost_usd is None


def _renamed(attempt: Attempt, earlier: Mapping[tuple[str, datetime | None], str]) -> Attempt:
    events = (
        replace(event, model=earlier.get((event.model, attempt.ran_at), event.model)) if _needs_rate(event) else event
        for event in attempt.events
    )
    return replace(attempt, events=tuple(events))


def _notes(times: Mapping[str, set[datetime | None]], repriced: tuple[str, ...]) -> Iterator[str]:
    if not times:
        return
    from agent_economics.traces.list_card import early_tiers
    from agent_economics.traces.list_prices import list_name, listing_of, matched_model

    matches = ", ".join(f"{model} as {matched_model(model)}" for model in times)
    yield f"List prices from {list_name()} price these models: {matches}. Give yours with --rates."
    firsts = {model: min(filter(None, own), default=None) for model, own in times.items()}
    yield from early_tiers(
        [m for m, first in firsts.items() if first and (own := listing_of(m)) and own.is_early(first)]
    )
    if undated := [model for model in times if None in times[model]]:
        yield f"Some calls of {listed(undated)} have no date, so they are priced as listed today."
    if repriced:
        yield (
            f"The list price of {listed(repriced)} changed between these attempts, and each is priced as at its time. "
            "A difference in cost may be that change. Give --rates to hold all arms to one price."
        )
