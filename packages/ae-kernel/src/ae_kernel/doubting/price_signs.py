"""Signs that events are priced too low."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import fsum

from msgspec import Struct
from msgspec.structs import replace

from ae_kernel.costed import Costed
from ae_kernel.costing.costs import TaskCost, unrounded_cost_usd
from ae_kernel.costing.pricing import misspelt_tool_rates
from ae_kernel.costing.stated import TOLERATED_SHARE
from ae_kernel.doubting.price_facts import unit_mistake
from ae_kernel.errors import Problem
from ae_kernel.evidence.bundle import EvidenceBundle
from ae_kernel.evidence.join import about_tasks
from ae_kernel.evidence.records import HIGHER_BILL, Estimate, ModelRate, ToolRate
from ae_kernel.near_names import NearNames
from ae_kernel.numeric.figures import usd
from ae_kernel.numeric.rounding import rounded
from ae_kernel.phrases import counted, listed, quoted

_SHORTEST_STEM = 5


class Underpricing(Struct, frozen=True):
    """A sign that is a doubt only if the green depends on it, since the low price may well be true."""

    doubt: Problem
    extra_usd: Mapping[str, float]
    """What each task would cost more, if the price is the mistake that it looks like."""


class PriceSigns:
    """Reads what the costing of a bundle has found."""

    def __init__(self, bundle: EvidenceBundle, costed: Costed) -> None:
        self._tasks, self._notes, self._facts = costed.tasks, costed.notes, costed.prices
        self._estimates = bundle.provenance.estimates
        self._rates, self._card, self._traces = bundle.rates, bundle.places.rates, bundle.event_rows.origin.name

    def doubts(self) -> list[Problem]:
        """The signs that are doubts whatever the figures."""
        return [*self._assumed_prices(), *self._nameless_tools()]

    def underpricings(self) -> list[Underpricing]:
        """The signs whose effect on the costs can be worked out."""
        of_rates = [*self._per_thousand(), *self._zero_direct_costs(), *self._misspelt_tools()]
        of_others = [*self._stated_higher(), *self._billed_higher()]
        return [*of_rates, *self._free_attempts(), *self._absent_calls(), *self._unrecorded(), *of_others]

    def free_models(self) -> list[str]:
        """A warning if all the prices of a used model are 0. That is true of some, so it is no doubt."""
        used = sorted(self._facts.free_models)
        if not used:
            return []
        return [f"The calls of {listed(used)} count as free, because all their prices in the rate card are 0."]

    def repriced(self) -> list[str]:
        """A warning with both figures, for the models whose own prices are far from those that were listed at the time."""
        sums = {model: list(map(fsum, zip(*parts, strict=True))) for model, parts in self._facts.repriced_usd.items()}
        far = sorted(model for model, (own, then) in sums.items() if abs(own - then) > TOLERATED_SHARE * then)
        if not far:
            return []
        own_usd, listed_usd = map(fsum, zip(*map(sums.__getitem__, far), strict=True))
        return [
            f"The calls of {listed(far)} cost {usd(own_usd)} at the rate card's prices, which count here, and "
            f"{usd(listed_usd)} at the list prices of their time."
        ]

    def _stated_higher(self) -> Iterator[Underpricing]:
        """By the costs that single events state, or by those stated for several calls together."""
        stated_usd = self._facts.stated_usd
        of_events = {
            task_id: extra_usd
            for task_id, extra_usd in self._facts.stated_extra_usd.items()
            if _is_well_above(stated_usd[task_id], stated_usd[task_id] - extra_usd)
        }
        together = [each for each in self._estimates if each.is_whole and each.doubt.code != HIGHER_BILL]
        readings = [of_events, *map(self._excess, together)]
        extra_usd: dict[str, float] = {}
        for reading in readings:
            extra_usd |= {task_id: max(amount, extra_usd.get(task_id, 0)) for task_id, amount in reading.items()}
        if extra_usd:
            amount = usd(fsum(extra_usd.values()))
            problem = f"the source states {amount} more for {{tasks}} than is counted, and the result depends on that"
            fix = "Check both against your bill. The export may lack calls or tokens, or the prices may be too low."
            doubt = about_tasks(sorted(extra_usd), self._traces, problem, fix, code="stated-cost")
            yield Underpricing(doubt, extra_usd)

    def _billed_higher(self) -> Iterator[Underpricing]:
        for bill in self._estimates:
            if bill.doubt.code == HIGHER_BILL and (extra_usd := self._excess(bill)):
                amount = usd(fsum(extra_usd.values()))
                problem = f"{bill.doubt.problem}. That is {amount} more than is counted, and the result depends on it"
                yield Underpricing(replace(bill.doubt, problem=problem), extra_usd)

    def _excess(self, stated: Estimate) -> dict[str, float]:
        """Each task's share of what the source states beyond their cost."""
        named = set(stated.doubt.task_ids)
        costs_usd = {task.task_id: task.model_cost_usd for task in self._tasks if task.task_id in named}
        stated_usd, counted_usd = stated.extra_usd * len(costs_usd) / len(named), fsum(costs_usd.values())
        if not _is_well_above(stated_usd, counted_usd):
            return {}
        return dict.fromkeys(costs_usd, (stated_usd - counted_usd) / len(costs_usd))

    def _per_thousand(self) -> Iterator[Underpricing]:
        used = sorted(self._facts.cheap_models)
        rate = self._rates[used[0]] if used else None
        if not isinstance(rate, ModelRate):
            return
        multiple, price = unit_mistake(rate), usd(rate.input_per_million_usd or 0)
        unit = "a thousand tokens" if multiple == 1000 else "one token"
        doubt = Problem(
            code="price-per-thousand",
            where=self._card,
            problem=f"the prices of {listed(used)} look like those for {unit} ({price} for input), and the "
            "result depends on them",
            fix=f"Write prices for a million tokens, which are {multiple:,} times as high.",
        )
        yield Underpricing(doubt, self._facts.cheap_extra_usd)

    def _zero_direct_costs(self) -> Iterator[Underpricing]:
        extra_usd = self._facts.zero_cost_extra_usd
        if not extra_usd:
            return
        problem = "direct_cost_usd is 0 for calls of {tasks} whose tokens have a rate, and the result depends on that"
        fix = "Leave direct_cost_usd blank where it is not known, so that the tokens are priced."
        doubt = about_tasks(list(extra_usd), self._traces, problem, fix, code="zero-direct-cost")
        yield Underpricing(doubt, extra_usd)

    def _misspelt_tools(self) -> Iterator[Underpricing]:
        for entry, tool in misspelt_tool_rates(self._rates, self._notes.priced_tools):
            surcharge_usd = self._tool_price_usd(entry) - self._tool_price_usd("tool:*")
            if surcharge_usd <= 0:
                continue
            doubt = Problem(
                code="misspelt-rate",
                where=self._card,
                problem=f"the rate {quoted(entry)} prices no call, and the similar {quoted(tool)} is priced by tool:*",
                fix=f"Rename the entry to {quoted(f'tool:{tool}')}.",
            )
            calls = self._facts.tool_calls[tool]
            yield Underpricing(doubt, {task_id: surcharge_usd * count for task_id, count in calls.items()})

    def _free_attempts(self) -> Iterator[Underpricing]:
        free = self._facts.free_tasks
        paid_usd = [task.trace_cost_usd for task in self._tasks if task.trace_cost_usd] if free else []
        if not paid_usd:
            return
        mean_usd = fsum(paid_usd) / len(paid_usd)
        problem = f"the cost is 0 for {{tasks}} that made calls, while the others cost {usd(mean_usd)} on average"
        fix = "Record their real cost. A harness may write 0 for an answer from its cache, or for a cost that it lacks."
        doubt = about_tasks(free, self._traces, problem, fix, code="free-attempts")
        yield Underpricing(doubt, dict.fromkeys(free, mean_usd))

    def _absent_calls(self) -> Iterator[Underpricing]:
        bare = self._facts.tasks_without_calls
        paid_usd = [task.model_cost_usd for task in self._tasks if task.model_cost_usd] if bare else []
        if not paid_usd:
            return
        mean_usd = fsum(paid_usd) / len(paid_usd)
        problem = f"no model call is recorded for {{tasks}}, while the others' calls cost {usd(mean_usd)} a task"
        fix = "Export the traces again with all their spans, and check that the model client is instrumented."
        doubt = about_tasks(bare, self._traces, problem, fix, code="free-attempts")
        yield Underpricing(doubt, dict.fromkeys(bare, mean_usd))

    def _unrecorded(self) -> Iterator[Underpricing]:
        for estimate in self._estimates:
            if estimate.extra_usd > 0 and not estimate.is_whole:
                task_ids = estimate.doubt.task_ids or [task.task_id for task in self._tasks]
                problem = f"{estimate.doubt.problem}. That may come to {usd(estimate.extra_usd)}, and the result depends on it"
                shares_usd = dict.fromkeys(task_ids, estimate.extra_usd / len(task_ids))
                yield Underpricing(replace(estimate.doubt, problem=problem), shares_usd)

    def _assumed_prices(self) -> Iterator[Problem]:
        unpriced = set(self._notes.assumed_despite_usage)
        assumed = sorted(self._notes.assumed_entries.difference(self._rates))
        unused = sorted(self._rates.keys() - self._facts.used_entries - {"tool:*"})
        for name in assumed:
            near = _near_entry(name, unused)
            if near:
                unpriced.discard(name)
                yield Problem(
                    code="misspelt-rate",
                    where=self._card,
                    problem=f"the cost of {quoted(name)} is assumed, while the similar {quoted(near)} prices no call",
                    fix=f"Rename that entry to {quoted(name)}, or add one of that name.",
                )
        if unpriced:
            models = listed(sorted(model or "(not named)" for model in unpriced))
            yield Problem(
                code="assumed-price",
                where=self._card,
                problem=f"unknown_event_cost_usd stands in for calls of {models}, which have counts and lack a price",
                fix="Add their prices. That assumption is for calls without usage.",
            )

    def _nameless_tools(self) -> Iterator[Problem]:
        if "" not in self._notes.priced_tools or "tool:" in self._rates:
            return
        wildcard_usd = self._tool_price_usd("tool:*")
        named = sorted(name for name in self._rates if self._tool_price_usd(name) > wildcard_usd)
        if not named:
            return
        calls = self._facts.tool_calls[""]
        yield Problem(
            code="nameless-tool",
            where=self._traces,
            problem=f"tool:* prices {counted(calls.total(), 'tool call')} without a name, which may be {listed(named)}",
            fix="Fill in the name of each tool.",
            task_ids=tuple(calls),
        )

    def _tool_price_usd(self, entry: str) -> float:
        rate = self._rates.get(entry)
        return (rate.per_call_usd or 0.0) if isinstance(rate, ToolRate) else 0.0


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


def _is_well_above(stated_usd: float, counted_usd: float) -> bool:
    return stated_usd > counted_usd * (1 + TOLERATED_SHARE)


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
