"""The one figure that a release has moved: the first counted the cost of gaps under tools, and not under model calls."""

from math import fsum, isclose
from typing import Any

from ae_frontier import FrontierCase
from ae_kernel import AssuranceCase
from agent_economics.inputs.stored_report import Json, StoredReport

_NOTICE = "The report counts the cost of gaps under tools, and this release under model calls."


def move_gaps_back(stored: StoredReport, fresh: Json, case: AssuranceCase | FrontierCase) -> list[str]:
    """Give `fresh` the report's two totals, if they differ by just what the gaps cost. Returns a notice of it."""
    if not stored.is_of_first_release:
        return []
    if isinstance(case, AssuranceCase):
        moved = [_move(stored.content.get("metrics"), fresh["metrics"], case)]
    else:
        arms = zip(stored.rows("arms"), fresh["arms"], case.arms, strict=False)
        moved = [_move(old.get("metrics"), new["metrics"], arm.case) for old, new, arm in arms if arm.case]
    return [_NOTICE] if any(moved) else []


def _move(old: Any, new: Json | None, case: AssuranceCase) -> bool:
    if not isinstance(old, dict) or new is None or not (gaps_usd := _gaps_usd(case)):
        return False
    then = {"model_cost_usd": new["model_cost_usd"] - gaps_usd, "tool_cost_usd": new["tool_cost_usd"] + gaps_usd}
    rounding_usd = 1e-10 * sum(then.values())
    for key, amount_usd in then.items():
        if type(old.get(key)) not in (int, float) or not isclose(old[key], amount_usd, abs_tol=rounding_usd):
            return False
    new.update({key: old[key] for key in then})
    return True


def _gaps_usd(case: AssuranceCase) -> float:
    if case.basis is None:
        return 0.0
    return fsum(
        cost_usd
        for task in case.tasks
        for event, cost_usd in zip(task.events, case.basis.event_costs_usd(task), strict=True)
        if event.event_type == "gap"
    )
