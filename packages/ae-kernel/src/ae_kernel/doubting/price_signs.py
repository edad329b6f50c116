"""Signs that events are priced too low."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import fsum

from msgspec import Struct
from msgspec.structs import replace

from ae_kernel.costing.costs import Ledger, TaskCost, unrounded_cost_usd
from ae_kernel.costing.pricing import PriceList, entry_for, has_tokens, misspelt_tool_rates
from ae_kernel.errors import Problem
from ae_kernel.evidence.bundle import EvidenceBundle
from ae_kernel.evidence.join import about_tasks
from ae_kernel.evidence.records import FAILED, PRICE_FIELDS, ModelRate, ToolRate, TraceEvent
from ae_kernel.near_names import NearNames
from ae_kernel.numeric.figures import usd
from ae_kernel.numeric.rounding import rounded
from ae_kernel.phrases import counted, listed, quoted

_LEAST_USUAL_INPUT_USD = 0.02  # for a million tokens
_SHORTEST_STEM = 5


class Underpricing(Struct, frozen=True):
    """A sign that is a doubt only if the green depends on it, since the low price may well be true."""

    doubt: Problem
    extra_usd: Mapping[str, float]
    """What each task would cost more, if the price is the mistake that it looks like."""


class PriceSigns:
    """Looks at a bundle that `ledger` has costed as `tasks`."""

    def __init__(self, bundle: EvidenceBundle, ledger: Ledger, tasks: Sequence[TaskCost]) -> None:
        self._bundle, self._ledger, self._tasks = bundle, ledger, tasks
        self._prices = PriceList(bundle.rates)
        self._models = {name: rate for name, rate in bundle.rates.items() if isinstance(rate, ModelRate)}
        self._card = bundle.places.rates

    def doubts(self) -> list[Problem]:
        """The signs that are doubts whatever the figures."""
        return [*self._assumed_beside_a_rate(), *self._nameless_tools()]

    def underpricings(self) -> list[Underpricing]:
        """The signs whose effect on the costs can be worked out."""
        return [*self._per_thousand(), *self._zero_direct_costs(), *self._misspelt_tools(), *self._free_attempts()]

    def free_models(self) -> list[str]:
        """A warning if all the prices of a used model are 0. That is true of some, so it is no doubt."""
        free = {name for name, rate in self._models.items() if not any(getattr(rate, key) for key in PRICE_FIELDS)}
        used = sorted({call.model for call in self._priced_calls(free)})
        if not used:
            return []
        return [f"The calls of {listed(used)} count as free, because all their prices in the rate card are 0."]

    def _priced_calls(self, models: Iterable[str]) -> list[TraceEvent]:
        wanted = set(models)
        events = self._bundle.events if wanted else ()
        calls = (event for event in events if event.model in wanted and event.event_type == "model")
        return [call for call in calls if call.direct_cost_usd is None and has_tokens(call)]

    def _token_cost_usd(self, call: TraceEvent) -> float:
        cost_usd = self._prices.model_cost_usd(call, 0)
        return cost_usd if isinstance(cost_usd, float) else 0.0

    def _per_thousand(self) -> Iterator[Underpricing]:
        multiples = {name: multiple for name, rate in self._models.items() if (multiple := _unit_mistake(rate))}
        calls = self._priced_calls(multiples)
        if not calls:
            return
        used = sorted({call.model for call in calls})
        multiple = multiples[used[0]]
        price = usd(self._models[used[0]].input_per_million_usd or 0)
        unit = "a thousand tokens" if multiple == 1000 else "one token"
        doubt = Problem(
            code="price-per-thousand",
            where=self._card,
            problem=f"the prices of {listed(used)} look like those for {unit} ({price} for input), and the "
            "result depends on them",
            fix=f"Write prices for a million tokens, which are {multiple:,} times as high.",
        )
        extra = [(call.task_id, self._token_cost_usd(call) * (multiples[call.model] - 1)) for call in calls]
        yield Underpricing(doubt, _by_task(extra))

    def _zero_direct_costs(self) -> Iterator[Underpricing]:
        calls = self._ledger.free_despite_a_rate
        if not calls:
            return
        extra_usd = _by_task((call.task_id, self._token_cost_usd(call)) for call in calls)
        problem = "direct_cost_usd is 0 for calls of {tasks} whose tokens have a rate, and the result depends on that"
        fix = "Leave direct_cost_usd blank where it is not known, so that the tokens are priced."
        doubt = about_tasks(list(extra_usd), self._traces, problem, fix, code="zero-direct-cost")
        yield Underpricing(doubt, extra_usd)

    def _misspelt_tools(self) -> Iterator[Underpricing]:
        for entry, tool in misspelt_tool_rates(self._bundle.rates, self._ledger.priced_tools):
            surcharge_usd = self._tool_price_usd(entry) - self._tool_price_usd("tool:*")
            if surcharge_usd <= 0:
                continue
            doubt = Problem(
                code="misspelt-rate",
                where=self._card,
                problem=f"the rate {quoted(entry)} prices no call, and the similar {quoted(tool)} is priced by tool:*",
                fix=f"Rename the entry to {quoted(f'tool:{tool}')}.",
            )
            calls = self._tool_calls(tool)
            yield Underpricing(doubt, _by_task((call.task_id, surcharge_usd * call.calls) for call in calls))

    def _free_attempts(self) -> Iterator[Underpricing]:
        free = [task.task_id for task in self._tasks if not task.trace_cost_usd and any(map(_says_free, task.events))]
        paid_usd = [task.trace_cost_usd for task in self._tasks if task.trace_cost_usd] if free else []
        if not paid_usd:
            return
        mean_usd = fsum(paid_usd) / len(paid_usd)
        problem = f"the cost is 0 for {{tasks}} that made calls, while the others cost {usd(mean_usd)} on average"
        fix = "Record their real cost. A harness may write 0 for an answer from its cache, or for a cost that it lacks."
        doubt = about_tasks(free, self._traces, problem, fix, code="free-attempts")
        yield Underpricing(doubt, dict.fromkeys(free, mean_usd))

    def _assumed_beside_a_rate(self) -> Iterator[Problem]:
        rates = self._bundle.rates
        assumed = sorted(self._ledger.assumed_entries.difference(rates))
        if not assumed:
            return
        used = set(map(entry_for, self._bundle.events))
        unused = sorted(rates.keys() - used - {"tool:*"})
        for name in assumed:
            near = _near_entry(name, unused)
            if near:
                yield Problem(
                    code="misspelt-rate",
                    where=self._card,
                    problem=f"the cost of {quoted(name)} is assumed, while the similar {quoted(near)} prices no call",
                    fix=f"Rename that entry to {quoted(name)}, or add one of that name.",
                )

    def _nameless_tools(self) -> Iterator[Problem]:
        if "" not in self._ledger.priced_tools or "tool:" in self._bundle.rates:
            return
        wildcard_usd = self._tool_price_usd("tool:*")
        named = sorted(name for name in self._bundle.rates if self._tool_price_usd(name) > wildcard_usd)
        if not named:
            return
        calls = self._tool_calls("")
        yield Problem(
            code="nameless-tool",
            where=self._traces,
            problem=f"tool:* prices {counted(len(calls), 'tool event')} without a name, which may be {listed(named)}",
            fix="Fill in the name of each tool.",
            task_ids=tuple(dict.fromkeys(call.task_id for call in calls)),
        )

    def _tool_calls(self, name: str) -> list[TraceEvent]:
        calls = (event for event in self._bundle.events if event.name == name and event.event_type == "tool")
        return [call for call in calls if call.direct_cost_usd is None]

    def _tool_price_usd(self, entry: str) -> float:
        rate = self._bundle.rates.get(entry)
        return (rate.per_call_usd or 0.0) if isinstance(rate, ToolRate) else 0.0

    @property
    def _traces(self) -> str:
        return self._bundle.event_rows.origin.name


def dearer(tasks: Iterable[TaskCost], extra_usd: Mapping[str, float]) -> tuple[TaskCost, ...]:
    """The tasks, with these amounts added to their traces."""
    return tuple(_with_extra(task, extra_usd[task.task_id]) if task.task_id in extra_usd else task for task in tasks)


def _with_extra(task: TaskCost, extra_usd: float) -> TaskCost:
    return replace(
        task,
        model_cost_usd=task.model_cost_usd + extra_usd,
        trace_cost_usd=rounded(task.trace_cost_usd + extra_usd),
        effective_cost_usd=rounded(unrounded_cost_usd(task) + extra_usd),
    )


def _unit_mistake(rate: ModelRate) -> int | None:
    """What the prices must be multiplied by, if they look like those for a thousand tokens or for one."""
    price_usd = rate.input_per_million_usd
    if not price_usd or price_usd >= _LEAST_USUAL_INPUT_USD:
        return None
    return 1000 if price_usd * 1000 >= _LEAST_USUAL_INPUT_USD else 1_000_000


def _says_free(event: TraceEvent) -> bool:
    """A call that failed may truly be free, and so may a tool."""
    is_call = event.event_type == "model" and event.calls > 0
    return is_call and event.direct_cost_usd == 0 and event.status not in FAILED


def _near_entry(name: str, entries: Sequence[str]) -> str | None:
    """The entry of the same kind that is spelt nearly alike, or that lacks only a prefix or a date."""
    is_tool = name.startswith("tool:")
    alike = {entry.removeprefix("tool:"): entry for entry in entries if entry.startswith("tool:") == is_tool}
    own = name.removeprefix("tool:")
    near = NearNames(alike).nearest(own) or next((other for other in alike if _one_holds_other(own, other)), None)
    return alike[near] if near else None


def _one_holds_other(first: str, second: str) -> bool:
    shorter, longer = sorted(("".join(filter(str.isalnum, name.lower())) for name in (first, second)), key=len)
    return len(shorter) >= _SHORTEST_STEM and shorter in longer


def _by_task(amounts: Iterable[tuple[str, float]]) -> dict[str, float]:
    parts: dict[str, list[float]] = defaultdict(list)
    for task_id, amount_usd in amounts:
        parts[task_id].append(amount_usd)
    return {task_id: fsum(own) for task_id, own in parts.items()}
