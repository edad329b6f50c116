"""Every result and finding, missing coverage, and the contract."""

from collections.abc import Iterator
from typing import NamedTuple

from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Static

from ae_kernel import AssuranceCase, CheckResult, CheckStatus, Finding
from ae_kernel.analysis.drivers import tasks_behind
from ae_tui.screens.tasks_pane import ShowTasks
from ae_tui.widgets.styled_text import line, lines, tone_of
from ae_tui.widgets.table import Column, Table

_ORDER = ("MISSING", "FAIL", "UNDECIDED", "WARN", "FINDING", "PASS", "NOT RUN")
_LIKE = {"MISSING": "FAIL", "FINDING": "WARN", "NOT RUN": "WARN"}


class _Row(NamedTuple):
    status: str
    check_id: str
    message: str
    item: CheckResult | Finding | None = None


def _status(row: _Row) -> tuple[str, str]:
    return row.status, tone_of(_LIKE.get(row.status, row.status))


class ChecksPane(Vertical):
    """Breaches come first. Enter on one goes to its tasks."""

    def __init__(self, case: AssuranceCase) -> None:
        self._case = case
        columns: list[Column[_Row]] = [
            Column("Result", 9 if case.sampling else 7, _status),
            Column("Check", 20, lambda row: row.check_id, grows=1),
            Column("Detail", 20, lambda row: row.message, grows=7),
        ]
        table = Table(columns, sorted(_rows(case), key=lambda row: _ORDER.index(row.status)), opens=self._tasks_behind)
        missing = ", ".join(case.missing_coverage) or "none"
        record = [
            line(("Contract ", "soft"), case.decision_contract_digest or "N/A"),
            line(("Evidence ", "soft"), case.evidence_digest or "N/A"),
            line(("Source   ", "soft"), case.source or "N/A", ("   Missing coverage ", "soft"), missing),
        ]
        super().__init__(Static(lines(record)), table, table.detail(self._about))

    def _about(self, row: _Row) -> Iterator[Content]:
        yield line(row.message)
        for check in self._case.contract.checks if self._case.contract else ():
            if check.id == row.check_id:
                powers = f", covers {', '.join(check.covers) or 'nothing'}, fails to {check.failure_route}"
                yield line(
                    (f"{check.id}@{check.version}", "bold"), f": {check.mode}", powers * bool(check.failure_route)
                )
                yield line(("Own code     ", "soft"), check.implementation_digest)
                yield line(("Dependencies ", "soft"), check.dependency_digest)

    def _tasks_behind(self, row: _Row) -> ShowTasks | None:
        if row.item and (tasks := tasks_behind(self._case, row.item)):
            return ShowTasks(tasks, f"behind {row.check_id}", row.item.task_id)
        self.notify("No particular task is behind this.")
        return None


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
