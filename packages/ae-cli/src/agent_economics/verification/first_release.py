"""Reports of the first release, which knew fewer warnings and counted an assumed gap under tools."""

from math import isclose
from typing import Any

from ae_render.decision.wording import CHECK_WARNINGS
from agent_economics.verification.stored_report import Json

_SPLIT = ("model_cost_usd", "tool_cost_usd")
_OTHER_SPLIT = "The report counts the assumed cost of gaps under tools, and this release under model calls."


def as_its_release_wrote(stored: Json, fresh: Json) -> tuple[Json, list[str]]:
    """The fresh report without what the stored one's release could not say, and a notice of each such thing."""
    if "accepted" in stored:  # every later release writes it
        return fresh, []
    told = stored.get("warnings")
    untold = [warning for warning in fresh["warnings"] if isinstance(told, list) and warning not in told]
    notices = [f"The report is of an earlier release, and lacks this warning: {warning}" for warning in untold]
    older = fresh | {key: [line for line in fresh[key] if line not in untold] for key in ("warnings", "reasons")}
    if untold and not older["warnings"] and not older["assumptions"]:
        older["next_steps"] = [step for step in fresh["next_steps"] if step != CHECK_WARNINGS]

    if "metrics" in fresh:
        older = _with_stored_split(stored, older, notices)
    elif isinstance(arms := stored.get("arms"), list) and len(arms) == len(fresh["arms"]):
        older["arms"] = [_with_stored_split(old, new, notices) for old, new in zip(arms, fresh["arms"], strict=True)]
    return older, notices


def _with_stored_split(stored: Any, fresh: Json, notices: list[str]) -> Json:
    """Only where the report has less under model calls, and as much more under tools."""
    old, new = _split_of(stored), _split_of(fresh)
    if old is None or new is None or old[0] >= new[0] or not isclose(sum(old), sum(new), rel_tol=1e-10):
        return fresh
    notices.append(_OTHER_SPLIT)
    return fresh | {"metrics": fresh["metrics"] | dict(zip(_SPLIT, old, strict=True))}


def _split_of(report: Any) -> list[float] | None:
    metrics = report.get("metrics") if isinstance(report, dict) else None
    amounts: list[Any] = [metrics.get(key) for key in _SPLIT] if isinstance(metrics, dict) else [None]
    return amounts if all(type(amount) is float for amount in amounts) else None
