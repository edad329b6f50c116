"""A sample's bounds against their limits."""

from collections.abc import Sequence

from textual.content import Content

from ae_render.decision.sample_gauges import UNDECIDED, Span
from ae_tui.widgets import charts
from ae_tui.widgets.styled_text import TONES, Part, fitted, line, lines

_STATUS, _LABEL, _LEAST_BAR = 10, 20, 9
_URGENCY = {"FAIL": 0, UNDECIDED: 1}


def one_line_each(spans: Sequence[Span], width: int) -> Content:
    """The status, the name, the bar, the bounds and the limit."""
    known = max((len(span.known()) for span in spans), default=0)
    needed = max((len(span.needed()) for span in spans), default=0)
    room = max(width - _STATUS - _LABEL - known - needed - 3, _LEAST_BAR)
    return lines(
        line(
            *_name(span, _LABEL),
            *_bar(span, room),
            " ",
            fitted(span.known(), known, True),
            (fitted(span.needed(), needed + 2, True), "soft"),
        )
        for span in spans
    )


def stacked(spans: Sequence[Span], width: int) -> Content:
    """The same in a narrow column, where the figures and the bar stand below the name."""
    drawn = []
    for span in spans:
        needed = span.needed()
        drawn.append(line(*_name(span, width - _STATUS)))
        drawn.append(line(fitted(" " * _STATUS + span.known(), width - len(needed)), (needed, "soft")))
        if span.bounds:
            drawn.append(line(" " * _STATUS, *_bar(span, width - _STATUS)))
    return lines(drawn)


def stacked_height(spans: Sequence[Span]) -> int:
    """The rows that `stacked` takes."""
    return sum(3 if span.bounds else 2 for span in spans)


def foremost(spans: Sequence[Span]) -> list[Span]:
    """The first span, which is the acceptable rate, and the one of the others that most stands in the way of SCALE."""
    others = sorted(spans[1:], key=lambda span: (_URGENCY.get(span.status, 2), span.bounds is None))
    return [*spans[:1], *others[:1]]


def _name(span: Span, width: int) -> list[Part]:
    return [(fitted(span.status, _STATUS), f"{TONES[span.status]} bold"), fitted(span.gauge.label, width)]


def _bar(span: Span, width: int) -> Sequence[Part]:
    result = span.gauge.result
    if span.bounds is None or result.limit is None:
        return [(fitted("needs labels" * (span.status == UNDECIDED), width), "soft")]
    return charts.interval(span.bounds, result.observed, result.limit, span.reach, width, TONES[span.status])
