"""Where the money goes: every group of calls, with its share of the cost."""

from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from ae_adapters.reading.spend.avoidable import Avoidable
from ae_adapters.reading.spend.groups import Group
from ae_adapters.reading.spend.usage import Usage
from ae_kernel.phrases import counted
from ae_render.usage import savings, wording
from ae_render.usage.group_table import FIGURES, group_table
from ae_tui.screens.tasks_pane import ShowPart
from ae_tui.subjects import Spend
from ae_tui.widgets import charts
from ae_tui.widgets.listing import Listing
from ae_tui.widgets.styled_text import Detail, bullet, heading, line
from ae_tui.widgets.table import Column, Table, width_for

_TRACES_ONLY = "These are the known costs of calls. People, rework, incidents and assumed costs are not among them."
_OF_CACHE = FIGURES[-2:]


class _Row(NamedTuple):
    name: str
    figures: dict[str, str]
    group: Group
    task_ids: set[str]


_SORT_KEYS: dict[str, Callable[[_Row], float]] = {
    "Tasks": attrgetter("group.tasks"),
    "Calls": lambda row: row.group.model_calls + row.group.failed_model_calls,
    "Cost": attrgetter("group.known_cost_usd"),
}


def _in_words(row: _Row) -> str:
    """With what the cache cost, for which a narrow screen has no columns."""
    reads, writes = (row.figures[title] for title in _OF_CACHE)
    group = row.group
    has_cache = reads and (group.cache_read_tokens or group.cache_write_tokens or group.cache_write_1h_tokens)
    return wording.group_calls(group) + (f" Cache reads cost {reads}, and writes {writes}." if has_cache else "")


def _in_group(row: _Row) -> ShowPart:
    return ShowPart(row.name, row.task_ids, f"with a call in {row.name}, at their whole cost")


def _behind(cause: Avoidable) -> ShowPart:
    name = savings.NAMES[cause.code]
    return ShowPart(name, cause.task_ids, f"behind {name.lower()}, at their whole cost")


def _cause_columns(usage: Usage) -> list[Column[Avoidable]]:
    return [
        Column("Avoidable (may overlap)", 29, lambda cause: savings.NAMES[cause.code]),
        Column("Tasks", 8, lambda cause: f"{len(cause.task_ids):,}", right=True),
        Column("Calls", 9, lambda cause: f"{cause.calls:,}", right=True),
        Column("At most", 12, savings.amount, right=True),
        Column("Share", 8, lambda cause: savings.share(cause, usage), right=True),
        Column("", 1, lambda cause: (cause.advice, "soft"), grows=1, from_width=110),
    ]


class NoSpendPane(VerticalScroll):
    """Stands in for the groups of evidence that was decided without holding its events."""

    def compose(self) -> ComposeResult:
        yield heading("This evidence has too many events to hold, so its calls are not grouped here")
        yield bullet("The Segments screen has the cost of each segment, by day, week, month or a column of your own.")
        yield bullet("For the cost by model, run agent-economics usage on the folder. It holds every event in memory.")


class SpendPane(Listing[_Row]):
    """The dearest first, or in order of time. A group `opens` only if its tasks could be costed."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("a", "avoidable", "Avoidable")]

    def __init__(self, spend: Spend, opens: bool) -> None:
        usage = self._usage = spend.usage
        groups = usage.groups or []
        assert usage.breakdown is not None
        self._words = words = group_table(groups, usage.breakdown, usage.totals.tasks, whole=True)
        first = len(words.names)
        self._rows = [
            _Row(", ".join(cells[:first]), dict(zip(FIGURES, cells[first:], strict=True)), group, task_ids)
            for cells, group, task_ids in zip(words.rows[:-1], groups, spend.task_ids, strict=True)
        ]
        table = Table(list(self._columns()), self._rows, "No group matches.", _in_group if opens else None)
        super().__init__(table, "part of a name")
        self._detail = Static()
        self._causes = Table(_cause_columns(usage), usage.avoidable, opens=_behind if opens else None, id="causes")
        self._causes.styles.height = len(usage.avoidable) + 1
        self._causes.display = bool(usage.avoidable)

    def compose(self) -> ComposeResult:
        yield from (self.count, self.table, self.filter, self._causes)
        with Detail(classes="detail -notes"):
            yield self._detail
            yield from (bullet(note, ("!", "warn bold")) for note in wording.left_out(self._usage))
            yield Static(line((f"{_TRACES_ONLY} {self._words.notes}", "soft")))

    def matcher(self, words: str) -> Callable[[_Row], bool]:
        return lambda row: words in row.name.lower()

    def title(self, shown: int) -> Content:
        groups = counted(len(self._rows), "group")
        groups = groups if shown == len(self._rows) else f"{shown:,} of {groups}"
        total = f"{wording.total_cost(self._usage)} for {counted(self._usage.totals.tasks, 'task')}"
        return line((self._words.title, "bold"), f"  {groups}. In all, {total}.")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._causes.display if action == "avoidable" else super().check_action(action, parameters)

    def action_avoidable(self) -> None:
        (self.table if self._causes.has_focus else self._causes).focus()

    def on_descendant_focus(self) -> None:
        self.on_table_moved()

    def on_table_moved(self) -> None:
        row, cause = self.table.current, self._causes.current
        if cause and self._causes.has_focus:
            self._detail.update(line(savings.sentences(cause, self._usage), " ", (savings.OVERLAP, "soft")))
        else:
            self._detail.update(line((row.name, "bold"), f": {_in_words(row)}") if row else "")

    def _columns(self) -> Iterator[Column[_Row]]:
        title, most_usd = ", ".join(self._words.names), max(self._words.costs_usd, default=0) or 1
        is_long = width_for(title, (row.name for row in self._rows)) > 18
        yield Column(title, 18, attrgetter("name"), attrgetter("name"), grows=2 * is_long)
        yield from map(self._figure, FIGURES)
        yield Column(
            "", 6, grows=1, draw=lambda row, width: charts.bar(row.group.known_cost_usd / most_usd, width, "reference")
        )

    def _figure(self, title: str) -> Column[_Row]:
        width = width_for(title, (row.figures[title] for row in self._rows)) + 1
        tone, from_width = ("soft", 100) if title in _OF_CACHE else ("", 0)
        return Column(
            title, width, lambda row: (row.figures[title], tone), _SORT_KEYS.get(title), True, from_width=from_width
        )
