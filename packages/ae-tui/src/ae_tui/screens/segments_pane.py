"""Each segment's own decision, the worst first."""

from collections.abc import Callable, Iterator
from math import inf
from operator import attrgetter
from typing import NamedTuple

from textual.app import ComposeResult
from textual.content import Content

from ae_kernel import AssuranceCase
from ae_kernel.analysis.segments import BEST_FIRST
from ae_kernel.comparisons import Segment
from ae_render.decision import segment_wording
from ae_render.decision.segment_wording import SegmentRow
from ae_tui.screens.tasks_pane import ShowPart
from ae_tui.widgets.listing import Listing
from ae_tui.widgets.styled_text import Part, line, tone_of
from ae_tui.widgets.table import Column, Table, width_for

_MOST_BREACHES = 5


class _Row(NamedTuple):
    words: SegmentRow
    cost: str
    segment: Segment


class SegmentsPane(Listing[_Row]):
    """The filter matches a segment's name, its decision, or `small`."""

    def __init__(self, case: AssuranceCase) -> None:
        self._case = case
        self._rows = [_Row(segment_wording.rows([one])[0], segment_wording.cost(one), one) for one in case.segments]
        self._tally = segment_wording.tally(case)
        table = Table(list(self._columns()), self._rows, "No segment matches.", _its_tasks)
        super().__init__(table, "part of a name, a decision, or small")

    def compose(self) -> ComposeResult:
        yield from (self.count, self.table, self.filter)
        yield self.table.detail(_about, classes="detail -notes")

    def matcher(self, words: str) -> Callable[[_Row], bool]:
        return lambda row: (
            words in row.words.name.lower()
            or words == row.words.decision.lower()
            or (words == "small" and row.segment.small)
        )

    def title(self, shown: int) -> Content:
        whole = self._case.decision
        tally = self._tally if shown == len(self._rows) else f"{shown:,} of {self._tally}"
        title = segment_wording.title(self._case) + segment_wording.zone(self._case)
        return line((title, "bold"), f"  {tally} Overall: ", (whole, tone_of(whole)))

    def _columns(self) -> Iterator[Column[_Row]]:
        yield Column("Segment", 12, attrgetter("words.name"), attrgetter("words.name"), grows=1)
        width = width_for("Decision", (_verdict(row)[0] for row in self._rows))
        yield Column("Decision", width, _verdict, lambda row: -BEST_FIRST.index(row.segment.decision))
        yield self._figure("Tasks", "words.tasks", lambda row: len(row.segment.task_ids))
        yield self._figure("Acceptable", "words.acceptable_rate", _metric("acceptable_rate"))
        yield self._figure("Cost", "cost", _metric("total_effective_cost_usd"))
        per_acceptable = _metric("cost_per_acceptable_outcome_usd")
        yield self._figure("Cost per acceptable", "words.cost_per_acceptable", per_acceptable, from_width=100)
        yield self._figure(
            "Net value", "words.net_value", _metric("expected_net_value_per_attempt_usd"), from_width=100
        )
        yield self._figure(
            "Saving", "words.saving", lambda row: row.segment.saving.total_usd if row.segment.saving else -inf
        )

    def _figure(self, title: str, field: str, key: Callable[[_Row], float], from_width: int = 0) -> Column[_Row]:
        cell = attrgetter(field)
        return Column(title, width_for(title, map(cell, self._rows)) + 1, cell, key, True, from_width=from_width)


def _metric(name: str) -> Callable[[_Row], float]:
    """An unknown figure sorts below all others."""

    def key(row: _Row) -> float:
        value: float | None = getattr(row.segment.metrics, name) if row.segment.metrics else None
        return -inf if value is None else value

    return key


def _its_tasks(row: _Row) -> ShowPart:
    return ShowPart(row.words.name, row.segment.task_ids, f"of the segment {row.words.name} ({row.words.decision})")


def _verdict(row: _Row) -> tuple[str, str]:
    return row.words.decision + ", small" * row.segment.small, tone_of(row.words.decision.upper())


def _about(row: _Row) -> Iterator[Content]:
    words, breaches = row.words, row.segment.breaches
    remark: Part = (f" ({words.remark})" if words.remark else "", "warn")
    figures = f". Cost per acceptable outcome: {words.cost_per_acceptable}."
    yield line((words.name, "bold"), ": ", (words.decision, _verdict(row)[1]), remark, figures)
    yield from (line(("\u2022 ", "bad"), breach) for breach in breaches[:_MOST_BREACHES])
    if rest := len(breaches[_MOST_BREACHES:]):
        yield line((f"And {rest:,} more.", "soft"))
    yield from (line((note, "soft")) for note in segment_wording.notes([row.segment]))
