"""The table of each candidate's bounds, for a document or a narrow terminal."""

from typing import NamedTuple

from ae_frontier.case import FrontierCase
from ae_kernel.numeric.figures import percent, usd
from ae_kernel.phrases import SHOWN
from ae_render.frontier.candidate_wording import finding, net_range, points, rate, verdict
from ae_render.frontier.wording import by_promise
from ae_render.primitives.escaping import visible
from ae_render.primitives.markdown import table

_FRAME = 2  # columns that a terminal keeps around a block


class _Column(NamedTuple):
    title: tuple[str, ...]
    """Its words, where a narrow table breaks the line."""
    cells: list[str]


def bounds_table(case: FrontierCase, width: int | None = None) -> str:
    """A Markdown table. If that is wider than `width`, a block in which no name or figure is split."""
    rows, figures = by_promise(case)[:SHOWN], _figures(case)
    columns = [_Column(("Candidate",), [row.candidate_arm for row in rows]), *figures]
    columns.append(_Column(("Net finding",), list(map(finding, rows))))
    if case.plan:
        columns.append(_Column(("Verdict",), [verdict(case, row) for row in rows]))
    titles, cells = [" ".join(c.title) for c in columns], zip(*(c.cells for c in columns), strict=True)
    wide = table(titles, cells, f"l{'r' * len(figures)}".ljust(len(columns), "l"))
    if width is None or max(map(len, wide.split("\n"))) <= width:
        return wide
    words = columns[len(figures) + 1 :]
    return _narrow(columns[0], figures, words, width - _FRAME)


def _figures(case: FrontierCase) -> list[_Column]:
    plan, rows = case.plan, by_promise(case)[:SHOWN]
    arms = [case.arm(row.candidate_arm) for row in rows]
    most, margin = (plan.max_breakage_rate, plan.max_net_loss_rate) if plan else (None, None)
    own = [
        _Column(("Acceptable",), [rate(arm.acceptable_rate) for arm in arms]),
        _Column(("Cost",), [usd(arm.mean_effective_cost_usd or 0) for arm in arms]),
    ]
    breakage = () if most is None else (f"(limit {percent(most)})",)
    net = () if margin is None else (f"(limit {points(-margin)})",)
    target = (f"(target {percent(plan.min_cost_reduction_rate)})",) if plan else ()
    return [
        *([] if plan else own),
        _Column(("Breakage", "at most", *breakage), [rate(row.breakage_rate_upper) for row in rows]),
        _Column(("Net change,", "points", *net), list(map(net_range, rows))),
        _Column(("Saving", "at least", *target), [rate(row.cost_reduction_rate_lower) for row in rows]),
    ]


def _narrow(names: _Column, figures: list[_Column], words: list[_Column], width: int) -> str:
    """One line a candidate if the titles are broken; if not even so, its figures go below its name and standing."""
    shown = _Column(names.title, list(map(visible, names.cells)))
    spaced = (_lined_up([shown], figures, words, gap) for gap in ("  ", " "))
    if not (lines := next((lines for lines in spaced if max(map(len, lines)) <= width), [])):
        lines = [f"    {line}" for line in _lined_up([], figures, [], "  ")]
        start = len(lines) - len(shown.cells)
        heads = [f"{name}: {standing}" for name, standing in zip(shown.cells, words[-1].cells, strict=True)]
        lines[start:] = [line for pair in zip(heads, lines[start:], strict=True) for line in pair]
    return "\n".join(f"    {line}".rstrip() for line in lines)  # indented, so that Markdown leaves it as it is


def _lined_up(before: list[_Column], figures: list[_Column], after: list[_Column], gap: str) -> list[str]:
    height = max(len(column.title) for column in figures)
    padded = []
    for columns, pad in ((before, str.ljust), (figures, str.rjust), (after, str.ljust)):
        for title, cells in columns:
            size = max(map(len, (*title, *cells)))
            padded.append([pad(text, size) for text in (*[""] * (height - len(title)), *title, "-" * size, *cells)])
    return [gap.join(line).rstrip() for line in zip(*padded, strict=True)]
