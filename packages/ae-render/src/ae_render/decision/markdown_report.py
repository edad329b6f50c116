"""`renderer.markdown@1`: one decision, for people."""

from heapq import nlargest
from operator import attrgetter

from ae_kernel import AssuranceCase, CheckStatus, Decision
from ae_kernel.numeric.figures import percent, usd
from ae_kernel.phrases import SHOWN
from ae_render.decision import change_wording, sample_wording, saving_wording, segment_wording, wording
from ae_render.primitives.escaping import markdown_text
from ae_render.primitives.markdown import bullets, document, problem_list, section, table, the_rest


def render_markdown(case: AssuranceCase) -> str:
    """The decision, why and what to do next; then the figures, the manifest and the limits of the claim."""
    decided = case.decision is not Decision.INCOMPLETE
    return document(
        f"# Decision: {case.decision}",
        markdown_text(wording.summary(case)),
        problem_list(case.problems),
        section("Why" if decided else "What shows already", bullets(wording.reasons(case))),
        section("What to do next", bullets(wording.next_steps(case))) if decided else "",
        _explanation(case) if case.explanation else "",
        _segments(case),
        _change(case),
        _sample(case),
        section("Assumptions", bullets(wording.assumptions(case))),
        section("Where the labels came from", bullets(wording.label_sources(case))),
        section("Warnings", bullets(wording.all_warnings(case))),
        _economics(case),
        _gates(case),
        section("Findings", _findings(case)),
        _dearest(case),
        section("Manifest", _manifest(case)),
        section("Limits of this claim", bullets(wording.limits(case))),
    )


def _explanation(case: AssuranceCase) -> str:
    from ae_render.decision import explanation_wording

    return section(explanation_wording.title(case), bullets(explanation_wording.sentences(case)))


def _segments(case: AssuranceCase) -> str:
    if not case.segments:
        return ""
    rows = list(map(segment_wording.row, case.segments[:SHOWN]))
    columns = len(segment_wording.HEADER) - (not any(row.remark for row in rows))
    return section(
        markdown_text(segment_wording.title(case)),
        markdown_text(segment_wording.tally(case)),
        table(segment_wording.HEADER[:columns], [row[:columns] for row in rows], "lrlrrrrl"[:columns]),
        the_rest(len(case.segments), "segment"),
        bullets(segment_wording.notes(case)),
    )


def _change(case: AssuranceCase) -> str:
    if case.change is None or not case.change.movers:
        return ""
    movers = table(change_wording.HEADER, change_wording.rows(case.change), "lrrr")
    return section(change_wording.TITLE, movers, bullets(change_wording.notes(case)))


def _sample(case: AssuranceCase) -> str:
    standing = sample_wording.partial_sample(case)
    if standing is None:
        return ""
    header = ("Figure", "Estimate", "At least", "At most", "Needed")
    estimates = table(header, sample_wording.estimates(case, standing), "lrrrl")
    return section("What the sample shows", bullets(sample_wording.facts(case, standing)), estimates)


def _economics(case: AssuranceCase) -> str:
    metrics, baseline = case.metrics, case.baseline
    if metrics is None or baseline is None:
        return ""
    against = wording.against_baseline(metrics, baseline)
    costs = [*wording.cost_shares(metrics), ("Effective cost", metrics.total_effective_cost_usd, 1.0)]
    split = [(label, usd(cost), usd(cost / metrics.attempts), percent(share)) for label, cost, share in costs]
    return section(
        "Economics, as estimated" if sample_wording.partial_sample(case) else "Economics",
        table(("Per attempt", "Agent", f"Baseline: {markdown_text(baseline.name)}"), against, "lrr"),
        table(("Cost", "Total", "Per attempt", "Share"), split, "lrrr"),
    )


def _gates(case: AssuranceCase) -> str:
    rows, rest = [], 0
    for verdict in wording.verdicts(case):
        if verdict.gate:
            results = sorted(verdict.results, key=lambda result: result.status is not CheckStatus.FAIL)
            rest += len(results[SHOWN:])
            for result in results[:SHOWN]:
                rows.append((result.check_id, wording.status_of(case, result), result.message))
    return section("Gates", table(("Gate", "Result", "Detail"), rows, "lll"), the_rest(SHOWN + rest, "result"))


def _findings(case: AssuranceCase) -> str:
    return "\n".join(map(bullets, wording.notable_by_check(case).values()))


def _dearest(case: AssuranceCase) -> str:
    ranked_by = "trace_cost_usd" if sample_wording.partial_sample(case) else "effective_cost_usd"
    rows = [
        (
            task.task_id,
            wording.label_of(task),
            f"{task.calls:,}",
            usd(task.trace_cost_usd),
            "unknown" if task.acceptable is None else usd(task.effective_cost_usd),
        )
        for task in nlargest(SHOWN, case.tasks, key=attrgetter(ranked_by))
    ]
    header = ("Task", "Acceptable", "Calls", "Trace cost", "Effective cost")
    return section("Dearest tasks", table(header, rows, "llrrr"), the_rest(len(case.tasks), "task"))


def _manifest(case: AssuranceCase) -> str:
    checks = case.contract.checks if case.contract else ()
    entries = {
        "Agent": saving_wording.agent(case),
        "Period": wording.period(case),
        "Source": case.source,
        "Policy version": case.policy.version if case.policy else None,
        "Evidence digest": case.evidence_digest,
        "Contract digest": case.decision_contract_digest,
        "Checks": ", ".join(f"{check.id}@{check.version}" for check in checks) or None,
        "Missing coverage": (", ".join(case.missing_coverage) or "none") if case.contract else None,
        "Renderer": "renderer.markdown@1",
    }
    return bullets([f"{label}: {value}" for label, value in entries.items() if value is not None])
