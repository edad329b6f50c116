"""The `usage` report, for people."""

from ae_adapters.reading.spend.usage import Usage
from ae_kernel.phrases import SHOWN, counted
from ae_render.primitives.escaping import markdown_text
from ae_render.primitives.markdown import bullets, document, section, table, the_rest
from ae_render.usage import wording
from ae_render.usage.group_table import group_section


def render_usage_markdown(usage: Usage) -> str:
    """Totals first, then what they leave out, then the tables."""
    cost = wording.total_cost(usage)
    return document(
        f"# Usage: {cost if cost != 'unknown' else 'cost unknown'} for {counted(usage.totals.tasks, 'task')}",
        markdown_text(wording.days(usage.selection)) if usage.selection else "",
        markdown_text(wording.summary(usage)),
        section("Not in the cost", bullets(wording.left_out(usage))),
        *_tables(usage),
        section("Warnings", bullets(usage.warnings)),
    )


def _tables(usage: Usage) -> list[str]:
    """The groups if there are any, and else the models and the tasks."""
    matches = bullets(wording.matches(usage))
    if usage.groups is not None and usage.breakdown:
        return [group_section(usage.groups, usage.breakdown, usage.totals.tasks), section("Prices", matches)]
    models = [wording.model_row(name, row) for name, row in list(usage.models.items())[:SHOWN]]
    tasks = map(wording.task_row, usage.tasks[:SHOWN])
    return [
        section(
            "By model", table(wording.MODEL_HEADER, models, "lrrrrrr"), the_rest(len(usage.models), "model"), matches
        ),
        section("By task", table(wording.TASK_HEADER, tasks, "llrrr"), the_rest(len(usage.tasks), "task")),
    ]
