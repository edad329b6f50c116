"""Label a study from a sample. It shows whichever answer is needed next, and does not say whose it is."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from ae_frontier import FrontierCase
from ae_kernel.phrases import counted
from ae_kernel.sampling.standing import MORE_LABELS
from ae_render.frontier import candidate_wording, plot_marks, wording
from ae_tui.screens.label_pane import JudgingPane
from ae_tui.subjects import StudyDesk
from ae_tui.widgets.outline import gauge_lines
from ae_tui.widgets.styled_text import Drawing, fitted, line, lines, tone_of
from ae_tui.widgets.task_story import passages_of

_MOST_CANDIDATES = 3


class StudyLabelPane(JudgingPane):
    """The bounds as they close, over one answer to read."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "label(True)", "Yes"),
        Binding("n", "label(False)", "No"),
        Binding("u", "undo", "Undo"),
        Binding("enter", "fold", "Unfold"),
        Binding("tab", "jump(1)", "Jump"),
    ]

    def __init__(self, desk: StudyDesk) -> None:
        super().__init__()
        self._desk, self._answer = desk, desk.next_answer()
        self._standing, self._about = Drawing(self._draw_standing), Drawing(self._draw_about, id="about")

    def compose(self) -> ComposeResult:
        yield from (self._standing, self._about, self.document)

    def on_mount(self) -> None:
        self._show()

    async def action_label(self, acceptable: bool) -> None:
        if self._answer is not None:
            await self._change(partial(self._desk.label, acceptable))

    async def action_undo(self) -> None:
        await self._change(self._desk.undo)

    def action_fold(self) -> None:
        self.document.fold(not self.document.is_folded)

    async def _change(self, change: Callable[[], object]) -> None:
        if await self.saved(change):
            self._answer = await asyncio.to_thread(self._desk.next_answer)
            self._show()

    def _show(self) -> None:
        self.document.show(passages_of(self._answer[1]) if self._answer else lambda *_: [])
        self._standing.redraw()
        self._about.redraw()

    def _draw_about(self, width: int, _: int) -> Content:
        if self._answer is None:
            return line("Press 1 for the report, and 2 for the broken tasks side by side. u undoes the last label.")
        return line(("Is this answer acceptable?  ", "bold"), fitted(f"Task {self._answer[0]}", max(width - 28, 8)))

    def _draw_standing(self, width: int, _: int) -> Content:
        case = self._desk.case
        return lines([_advice(case), *(_bounds(case, width) if case.comparisons else ()), line()])


def _advice(case: FrontierCase) -> Content:
    if [problem.code for problem in case.problems] == [MORE_LABELS]:
        return line((" KEEP LABELLING ", "reference reverse"), f" About {counted(case.more_labels, 'more label')}.")
    if case.problems:
        return line((" FIX FIRST ", "warn reverse"), f" {case.problems[0]}")
    return line((f" STOP: {case.decision} ", f"{tone_of(case.decision)} reverse"), f" {wording.headline(case)}")


def _bounds(case: FrontierCase, width: int) -> list[Content]:
    """Each governing test of the leading candidates."""
    governing = [panel for panel in plot_marks.panels(case) if panel.limit is not None]
    drawn = []
    for place, row in enumerate(wording.by_promise(case)[:_MOST_CANDIDATES]):
        title = f"{candidate_wording.verdict(case, row)}, by {counted(row.judged_pairs, 'pair')}"
        drawn.append(line((fitted(row.candidate_arm, 40).rstrip(), "bold"), (f": {title}", "soft")))
        drawn.append(gauge_lines([panel.gauges[place] for panel in governing], width))
    return drawn
