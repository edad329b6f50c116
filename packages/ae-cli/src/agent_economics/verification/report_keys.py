"""What the keys of a JSON report mean to a verification."""

ROW_IDS = {"arms": "arm_id", "comparisons": "candidate_arm", "tasks": "task_id"}
"""Lists whose rows are matched by this key, so that a difference names its arm or task."""
BY_CHECK = ("checks", "findings", "shortfalls")
PROSE = ("reasons", "next_steps", "limits", "warnings", "problems", "breaches")
"""Sentences. A release that rewords one must still accept the former wording, in `report_diff.same_sentences`."""
CODE = ("contract", "decision_contract_digest", "enabled_checks")
ON_REQUEST = ("sampling", "segments", "change")
"""Parts that this release can recompute. If a report has one and the evidence gives none, that is a difference."""
KINDS = {
    **dict.fromkeys(("decision", "selected_arm", "assurance_decision", "confirmed", "eligible"), "decision"),
    **dict.fromkeys(("evidence_digest", "plan_digest", "task_manifest_digest"), "evidence"),
    **dict.fromkeys(CODE, "check code"),
}
"""The kind of a difference under each key. Under any other it is a figure."""

_IDENTIFYING = ("id", "task_id", "arm_id", "candidate_arm", "reference_arm", "source", "name", "field")
_TERMS = (
    "policy",
    "baseline",
    "plan",
    "predeclared",
    "assumptions",
    "accepted",
    "sampling",
    "segments",
    "key",
    "tasks",
    "small",
    "change",
    "value",
    "filled",
    "arguments_retained",
)
_OBJECTIONS = (*PROSE, "findings", "failed", "missing_coverage", "vetoes")
_RESULTS = ("status", "message", "on_failure", "observed", "limit", "subgroups", "net_finding", "harmful_task_ids")
_FIGURES = (
    "attempts",
    "acceptable",
    "acceptable_rate",
    "total_effective_cost_usd",
    "mean_effective_cost_usd",
    "cost_per_acceptable_outcome_usd",
    "p95_task_cost_usd",
    "max_task_cost_usd",
    "expected_net_value_per_attempt_usd",
    "incremental_net_value_vs_baseline_usd",
    "labelled",
    "unused_labels",
    "bounds",
    "lower",
    "upper",
    "paired_tasks",
    "harmful_regressions",
    "breakage_rate_upper",
    "net_change_lower",
    "cost_reduction_rate_lower",
)
ESSENTIAL = frozenset((*KINDS, *_IDENTIFYING, *_TERMS, *_OBJECTIONS, *_RESULTS, *_FIGURES))
"""What a decision rests on. Every release writes these, so a report without one was edited, and is not just older."""
