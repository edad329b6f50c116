"""Where the marks of a chart stand. Positions are percentages, so a chart fits any width and its text keeps its size."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from ae_kernel.numeric.figures import percent
from ae_render.primitives import axes

Tone = Literal["good", "warn", "bad", "open", "plain"]
"""How a status looks. Each has its own sign as well as its own colour."""
Side = Literal["below", "above"]
RATES = axes.Scale(0, 1, 0, 100)
_MOST_TICKS = 4


class Track(NamedTuple):
    """A figure and its bounds on a line, against a limit."""

    tone: Tone
    at: float | None
    bounds: tuple[float, float] | None
    limit: float | None
    passing: tuple[float, float] | None
    """The stretch of the line that meets the limit."""


class Bar(NamedTuple):
    """One part of a whole, or one effect of several."""

    label: str
    figure: str
    note: str
    start: float
    end: float
    tone: Tone = "plain"


class Column(NamedTuple):
    """One period of a series."""

    left: float
    width: float
    top: float
    title: str
    misses: bool


class Series(NamedTuple):
    """One figure over time."""

    title: str
    columns: list[Column]
    ticks: list[tuple[float, str]]
    first: str
    last: str
    limit: float | None
    limit_label: str


class Limit(NamedTuple):
    """A value that a series is held to, and the side of it that passes."""

    value: float
    side: Side

    def is_missed_by(self, figure: float) -> bool:
        """Whether the figure lies on the other side."""
        return figure > self.value if self.side == "below" else figure < self.value


def scale_for(values: Sequence[float | None]) -> axes.Scale:
    """A scale across a track that holds zero and the values that are known."""
    return axes.linear([0, *(value for value in values if value is not None)], 0, 100, least_span=1e-9)


def track(
    scale: axes.Scale,
    tone: Tone,
    observed: float | None,
    bounds: tuple[float, float] | None,
    limit: float | None,
    side: Side | None,
) -> Track:
    """The marks for these values. Any of them may be unknown."""
    at = None if observed is None else scale(observed)
    stretch = None if bounds is None else (scale(min(bounds)), scale(max(bounds)))
    if limit is None:
        return Track(tone, at, stretch, None, None)
    passing = {"below": (0.0, scale(limit)), "above": (scale(limit), 100.0), None: None}[side]
    return Track(tone, at, stretch, scale(limit), passing)


def bars(parts: Sequence[tuple[str, float, str, str]]) -> list[Bar]:
    """A bar from zero for each label, value, figure and note. The longest fills the width."""
    values = [value for _, value, _, _ in parts]
    low, high = min([0.0, *values]), max([0.0, *values])
    scale = axes.Scale(low, high if high > low else 1, 0, 100)
    return [
        Bar(label, figure, note, scale(min(value, 0)), scale(max(value, 0))) for label, value, figure, note in parts
    ]


def series(
    title: str, points: Sequence[tuple[str, float | None]], show: Callable[[float], str], limit: Limit | None = None
) -> Series:
    """A column from zero for each named value. A limit far above them all is only named, so that they stay readable."""
    highest = max([value for _, value in points if value is not None], default=0) or 1
    if show is percent:
        highest = 1
    drawn = limit.value if limit and limit.value <= 3 * highest else None
    scale = axes.Scale(0, max(highest, drawn or 0) * 1.04, 100, 0)
    step = 100 / len(points)
    width = min(0.74 * step, 12)
    columns = [
        Column(
            left=round(step * (index + 0.5) - width / 2, 2),
            width=round(width, 2),
            top=min(scale(value), 99),
            title=f"{name}: {show(value)}",
            misses=limit is not None and limit.is_missed_by(value),
        )
        for index, (name, value) in enumerate(points)
        if value is not None
    ]
    ticks = {show(tick): scale(tick) for tick in reversed(scale.ticks(_MOST_TICKS))}
    return Series(
        title=title,
        columns=columns,
        ticks=[(position, label) for label, position in ticks.items()],
        first=points[0][0],
        last=points[-1][0],
        limit=None if drawn is None else scale(drawn),
        limit_label=f"{'at most' if limit.side == 'below' else 'at least'} {show(limit.value)}" if limit else "",
    )
