"""Where to spend less, in the words that every report uses."""

from collections import defaultdict

from ae_adapters.reading.attribute_names import ANY_KEY
from ae_adapters.reading.spend.avoidable import Avoidable
from ae_adapters.reading.spend.repricing import Repriced
from ae_adapters.reading.spend.usage import Usage
from ae_kernel.numeric.figures import percent, usd
from ae_kernel.phrases import counted
from ae_render.outline import Depth, Facts, Section, Table, Text
from ae_render.primitives.money import alike
from ae_render.usage.group_table import label_of

NAMES = {
    "cache-expired": "Caches rebuilt after a pause",
    "cache-broken": "Caches lost in mid-work",
    "cache-unused": "Prompts never cached",
    "long-context": "Very long conversations",
    "abandoned": "Tasks that were broken off",
}
OVERLAP = "Each amount is the most that a change could save. They may overlap, so do not add them up."
_LEAST_SHARE = 0.01
_MOST_CAUSES, _TASKS_OF_A_CAUSE = 3, 5


def amount(cause: Avoidable) -> str:
    """Such as `$12.40` or `unknown`. With + it leaves out calls without a price."""
    return "unknown" if cause.cost_usd is None else usd(cause.cost_usd) + "+" * bool(cause.unpriced_calls)


def share(cause: Avoidable, usage: Usage) -> str:
    """Of the known cost."""
    total_usd = usage.totals.known_cost_usd
    return percent(cause.cost_usd / total_usd) if cause.cost_usd and total_usd else ""


def worth_a_change(usage: Usage) -> list[Avoidable]:
    """The causes that come to 1% of the cost, or may."""
    least_usd = _LEAST_SHARE * usage.totals.known_cost_usd
    return [cause for cause in usage.avoidable if cause.unpriced_calls or (cause.cost_usd or 0) >= least_usd]


def sentences(cause: Avoidable, usage: Usage) -> str:
    """What it cost, and what to change."""
    calls = counted(cause.calls, "call")
    if cause.cost_usd is None:
        return f"{NAMES[cause.code]}: {calls} without a price. {cause.advice}"
    unpriced = f", and {counted(cause.unpriced_calls, 'call')} without a price" * bool(cause.unpriced_calls)
    cost = f"up to {usd(cause.cost_usd)} ({share(cause, usage)} of the cost){unpriced}"
    return f"{NAMES[cause.code]}: {cost}{_where(cause, usage)}. {cause.advice}"


def _where(cause: Avoidable, usage: Usage) -> str:
    """The value of the first name of `--by` that has most of the cause, if one has."""
    if not usage.groups or not usage.breakdown or not cause.cost_usd:
        return ""
    name = usage.breakdown.by[0]
    costs: dict[str, float] = defaultdict(float)
    for group, cost_usd in zip(usage.groups, usage.breakdown.avoidable_costs_usd[cause.code], strict=True):
        costs[label_of(name, group)] += cost_usd
    label = max(costs, key=costs.__getitem__)
    part = costs[label] / cause.cost_usd
    return f", with {part:.0%} of that in the {name.removeprefix(ANY_KEY)} {label}" * (len(costs) > 1 and part > 0.5)


def where_to_spend_less(usage: Usage) -> tuple[Section, Section]:
    """The few causes that are worth a change, for any reader, and then all causes with their tasks."""
    told = worth_a_change(usage)[:_MOST_CAUSES]
    first = Facts([sentences(cause, usage) for cause in told])
    others = Facts([sentences(cause, usage) for cause in usage.avoidable if cause not in told])
    rows = [
        [NAMES[cause.code], f"{len(cause.task_ids):,}", f"{cause.calls:,}", amount(cause), share(cause, usage)]
        for cause in usage.avoidable
    ]
    causes = Table(("Cause", "Tasks", "Calls", "At most", "Share"), rows, "lrrrr")
    has_more = any(len(cause.task_ids) > _TASKS_OF_A_CAUSE for cause in usage.avoidable)
    hidden = Text(f"These are the first {_TASKS_OF_A_CAUSE} of each cause. The JSON report lists all." * has_more)
    return (
        Section("avoidable", "Where to spend less", [first, Text(OVERLAP)], Depth.ANSWER),
        Section("causes", "Avoidable spend", [causes, others, _most_expensive_tasks(usage), hidden]),
    )


def _most_expensive_tasks(usage: Usage) -> Table:
    places = {task.task_id: task.begins_at or "" for task in usage.tasks} if usage.avoidable else {}
    first = [
        (cause, task_id, cost_usd)
        for cause in usage.avoidable
        for task_id, cost_usd in zip(cause.task_ids[:_TASKS_OF_A_CAUSE], cause.task_costs_usd, strict=False)
    ]
    show = alike(cost_usd for _, _, cost_usd in first)
    rows = [
        [NAMES[cause.code], task_id, places[task_id], show(cost_usd) if cost_usd else "unknown"]
        for cause, task_id, cost_usd in first
    ]
    return Table(("Cause", "Task", "Begins at", "Avoidable"), rows, "lllr")


def on_other_models(repriced: Repriced) -> list[str]:
    """For any reader."""
    saving = f"{usd(abs(repriced.saving_usd))} {'more' if repriced.saving_usd < 0 else 'less'}"
    others = " and ".join(sorted({row.priced_as for row in repriced.rows}))
    unpriced = sum(row.unpriced_calls for row in repriced.rows)
    return [
        f"With the same tokens on {others}, the total would be {usd(repriced.cost_usd)}, which is {saving}.",
        *[f"That leaves {counted(unpriced, 'call')} unchanged, for lack of a price."] * bool(unpriced),
        "Another model may need more tokens or give worse results. Compare both on the same tasks before you switch.",
    ]


def repriced_models(repriced: Repriced) -> Section:
    """What each model's calls cost, and would cost."""
    show = alike(cost_usd for row in repriced.rows for cost_usd in (row.known_cost_usd, row.cost_usd))
    rows = [
        [row.model, row.matched_model or row.priced_as, f"{row.calls:,}", show(row.known_cost_usd), show(row.cost_usd)]
        for row in repriced.rows
    ]
    models = Table(("Model", "Priced as", "Calls", "Cost", "Would cost"), rows, "llrrr")
    compare = Text("To learn whether the other model is good enough, run both and give the results to compare.")
    return Section("repriced-models", "The same tokens on another model", [models, compare])
