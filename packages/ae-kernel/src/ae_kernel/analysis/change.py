"""What has moved since an earlier decision, and whether the rules moved too."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from msgspec import Struct

from ae_kernel.case import AssuranceCase, Pending
from ae_kernel.comparisons import Change, Mover, Segment, SegmentChange
from ae_kernel.contracts.checks import Decision
from ae_kernel.costing.costs import COST_PARTS
from ae_kernel.costing.metrics import Metrics
from ae_kernel.numeric.rounding import difference, rounded

Figures = Mapping[str, float | None]
_HANDED_OVER = "handed_over_value_usd"
_NEEDED = ("attempts", "acceptable_rate", "total_value_usd", _HANDED_OVER, *COST_PARTS)
_WITHOUT_LABELS = (
    "attempts",
    "distinct_inputs",
    "model_cost_usd",
    "tool_cost_usd",
    "baseline_net_value_per_attempt_usd",
)


class _Manifest(Struct):
    decision_contract_digest: str | None


class _Sample(Struct):
    labelled: int
    unused_labels: int
    pending: int = 0


class _Earlier(Struct, kw_only=True):
    """The whole of an earlier report, or one of its segments."""

    decision: Decision
    metrics: dict[str, float | None] | None
    sampling: _Sample | None = None


class _EarlierSegment(_Earlier, kw_only=True):
    key: dict[str, str | None]


class Previous(_Earlier, kw_only=True):
    """What is read of an earlier JSON report."""

    policy: dict[str, Any] | None
    baseline: dict[str, Any] | None
    manifest: _Manifest
    segments: list[_EarlierSegment] = []
    pending: Pending | None = None
    handed_over_value_usd: float = 0.0


def change_since(previous: Previous, case: AssuranceCase) -> Change:
    """How the case differs. Settings that either side could not read are not compared."""
    before, now = _comparable(previous, case)
    if case.metrics is None and _sets_labels_aside(previous, case):  # a new task is the first in the sample order
        before, now = previous.metrics or {}, case.figures_without_labels
    policy_keys = _changed_keys("policy", previous.policy, msgspec.to_builtins(case.policy))
    keys = {
        "policy": [key for key in policy_keys if key != "policy.name"],
        "baseline": list(_changed_keys("baseline", previous.baseline, msgspec.to_builtins(case.baseline))),
    }
    settings = [name for name, changed in keys.items() if changed]
    are_both_read = previous.policy is not None and case.policy is not None
    if are_both_read and previous.manifest.decision_contract_digest != case.decision_contract_digest:
        settings.append("checks")
    return Change(
        previous_decision=previous.decision,
        metrics=_differences(before, now),
        settings_changed=tuple(settings),
        changed_keys=(*keys["policy"], *keys["baseline"]),
        movers=_movers(
            {**before, _HANDED_OVER: previous.handed_over_value_usd}, {**now, _HANDED_OVER: case.handed_over_value_usd}
        ),
        previous_pending_rate=_pending_rate(previous),
        labels_set_aside=_sets_labels_aside(previous, case),
        segments=_segment_changes(previous, case) if case.segmentation else msgspec.UNSET,
    )


def _pending_rate(previous: Previous) -> float | None:
    tasks = (previous.metrics or {}).get("attempts")
    if not tasks or (previous.sampling and previous.sampling.labelled + previous.sampling.pending < tasks):
        return None
    return rounded(previous.pending.tasks / tasks) if previous.pending else 0.0


def _comparable(earlier: _Earlier | None, later: AssuranceCase | Segment | None) -> tuple[Figures, Figures]:
    """The figures of both, as far as a difference between them says something about the agent."""
    if earlier is None or later is None or later.metrics is None:
        return {}, {}
    now = msgspec.structs.asdict(later.metrics)
    if _sets_labels_aside(earlier, later):
        now = {name: now[name] for name in _WITHOUT_LABELS}
    return earlier.metrics or {}, now


def _sets_labels_aside(earlier: _Earlier, later: AssuranceCase | Segment) -> bool:
    """New tasks cut a sample short until they are labelled, and its estimates then move by chance."""
    samples = [sample for sample in (earlier.sampling, later.sampling) if sample is not None]
    if len(samples) < 2 or samples[0].labelled == samples[1].labelled:
        return False
    return min(samples, key=lambda sample: sample.labelled).unused_labels > 0


def _segment_changes(previous: Previous, case: AssuranceCase) -> tuple[SegmentChange, ...]:
    names = set(case.segmentation.names if case.segmentation else ())
    earlier = {frozenset(segment.key.items()): segment for segment in previous.segments if set(segment.key) == names}
    weighed = []
    for segment in case.segments:
        before = earlier.pop(frozenset(segment.key.items()), None)
        metrics = _differences(*_comparable(before, segment))
        change = SegmentChange(
            key=segment.key,
            previous_decision=before.decision if before else None,
            decision=segment.decision,
            metrics=metrics,
        )
        weighed.append((abs(metrics["expected_net_value_per_attempt_usd"] or 0) * len(segment.task_ids), change))
    weighed.sort(key=lambda pair: -pair[0])
    gone = (
        SegmentChange(key=segment.key, previous_decision=segment.decision, decision=None, metrics=_differences({}, {}))
        for segment in earlier.values()
    )
    return (*(change for _, change in weighed), *gone)


def _differences(before: Figures, now: Figures) -> dict[str, float | None]:
    return {name: _less(now.get(name), before.get(name)) for name in Metrics.__struct_fields__}


def _less(now: float | None, before: float | None) -> float | None:
    if now is None or before is None:
        return None
    return now - round(before) if isinstance(now, int) else difference(now, before)


def _changed_keys(prefix: str, before: Any, now: Any) -> Iterator[str]:
    if before is None or now is None:
        return
    for key in sorted(before.keys() | now.keys()):
        old, new = before.get(key), now.get(key)
        if isinstance(old, dict) or isinstance(new, dict):
            yield from _changed_keys(f"{prefix}.{key}", _as_object(old), _as_object(new))
        elif old != (list(new) if isinstance(new, tuple) else new):
            yield f"{prefix}.{key}"


def _as_object(value: object) -> object:
    return value if isinstance(value, dict) else {}


def _movers(before: Figures, now: Figures) -> tuple[Mover, ...]:
    """The change in net value, split into what the rate, the value of an outcome, handovers and each cost add to it."""
    old, new = _per_attempt(before), _per_attempt(now)
    if old is None or new is None:
        return ()
    rate, worth = "acceptable_rate", "value_per_acceptable_outcome_usd"
    old[worth], new[worth] = old[worth] or new[worth], new[worth] or old[worth]  # without an outcome, it has no value
    effects_usd = {part: old[part] - new[part] for part in COST_PARTS}
    effects_usd[_HANDED_OVER] = new[_HANDED_OVER] - old[_HANDED_OVER]
    effects_usd[rate] = (new[rate] - old[rate]) * old[worth]
    effects_usd[worth] = new["value_usd"] - old["value_usd"] - effects_usd[rate]
    movers = [
        Mover(name=name, before=rounded(old[name]), now=rounded(new[name]), effect_usd=rounded(round(effect_usd, 9)))
        for name, effect_usd in effects_usd.items()
        if round(old[name] - new[name], 9) or round(effect_usd, 9)
    ]
    return tuple(sorted(movers, key=lambda mover: -abs(mover.effect_usd)))


def _per_attempt(figures: Figures) -> dict[str, float] | None:
    known = {name: value for name in _NEEDED if (value := figures.get(name)) is not None}
    if len(known) < len(_NEEDED) or not known["attempts"]:
        return None
    rate = known["acceptable_rate"]
    value_usd = (known["total_value_usd"] - known[_HANDED_OVER]) / known["attempts"]
    return {
        "acceptable_rate": rate,
        "value_usd": value_usd,
        "value_per_acceptable_outcome_usd": value_usd / rate if rate else 0.0,
        **{part: known[part] / known["attempts"] for part in (_HANDED_OVER, *COST_PARTS)},
    }
