"""How near a decision is to another."""

from msgspec import Struct


class Sensitivity(Struct, frozen=True, kw_only=True):
    """The least adverse change of each kind that loses a SCALE; `None` if none of that kind does."""

    labels_to_flip: int | None
    """Acceptable labels turned, the most valuable first."""
    extra_loss_usd: float | None
    """One more incident, on `extra_loss_task_id`."""
    extra_loss_task_id: str | None
    price_multiple: float | None
    """A factor on all trace spend."""


class Shortfall(Struct, frozen=True, kw_only=True):
    """One failed limit of a gate, by its worst result, and the tasks that drive it, worst first."""

    id: str
    message: str
    observed: float | None
    limit: float | None
    distance: float | None
    task_ids: tuple[str, ...]


class Explanation(Struct, frozen=True):
    """A SCALE has a sensitivity, and an ASSIST or a STOP has shortfalls."""

    sensitivity: Sensitivity | None = None
    shortfalls: tuple[Shortfall, ...] = ()
