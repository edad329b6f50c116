"""The upper half of the frontier's picture: cost against quality."""

from collections.abc import Iterator
from typing import NamedTuple

from ae_frontier.case import FrontierCase
from ae_kernel.numeric.figures import usd
from ae_render.frontier.plot_marks import Point, cost_target, points, quality_floor
from ae_render.primitives import axes, svg
from ae_render.primitives.svg import Box

_LABEL_WIDTH = 250
_TICK_WIDTH = 60


class _Placed(NamedTuple):
    point: Point
    x: float
    y: float


def scatter(case: FrontierCase, area: Box) -> list[str]:
    """Every arm as a point with its bounds, the thresholds, and the Pareto frontier."""
    marks, (target, target_label), floor = points(case), cost_target(case), quality_floor(case)
    costs = [cost for point in marks for cost in (point.cost_usd, point.cost_bound_usd)]
    if target > 0:
        costs.append(target)
    rates = [rate for point in marks for rate in (point.rate, point.rate_bound)] + [floor.value]
    across, up = axes.for_costs(costs, area.left, area.right), axes.linear(rates, area.bottom, area.top, 0.05)
    placed = [_Placed(point, across(point.cost_usd), up(point.rate)) for point in marks]
    front = sorted((x, y) for point, x, y in placed if not point.dominated)

    thresholds = _thresholds(area, across(target), up(floor.value), target_label)
    shapes = [*_grid(area, across, up), *thresholds, svg.line(front, "soft", 0.8)]
    taken = [Box(x - 9, y - 9, x + 9, y + 9) for _, x, y in placed]
    lines = [
        Box(area.left, up(floor.value) - 1, area.right, up(floor.value) + 1),
        Box(across(target) - 1, area.top, across(target) + 1, area.bottom),
    ]
    for point, x, y in placed:
        right, below = across(point.cost_bound_usd), up(point.rate_bound)
        shapes += [svg.line([(right, y), (x, y), (x, below)], point.colour, 1.4)]
        taken.append(Box(x, y - 1, right, y + 1))
        lines.append(Box(x - 1, y, x + 1, below))
    labels = _label(floor.label, "limit", (area.left + 2, up(floor.value) - 9), area, taken, lines)
    for point, x, y in placed:
        colour = "ink" if point.shape == "ring" else point.colour
        labels += _label(svg.fitted(point.arm_id, _LABEL_WIDTH), colour, (x, y), area, taken, lines)
    return shapes + labels + [svg.marker(x, y, point.shape, point.colour) for point, x, y in reversed(placed)]


def _thresholds(area: Box, x: float, y: float, label: str) -> Iterator[str]:
    """The cost target at `x`, with its label kept inside the picture, and the quality floor at `y`."""
    yield svg.line([(x, area.top), (x, area.bottom)], "limit", 1.3, dashed=True)
    yield svg.line([(area.left, y), (area.right, y)], "limit", 1.3, dashed=True)
    yield svg.text(min(max(x, area.left + 100), area.right - 100), area.top - 7, label, "limit", anchor="middle")


def _grid(area: Box, across: axes.Scale, up: axes.Scale) -> Iterator[str]:
    for cost in across.ticks(min(8, int(area.right - area.left) // _TICK_WIDTH)):
        yield svg.line([(across(cost), area.top), (across(cost), area.bottom)], "grid")
        yield svg.text(across(cost), area.bottom + 17, usd(cost), "soft", anchor="middle")
    for rate in (rate for rate in up.ticks(8) if -1e-9 <= rate <= 1 + 1e-9):
        yield svg.line([(area.left, up(rate)), (area.right, up(rate))], "grid")
        yield svg.text(area.left - 8, up(rate) + 4, f"{100 * rate:.4g}%", "soft", anchor="end")
    title = "Mean effective cost per task" + (" (log scale)" if across.logarithmic else "")
    yield svg.text((area.left + area.right) / 2, area.bottom + 38, title, "soft", anchor="middle")
    middle = (area.top + area.bottom) / 2
    yield f'<g transform="rotate(-90 26 {middle:g})">{svg.text(26, middle, "Acceptable rate", "soft", anchor="middle")}</g>'


def _label(
    words: str, colour: str, at: tuple[float, float], area: Box, taken: list[Box], lines: list[Box]
) -> list[str]:
    """The label at the nearest free place, which it then takes. With no room left it is only in the table below."""
    (x, y), width = at, svg.text_width(words)
    free = (box for box in _places(x, y, width) if area.holds(box) and not any(map(box.overlaps, taken)))
    nearest = [box for box, _ in zip(free, range(4), strict=False)]
    if not nearest:
        return []
    box = min(nearest, key=lambda box: _distance(box, x, y) + 12 * any(map(box.overlaps, lines)))
    taken.append(box)
    edge = (min(max(x, box.left), box.right), min(max(y, box.top), box.bottom))
    leader = [svg.line([(x, y), edge], "soft", 0.6)] if _distance(box, x, y) > 15 else []
    if box.right <= x:
        anchor, start = "end", box.right
    elif box.left >= x:
        anchor, start = "start", box.left
    else:
        anchor, start = "middle", box.left + width / 2
    return [*leader, svg.haloed(svg.text(start, box.bottom - 3.5, words, colour, anchor=anchor))]


def _places(x: float, y: float, width: float) -> Iterator[Box]:
    for rise in (0, *(sign * step for step in range(8, 400, 9) for sign in (1, -1))):
        for left in (x + 11, x - 11 - width, x - width / 2):
            yield Box(left, y - rise - 7.5, left + width, y - rise + 7.5)


def _distance(box: Box, x: float, y: float) -> float:
    return max(box.left - x, x - box.right, 0) + max(box.top - y, y - box.bottom, 0)
