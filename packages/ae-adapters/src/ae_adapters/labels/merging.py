"""Put imported outcomes into `outcomes.csv`, without losing what it holds."""

from collections.abc import Iterator, Mapping

from ae_adapters.bundles.csv_source import STALE_LABEL
from ae_adapters.labels.outcomes import Cells
from ae_adapters.workspace.outcome_sheet import OutcomeSheet
from ae_kernel import EvidenceError, Problem
from ae_kernel.phrases import quoted


def merge(sheet: OutcomeSheet, outcomes: Mapping[str, Cells], overwrite: bool) -> list[str]:
    """Set the cells, and return the tasks in which a value was replaced.

    Without `overwrite`, raises `EvidenceError` if there would be one, and sets nothing.
    """
    conflicts = list(_conflicts(sheet, outcomes))
    if conflicts and not overwrite:
        raise EvidenceError(conflicts)
    for task, cells in outcomes.items():
        held = sheet.values[task]
        changed = {field: value for field, value in cells.items() if held.get(field) != value}
        if "acceptable" in cells and sheet.cell(task, STALE_LABEL):
            changed["acceptable"] = cells["acceptable"]  # setting it again confirms it
        if changed:
            sheet.set(task, changed)
    return list(dict.fromkeys(conflict.task_ids[0] for conflict in conflicts))


def _conflicts(sheet: OutcomeSheet, outcomes: Mapping[str, Cells]) -> Iterator[Problem]:
    for task, cells in outcomes.items():
        for field, value in cells.items():
            held = sheet.values[task].get(field)
            if held is not None and held != value:
                yield Problem(
                    code="label-conflict",
                    where=f"{sheet.path.name}, task {quoted(task)}",
                    problem=f"{field} is {quoted(held)}, and the import says {quoted(value)}, so nothing was written",
                    fix="Pass --overwrite to take the import's values, or remove that task from the import.",
                    task_ids=(task,),
                )
