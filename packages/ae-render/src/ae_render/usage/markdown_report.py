"""The `usage` report, for people."""

from ae_adapters.tracing.selection import Selection
from ae_adapters.tracing.traces import gap_sentences
from ae_adapters.tracing.usage import ModelUsage, TaskUsage, Usage
from ae_kernel.numeric.figures import usd
from ae_kernel.phrases import SHOWN, counted, listed
from ae_render.primitives.escaping import markdown_text
from ae_render.primitives.markdown import bullets, document, section, table, the_rest
from ae_render.usage.group_table import group_section


def render_usage_markdown(usage: Usage) -> str:
    """Totals first, then what they leave out, then the tables."""
    totals = usage.totals
    failed = f" and {totals.failed_model_calls:,} failed" if totals.failed_model_calls else ""
    calls = f"{counted(totals.model_calls, 'model call')}{failed}, {counted(totals.tool_calls, 'tool call')}"
    cost = _cost(totals.known_cost_usd, totals.unknown_cost_events + totals.partial_calls)
    basis = f"List prices from {usage.prices}, at each call's date; your bill may differ" if usage.list_prices else ""
    stated = (
        ""
        if totals.stated_cost_usd is None
        else f" The costs that the source states add up to {usd(totals.stated_cost_usd)}."
    )
    return document(
        f"# Usage: {cost if cost != 'unknown' else 'cost unknown'} for {counted(totals.tasks, 'task')}",
        markdown_text(_days(usage.selection)) if usage.selection else "",
        markdown_text(f"{calls}. {basis or f'Prices from {usage.prices}'}. Read by {usage.source}.{stated}"),
        section("Not in the cost", bullets(_left_out(usage))),
        *_tables(usage),
        section("Warnings", bullets(usage.warnings)),
    )


def _tables(usage: Usage) -> list[str]:
    """The groups if there are any, and else the models and the tasks."""
    matches = [f"{name} is priced as {row.matched_model}" for name, row in usage.models.items() if row.matched_model]
    if usage.groups is not None and usage.breakdown:
        return [group_section(usage.groups, usage.breakdown, usage.totals.tasks), section("Prices", bullets(matches))]
    models = [_model_row(name, row) for name, row in list(usage.models.items())[:SHOWN]]
    return [
        section(
            "By model",
            table(("Model", "Calls", "Input", "Output", "Cache read", "Cache write", "Cost"), models, "lrrrrrr"),
            the_rest(len(usage.models), "model"),
            bullets(matches),
        ),
        section(
            "By task",
            table(
                ("Task", "Started (UTC)", "Model calls", "Tool calls", "Cost"),
                map(_task_row, usage.tasks[:SHOWN]),
                "llrrr",
            ),
            the_rest(len(usage.tasks), "task"),
        ),
    ]


def _days(selection: Selection) -> str:
    since = f" from {selection.since}" if selection.since else ""
    until = f" up to and including {selection.until}" if selection.until else ""
    return f"Only the calls{since}{until} ({selection.timezone})."


def _cost(known_usd: float, doubts: int) -> str:
    if not doubts:
        return usd(known_usd)
    return f"at least {usd(known_usd)}" if known_usd else "unknown"


def _left_out(usage: Usage) -> list[str]:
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


def _model_row(name: str, row: ModelUsage) -> list[str]:
    written = row.cache_write_tokens + row.cache_write_1h_tokens
    counts = (row.calls, row.input_tokens, row.output_tokens, row.cache_read_tokens, written)
    cost = "unknown" if row.known_cost_usd is None else usd(row.known_cost_usd)
    return [name or "(not named)", *(f"{count:,}" for count in counts), cost]


def _task_row(task: TaskUsage) -> list[str]:
    return [
        task.task_id,
        f"{task.started_at:%Y-%m-%d %H:%M}" if task.started_at else "",
        f"{task.model_calls + task.failed_model_calls:,}",
        f"{task.tool_calls:,}",
        _cost(task.known_cost_usd, task.unknown_cost_events + task.partial_calls),
    ]
