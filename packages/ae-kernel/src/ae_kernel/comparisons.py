"""What a case holds of its segments, and of an earlier decision."""

from msgspec import UNSET, Struct, UnsetType

from ae_kernel.contracts.checks import Decision
from ae_kernel.costing.metrics import Metrics
from ae_kernel.sampling.standing import Standing
from ae_kernel.saving import Saving


class Segment(Struct, frozen=True, kw_only=True):
    """The tasks that share some values, decided by the same gates as the whole."""

    key: dict[str, str | None]
    """Their value under each name, or `None` for none."""
    task_ids: tuple[str, ...]
    decision: Decision
    metrics: Metrics | None
    breaches: tuple[str, ...]
    """The message of each failed result, those that stop first."""
    small: bool
    """Whether it has so few tasks that its decision says little."""
    sampling: Standing | None = None
    """Its confidence is its own, and does not hold for all segments at once."""
    pending_tasks: int = 0
    saving: Saving | None = None


class Segmentation(Struct, frozen=True, kw_only=True):
    """How the tasks were split, and the segments, the worst first."""

    names: tuple[str, ...]
    timezone: str
    segments: tuple[Segment, ...]
    gated: bool = False
    """Whether the worst segment gives the exit code."""


class Mover(Struct, frozen=True, kw_only=True):
    """One reason why the net value of an attempt is not what it was."""

    name: str
    """`acceptable_rate`, `value_per_acceptable_outcome_usd`, `handed_over_value_usd`, or a part of the cost such as `human_cost_usd`."""
    before: float
    now: float
    """A cost, and the value of handovers, is that of one attempt."""
    effect_usd: float
    """What it adds to the net value of an attempt. The effects add up to the whole change."""


class SegmentChange(Struct, frozen=True, kw_only=True):
    """How one segment differs. A decision is `None` if that report lacks the segment."""

    key: dict[str, str | None]
    previous_decision: Decision | None
    decision: Decision | None
    metrics: dict[str, float | None]


class Change(Struct, frozen=True, kw_only=True):
    """How a decision differs from an earlier one."""

    previous_decision: Decision
    metrics: dict[str, float | None]
    """Each metric now, less before. It is `None` unless both are known."""
    settings_changed: tuple[str, ...]
    """Any of `policy`, `baseline` and `checks`."""
    changed_keys: tuple[str, ...]
    """Such as `policy.min_acceptable_rate`."""
    movers: tuple[Mover, ...]
    """The largest effect first."""
    labels_set_aside: bool
    """Whether the shorter of two samples has labels that do not count yet. What rests on labels is then not compared."""
    previous_pending_rate: float | None
    """The share of the earlier report's tasks that were still open. It is unknown while some lacked a label."""
    segments: tuple[SegmentChange, ...] | UnsetType = UNSET
    """With `--by`. The segment whose saving moved most at today's volume is first."""
