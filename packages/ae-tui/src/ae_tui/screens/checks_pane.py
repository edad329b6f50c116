"""Every result and finding, missing coverage, and the contract."""

from collections.abc import Iterator
from typing import NamedTuple

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Static

from ae_kernel import AssuranceCase, CheckResult, CheckStatus, Finding
from ae_kernel.analysis.drivers import tasks_behind
from ae_tui.screens.tasks_pane import ShowTasks
from ae_tui.widgets.styled_text import TONES, Detail, line, lines
from ae_tui.widgets.table import Column, Table

_ORDER = ("MISSING", "FAIL", "UNDECIDED", "WARN", "FINDING", "PASS", "NOT RUN")


class _Row(NamedTuple):
    status: str
    check_id: str
    message: str
    item: CheckResult | Finding | None = None


class ChecksPane(Vertical):
    """Breaches come first. Enter on one goes to its tasks."""

    def __init__(self, case: AssuranceCase) -> None:
        super().__init__()
        self._case, self._detail = case, Static()
        columns: list[Column[_Row]] = [
            Column(
                "Result",
                9 if case.sampling else 7,
                lambda row: (row.status, TONES.get(row.status, "bad" if row.status == "MISSING" else "warn")),
            ),
            Column("Check", 20, lambda row: row.check_id, grows=1),
            Column("Detail", 20, lambda row: row.message, grows=7),
        ]
        self._table = Table(columns, sorted(_rows(case), key=lambda row: _ORDER.index(row.status)))

    def compose(self) -> ComposeResult:
        case = self._case
        missing = ", ".join(case.missing_coverage) or "none"
        yield Static(
            lines(
                line((label.ljust(9), "soft"), value or "N/A")
                for label, value in (("Contract", case.decision_contract_digest), ("Evidence", case.evidence_digest))
            )
        )
        yield Static(line(("Source   ", "soft"), case.source or "N/A", ("   Missing coverage ", "soft"), missing))
        yield self._table
        yield Detail(self._detail, classes="detail")

    def on_table_moved(self) -> None:
        if (row := self._table.current) is None:
            return
        shown = [line(row.message)]
        for check in (c for c in (self._case.contract.checks if self._case.contract else ()) if c.id == row.check_id):
            powers = f", covers {', '.join(check.covers) or 'nothing'}, fails to {check.failure_route}" * bool(
                check.failure_route
            )
            shown += [
                line((f"{check.id}@{check.version}", "bold"), f": {check.mode}{powers}"),
                line(("Own code     ", "soft"), check.implementation_digest),
                line(("Dependencies ", "soft"), check.dependency_digest),
            ]
        self._detail.update(lines(shown))

    def on_table_opened(self) -> None:
        row = self._table.current
        if row and row.item and (tasks := tasks_behind(self._case, row.item)):
            self.post_message(ShowTasks(tasks, f"behind {row.check_id}", row.item.task_id))
        else:
            self.notify("No particular task is behind this.")


def _rows(case: AssuranceCase) -> Iterator[_Row]:
    yield from (_Row("MISSING", "", f"No gate covers {dimension}.") for dimension in case.missing_coverage)
    yield from (_Row("FINDING", finding.check_id, finding.message, finding) for finding in case.findings)
    undecided = case.undecided
    for result in case.results:
        yield _Row("UNDECIDED" if result in undecided else result.status.value, result.check_id, result.message, result)
    heard = {result.check_id for result in case.results} | {finding.check_id for finding in case.findings}
    status, message = (
        (CheckStatus.PASS.value, "Nothing found.") if case.tasks else ("NOT RUN", "The evidence is incomplete.")
    )
    yield from (
        _Row(status, c.id, message) for c in (case.contract.checks if case.contract else ()) if c.id not in heard
    )
