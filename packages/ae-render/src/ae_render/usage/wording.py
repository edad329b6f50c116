"""What traces cost, in the words that every report uses."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from math import fsum
from typing import NamedTuple

from ae_adapters.reading.attribute_names import ANY_KEY
from ae_adapters.reading.spend.groups import Group
from ae_adapters.reading.spend.selection import Selection
from ae_adapters.reading.spend.usage import ModelUsage, TaskUsage, Totals, Usage
from ae_adapters.reading.traces import gap_sentences
from ae_kernel.numeric.figures import percent, usd
from ae_kernel.phrases import counted, listed, quoted
from ae_render.primitives.money import alike
from ae_render.usage import bill_wording, savings
from ae_render.usage.group_table import is_lower_bound, label_of

MODEL_HEADER = ("Model", "Calls", "Input", "Output", "Cache read", "Cache write", "Cost")
TASK_HEADER = ("Task", "Started (UTC)", "Model calls", "Tool calls", "Cost")
_NO_NAME = "(not named)"


def total_cost(usage: Usage) -> str:
    """Such as `$22.56`, `at least $22.56` or `unknown`."""
    totals = usage.totals
    return cost(totals.known_cost_usd, totals.unknown_cost_events + totals.partial_calls)


def summary(usage: Usage) -> str:
    """When the calls were made, where most of the cost lies, and where the prices come from."""
    starts = [task.started_at.date() for task in usage.tasks if task.started_at]
    span = f"on {min(starts)}" if len(set(starts)) == 1 else f"from {min(starts)} to {max(starts)}" if starts else ""
    period = days(usage.selection) if usage.selection else f"They began {span}." if span else ""
    largest = [_largest(name, parts, usage.totals.known_cost_usd) for name, parts in splits(usage).items()]
    prices = "These are list prices, so the bill may differ." if usage.list_prices else ""
    prices = bill_wording.verdict(usage.bill) if usage.bill else prices
    return " ".join(filter(None, (period, *largest, prices)))


class Part(NamedTuple):
    """The calls that share one value, such as a day or a model."""

    name: str
    cost_usd: float
    is_whole: bool


def splits(usage: Usage) -> dict[str, list[Part]]:
    """The cost by each name of `--by` alone, and by model. The most expensive part is first."""
    found: dict[str, list[Part]] = {}
    for name in usage.breakdown.by if usage.breakdown else ():
        members: dict[str, list[Group]] = defaultdict(list)
        for group in usage.groups or ():
            members[label_of(name, group)].append(group)
        found[name.removeprefix(ANY_KEY)] = [
            Part(label, fsum(group.known_cost_usd for group in own), not any(map(is_lower_bound, own)))
            for label, own in members.items()
        ]
    models = usage.models.items()
    found.setdefault(
        "model", [Part(name or _NO_NAME, row.known_cost_usd or 0, not _doubts(row)) for name, row in models]
    )
    costed = {name: [part for part in parts if part.cost_usd or not part.is_whole] for name, parts in found.items()}
    return {name: sorted(parts, key=lambda part: (-part.cost_usd, part.name)) for name, parts in costed.items()}


def _largest(name: str, parts: list[Part], total_usd: float) -> str:
    if len(parts) < 2 or not total_usd or parts[0].cost_usd == parts[1].cost_usd:
        return ""
    first = parts[0]
    amount = cost(first.cost_usd, not first.is_whole)
    return f"The most expensive {name} is {first.name}, with {first.cost_usd / total_usd:.0%} of the cost ({amount})."


def lacking(usage: Usage) -> list[str]:
    """Why the true cost is higher, for any reader, the widest cause first."""
    totals = usage.totals
    calls = f"of {counted(totals.model_calls + totals.failed_model_calls, 'model call')}"
    unpriced = sum(row.unknown_cost_events for name, row in usage.models.items() if name in usage.unpriced)
    named = listed([name or _NO_NAME for name in usage.unpriced], 3)
    causes = {
        f"The output of {totals.partial_calls:,} {calls} may be undercounted.": totals.partial_calls,
        f"There is no price for some of what {named} did, which leaves calls out of the cost.": unpriced
        or len(usage.unpriced),
        f"The records lack some spend in {counted(len(usage.gaps), 'place')}.": len(usage.gaps),
    }
    return sorted(filter(causes.get, causes), key=lambda cause: -causes[cause])


def next_steps(usage: Usage) -> list[str]:
    """For any reader."""
    totals = usage.totals
    steps = ["Have the missing prices and records added, before you rely on the total."] * bool(
        totals.unknown_cost_events
    )
    if usage.bill and usage.bill.is_higher:
        steps.append("Find out why the bill is higher, before you rely on the total.")
    if causes := savings.worth_a_change(usage):
        steps.append(f"To spend less, start with {savings.NAMES[causes[0].code].lower()}.")
    elif totals.known_cost_usd and len(usage.tasks) > 1:
        first = usage.tasks[0]
        share = percent(first.known_cost_usd / totals.known_cost_usd)
        steps.append(
            f"To spend less, start with the most expensive task, {quoted(first.task_id)}, at {share} of the cost."
        )
    return [
        *steps,
        "To learn whether the agent is worth this, have its results judged. People's time is not counted here.",
    ]


def prices(usage: Usage) -> list[str]:
    """Where the calls and their prices come from, and the listed model that each name was taken for."""
    totals, calls = usage.totals, _calls(usage.totals)
    basis = (
        f"List prices from {usage.prices}, at each call's date" if usage.list_prices else f"Prices from {usage.prices}"
    )
    lines = [f"{calls}, read by {', '.join(usage.sources or [usage.source])}.", f"{basis}."]
    if totals.stated_cost_usd is not None:
        lines.append(f"The source states {usd(totals.stated_cost_usd)} for the calls for which it states any cost.")
    return lines + [
        f"{name} is priced as {row.matched_model}" for name, row in usage.models.items() if row.matched_model
    ]


def days(selection: Selection) -> str:
    """Which calls count."""
    since = f" from {selection.since}" if selection.since else ""
    until = f" up to and including {selection.until}" if selection.until else ""
    return f"Only the calls{since}{until} ({selection.timezone})."


def cost(known_usd: float, doubts: int, show: Callable[[float], str] = usd) -> str:
    """A cost, which is a lower bound if anything in it is unknown."""
    if not doubts:
        return show(known_usd)
    return f"at least {show(known_usd)}" if known_usd else "unknown"


def left_out(usage: Usage) -> list[str]:
    """What the cost lacks."""
    lines = gap_sentences(usage.gaps)
    if "" in usage.unpriced:
        lines.append(
            "Some calls name no model, so no rate fits them. Record the model's name, "
            "or assume unknown_event_cost_usd for a decision."
        )
    if named := [model for model in usage.unpriced if model]:
        fix = "Give a rate card with --rates" if usage.list_prices else f"Add the prices to {usage.prices}"
        lines.append(f"Tokens of {counted(len(named), 'model')} have no price: {listed(named)}. {fix}.")
    if usage.unpriced_tools:
        tools = f"{counted(len(usage.unpriced_tools), 'tool')} without a rate: {listed(usage.unpriced_tools)}"
        lines.append(f"Fees, if any, of {tools}.")
    return lines


def model_rows(models: Mapping[str, ModelUsage]) -> list[list[str]]:
    """Under `MODEL_HEADER`."""
    show, rows = alike(row.known_cost_usd for row in models.values()), []
    for name, row in models.items():
        written = row.cache_write_tokens + row.cache_write_1h_tokens
        counts = (row.calls, row.input_tokens, row.output_tokens, row.cache_read_tokens, written)
        known = "unknown" if row.known_cost_usd is None else cost(row.known_cost_usd, _doubts(row), show)
        rows.append([name or _NO_NAME, *(f"{count:,}" for count in counts), known])
    return rows


def _doubts(model: ModelUsage) -> int:
    return model.unknown_cost_events + model.partial_calls


def _calls(own: Group | Totals) -> str:
    failed = f" and {own.failed_model_calls:,} failed" if own.failed_model_calls else ""
    return f"{counted(own.model_calls, 'model call')}{failed}, {counted(own.tool_calls, 'tool call')}"


def group_calls(group: Group) -> str:
    """One group's calls and tokens."""
    calls = _calls(group)
    tokens = {
        "input": group.input_tokens,
        "output": group.output_tokens,
        "cache read": group.cache_read_tokens,
        "cache write": group.cache_write_tokens + group.cache_write_1h_tokens,
    }
    used = ", ".join(f"{count:,} {kind}" for kind, count in tokens.items() if count)
    return f"{calls}. Tokens: {used}." if used else f"{calls}."


def task_rows(tasks: Sequence[TaskUsage]) -> list[list[str]]:
    """Under `TASK_HEADER`."""
    show = alike(task.known_cost_usd for task in tasks)
    return [
        [
            task.task_id,
            f"{task.started_at:%Y-%m-%d %H:%M}" if task.started_at else "",
            f"{task.model_calls + task.failed_model_calls:,}",
            f"{task.tool_calls:,}",
            cost(task.known_cost_usd, task.unknown_cost_events + task.partial_calls, show),
        ]
        for task in tasks
    ]
