"""The verdict and why, the gates, the costs and the baseline."""

from functools import partial

from textual.app import ComposeResult
from textual.containers import Container, VerticalGroup, VerticalScroll
from textual.content import Content

from ae_kernel import AssuranceCase, Baseline
from ae_kernel.costing.metrics import Metrics
from ae_kernel.numeric.figures import percent, usd
from ae_render.decision import explanation_wording, wording
from ae_render.decision.gauges import Distribution, Gauge, gauges_by_limit
from ae_render.primitives.markdown import assumption_sentence
from ae_tui.widgets import charts
from ae_tui.widgets.styled_text import TONES, Drawing, bullet, fitted, heading, line, lines
from ae_tui.widgets.verdict import banner, doubts


class DecisionPane(VerticalScroll):
    """For a case that has figures."""

    def __init__(self, case: AssuranceCase) -> None:
        super().__init__()
        self._case = case

    def compose(self) -> ComposeResult:
        case, metrics = self._case, self._case.metrics
        assert metrics is not None and case.baseline is not None
        yield banner(case.decision, case.decision, wording.summary(case))
        yield from map(bullet, wording.reasons(case))
        yield from doubts(list(map(assumption_sentence, case.assumptions)), wording.all_warnings(case))
        yield Drawing(partial(_gates, gauges_by_limit(case)), classes="block")
        with Container(classes="pair"):
            with VerticalGroup():
                yield heading(f"Cost: {usd(metrics.total_effective_cost_usd)} in all")
                yield Drawing(partial(_split, metrics))
                yield Drawing(partial(_baseline, metrics, case.baseline), classes="block")
            with VerticalGroup():
                yield heading("Tasks by effective cost")
                yield Drawing(
                    partial(charts.histogram, Distribution(case.tasks), metrics.p95_task_cost_usd), id="histogram"
                )
        yield heading(explanation_wording.title(case) if case.explanation else "What would lose this SCALE")
        yield from map(
            bullet, explanation_wording.sentences(case) or ["Press e to search. So many tasks take a while."]
        )
        yield heading("What to do next")
        yield from map(bullet, wording.next_steps(case))


def _gates(rows: list[Gauge], width: int, _: int) -> Content:
    size = max(len(figure) for gauge in rows for figure in ("Observed", *gauge.figures())) + 1
    room = max(width - 27 - 3 * size, 4)
    titles = "".join(fitted(title, size, True) for title in ("Observed", "Limit", "Slack"))
    drawn = [line((fitted("Gates", 26), "bold"), ("\u2503", "limit"), (fitted(" the limit", room) + titles, "soft"))]
    for gauge in rows:
        result, tone = gauge.result, TONES[gauge.result.status]
        most = 1 if gauge.show is percent else 1.1 * max(result.observed or 0, result.limit or 0)
        observed, limit, slack = (fitted(figure, size, True) for figure in gauge.figures())
        bar = charts.bar(result.observed or 0, result.limit, most, room, tone)
        drawn.append(
            line(
                (result.status, f"{tone} bold"),
                " ",
                fitted(gauge.label, 21),
                *bar,
                " ",
                observed,
                (limit, "soft"),
                (slack, tone),
            )
        )
    return lines(drawn)


def _split(metrics: Metrics, width: int, _: int) -> Content:
    return lines(
        line(
            fitted(label, 23),
            *charts.bar(share, None, 1, max(width - 43, 4), "reference"),
            fitted(usd(cost), 13, True),
            (fitted(percent(share), 7, True), "soft"),
        )
        for label, cost, share in wording.cost_shares(metrics)
    )


def _baseline(metrics: Metrics, baseline: Baseline, width: int, _: int) -> Content:
    name = min(max(width - 28, 10), len(baseline.name) + 10)
    drawn = [
        line(
            (fitted("Per attempt", 16), "bold"),
            (fitted("Agent", 10, True) + "  " + fitted(f"Baseline: {baseline.name}", name, True), "soft"),
        )
    ]
    for label, own, other in wording.against_baseline(metrics, baseline):
        drawn.append(line(fitted(label, 16), fitted(own, 10, True), "  ", fitted(other, name, True)))
    return lines(drawn)
