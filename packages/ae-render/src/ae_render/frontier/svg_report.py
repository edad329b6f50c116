"""`renderer.frontier-svg@1`: cost against quality, and every bound against its limit."""

from collections.abc import Iterator
from textwrap import wrap

from msgspec.structs import replace

from ae_frontier.case import FrontierCase
from ae_kernel.phrases import SHOWN, counted
from ae_render.frontier import candidate_wording, wording
from ae_render.frontier.plot_marks import Panel, can_plot, legend, look, panels
from ae_render.frontier.scatter_plot import scatter
from ae_render.primitives import svg
from ae_render.primitives.svg import Box

_WIDTH, _MARGIN, _ROW = 1100, 24, 22


def render_frontier_svg(case: FrontierCase) -> str:
    """A picture with no outside resource, readable on a light page and on a dark one."""
    title, room = f"Decision: {wording.title(case)}", _WIDTH - 2 * _MARGIN
    shapes = [
        svg.text(_MARGIN, 38, svg.fitted(title, room, 23), size=20, bold=True),
        *(svg.text(_MARGIN, 58 + 15 * n, line, "soft", 13) for n, line in enumerate(_lines(wording.summary(case), 2))),
    ]
    if not case.comparisons:
        top, notes = 70.0, [str(problem) for problem in case.problems[:SHOWN]]
    else:
        table_top = 590.0 if can_plot(case) else 120.0
        if can_plot(case):
            shapes += [*_legend(case, 98), *scatter(case, Box(80, 130, _WIDTH - _MARGIN, 520))]
        shapes += _table(case, table_top)
        top, notes = (
            table_top + 58 + _ROW * len(case.comparisons),
            [*case.warnings[:4], *wording.notes(case)[1:], *wording.limits(case)[:3]],
        )
        if case.assumptions or case.warnings[4:]:
            notes.append(
                f"The report lists {counted(len(wording.assumptions(case)), 'assumption')} and {counted(len(case.warnings), 'warning')}."
            )
    shapes += [svg.text(_MARGIN, top + 18 * n, svg.fitted(note, room), "soft") for n, note in enumerate(notes, 1)]
    return svg.picture(_WIDTH, top + 18 * len(notes) + _MARGIN, title, shapes)


def _lines(words: str, most: int) -> list[str]:
    return [svg.fitted(line, _WIDTH - 2 * _MARGIN, 13) for line in wrap(words, 130, max_lines=most)]


def _legend(case: FrontierCase, y: float) -> Iterator[str]:
    x = _MARGIN + 8.0
    for shape, colour, words in legend(case):
        yield svg.marker(x, y - 4, shape, colour) + svg.text(x + 14, y, words, "soft")
        x += svg.text_width(words) + 40
    for colour, width, words in (
        ("bad", 1.4, "to the bound"),
        ("limit", 1.3, "threshold"),
        ("soft", 0.8, "Pareto frontier"),
    ):
        yield svg.line([(x, y - 4), (x + 24, y - 4)], colour, width, colour == "limit") + svg.text(
            x + 30, y, words, "soft"
        )
        x += svg.text_width(words) + 54


def _table(case: FrontierCase, top: float) -> Iterator[str]:
    """One row for each candidate, and one panel for each test."""
    rows, tests = wording.by_promise(case), panels(case)
    verdicts = [candidate_wording.verdict(case, row) for row in rows]
    left = _MARGIN + 34 + min(max(svg.text_width(row.candidate_arm) for row in rows), 230)
    right = _WIDTH - _MARGIN - max(map(svg.text_width, verdicts))
    for index, (row, verdict) in enumerate(zip(rows, verdicts, strict=True)):
        y = top + 36 + _ROW * index
        if index % 2 == 0:
            yield svg.rectangle(Box(_MARGIN - 4, y - _ROW / 2, _WIDTH - _MARGIN + 4, y + _ROW / 2), "grid", 0.45)
        yield svg.marker(_MARGIN + 8, y, *look(case, row), radius=4)
        name = svg.text(_MARGIN + 22, y + 4, svg.fitted(row.candidate_arm, 230))
        yield f"<g><title>{svg.xml_text(row.candidate_arm)}</title>{name}</g>"
        yield svg.text(right, y + 4, verdict, look(case, row)[1])
    width = (right - left) / len(tests)
    for index, panel in enumerate(tests):
        yield from _panel(
            panel, Box(left + index * width, top, left + (index + 1) * width - 14, top + 25 + _ROW * len(rows))
        )


def _panel(panel: Panel, area: Box) -> Iterator[str]:
    scale = replace(panel.scale, start=area.left + 4, end=area.right - 58)
    yield svg.text(area.left, area.top, panel.title, size=11, bold=True)
    yield svg.text(area.left, area.top + 16, panel.limit_label, "limit", 11)
    for tick in scale.ticks(3):
        yield svg.text(scale(tick), area.bottom + 15, f"{100 * tick:.4g}%", "soft", 10, "middle")
        yield svg.line([(scale(tick), area.top + 25), (scale(tick), area.bottom + 3)], "grid")
    if panel.limit is not None:
        yield svg.line([(scale(panel.limit), area.top + 22), (scale(panel.limit), area.bottom)], "limit", 1.3, True)
    for index, (observed, bound, colour) in enumerate(panel.ranges):
        y = area.top + 36 + _ROW * index
        end = scale(scale.low if bound is None else bound)
        yield svg.line([(scale(observed), y), (end, y), (end, y - 5), (end, y + 5)], colour, 1.6)
        yield svg.marker(scale(observed), y, "dot", colour, 3)
        yield svg.text(area.right, y + 4, candidate_wording.rate(bound), colour, anchor="end")
