"""Bars and plots in characters. Shapes alone carry the meaning, so they read without colour."""

from collections.abc import Sequence
from itertools import groupby
from math import ceil

from textual.content import Content

from ae_frontier import FrontierCase
from ae_kernel.numeric.figures import usd
from ae_render.decision.gauges import Distribution
from ae_render.frontier import plot_marks
from ae_render.primitives import axes
from ae_render.primitives.charts import Track
from ae_tui.widgets.styled_text import fitted, line, lines

Cell = tuple[str, str]
_BLANK: Cell = (" ", "")
_EIGHTHS = " \u2581\u2582\u2583\u2584\u2585\u2586\u2587\u2588"
_AXIS = 5


def bar(share: float, width: int, tone: str) -> list[Cell]:
    """A bar that fills this share of the width. Any share above 0 shows."""
    filled = round(share * (width - 1)) + 1 if share > 0 else 0
    return [("\u25a0" * filled, tone), ("\u00b7" * (width - filled), "faint")]


def track(marks: Track | None, width: int, tone: str) -> list[Cell]:
    """A figure and its bounds against a limit. An arrow marks a bound that lies off the scale."""
    if marks is None:
        return [(" " * width, "")]

    def place(percent: float) -> int:
        return round(min(max(percent, 0), 100) / 100 * (width - 1))

    cells = [("\u00b7", "faint")] * width
    start = end = 0
    if marks.bounds:
        start, end = map(place, marks.bounds)
        cells[start:end] = [("\u2500", tone)] * (end - start)
        cells[end] = ("\u203a" if marks.bounds[1] > 100 else "\u2524", tone)
        cells[start] = ("\u2039" if marks.bounds[0] < 0 else "\u251c", tone)
    if marks.limit is not None:
        cells[place(marks.limit)] = ("\u2542" if start < place(marks.limit) < end else "\u2503", "limit")
    if marks.at is not None:
        is_on_limit = cells[place(marks.at)][1] == "limit"
        cells[place(marks.at)] = ("\u25c9", "limit") if is_on_limit else ("\u25cf", tone)
    return _runs(cells)


def histogram(costs: Distribution, p95_usd: float, width: int, height: int) -> Content:
    """Tasks by effective cost. A bin with any task shows, however few they are."""
    counts, scale = costs.binned(width)
    rows, mark = max(height - 2, 1), min(max(round(scale(p95_usd)), 0), width - 1)
    levels = [ceil(8 * rows * count / max(counts)) for count in counts]
    grid = [
        [(_EIGHTHS[min(max(level - 8 * row, 0), 8)], "reference") for level in levels] for row in reversed(range(rows))
    ]
    for cells in grid:
        cells[mark] = ("\u250a", "limit") if cells[mark][0] == " " else (cells[mark][0], "limit")
    top, label = [_BLANK] * width, f"p95 {usd(p95_usd)}"
    if mark + len(label) + 2 <= width:
        _write(top, mark, f"\u25be {label}", "limit")
    else:
        _write(top, mark - len(label) - 1, f"{label} \u25be", "limit")
    return lines(line(*_runs(cells)) for cells in (top, *grid, _cost_axis(scale, width)))


def scatter(case: FrontierCase, keys: dict[str, str], chosen: str | None, width: int, height: int) -> Content:
    """Each arm's key at its cost and quality, with the two thresholds."""
    points, target, floor = plot_marks.points(case), plot_marks.cost_target(case), plot_marks.quality_floor(case)
    columns, rows = max(width - _AXIS, 2), max(height - 1, 2)
    across = axes.for_costs([point.cost_usd for point in points] + [target.value] * (target.value > 0), 0, columns - 1)
    up = axes.linear([floor.value, *(point.rate for point in points)], rows - 0.51, -0.49, 0.05)
    grid = [[_BLANK] * columns for _ in range(rows)]
    grid[round(up(floor.value))] = [("\u254c", "limit")] * columns
    _write(grid[round(up(floor.value))], 0, floor.label * (width >= 50), "limit")
    for cells in grid:
        cells[round(across(target.value))] = ("\u254e", "limit")
    taken: set[tuple[int, int]] = set()
    for point in sorted(points, key=lambda point: point.arm_id != chosen):
        y, x = round(up(point.rate)), round(across(point.cost_usd))
        if free := [n for n in (x, x + 1, x - 1, x + 2, x - 2) if 0 <= n < columns and (y, n) not in taken]:
            taken.add((y, free[0]))
            grid[y][free[0]] = (keys[point.arm_id], f"{point.colour} {'reverse' if point.arm_id == chosen else 'bold'}")
    labels = {round(up(rate)): f"{100 * rate:.3g}%" for rate in up.ticks(rows // 2 + 1) if -1e-9 <= rate <= 1 + 1e-9}
    drawn = [
        line((fitted(labels.get(y, ""), _AXIS - 1, True) + "\u2502", "soft"), *_runs(row)) for y, row in enumerate(grid)
    ]
    return lines([*drawn, line(" " * _AXIS, *_runs(_cost_axis(across, columns)))])


def _cost_axis(scale: axes.Scale, width: int) -> list[Cell]:
    cells, free = [_BLANK] * width, 0
    for tick in scale.ticks(max(width // 9, 2)):
        label = usd(tick).removesuffix(".00")
        if (start := min(max(round(scale(tick)) - len(label) // 2, 0), width - len(label))) >= free:
            _write(cells, start, label, "soft")
            free = start + len(label) + 1
    return cells


def _write(cells: list[Cell], start: int, words: str, tone: str) -> None:
    for x, letter in enumerate(words, start):
        if 0 <= x < len(cells):
            cells[x] = (letter, tone)


def _runs(cells: Sequence[Cell]) -> list[Cell]:
    return [("".join(letter for letter, _ in run), tone) for tone, run in groupby(cells, key=lambda cell: cell[1])]
