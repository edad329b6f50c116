"""What `usage` makes of one part of an export, and the report from all parts."""

from collections.abc import Mapping

from msgspec import Struct, field
from msgspec.structs import replace

from ae_adapters.reading.spend.bill import Bill, Counted, billed, counted_in
from ae_adapters.reading.spend.groups import Grouping
from ae_adapters.reading.spend.repricing import Swapped, candidates, repriced, swapped
from ae_adapters.reading.spend.selection import LeftOut, Selection, selected
from ae_adapters.reading.spend.usage import Prices, Spend, Usage, spend_in, usage_of
from ae_adapters.reading.traces import Traces
from ae_kernel.costing.pricing import PriceList
from ae_kernel.evidence.records import RateCard
from agent_economics.traces.list_card import ListCard, early_tiers, list_card, split_by_host
from agent_economics.traces.list_prices import list_name

OWN_CARD = "the evidence's rate card"


class Question(Struct, frozen=True, kw_only=True):
    """All that a part's figures depend on, beside its events."""

    card: RateCard | None
    """Without one, the prices are those that came with the events, or else list prices."""
    grouping: Grouping
    selection: Selection | None
    swaps: Mapping[str, str]
    has_bill: bool


class Answer(Struct, array_like=True):
    """What some parts add to the report."""

    spend: Spend = field(default_factory=Spend)
    listed: set[tuple[str, str]] = set()
    """The models that were sought in the list, each with its host."""
    early: set[str] = set()
    left_out: LeftOut = field(default_factory=LeftOut)
    counted: Counted = {}
    swapped: dict[tuple[str, str], Swapped] = {}


def answer_for(question: Question, traces: Traces) -> Answer:
    """For one part."""
    card = traces.rates if question.card is None else question.card
    traces, prices, listed = priced_by(traces, card)
    answer = Answer()
    if question.has_bill:
        answer.counted = counted_in(traces.events, prices.card)
    if question.selection:
        traces, answer.left_out = selected(traces, question.selection, question.grouping.zone)
    answer.spend = spend_in(traces, prices, question.grouping)
    if listed:
        answer.early = set(listed.early)
        answer.listed = {(model, listed.hosts.get(model, "")) for model in (*listed.rates, *answer.spend.models)}
    for (model, other), calls in candidates(question.swaps, traces.events).items() if question.swaps else ():
        moved = [] if other in (card or {}) else [replace(call, model=other, direct_cost_usd=None) for call in calls]
        others = list_card(moved, {}, traces.rest, f"for {model}")
        own = answer.swapped[model, other] = swapped(
            calls, other, prices.card, PriceList({**(card or {}), **others.rates})
        )
        own.matched_model = others.matched(other) if others.rates else None
    return answer


def report_of(heading: Traces, whole: Answer, question: Question, card_name: str, bill: Bill | None) -> Usage:
    """From the total of all parts' answers. Raises `EvidenceError` if the bill or a swap does not fit."""
    selection = question.selection
    both = billed(bill, whole.counted, *((selection.since, selection.until) if selection else ())) if bill else None
    heading = replace(heading, warnings=[*whole.left_out.warnings(), *heading.warnings])
    if question.card is None and heading.rates is None:
        usage = usage_of(heading, whole.spend, list_name(), list(early_tiers(whole.early)), question.grouping)
    else:
        usage = usage_of(heading, whole.spend, card_name, None, question.grouping)
    usage.selection = selection and replace(selection, calls_without_time=whole.left_out.untimed_calls)
    usage.bill = both
    if question.swaps:
        usage.repriced = repriced(question.swaps, usage.models, whole.swapped, usage.totals.known_cost_usd)
    return usage


def priced_by(traces: Traces, card: RateCard | None) -> tuple[Traces, Prices, ListCard | None]:
    """The traces and their prices: those of the card, or else list prices."""
    if card is not None:
        return traces, Prices(name=OWN_CARD, card=PriceList(card)), None
    traces, hosts = split_by_host(traces)
    listed = list_card(traces.events, hosts, traces.rest)
    warnings = list(early_tiers(listed.early))
    prices = Prices(name=list_name(), card=PriceList(listed.rates), matched=listed.matched, warnings=warnings)
    return traces, prices, listed
