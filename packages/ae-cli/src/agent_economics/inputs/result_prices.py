"""Prices for the calls in results: the user's rate card, or else list prices as on the date of each attempt."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.families.attempts.attempts import ArmResults, Attempt
from ae_adapters.reading.spend.stated_costs import disagreement
from ae_adapters.reading.tasks import StatedCost
from ae_adapters.reading.traces import Traces
from ae_kernel import ModelRate, TraceEvent
from ae_kernel.costing.pricing import PriceList, Unknown, has_tokens
from ae_kernel.evidence.records import RateCard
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
        return Priced(arms=_checked(arms, lambda model, when: prices), card=card)
    return _at_list_prices(_checked(arms, cache(_list_card)))


def _list_card(model: str, when: datetime | None) -> PriceList:
    rate = _list_rate(model, when)
    return PriceList({model: rate} if rate else {})


def _list_rate(model: str, when: datetime | None) -> ModelRate | None:
    from agent_economics.list_prices import list_rate

    return list_rate(model, when)


def _checked(arms: Mapping[str, ArmResults], card_at: _CardAt) -> dict[str, ArmResults]:
    return {arm: replace(own, warnings=[*own.warnings, *_disagreement(arm, own, card_at)]) for arm, own in arms.items()}


def _disagreement(arm: str, results: ArmResults, card_at: _CardAt) -> Iterator[str]:
    """Holds the costs that stand beside tokens against the price of those tokens."""
    traces = Traces(source_id=results.source_id, events=[])
    for attempt in results.attempts:
        for event in attempt.events:
            if event.direct_cost_usd and event.event_type == "model" and has_tokens(event):
                traces.events.append(replace(event, timestamp=attempt.ran_at))
                traces.stated_costs.append(StatedCost(event.direct_cost_usd, event_ids=(event.event_id,)))

    def price(event: TraceEvent, missing_output_tokens: int) -> float | Unknown:
        return card_at(event.model, event.timestamp).model_cost_usd(event, missing_output_tokens)

    for warning in disagreement(traces, price):
        yield f"Arm {quoted(arm)}: {warning} The stated cost is the one that counts here."


def _at_list_prices(arms: dict[str, ArmResults]) -> Priced:
    times: dict[str, set[datetime | None]] = defaultdict(set)
    for results in arms.values():
        for attempt in results.attempts:
            for event in filter(_needs_rate, attempt.events):
                times[event.model].add(attempt.ran_at)
    card: dict[str, ModelRate] = {}
    earlier: dict[tuple[str, datetime | None], str] = {}
    for model in sorted(times):
        entries: dict[ModelRate | None, str] = {}
        for when in sorted(times[model], key=lambda time: (time is None, time), reverse=True):
            rate = _list_rate(model, when)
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
    from agent_economics.list_prices import NAME, matched_model

    matches = ", ".join(f"{model} as {matched_model(model)}" for model in times)
    yield f"List prices from {NAME} stand in for absent costs: {matches}. Give yours with --rates."
    if undated := [model for model in times if None in times[model]]:
        yield f"Some calls of {listed(undated)} have no date, so they are priced as listed today."
    if repriced:
        yield (
            f"The list price of {listed(repriced)} changed between these attempts, and each is priced as at its time. "
            "A difference in cost may be that change. Give --rates to hold all arms to one price."
        )
