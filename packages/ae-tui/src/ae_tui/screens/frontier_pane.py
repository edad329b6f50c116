"""A study's verdict, its arms against their thresholds, and the plot."""

from collections.abc import Iterator
from string import ascii_letters

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content

from ae_frontier import FrontierCase
from ae_frontier.case import Arm
from ae_kernel.numeric.figures import usd
from ae_render.frontier import candidate_wording, plot_marks, wording
from ae_render.frontier.candidate_wording import rate
from ae_render.frontier.plot_marks import Panel
from ae_tui.subjects import Choice, Chosen
from ae_tui.widgets import charts
from ae_tui.widgets.styled_text import Drawing, Part, bullet, fitted, line, lines
from ae_tui.widgets.table import Column, Table
from ae_tui.widgets.verdict import banner, brief_doubts


class FrontierPane(Vertical):
    """The arm under the cursor is marked in the plot and explained beside it."""

    def __init__(self, case: FrontierCase) -> None:
        super().__init__()
        self._case, self._panels = case, plot_marks.panels(case)
        self._rows = {row.candidate_arm: row for row in wording.by_promise(case)}
        self._positions = {arm: position for position, arm in enumerate(self._rows)}
        self._keys = {arm: ascii_letters[n : n + 1] or "\u2022" for arm, n in self._positions.items()}
        self._keys[case.arms[0].arm_id] = "\u25c6"
        self._table = Table(
            list(self._columns()), [case.arms[0], *map(case.arm, self._rows)], opens=_own_decision, id="arms"
        )
        self._table.cursor = 1
        self._table.styles.height = len(case.arms) + 1
        self._plot = Drawing(self._scatter, id="plot")

    def compose(self) -> ComposeResult:
        case = self._case
        yield banner(case.decision, wording.title(case), wording.summary(case))
        yield from brief_doubts(wording.assumptions(case), case.warnings)
        yield self._table
        notes = map(bullet, (*wording.notes(case), *wording.next_steps(case)))
        yield Horizontal(self._plot, self._table.detail(self._explain, *notes, classes=""), id="lower")

    def on_table_moved(self) -> None:
        self._plot.redraw()

    def _columns(self) -> Iterator[Column[Arm]]:
        yield Column("", 1, lambda arm: (self._keys[arm.arm_id], self._verdict(arm)[1]))
        yield Column("Arm", 18, lambda arm: arm.arm_id, grows=3)
        yield Column("Rate", 6, lambda arm: rate(arm.acceptable_rate), right=True, from_width=100)
        yield Column("Cost", 8, lambda arm: usd(arm.mean_effective_cost_usd or 0), right=True, from_width=100)
        for panel in self._panels:
            yield self._bound_column(panel)
        yield Column("Verdict", 13, self._standing)

    def _bound_column(self, panel: Panel) -> Column[Arm]:
        def draw(arm: Arm, width: int) -> list[tuple[str, str]]:
            figure = 8 if width > 16 else 0
            if arm.arm_id not in self._positions:
                brief = "no limit" if panel.limit is None else f"limit {rate(panel.limit)}"
                return [(fitted(panel.limit_label if figure else brief, width), "limit")]
            place = self._positions[arm.arm_id]
            own = panel.ranges[place]
            number = fitted(f"{rate(own.bound)} ", figure, True) if figure else ""
            return [(number, "soft"), *charts.track(panel.gauges[place].track, width - figure, own.colour)]

        return Column(panel.title.partition(",")[0], 11, grows=3, draw=draw)

    def _verdict(self, arm: Arm) -> tuple[str, str]:
        if (row := self._rows.get(arm.arm_id)) is None:
            return "reference", "reference"
        return candidate_wording.verdict(self._case, row), plot_marks.look(self._case, row)[1]

    def _standing(self, arm: Arm) -> tuple[str, str]:
        words, tone = self._verdict(arm)
        row = self._rows.get(arm.arm_id)
        return "rejected" if self._case.plan and row and row.failed else words, tone

    def _scatter(self, width: int, height: int) -> Content:
        if not plot_marks.can_plot(self._case):
            return line(("There is no plot, since the sample does not show every arm's rate.", "soft"))
        chosen = self._table.current
        title = line((fitted("Acceptable rate by cost a task", width), "bold"))
        return lines(
            [title, charts.scatter(self._case, self._keys, chosen.arm_id if chosen else None, width, height - 1)]
        )

    def _explain(self, arm: Arm) -> list[Content]:
        head: list[Part] = [(arm.arm_id, "bold"), ": ", self._verdict(arm)]
        shown = [f"Its own decision is {arm.case.decision}."] if arm.case else []
        if row := self._rows.get(arm.arm_id):
            ranges = [(panel, panel.ranges[self._positions[arm.arm_id]]) for panel in self._panels]
            bounds = [f"{panel.title}: {rate(own.bound)} ({panel.limit_label})." for panel, own in ranges]
            facts = candidate_wording.facts(self._case, row)
            shown = [*facts[: len(row.reasons) + 1], *bounds, *facts[len(row.reasons) + 1 :]]
        figures = f"{rate(arm.acceptable_rate)} acceptable at {usd(arm.mean_effective_cost_usd or 0)} a task"
        return [line(*head), line((figures, "soft")), *map(line, shown), line()]


def _own_decision(arm: Arm) -> Chosen:
    return Chosen(Choice(f"arm {arm.arm_id}", "arm", lambda: arm, reloads=False))
