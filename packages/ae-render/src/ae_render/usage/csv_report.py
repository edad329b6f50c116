"""The `usage` report, for a spreadsheet."""

import csv
import io
from datetime import datetime
from decimal import Decimal

from msgspec.structs import astuple

from ae_adapters.io.formats.cells import cell_text
from ae_adapters.reading.attribute_names import ANY_KEY
from ae_adapters.reading.spend.groups import Group
from ae_adapters.reading.spend.usage import TaskUsage, Usage


def render_usage_csv(usage: Usage) -> str:
    """A row for each group, or else for each task, under the names that the JSON report has. No value is a blank."""
    header = list(TaskUsage.__struct_fields__)
    rows = [astuple(task) for task in usage.tasks]
    if usage.groups is not None and usage.breakdown:
        breakdown = usage.breakdown
        caches = (breakdown.cache_costs_usd, breakdown.cache_read_costs_usd, breakdown.cache_write_costs_usd)
        figures = [*Group.__struct_fields__[1:], "cache_cost_usd", "cache_read_cost_usd", "cache_write_cost_usd"]
        header = [*(ANY_KEY + name if name in figures else name for name in breakdown.by), *figures]
        rows = [
            (*group.key.values(), *astuple(group)[1:], *cache_usd)
            for group, *cache_usd in zip(usage.groups, *caches, strict=True)
        ]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in (header, *rows))
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str):
        return cell_text(value)
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    return f"{Decimal(repr(value)):f}" if isinstance(value, float) else value
