"""One task's events, in order."""

from typing import NamedTuple

from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Static

from ae_kernel import TraceEvent
from ae_kernel.costing.costs import CostBasis, TaskCost
from ae_kernel.evidence.records import TOKEN_FIELDS
from ae_kernel.numeric.figures import usd
from ae_render.decision.wording import COST_LABELS
from ae_tui.widgets.styled_text import Part, line, lines
from ae_tui.widgets.table import Column, Table

_OUTSIDE_EVENTS = ("human_cost_usd", "remediation_cost_usd", "incident_loss_usd")


class _Row(NamedTuple):
    number: int
    event: TraceEvent
    cost_usd: float


def outcome(acceptable: object) -> tuple[str, str]:
    """A label as a word and a tone."""
    return ("-", "soft") if acceptable is None else ("yes", "good") if acceptable else ("no", "bad")


def _count(count: int | None) -> Part:
    return ("?", "warn") if count is None else f"{count:,}" if count else ("0", "faint")


_COLUMNS: list[Column[_Row]] = [
    Column("#", 3, lambda row: (str(row.number), "soft"), right=True, from_width=50),
    Column(
        "Time (UTC)", 10, lambda row: f"{row.event.timestamp:%H:%M:%S}" if row.event.timestamp else "", from_width=100
    ),
    Column("Type", 5, lambda row: row.event.event_type, from_width=50),
    Column("Model or tool", 13, lambda row: row.event.model or row.event.name or row.event.event_type, grows=1),
    Column(
        "Calls", 5, lambda row: _count(None if row.event.unknown_calls else row.event.calls), right=True, from_width=100
    ),
    Column("Input", 8, lambda row: _count(row.event.input_tokens), right=True, from_width=60),
    Column("Output", 7, lambda row: _count(row.event.output_tokens), right=True, from_width=60),
    Column("Cached", 9, lambda row: _count(row.event.cache_read_tokens), right=True, from_width=76),
    Column(
        "Cache write",
        11,
        lambda r: _count(r.event.cache_write_tokens + r.event.cache_write_1h_tokens),
        right=True,
        from_width=100,
    ),
    Column("Cost", 9, lambda row: usd(row.cost_usd), right=True),
    Column("Status", 7, lambda row: (row.event.status, "soft" if row.event.status == "ok" else "bad")),
]


def _all_parts(task: TaskCost) -> str:
    parts = [
        f"{label.lower()} {usd(getattr(task, part))}" for part, label in COST_LABELS.items() if getattr(task, part)
    ]
    return f": {', '.join(parts)}. Value {usd(task.value_usd)}." if parts else ""


def _events_and_rest(task: TaskCost) -> tuple[str, str]:
    """How the task's cost comes from its events. It is always two lines, so that two tasks' tables stay level."""
    rest = [COST_LABELS[part].lower() for part in _OUTSIDE_EVENTS if getattr(task, part)]
    events = f"{usd(task.trace_cost_usd)} for the events below"
    if not rest:
        return events, ""
    rest_usd = sum(getattr(task, part) for part in _OUTSIDE_EVENTS)
    return events, f"{usd(rest_usd)} for {', '.join(rest)}"


def _about(row: _Row) -> list[Content]:
    event = row.event
    facts = [f"{event.timestamp:%Y-%m-%d %H:%M:%S} UTC" if event.timestamp else "", event.name]
    facts += [f"{field} {getattr(event, field):,}" for field in TOKEN_FIELDS if getattr(event, field)]
    facts.append("partial usage" * event.partial_usage)
    facts.append(f"arguments: {', '.join(event.arguments)}" * bool(event.arguments))
    return [line((event.event_id, "bold"), "  ", "; ".join(filter(None, facts)))]


class Events(Vertical):
    """A task's outcome and cost above its events. `full` adds its cost's parts, and `with_detail` the cursor's event."""

    def __init__(self, full: bool = False, with_detail: bool = False) -> None:
        self._full, self._head, self._table = full, Static(), Table(_COLUMNS, [])
        below = [self._table.detail(_about, classes="detail -short")] if with_detail else []
        super().__init__(self._head, self._table, *below)

    def show(self, title: str, basis: CostBasis | None, task: TaskCost | None) -> None:
        """Show another task, or none."""
        rows: list[_Row] = []
        head = [line((title, "bold"))]
        if task and basis:
            costed = zip(task.events, basis.event_costs_usd(task), strict=True)
            rows = [_Row(number, event, cost) for number, (event, cost) in enumerate(costed, 1)]
            words = "acceptable" if task.acceptable else "not acceptable"
            verdict = (words, outcome(task.acceptable)[1])
            total = f", {usd(task.effective_cost_usd)}"
            if task.acceptable is None:
                head.append(
                    line(("unlabelled", "soft"), f", so only its trace cost is known: {usd(task.trace_cost_usd)}")
                )
            elif self._full:
                head.append(line(verdict, total, _all_parts(task)))
            else:
                head.append(line(verdict, total))
                head += [line((sentence, "soft")) for sentence in _events_and_rest(task)]
        self._head.update(lines(head))
        self._table.show(rows)

    def on_table_moved(self, moved: Table.Moved) -> None:
        moved.stop()
