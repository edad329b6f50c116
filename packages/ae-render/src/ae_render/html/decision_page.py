"""`renderer.html@1`: one decision, as a page to send."""

from typing import NamedTuple

from ae_kernel import AssuranceCase, Decision
from ae_kernel.comparisons import Segment
from ae_kernel.numeric.figures import percent, usd
from ae_kernel.phrases import SHOWN, counted
from ae_render.decision import (
    change_wording,
    explanation_wording,
    sample_wording,
    saving_wording,
    segment_wording,
    wording,
)
from ae_render.html import charts
from ae_render.html.gate_rows import RATES, gate_rows
from ae_render.html.page import Opening, Status, Tile, Tone, clipped, known, page
from ae_render.html.trend_charts import trend_charts

_TONES: dict[Decision, Tone] = {
    Decision.SCALE: "good",
    Decision.ASSIST: "warn",
    Decision.STOP: "bad",
    Decision.INCOMPLETE: "open",
}
_MOST_SEGMENTS = 1000
_MOST_OF_ONE_CHECK = 4


class _SegmentLine(NamedTuple):
    row: segment_wording.SegmentRow
    status: Status
    track: charts.Track
    breach: str


class _Segments(NamedTuple):
    title: str
    tally: str
    drawn: list[_SegmentLine]
    listed: list[tuple[str, ...]]
    total: int
    notes: list[str]


def render_decision_page(case: AssuranceCase) -> str:
    """The decision in a sentence; then the gates, the money, segments, trend and change; then what it rests on."""
    standing = sample_wording.partial_sample(case)
    is_decided = case.decision is not Decision.INCOMPLETE
    alerts = [*segment_wording.opening_lines(case), *case.cautions]
    return page(
        "decision",
        _opening(case),
        is_decided=is_decided,
        alerts=alerts,
        tiles=_tiles(case) if is_decided else [],
        reasons=[reason for reason in wording.reasons(case) if reason not in alerts],
        next_steps=wording.next_steps(case) if is_decided else [],
        gates=gate_rows(case),
        confidence=sample_wording.confidence(standing) if standing else "",
        sample_facts=sample_wording.facts(case, standing) if standing else [],
        explanation=(explanation_wording.title(case), explanation_wording.sentences(case)),
        costs=_costs(case),
        baseline=case.baseline.name if case.baseline else "",
        against=wording.against_baseline(case.metrics, case.baseline) if case.metrics and case.baseline else [],
        segments=_segments(case),
        trend=trend_charts(case),
        change=_change(case),
        change_title=change_wording.TITLE,
        change_notes=change_wording.notes(case),
        assumptions=wording.assumptions(case),
        label_sources=wording.label_sources(case),
        warnings=wording.all_warnings(case),
        findings=_findings(case),
        limits=wording.limits(case),
        manifest=_manifest(case),
    )


def _opening(case: AssuranceCase) -> Opening:
    meaning = wording.MEANING[case.decision]
    summary = wording.summary(case).removeprefix(meaning).strip()
    name = saving_wording.agent(case)
    subject = f"{clipped(name)}: is it worth scaling?" if name else "Is this agent worth scaling?"
    status = Status(case.decision.value, _TONES[case.decision])
    return Opening(
        subject,
        status,
        meaning,
        summary,
        case.problems,
    )


def _tiles(case: AssuranceCase) -> list[Tile]:
    metrics, standing = case.metrics, sample_wording.partial_sample(case)
    if metrics is None or case.saving is None:
        return []
    about = "~" if standing else ""
    unit_usd = metrics.cost_per_acceptable_outcome_usd
    labelled = (
        f"estimated from {counted(standing.labelled, 'label')}" if standing else f"{metrics.acceptable:,} results"
    )
    saving_usd, gain_usd = case.saving.total_usd, metrics.incremental_net_value_vs_baseline_usd
    return [
        Tile(
            "Saved" if saving_usd >= 0 else "Lost",
            about + saving_wording.dollars(abs(saving_usd)),
            f"{about}{usd(abs(gain_usd))} a task",
        ),
        Tile("Tasks", f"{metrics.attempts:,}", f"{about}{usd(metrics.total_effective_cost_usd)} in all"),
        Tile("Acceptable", about + percent(metrics.acceptable_rate), labelled),
        Tile("Cost per acceptable", "none" if unit_usd is None else about + usd(unit_usd), "with all costs counted"),
    ]


def _costs(case: AssuranceCase) -> list[charts.Bar]:
    if case.metrics is None:
        return []
    parts = sorted(wording.cost_shares(case.metrics), key=lambda part: -part[1])
    return charts.bars([(label, cost_usd, usd(cost_usd), percent(share)) for label, cost_usd, share in parts])


def _segments(case: AssuranceCase) -> _Segments | None:
    if not case.segments:
        return None
    rest = map(segment_wording.row, case.segments[SHOWN:_MOST_SEGMENTS])
    return _Segments(
        title=segment_wording.title(case),
        tally=segment_wording.tally(case),
        drawn=[_segment_line(case, segment) for segment in case.segments[:SHOWN]],
        listed=[(clipped(row.name), *row[1:]) for row in rest],
        total=len(case.segments),
        notes=segment_wording.notes(case),
    )


def _segment_line(case: AssuranceCase, segment: Segment) -> _SegmentLine:
    row, tone = segment_wording.row(segment), _TONES[segment.decision]
    if tone == "good" and case.decision is Decision.INCOMPLETE:
        tone = "plain"
    rate = segment.metrics.acceptable_rate if segment.metrics else None
    bounds = segment.sampling.bounds.acceptable_rate if segment.sampling else None
    stretch = (bounds.lower, 1.0 if bounds.upper is None else bounds.upper) if bounds else None
    least = case.policy.min_acceptable_rate if case.policy else None
    track = charts.track(RATES, tone, rate, stretch, least, "above")
    return _SegmentLine(row, Status(row.decision.upper(), tone), track, next(iter(segment.breaches), ""))


def _change(case: AssuranceCase) -> list[charts.Bar]:
    if case.change is None:
        return []
    moves = zip(case.change.movers, change_wording.rows(case.change), strict=True)
    parts = [(what, mover.effect_usd, effect, f"{before} to {now}") for mover, (what, before, now, effect) in moves]
    return [
        bar._replace(tone="bad") if mover.effect_usd < 0 else bar
        for bar, mover in zip(charts.bars(parts), case.change.movers, strict=True)
    ]


def _findings(case: AssuranceCase) -> list[str]:
    """A few of each check's, so that one check cannot crowd out the others."""
    lines = []
    for messages in wording.notable_by_check(case).values():
        lines += messages[:_MOST_OF_ONE_CHECK]
        if rest := len(messages[_MOST_OF_ONE_CHECK:]):
            lines.append(f"The JSON report lists {rest:,} more of this kind.")
    return lines


def _manifest(case: AssuranceCase) -> list[tuple[str, str]]:
    checks = case.contract.checks if case.contract else ()
    version = case.policy.version if case.policy else None
    return known(
        {
            "Period": wording.period(case),
            "Source": case.source,
            "Policy version": str(version) if version is not None else None,
            "Accepted doubts": ", ".join(case.accepted),
            "Evidence digest": case.evidence_digest,
            "Contract digest": case.decision_contract_digest,
            "Checks": ", ".join(f"{check.id}@{check.version}" for check in checks),
            "Renderer": "renderer.html@1",
        }
    )
