"""The verdict and why, the gates, the costs and the baseline."""

from functools import partial

from textual.app import ComposeResult
from textual.containers import Container, VerticalGroup, VerticalScroll
from textual.content import Content

from ae_kernel import AssuranceCase, Baseline
from ae_kernel.costing.metrics import Metrics
from ae_kernel.numeric.figures import percent, usd
from ae_kernel.sampling.standing import Standing
from ae_render.decision import change_wording, explanation_wording, sample_gauges, sample_wording, wording
from ae_render.decision.gauges import Distribution, Gauge, gauges_by_limit
from ae_tui.widgets import bounds, charts
from ae_tui.widgets.styled_text import TONES, Drawing, bullet, fitted, heading, line, lines
from ae_tui.widgets.verdict import banner, doubts


class DecisionPane(VerticalScroll):
    """For a case whose gates have run. That of a sample may be undecided, and has no figures before its first label."""

    def __init__(self, case: AssuranceCase, hint: str = "") -> None:
        super().__init__()
        self._case, self._hint = case, hint

    def compose(self) -> ComposeResult:
        case, standing = self._case, sample_wording.partial_sample(self._case)
        yield banner(case.decision, case.decision, f"{wording.summary(case)} {self._hint}".rstrip())
        yield from map(bullet, wording.reasons(case))
        notes = doubts(wording.assumptions(case), wording.all_warnings(case))
        if standing:
            spans = sample_gauges.spans(case)
            yield heading(f"Gates, and their bounds with {sample_wording.confidence(standing)}")
            yield Drawing(lambda width, _: bounds.one_line_each(spans, width))
            yield heading("What the sample shows")
            yield from map(bullet, [*_estimates(case, standing), *sample_wording.facts(case, standing)])
            yield from notes
        else:
            yield from notes
            yield Drawing(partial(_gates, gauges_by_limit(case)), classes="block")
        if case.metrics and case.baseline:
            yield from self._costs(case.metrics, case.baseline, is_estimate=standing is not None)
        if case.change and case.change.movers:
            yield heading(change_wording.TITLE)
            yield Drawing(partial(_movers, change_wording.rows(case.change)))
            yield from map(bullet, change_wording.notes(case))
        if case.problems:
            return
        yield heading(explanation_wording.title(case) if case.explanation else "What would lose this SCALE")
        yield from map(
            bullet, explanation_wording.sentences(case) or ["Press e to search. So many tasks take a while."]
        )
        yield heading("What to do next")
        yield from map(bullet, wording.next_steps(case))
        if sources := wording.label_sources(case):
            yield heading("Where the labels came from")
            yield from map(bullet, sources)

    def _costs(self, metrics: Metrics, baseline: Baseline, is_estimate: bool) -> ComposeResult:
        labelled = Distribution([task for task in self._case.tasks if task.acceptable is not None])
        with Container(classes="pair"):
            with VerticalGroup():
                yield heading(
                    f"{'Estimated cost' if is_estimate else 'Cost'}: {usd(metrics.total_effective_cost_usd)} in all"
                )
                yield Drawing(partial(_split, metrics))
                yield Drawing(partial(_baseline, metrics, baseline), classes="block")
            with VerticalGroup():
                yield heading(f"{'Labelled tasks' if is_estimate else 'Tasks'} by effective cost")
                yield Drawing(partial(charts.histogram, labelled, metrics.p95_task_cost_usd), id="histogram")


def _estimates(case: AssuranceCase, standing: Standing) -> list[str]:
    figures = [f"{row.label.lower()} {row.estimate}" for row in sample_wording.estimates(case, standing)]
    return [f"Estimates, each marked \u25cf above: {', '.join(figures)}."] if figures else []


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


def _movers(rows: list[tuple[str, str, str, str]], width: int, _: int) -> Content:
    def drawn(name: str, before: str, now: str, effect: str) -> str:
        return (
            fitted(name, min(width - 42, 40))
            + fitted(before, 11, True)
            + fitted(now, 11, True)
            + fitted(effect, 20, True)
        )

    header = line((drawn(*change_wording.HEADER[:3], "Effect on net value"), "soft"))
    return lines([header, *(line(drawn(*row)) for row in rows)])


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
