"""The upper half of the frontier's picture: cost against quality."""

from collections.abc import Iterator
from math import dist, inf
from typing import NamedTuple

from ae_frontier.case import FrontierCase
from ae_kernel.numeric.figures import usd
from ae_render.frontier.plot_marks import Point, cost_target, points, quality_floor
from ae_render.primitives import axes, svg
from ae_render.primitives.money import alike
from ae_render.primitives.svg import Box

_LABEL_WIDTH = 250
_TICK_WIDTH = 60
_NEAR, _CLEARER = 14, 5
"""How far a name may stand from its mark without a line, and how much further any other mark must be."""
_APART = 24
"""How far a name with a line keeps from other marks."""
_LINE = 16
"""The room above the highest mark for each name that may need it."""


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
    across = axes.for_costs(costs, area.left, area.right)
    up = axes.linear(rates, area.bottom, area.top + _LINE * min(1 + len(marks) // 4, 4), 0.05)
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
    labels = _names(placed, area, taken, lines)
    floor_at = (area.left + 2, up(floor.value) - 9)
    places = _places(*floor_at, svg.text_width(floor.label), area, _NEAR)
    free = [box for box in places if not any(map(box.overlaps, taken))]
    if box := _best_of([box for box in free if _nearest(box, [own[1:] for own in placed]) >= _APART], floor_at, lines):
        labels.append(_written(floor.label, "limit", box))
    return shapes + labels + [svg.marker(x, y, point.shape, point.colour) for point, x, y in reversed(placed)]


def _thresholds(area: Box, x: float, y: float, label: str) -> Iterator[str]:
    """The cost target at `x`, with its label kept inside the picture, and the quality floor at `y`."""
    yield svg.line([(x, area.top), (x, area.bottom)], "limit", 1.3, dashed=True)
    yield svg.line([(area.left, y), (area.right, y)], "limit", 1.3, dashed=True)
    yield svg.text(min(max(x, area.left + 100), area.right - 100), area.top - 7, label, "limit", anchor="middle")


def _grid(area: Box, across: axes.Scale, up: axes.Scale) -> Iterator[str]:
    costs_usd = across.ticks(min(8, int(area.right - area.left) // _TICK_WIDTH))
    show = usd if across.logarithmic else alike(costs_usd)
    for cost in costs_usd:
        yield svg.line([(across(cost), area.top), (across(cost), area.bottom)], "grid")
        yield svg.text(across(cost), area.bottom + 17, show(cost), "soft", anchor="middle")
    for rate in (rate for rate in up.ticks(8) if -1e-9 <= rate <= 1 + 1e-9):
        yield svg.line([(area.left, up(rate)), (area.right, up(rate))], "grid")
        yield svg.text(area.left - 8, up(rate) + 4, f"{100 * rate:.4g}%", "soft", anchor="end")
    title = "Full cost of a task" + (" (log scale)" if across.logarithmic else "")
    yield svg.text((area.left + area.right) / 2, area.bottom + 38, title, "soft", anchor="middle")
    middle = (area.top + area.bottom) / 2
    yield f'<g transform="rotate(-90 26 {middle:g})">{svg.text(26, middle, "Acceptable results", "soft", anchor="middle")}</g>'


def _names(placed: list[_Placed], area: Box, taken: list[Box], lines: list[Box]) -> list[str]:
    """The leading marks are always named. Any other is only where its name cannot be taken for another's."""
    room = min(_LABEL_WIDTH, 0.66 * (area.right - area.left))
    shapes: list[str] = []
    names: list[Box] = []
    for point, x, y in sorted(placed, key=lambda own: not own.point.leads):
        words = svg.fitted(point.arm_id, room)
        others = [(own.x, own.y) for own in placed if own.point is not point]
        places = _places(x, y, svg.text_width(words), area, inf if point.leads else _NEAR)
        places = [box for box in places if not any(map(box.overlaps, names))]
        free = [box for box in places if not any(map(box.overlaps, taken))]
        choices = beside = [box for box in free if _distance(box, x, y) <= min(_NEAR, _nearest(box, others) - _CLEARER)]
        if point.leads and not beside:
            apart = [box for box in free if _nearest(box, others) >= _APART]
            choices = [box for box in apart if _is_in_sight((x, y), box, others, names)] or apart or free or places
        if box := _best_of(choices, (x, y), lines):
            names.append(box)
            colour = "ink" if point.shape == "ring" else point.colour
            shapes.append(_written(words, colour, box))
            if not beside:
                shapes.insert(0, svg.line([(x, y), _edge(box, (x, y))], colour, 0.9))
    taken += names
    return shapes


def _is_in_sight(start: tuple[float, float], box: Box, marks: list[tuple[float, float]], names: list[Box]) -> bool:
    """Whether the line to a name would pass no other mark and no other name."""
    end = _edge(box, start)
    (left, right), (top, bottom) = (sorted(both) for both in zip(start, end, strict=True))
    passes_a_mark = any(dist(start, mark) + dist(mark, end) < dist(start, end) + 3 for mark in marks)
    return not passes_a_mark and not any(map(Box(left - 1, top, right + 1, bottom).overlaps, names))


def _edge(box: Box, mark: tuple[float, float]) -> tuple[float, float]:
    return min(max(mark[0], box.left), box.right), min(max(mark[1], box.top), box.bottom)


def _best_of(places: list[Box], at: tuple[float, float], lines: list[Box]) -> Box | None:
    """The nearest that lies on no line, or else on one."""
    return min(places, key=lambda box: _distance(box, *at) + 12 * any(map(box.overlaps, lines)), default=None)


def _written(words: str, colour: str, box: Box) -> str:
    return svg.haloed(svg.text((box.left + box.right) / 2, box.bottom - 3.5, words, colour, anchor="middle"))


def _places(x: float, y: float, width: float, area: Box, farthest: float) -> list[Box]:
    """Where words can stand around a mark, from its own height outwards."""
    rises = (0, *(sign * step for step in range(8, int(min(farthest + 9, 400)), 9) for sign in (1, -1)))
    lefts = (x + 11, x - 11 - width, min(max(x - width / 2, area.left), area.right - width), x - 50 - width)
    boxes = (Box(left, y - rise - 7.5, left + width, y - rise + 7.5) for rise in rises for left in lefts)
    return [box for box in boxes if area.holds(box) and _distance(box, x, y) <= farthest]


def _nearest(box: Box, marks: list[tuple[float, float]]) -> float:
    return min((_distance(box, *mark) for mark in marks), default=inf)


def _distance(box: Box, x: float, y: float) -> float:
    return max(box.left - x, x - box.right, 0) + max(box.top - y, y - box.bottom, 0)
