"""What traces cost, in the words that every report uses."""

from ae_adapters.reading.spend.groups import Group
from ae_adapters.reading.spend.selection import Selection
from ae_adapters.reading.spend.usage import ModelUsage, TaskUsage, Usage
from ae_adapters.reading.traces import gap_sentences
from ae_kernel.numeric.figures import usd
from ae_kernel.phrases import counted, listed

MODEL_HEADER = ("Model", "Calls", "Input", "Output", "Cache read", "Cache write", "Cost")
TASK_HEADER = ("Task", "Started (UTC)", "Model calls", "Tool calls", "Cost")


def total_cost(usage: Usage) -> str:
    """Such as `$22.56`, `at least $22.56` or `unknown`."""
    totals = usage.totals
    return cost(totals.known_cost_usd, totals.unknown_cost_events + totals.partial_calls)


def summary(usage: Usage) -> str:
    """The calls, and where their prices come from."""
    totals = usage.totals
    failed = f" and {totals.failed_model_calls:,} failed" if totals.failed_model_calls else ""
    calls = f"{counted(totals.model_calls, 'model call')}{failed}, {counted(totals.tool_calls, 'tool call')}"
    basis = f"List prices from {usage.prices}, at each call's date; your bill may differ" if usage.list_prices else ""
    stated = (
        ""
        if totals.stated_cost_usd is None
        else f" The costs that the source states add up to {usd(totals.stated_cost_usd)}."
    )
    return f"{calls}. {basis or f'Prices from {usage.prices}'}. Read by {', '.join(usage.sources or [usage.source])}.{stated}"


def matches(usage: Usage) -> list[str]:
    """The listed model that each name was taken for."""
    return [f"{name} is priced as {row.matched_model}" for name, row in usage.models.items() if row.matched_model]


def days(selection: Selection) -> str:
    """Which calls count."""
    since = f" from {selection.since}" if selection.since else ""
    until = f" up to and including {selection.until}" if selection.until else ""
    return f"Only the calls{since}{until} ({selection.timezone})."


def cost(known_usd: float, doubts: int) -> str:
    """A cost, which is a lower bound if anything in it is unknown."""
    if not doubts:
        return usd(known_usd)
    return f"at least {usd(known_usd)}" if known_usd else "unknown"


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


def model_row(name: str, row: ModelUsage) -> list[str]:
    """One model, under `MODEL_HEADER`."""
    written = row.cache_write_tokens + row.cache_write_1h_tokens
    counts = (row.calls, row.input_tokens, row.output_tokens, row.cache_read_tokens, written)
    known = "unknown" if row.known_cost_usd is None else usd(row.known_cost_usd)
    return [name or "(not named)", *(f"{count:,}" for count in counts), known]


def group_calls(group: Group) -> str:
    """One group's calls and tokens."""
    failed = f" and {group.failed_model_calls:,} failed" if group.failed_model_calls else ""
    calls = f"{counted(group.model_calls, 'model call')}{failed}, {counted(group.tool_calls, 'tool call')}"
    tokens = {
        "input": group.input_tokens,
        "output": group.output_tokens,
        "cache read": group.cache_read_tokens,
        "cache write": group.cache_write_tokens + group.cache_write_1h_tokens,
    }
    used = ", ".join(f"{count:,} {kind}" for kind, count in tokens.items() if count)
    return f"{calls}. Tokens: {used}." if used else f"{calls}."


def task_row(task: TaskUsage) -> list[str]:
    """One task, under `TASK_HEADER`."""
    return [
        task.task_id,
        f"{task.started_at:%Y-%m-%d %H:%M}" if task.started_at else "",
        f"{task.model_calls + task.failed_model_calls:,}",
        f"{task.tool_calls:,}",
        cost(task.known_cost_usd, task.unknown_cost_events + task.partial_calls),
    ]
