"""Reports of the first release, which knew fewer warnings and problems and counted an assumed gap under tools."""

import re
from math import isclose
from typing import Any

from ae_render.decision.wording import ALLOW_BREACHES, CHECK_WARNINGS
from agent_economics.verification.report_diff import same_sentences
from agent_economics.verification.stored_report import Json

_IGNORED_COLUMNS = re.compile(r".*: ignored \d+ columns?: ")  # some of them are attributes now
_SPLIT = ("model_cost_usd", "tool_cost_usd")
_OTHER_ADVICE = "This release lists further problems, or gives other advice. The report's advice is not checked."
_OTHER_SPLIT = "The report counts the assumed cost of gaps under tools, and this release under model calls."


def comparable(stored: Json, fresh: Json) -> tuple[Json, Json, list[str]]:
    """Both reports without what only one of their releases says, and a notice of each such thing that matters."""
    if "accepted" in stored:  # every later release writes it
        return stored, fresh, []
    told = stored.get("warnings")
    untold = [warning for warning in fresh["warnings"] if isinstance(told, list) and warning not in told]
    notices = [f"The report is of an earlier release, and lacks this warning: {warning}" for warning in untold]
    older = _without(fresh, [*untold, ALLOW_BREACHES, CHECK_WARNINGS])
    of_columns = [text for text in told if _IGNORED_COLUMNS.match(str(text))] if isinstance(told, list) else []
    stored = _without(stored, [*(text for text in of_columns if text not in fresh["warnings"]), CHECK_WARNINGS])
    if has_its_problems(stored, fresh) and not same_sentences(stored["problems"], fresh["problems"]):
        notices.append(_OTHER_ADVICE)
        older |= {"problems": stored["problems"], "next_steps": stored.get("next_steps")}

    if "metrics" in fresh:
        older = _with_stored_split(stored, older, notices)
    elif isinstance(arms := stored.get("arms"), list) and len(arms) == len(fresh["arms"]):
        older["arms"] = [_with_stored_split(old, new, notices) for old, new in zip(arms, fresh["arms"], strict=True)]
    return stored, older, notices


def _without(report: Json, sentences: list[str]) -> Json:
    lists = {key: report[key] for key in ("warnings", "reasons", "next_steps") if isinstance(report.get(key), list)}
    return report | {key: [line for line in lines if line not in sentences] for key, lines in lists.items()}


def has_its_problems(stored: Json, fresh: Json) -> bool:
    """Whether this is a report of the first release whose problems, whatever their advice, are all found again."""
    old = stored.get("problems")
    if "accepted" in stored or not isinstance(old, list) or not all(isinstance(row, dict) for row in old):
        return False
    found = [(row["where"], row["problem"]) for row in fresh["problems"]]
    return bool(old) and all((row.get("where"), row.get("problem")) in found for row in old)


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
