"""Where the labelling stands: whether to go on, the bounds, and whatever else would block the decision."""

from threading import Thread

from textual.app import ComposeResult
from textual.containers import VerticalGroup
from textual.content import Content
from textual.message import Message

from ae_adapters.store.workspace.labelling import Edits
from ae_kernel import AssuranceCase, Decision
from ae_render.decision import sample_gauges
from ae_render.outline import Gauge
from ae_tui.subjects import LabelDesk
from ae_tui.typeahead import OrderlyApp
from ae_tui.widgets.outline import gauge_lines, stacked_gauges
from ae_tui.widgets.styled_text import Drawing, Part, fitted, line, lines, tone_of

_HEAD_START_SECONDS = 0.05  # for drawing the next task, which the worker would slow
_ROWS_OF_CAUSE, _LOST_BY_WRAPPING = 3, 20
_URGENCY = {"FAIL": 0, sample_gauges.UNDECIDED: 1}


class _Decided(Message):
    def __init__(self, edits: Edits, case: AssuranceCase | Exception) -> None:
        super().__init__()
        self.edits, self.case = edits, case


class Standing(VerticalGroup):
    """Decides again in a worker after each change. Changes that come meanwhile are taken together."""

    def __init__(self, desk: LabelDesk) -> None:
        super().__init__()
        self._desk = desk
        self.is_behind = False
        self._take(desk.case)
        self.column = Drawing(
            lambda width, _: stacked_gauges([span.closing() for span in self._spans], width), id="all-bounds"
        )
        """Every gate, for the pane to place beside the task on a wide screen."""
        self._parts = [
            Drawing(lambda width, _: self._status()),
            Drawing(lambda width, _: gauge_lines(self._foremost(), width), id="first-bounds"),
            Drawing(lambda width, _: self._obstacle(width), id="obstacle"),
        ]

    def compose(self) -> ComposeResult:
        yield from self._parts

    def on_mount(self) -> None:
        self._draw()

    def catch_up(self) -> None:
        """Follow a change that was saved."""
        if self._desk.decide is not None and not self.is_behind:
            self.is_behind = True
            self.set_timer(_HEAD_START_SECONDS, self._start)
        self._parts[0].redraw()

    def on__decided(self, message: _Decided) -> None:
        if isinstance(message.case, Exception):
            raise message.case
        earlier = self._advice
        self._take(message.case)
        if self._advice.title != earlier.title:
            self._announce()
        self.is_behind = message.edits != self._desk.labelling.edits()
        if self.is_behind:
            self._start()
        self._draw()

    def _announce(self) -> None:
        """The user's eyes are on the task, and would miss a change in the line above it."""
        self.app.clear_notifications()
        if self._advice.decision is not Decision.INCOMPLETE:
            self.notify(self._advice.sentence, title=self._advice.title, timeout=8, markup=False)

    def _start(self) -> None:
        Thread(target=self._decide, args=[self.app, self._desk.labelling.edits()], daemon=True).start()

    def _decide(self, app: OrderlyApp, edits: Edits) -> None:
        assert self._desk.decide is not None
        app.give_way_to_keys()
        try:
            self.post_message(_Decided(edits, self._desk.decide(edits)))
        except Exception as error:  # noqa: BLE001 (the main thread raises it)
            self.post_message(_Decided(edits, error))

    def _take(self, case: AssuranceCase) -> None:
        self._spans, self._obstacles = sample_gauges.spans(case), sample_gauges.obstacles(case)
        self._advice = sample_gauges.advice(case)
        if self._desk.decide is None:  # a census is not decided again here, so what an edit can mend would stay on show
            self._obstacles = [problem for problem in self._obstacles if problem.code != "blank-outcome"]

    def _draw(self) -> None:
        self._parts[1].set_class(not self._spans, "-empty")
        self.column.set_class(not self._spans, "-empty")
        self._parts[2].set_class(not self._obstacles, "-empty")
        for part in (*self._parts, self.column):
            part.redraw()

    def _foremost(self) -> list[Gauge]:
        """The first, which is the acceptable rate, and the one of the others that most stands in the way of SCALE."""
        others = sorted(self._spans[1:], key=lambda span: (_URGENCY.get(span.status, 2), span.bounds is None))
        return [span.closing() for span in (*self._spans[:1], *others[:1])]

    def _status(self) -> Content:
        labelling, advice = self._desk.labelling, self._advice
        stale: Part = (f" {len(labelling.stale):,} stale to label again." * bool(labelling.stale), "warn")
        if not labelling.is_sample:
            total, is_done = len(labelling.task_ids), not labelling.unlabelled and not labelling.stale
            labelled = total - labelling.unlabelled - len(labelling.pending)
            still_open = f", and {len(labelling.pending):,} open" * bool(labelling.pending)
            count = (f"{labelled:,} of {total:,} labelled{still_open}.", "good bold" if is_done else "bold")
            return line(count, stale, (" Press 1 for the decision." * is_done, "soft"))
        is_decided = advice.decision is not Decision.INCOMPLETE
        tone = tone_of(advice.decision) if is_decided else "bad" if advice.title == "FIX FIRST" else "reference"
        after = " Updating\u2026" if self.is_behind else " Press 1 for the reasons." * is_decided
        return line((f" {advice.title} ", f"{tone} reverse"), " ", advice.sentence, stale, (after, "soft"))

    def _obstacle(self, width: int) -> Content:
        """The first one. Its cause is cut short if need be, so that its next step is always in sight."""
        if not self._obstacles:
            return line()
        first, others = self._obstacles[0], len(self._obstacles) - 1
        cause = fitted(f"! {first.where}: {first.problem}.", _ROWS_OF_CAUSE * width - _LOST_BY_WRAPPING).rstrip()
        more = f" There {'is' if others == 1 else 'are'} {others:,} more." * bool(others)
        return lines([line((cause, "bad")), line(("Next: ", "bold"), first.fix, (more, "soft"))])
