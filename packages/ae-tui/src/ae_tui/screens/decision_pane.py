"""The report of a decision, and how the tasks' costs are spread."""

from functools import partial

from textual.app import ComposeResult
from textual.containers import VerticalScroll

from ae_kernel import AssuranceCase
from ae_render.decision import wording
from ae_render.decision.gauges import Distribution
from ae_render.decision.outline import outline_of
from ae_tui.widgets import charts
from ae_tui.widgets.outline import sections
from ae_tui.widgets.styled_text import Drawing, bullet, heading
from ae_tui.widgets.verdict import banner, doubts

_ON_OTHER_SCREENS = ("why", "segments", "segment-figures", "assumptions", "warnings", "findings", "tasks", "record")


class DecisionPane(VerticalScroll):
    """For a case whose gates have run. That of a sample may be undecided, and has no figures before its first label."""

    def __init__(self, case: AssuranceCase, hint: str = "") -> None:
        super().__init__()
        self._case, self._hint = case, hint

    def compose(self) -> ComposeResult:
        case = self._case
        report = outline_of(case)
        yield banner(case.decision, case.decision, f"{report.headline} {report.summary} {self._hint}".rstrip())
        yield from sections(section for section in report.sections if section.id == "why")
        if not case.problems and case.explanation is None:
            yield bullet("Press e to search for what would change this decision. So many tasks take a while.")
        yield from doubts(wording.assumptions(case), wording.all_warnings(case))
        yield from sections(section for section in report.sections if section.id not in _ON_OTHER_SCREENS)
        if case.metrics:
            labelled = Distribution([task for task in case.tasks if task.acceptable is not None])
            yield heading("Labelled tasks by full cost")
            yield Drawing(partial(charts.histogram, labelled, case.metrics.p95_task_cost_usd), id="histogram")
