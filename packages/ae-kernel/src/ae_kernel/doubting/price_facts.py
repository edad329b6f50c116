"""What the events show of suspect prices. Facts about separate tasks can be merged."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from math import fsum

from msgspec import Struct

from ae_kernel.costing.costs import Ledger, TaskCost
from ae_kernel.costing.pricing import PriceList, entry_for, has_tokens, misspelt_tool_rates
from ae_kernel.costing.rates import charges, flat_prices
from ae_kernel.evidence.bundle import EvidenceBundle
from ae_kernel.evidence.records import FAILED, ModelRate, TraceEvent

_LEAST_USUAL_INPUT_USD = 0.02  # for a million tokens


class PriceFacts(Struct, kw_only=True):
    """Amounts stand by task ID."""

    free_models: set[str] = set()
    """The used models whose prices are all 0. A blank price is unknown, and makes no call free."""
    cheap_models: set[str] = set()
    """The used models whose prices look like those for a thousand tokens, or for one."""
    cheap_extra_usd: dict[str, float] = {}
    zero_cost_extra_usd: dict[str, float] = {}
    """What the tokens of calls with a direct cost of 0 would cost."""
    stated_extra_usd: dict[str, float] = {}
    """What the events that state a cost would cost more at that. It is negative where they state less."""
    stated_usd: dict[str, float] = {}
    repriced_usd: dict[str, list[tuple[float, float]]] = {}
    """By model, in parts: what its calls cost at the user's own prices, and at the list prices of their time."""
    tool_calls: dict[str, Counter[str]] = {}
    """The calls of each tool that `tool:*` prices, if it has no name or one like that of another entry."""
    free_tasks: list[str] = []
    """Those that cost nothing, although a model answered."""
    tasks_without_calls: list[str] = []
    """Those that cost nothing and have no model call, unless they are known to have failed."""
    used_entries: set[str] = set()
    """Of the rate card. They are noted only if some cost may be assumed."""

    def extend(self, later: "PriceFacts") -> None:
        """Take in the facts about tasks that come after these."""
        self.free_models |= later.free_models
        self.cheap_models |= later.cheap_models
        self.cheap_extra_usd |= later.cheap_extra_usd
        self.zero_cost_extra_usd |= later.zero_cost_extra_usd
        self.stated_extra_usd |= later.stated_extra_usd
        self.stated_usd |= later.stated_usd
        for model, parts in later.repriced_usd.items():
            self.repriced_usd.setdefault(model, []).extend(parts)
        for tool, calls in later.tool_calls.items():
            self.tool_calls.setdefault(tool, Counter()).update(calls)
        self.free_tasks += later.free_tasks
        self.tasks_without_calls += later.tasks_without_calls
        self.used_entries |= later.used_entries


def price_facts(bundle: EvidenceBundle, ledger: Ledger, tasks: Sequence[TaskCost]) -> PriceFacts:
    """Of a bundle that `ledger` has costed as `tasks`. The events are gone through only where the card is suspect."""
    prices = PriceList(bundle.rates)
    models = {name: rate for name, rate in bundle.rates.items() if isinstance(rate, ModelRate)}
    free = {name for name, rate in models.items() if not any(flat_prices(rate).values())}
    multiples = {name: multiple for name, rate in models.items() if (multiple := unit_mistake(rate))}
    cheap_calls = _priced_calls(bundle, multiples)
    odd_tools = {tool for _, tool in misspelt_tool_rates(bundle.rates, ledger.priced_tools)} | (
        {""} & ledger.priced_tools
    )
    may_assume = bundle.policy.assume.unknown_event_cost_usd is not None
    costs = ((event, prices.cost_usd(event, 0)) for event in ledger.stating if event.direct_cost_usd is None)
    stating = [(event.task_id, event.stated_cost_usd or 0.0, usd) for event, usd in costs if isinstance(usd, float)]

    def token_cost_usd(call: TraceEvent) -> float:
        cost_usd = prices.model_cost_usd(call, 0)
        return cost_usd if isinstance(cost_usd, float) else 0.0

    return PriceFacts(
        free_models={call.model for call in _priced_calls(bundle, free) if prices.model_cost_usd(call, 0) == 0},
        cheap_models={call.model for call in cheap_calls},
        cheap_extra_usd=_by_task(
            (call.task_id, token_cost_usd(call) * (multiples[call.model] - 1)) for call in cheap_calls
        ),
        zero_cost_extra_usd=_by_task((call.task_id, token_cost_usd(call)) for call in ledger.free_despite_a_rate),
        stated_extra_usd=_by_task((task_id, stated_usd - usd) for task_id, stated_usd, usd in stating),
        stated_usd=_by_task((task_id, stated_usd) for task_id, stated_usd, _ in stating),
        repriced_usd=_repriced(_priced_calls(bundle, prices.edited_models), prices),
        tool_calls=_tool_calls(bundle, odd_tools),
        free_tasks=[task.task_id for task in tasks if not task.trace_cost_usd and any(map(_says_free, task.events))],
        tasks_without_calls=[task.task_id for task in tasks if not task.trace_cost_usd and _lacks_calls(task)],
        used_entries=set(map(entry_for, bundle.events)) if may_assume else set(),
    )


def unit_mistake(rate: ModelRate) -> int | None:
    """What the prices must be multiplied by, if they look like those for a thousand tokens or for one."""
    price_usd = rate.input_per_million_usd
    if not price_usd or price_usd >= _LEAST_USUAL_INPUT_USD:
        return None
    return 1000 if price_usd * 1000 >= _LEAST_USUAL_INPUT_USD else 1_000_000


def _priced_calls(bundle: EvidenceBundle, models: Collection[str]) -> list[TraceEvent]:
    events = bundle.events if models else ()
    calls = (event for event in events if event.model in models and event.event_type == "model")
    return [call for call in calls if call.direct_cost_usd is None and has_tokens(call)]


def _repriced(calls: Iterable[TraceEvent], prices: PriceList) -> dict[str, list[tuple[float, float]]]:
    pairs: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for call in calls:
        own_usd, listed_prices = prices.model_cost_usd(call, 0), prices.listed_prices_of(call)
        if isinstance(own_usd, float) and listed_prices is not None:
            pairs[call.model].append((own_usd, fsum(filter(None, charges(call, listed_prices).values()))))
    return {model: [(fsum(own for own, _ in both), fsum(usd for _, usd in both))] for model, both in pairs.items()}


def _tool_calls(bundle: EvidenceBundle, tools: Collection[str]) -> dict[str, Counter[str]]:
    calls: dict[str, Counter[str]] = {tool: Counter() for tool in tools}
    for event in bundle.events if tools else ():
        if event.event_type == "tool" and event.name in tools and event.direct_cost_usd is None:
            calls[event.name][event.task_id] += event.calls
    return calls


def _says_free(event: TraceEvent) -> bool:
    """A call that failed may truly be free, and so may a tool."""
    is_call = event.event_type == "model" and event.calls > 0
    return is_call and event.direct_cost_usd == 0 and event.status not in FAILED


def _lacks_calls(task: TaskCost) -> bool:
    """A task that failed may have done so before its first call."""
    return task.acceptable is not False and not any(event.event_type in ("model", "gap") for event in task.events)


def _by_task(amounts: Iterable[tuple[str, float]]) -> dict[str, float]:
    parts: dict[str, list[float]] = defaultdict(list)
    for task_id, amount_usd in amounts:
        parts[task_id].append(amount_usd)
    return {task_id: fsum(own) for task_id, own in parts.items()}
