"""`renderer.frontier-html@1`: a comparison of configurations, as a page to send."""

from typing import NamedTuple

from markupsafe import Markup

from ae_frontier.case import FrontierCase, FrontierDecision
from ae_frontier.stats.net import NetFinding
from ae_kernel.numeric.figures import percent, usd
from ae_kernel.phrases import SHOWN, listed
from ae_render.decision.gauges import Show
from ae_render.frontier import candidate_wording, wording
from ae_render.frontier.plot_marks import Panel, legend, look, panels
from ae_render.frontier.scatter_plot import scatter
from ae_render.html import charts
from ae_render.html.page import Opening, Status, Tone, clipped, known, page
from ae_render.primitives import svg

_TONES: dict[FrontierDecision, Tone] = {
    FrontierDecision.ADOPT: "good",
    FrontierDecision.HOLD: "warn",
    FrontierDecision.EXPLORATORY: "plain",
    FrontierDecision.INCOMPLETE: "open",
}
_MARK_TONES: dict[str, Tone] = {"good": "good", "bad": "bad", "soft": "open"}
_TESTS: tuple[tuple[str, str, charts.Side, Show], ...] = (
    ("Tasks it breaks", "at most", "below", percent),
    ("Quality, in points", "at worst", "above", candidate_wording.points),
    ("Saving", "at least", "above", percent),
)
_PLOT_SIZES = {"wide": (840, 420), "narrow": (340, 340)}
_NO_CHOICE = "No arm can be chosen yet. This is not a pass."


class _Plot(NamedTuple):
    size: str
    width: int
    height: int
    shapes: Markup


class _Test(NamedTuple):
    label: str
    figure: str
    needed: str
    track: charts.Track


class _Candidate(NamedTuple):
    name: str
    status: Status
    figures: str
    sentences: list[str]
    tests: list[_Test]


def render_study_page(case: FrontierCase) -> str:
    """The decision in a sentence; then cost against quality, and each candidate's bounds; then what it rests on."""
    is_decided = case.decision is not FrontierDecision.INCOMPLETE
    reasons = wording.reasons(case) if case.selected_arm else []
    return page(
        "study",
        _opening(case),
        alerts=case.cautions,
        reasons=[reason for reason in reasons if reason not in case.cautions],
        next_steps=wording.next_steps(case) if is_decided else [],
        plots=[_plot(case, size) for size in _PLOT_SIZES] if is_decided else [],
        legend=[(Markup(svg.marker(10, 10, shape, colour)), words) for shape, colour, words in legend(case)],
        reference=case.reference_arm,
        candidates=_candidates(case) if is_decided else [],
        total=len(case.comparisons),
        notes=wording.notes(case) if is_decided else [],
        assumptions=wording.assumptions(case),
        warnings=case.warnings,
        limits=wording.limits(case),
        manifest=_manifest(case),
    )


def _opening(case: FrontierCase) -> Opening:
    headline = _headline(case)
    summary = wording.summary(case).removeprefix(headline).strip()
    status = Status(case.decision.value, _TONES[case.decision])
    return Opening("Can we switch to a cheaper configuration?", status, headline, summary, case.problems)


def _headline(case: FrontierCase) -> str:
    if case.decision is FrontierDecision.INCOMPLETE:
        return _NO_CHOICE
    if case.decision is FrontierDecision.ADOPT:
        return f"Switch from '{case.reference_arm}' to '{case.selected_arm}'."
    if case.decision is FrontierDecision.HOLD:
        return f"Keep '{case.reference_arm}'."
    promising = [
        row.candidate_arm
        for row in wording.by_promise(case)
        if row.net_finding is NetFinding.WITHIN_MARGIN and (row.cost_reduction_rate_lower or 0) > 0
    ]
    claim = f"cheaper than '{case.reference_arm}' and within {candidate_wording.margin(case)} points of its quality"
    if not promising:
        return f"Nothing is shown to be {claim}."
    verb = "look" if promising[1:] else "looks"
    return f"{listed(promising, 2)} {verb} {claim}, but this is no decision."


def _plot(case: FrontierCase, size: str) -> _Plot:
    width, height = _PLOT_SIZES[size]
    shapes = scatter(case, svg.Box(76, 24, width - 20, height - 46))
    return _Plot(size, width, height, Markup("".join(shapes)))  # each shape has escaped its own text


def _candidates(case: FrontierCase) -> list[_Candidate]:
    tests = [_tests(panel, *words) for panel, words in zip(panels(case), _TESTS, strict=True)]
    candidates = []
    for index, row in enumerate(wording.by_promise(case)[:SHOWN]):
        arm = case.arm(row.candidate_arm)
        verdict = candidate_wording.verdict(case, row).capitalize()
        rate, cost = candidate_wording.rate(arm.acceptable_rate), usd(arm.mean_effective_cost_usd or 0)
        candidates.append(
            _Candidate(
                name=clipped(row.candidate_arm),
                status=Status(verdict, _MARK_TONES[look(case, row)[1]]),
                figures=f"{rate} acceptable, {cost} a task",
                sentences=list(row.reasons) or [f"It {candidate_wording.sentence(case, row)}"],
                tests=[own[index] for own in tests],
            )
        )
    return candidates


def _tests(panel: Panel, label: str, claim: str, side: charts.Side, show: Show) -> list[_Test]:
    """One test of each candidate, all on one scale."""
    ranges = panel.ranges[:SHOWN]
    values = [max(value, -1) for row in ranges for value in (row.observed, row.bound) if value is not None]
    scale = charts.scale_for([*values, panel.limit])
    tests = []
    for observed, bound, passes in ranges:
        tone: Tone = "plain" if panel.limit is None else "good" if passes else "bad"
        figure = show(observed) + ("" if bound is None else f", {claim} {show(bound)}")
        needed = "no limit" if panel.limit is None else f"{'meets' if passes else 'misses'} {show(panel.limit)}"
        stretch = (observed, scale.low if bound is None else bound)
        tests.append(_Test(label, figure, needed, charts.track(scale, tone, observed, stretch, panel.limit, side)))
    return tests


def _manifest(case: FrontierCase) -> list[tuple[str, str]]:
    own = {arm.arm_id: arm.case for arm in case.arms[:SHOWN] if arm.case}
    return known(
        {
            "Experiment": case.plan.experiment_id if case.plan else None,
            "Plan digest": case.plan_digest,
            "Task manifest digest": case.task_manifest_digest,
            "Contract digest": next((arm.decision_contract_digest for arm in own.values()), None),
            **{f"Evidence of {name}": arm.evidence_digest for name, arm in own.items()},
            "Renderer": "renderer.frontier-html@1",
        }
    )
