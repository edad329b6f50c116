"""What the report of one decision says: the answer in one screen, and the detail after it."""

from collections.abc import Iterator
from heapq import nlargest
from operator import attrgetter

from ae_kernel import AssuranceCase, CheckStatus, Decision
from ae_kernel.comparisons import Segment
from ae_kernel.numeric.figures import percent
from ae_kernel.phrases import SHOWN, counted
from ae_render.decision import (
    advice,
    change_wording,
    explanation_wording,
    sample_wording,
    saving_wording,
    segment_wording,
    wording,
)
from ae_render.decision.gauges import verdicts
from ae_render.decision.limit_rows import limit_rows
from ae_render.outline import (
    Bars,
    Block,
    Depth,
    Facts,
    Gauge,
    Gauges,
    LongTable,
    Report,
    Section,
    Status,
    Table,
    Text,
    Tile,
    Trend,
    facts,
    leading,
    record,
    status_of,
    the_rest,
    to_fix,
    within,
)
from ae_render.primitives import charts
from ae_render.primitives.markdown import markdown_of
from ae_render.primitives.money import alike

_WORDS_OF_REASONS, _WORDS_OF_STEPS = 140, 85
"""With these, the answer stays under 500 words."""
_SEGMENTS_IN_SIGHT, _MOST_SEGMENTS = 5, 1000
_MOST_OF_ONE_CHECK = 4


def render_markdown(case: AssuranceCase) -> str:
    """The decision, why and what to do next; then the figures, the record and the limits of the claim."""
    return markdown_of(outline_of(case))


def outline_of(case: AssuranceCase) -> Report:
    """A refusal has only its problems and what may have caused them, since it claims nothing."""
    name, is_decided = saving_wording.agent(case), case.decision is not Decision.INCOMPLETE
    rests_on = [
        facts("assumptions", "Assumptions", wording.assumptions(case)),
        facts("labels", "Where the labels came from", wording.label_sources(case)),
        facts("warnings", "Warnings", wording.all_warnings(case)),
    ]
    sections = [to_fix(case.problems), *(_sections(case, rests_on) if case.tasks else rests_on)]
    if is_decided:
        sections.append(facts("claim", "Limits of this claim", wording.limits(case), Depth.RECORD))
    return Report(
        title=f"Decision: {case.decision}",
        question=f"{name}: is it worth scaling?" if name else "Is this agent worth scaling?",
        status=status_of(case.decision),
        headline=wording.MEANING[case.decision],
        summary=wording.grounds(case),
        sections=sections,
        tiles=_tiles(case) if is_decided else [],
    )


def _sections(case: AssuranceCase, rests_on: list[Section]) -> Iterator[Section]:
    is_decided = case.decision is not Decision.INCOMPLETE
    reasons, more_reasons = within(wording.reasons(case), _WORDS_OF_REASONS)
    steps, more_steps = within(advice.plain_steps(case), _WORDS_OF_STEPS)
    settings = advice.settings_to_change(case) if is_decided else []
    yield facts("why", "Why" if is_decided else "What shows already", reasons, Depth.ANSWER)
    yield facts("next", "What to do next", steps, Depth.ANSWER)
    yield facts("more", "Also worth knowing", [*more_reasons, *change_wording.rules(case), *more_steps, *settings])
    yield from _money(case)
    yield from _segments(case)
    yield change_wording.section(case)
    yield _limits(case)
    yield facts("explanation", explanation_wording.title(case), explanation_wording.sentences(case))
    yield from _sample(case)
    yield Section("trend", "Over time", [Trend(lambda: _over_time(case))])
    yield from rests_on
    yield facts("findings", "Findings", _findings(case))
    yield _most_expensive(case)
    yield _record(case)


def _tiles(case: AssuranceCase) -> list[Tile]:
    metrics, standing = case.metrics, sample_wording.partial_sample(case)
    if metrics is None or case.saving is None:
        return []
    about = "~" if standing else ""
    unit_usd, show = metrics.cost_per_acceptable_outcome_usd, wording.task_money(metrics)
    judged = f"from {counted(standing.labelled, 'judged task')}" if standing else counted(metrics.acceptable, "result")
    saving_usd, gain_usd = case.saving.total_usd, metrics.incremental_net_value_vs_baseline_usd
    saving = about + saving_wording.dollars(abs(saving_usd))
    return [
        Tile("Saved" if saving_usd >= 0 else "Lost", saving, f"{about}{show(abs(gain_usd))} a task"),
        Tile(
            "Tasks",
            f"{metrics.attempts:,}",
            f"costing {about}{saving_wording.dollars(metrics.total_effective_cost_usd)}",
        ),
        Tile("Acceptable", about + wording.rate_of(case, metrics), judged),
        Tile("Cost of one acceptable result", "none" if unit_usd is None else about + show(unit_usd)),
    ]


def _money(case: AssuranceCase) -> Iterator[Section]:
    metrics, baseline = case.metrics, case.baseline
    if metrics is None or baseline is None:
        return
    parts = {label: cost_usd for part, label in wording.COST_LABELS.items() if (cost_usd := getattr(metrics, part))}
    show, total_usd = alike(parts.values()), metrics.total_effective_cost_usd or 1
    largest_first = sorted(parts.items(), key=lambda part: -part[1])
    bars = charts.bars([(label, usd, show(usd), percent(usd / total_usd)) for label, usd in largest_first])
    estimated = ", as estimated" * bool(sample_wording.partial_sample(case))
    yield Section("money", f"Where the money goes{estimated}", [Bars(bars, ("Cost", "Total", "Share"))], Depth.ANSWER)
    figures = Table(("Per task", "Agent", baseline.name), wording.against_baseline(case, metrics, baseline), "lrr")
    yield Section("baseline", f"With and without the agent{estimated}", [figures])


def _segments(case: AssuranceCase) -> Iterator[Section]:
    if not case.segments or case.policy is None:
        return
    title, minimum = segment_wording.title(case), case.policy.min_acceptable_rate
    drawn = leading(case.segments, _size, _SEGMENTS_IN_SIGHT)
    with_rows = zip(drawn, segment_wording.rows(drawn, minimum), strict=True)
    gauges = [_segment_gauge(case, segment, row, minimum) for segment, row in with_rows]
    legend = "The worst decision and the least saving come first. The dot is the share of acceptable results, and the line its minimum."
    legend += " The bar is what the judged tasks leave open." * any(segment.sampling for segment in drawn)
    hidden = the_rest(len(case.segments) - len(drawn), "group", "in the detail below")
    yield Section("segments", title, [Gauges(gauges, legend=legend), hidden], Depth.ANSWER)

    listed = leading(case.segments, _size)
    shown = set(map(id, listed))
    listed += [segment for segment in case.segments[:_MOST_SEGMENTS] if id(segment) not in shown]
    rows = segment_wording.rows(listed, minimum)
    columns = len(segment_wording.HEADER) - (not any(row.remark for row in rows))
    table = Table(segment_wording.HEADER[:columns], [row[:columns] for row in rows], "lrlrrrrl"[:columns])
    breaches = [f"{row.name}: {own.breaches[0]}" for own, row in zip(listed, rows, strict=True) if own.breaches]
    notes = Facts([*segment_wording.notes(case.segments), *breaches[:_SEGMENTS_IN_SIGHT]])
    blocks: list[Block] = [Text(segment_wording.tally(case)), LongTable(table, len(case.segments), "segment"), notes]
    yield Section("segment-figures", title + segment_wording.zone(case), blocks)


def _size(segment: Segment) -> float:
    return abs(segment.saving.total_usd) if segment.saving else len(segment.task_ids)


def _segment_gauge(case: AssuranceCase, segment: Segment, row: segment_wording.SegmentRow, minimum: float) -> Gauge:
    tone = status_of(segment.decision).tone
    if tone == "good" and case.decision is Decision.INCOMPLETE:
        tone = "plain"
    rate = segment.metrics.acceptable_rate if segment.metrics else None
    bounds = segment.sampling.bounds.acceptable_rate if segment.sampling else None
    stretch = (bounds.lower, 1.0 if bounds.upper is None else bounds.upper) if bounds else None
    track = charts.track(charts.RATES, tone, rate, stretch, minimum, "above")
    about = counted(len(segment.task_ids), "task") + f", saving {row.saving}" * bool(segment.saving)
    return Gauge(row.name, Status(row.decision.upper(), tone), row.acceptable_rate, about, track)


def _limits(case: AssuranceCase) -> Section:
    legend = "The dot is the agent, the upright line is the limit, and the shaded side meets it."
    if standing := sample_wording.partial_sample(case):
        legend += f" A bar spans the bounds of the sample, each with {sample_wording.confidence(standing)}."
    gates = [verdict for verdict in verdicts(case) if verdict.gate]
    remarks = [
        f"{result.check_id}, {wording.status_of(case, result)}. {result.message}"
        for verdict in gates
        for result in [own for own in verdict.results if own.status is not CheckStatus.PASS][:_MOST_OF_ONE_CHECK]
    ]
    notable = sum(result.status is not CheckStatus.PASS for verdict in gates for result in verdict.results)
    gauges = Gauges(limit_rows(case), ("Gate", "Result", "Figure", "Limit"), legend)
    return Section(
        "gates", "Each figure against its limit", [gauges, Facts(remarks), the_rest(notable - len(remarks), "result")]
    )


def _sample(case: AssuranceCase) -> Iterator[Section]:
    if standing := sample_wording.partial_sample(case):
        estimates = sample_wording.estimates(case, standing)
        yield Section("sample", "What the sample shows", [Facts(sample_wording.facts(case, standing)), estimates])


def _over_time(case: AssuranceCase) -> tuple[str, list[charts.Series], Table] | None:
    from ae_render.decision.trend import over_time

    return over_time(case)


def _findings(case: AssuranceCase) -> list[str]:
    """A few of each check's, so that one check cannot crowd out the others."""
    lines = []
    for messages in wording.findings_by_check(case).values():
        lines += messages[:_MOST_OF_ONE_CHECK]
        if rest := len(messages[_MOST_OF_ONE_CHECK:]):
            lines.append(f"The JSON report lists {rest:,} more of this kind.")
    return lines


def _most_expensive(case: AssuranceCase) -> Section:
    ranked_by = "trace_cost_usd" if sample_wording.partial_sample(case) else "effective_cost_usd"
    tasks = nlargest(SHOWN, case.tasks, key=attrgetter(ranked_by))
    show_calls, show_all = (alike(map(attrgetter(cost), tasks)) for cost in ("trace_cost_usd", "effective_cost_usd"))
    rows = [
        (
            task.task_id,
            wording.label_of(task),
            f"{task.calls:,}",
            show_calls(task.trace_cost_usd),
            "unknown" if task.acceptable is None else show_all(task.effective_cost_usd),
        )
        for task in tasks
    ]
    figures = Table(("Task", "Acceptable", "Calls", "Cost of calls", "Full cost"), rows, "llrrr")
    return Section(
        "tasks", "The most expensive tasks", [figures, the_rest(len(case.tasks) - SHOWN, "task")], Depth.RECORD
    )


def _record(case: AssuranceCase) -> Section:
    checks = case.contract.checks if case.contract else ()
    entries = {
        "Agent": saving_wording.agent(case),
        "Period": wording.period(case),
        "Source": case.source,
        "Policy version": case.policy.version if case.policy else None,
        "Accepted doubts": ", ".join(case.accepted),
        "Evidence digest": case.evidence_digest,
        "Contract digest": case.decision_contract_digest,
        "Checks": ", ".join(f"{check.id}@{check.version}" for check in checks),
        "Missing coverage": ", ".join(case.missing_coverage) if case.contract else None,
    }
    return Section("record", "Record", [record(entries)], Depth.RECORD)
