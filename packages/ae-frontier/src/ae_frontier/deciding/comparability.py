"""Arms are comparable only under one policy, one baseline and one set of prices."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from ae_frontier.deciding.arms import DecidedArm
from ae_frontier.planning.frozen_settings import shared_terms
from ae_kernel import ModelRate, Problem, ToolRate
from ae_kernel.costing.pricing import PriceList, Unknown
from ae_kernel.costing.rates import flat_prices, is_list_price
from ae_kernel.evidence.records import RateCard
from ae_kernel.phrases import quoted


def differences(arms: Mapping[str, DecidedArm]) -> Iterator[Problem]:
    """Each setting on which an arm differs from the first arm that has it."""
    tools = {name for found in arms.values() for name in found.rates if name.startswith("tool:")}
    first: dict[str, tuple[str, object]] = {}
    for arm, found in arms.items():
        limits = replace(shared_terms(found.policy), name=None)
        settings = _flat("policy", limits) | _flat("baseline", found.baseline) | _prices(found.rates, tools)
        for setting, value in settings.items():
            other, expected = first.setdefault(setting, (arm, value))
            if value != expected:
                problem = f"its {setting} is {quoted(value)}, and that of arm {quoted(other)} is {quoted(expected)}"
                yield _unlike(arm, problem, "Give every arm the same value.")
    yield from _assumed_prices(arms)
    yield from _changing_prices(arms)


def _unlike(arm: str, problem: str, fix: str) -> Problem:
    return Problem(code="arms-not-comparable", where=f"arm {quoted(arm)}", problem=problem, fix=fix)


def _changing_prices(arms: Mapping[str, DecidedArm]) -> Iterator[Problem]:
    """A price cut between two arms' runs would pass for a saving."""
    for arm, found in arms.items():
        for name, rate in found.rates.items():
            if isinstance(rate, ModelRate) and len(rate.listed) > 1 and is_list_price(rate):
                yield _unlike(
                    arm,
                    f"the list price of {quoted(name)} changed between its calls",
                    "Set listed to [] in that entry of the rate card, which holds all its calls to the latest price.",
                )


def _assumed_prices(arms: Mapping[str, DecidedArm]) -> Iterator[Problem]:
    """A call whose cost one arm assumes and another arm prices would show a saving that does not exist."""
    cards = {arm: PriceList(found.rates) for arm, found in arms.items()}
    for arm, found in arms.items():
        for event in found.unpriced:
            if pricing := [other for other, card in cards.items() if not isinstance(card.cost_usd(event, 0), Unknown)]:
                name = f"{event.event_type} {quoted(event.model if event.event_type == 'model' else event.name)}"
                problem = f"it assumes the cost of {name}, and arm {quoted(pricing[0])} has a price for it"
                yield _unlike(arm, problem, "Give every arm the same rate card.")


def _flat(prefix: str, record: Struct) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in asdict(record).items():
        flat |= _flat(f"{prefix} {name}", value) if isinstance(value, Struct) else {f"{prefix} {name}": value}
    return flat


def _prices(rates: RateCard, tools: set[str]) -> dict[str, object]:
    """The prices that apply. One that a card lacks is no difference: using it is an unknown cost."""
    prices: dict[str, object] = {}
    for name in sorted(tools):
        entry = rates.get(name, rates.get("tool:*"))
        if isinstance(entry, ToolRate) and entry.per_call_usd is not None:
            prices[f"price of {quoted(name)}"] = entry.per_call_usd
    for name, rate in rates.items():
        if isinstance(rate, ModelRate):
            prices[f"long_context size for {quoted(name)}"] = rate.long_context and rate.long_context.above_input_tokens
            stated = {"per_request_usd": 0.0} | flat_prices(rate)
            stated.pop("long_context above_input_tokens", None)
            prices |= {f"price {field} for {quoted(name)}": usd for field, usd in stated.items()}
    return prices
