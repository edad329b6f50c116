"""What the keys of a JSON report mean to a verification."""

ROW_IDS = {"arms": "arm_id", "comparisons": "candidate_arm", "tasks": "task_id", "segments": "key"}
"""Lists whose rows are matched by this key, so that their order is free and a difference names its row."""
BY_CHECK = ("checks", "findings", "shortfalls")
PROSE = ("reasons", "next_steps", "limits", "warnings", "problems", "breaches")
"""Lists of sentences."""
WORDING = (*PROSE, "message", "more_labels", "next_task_ids", "next_labels", "wording_revision")
"""Sentences and advice, which are compared only in a report of today's revision."""
OF_THE_SOURCE = ("warnings", "label_sources")
"""What depends on the files that were read, and not only on the evidence in them."""
CODE = ("contract", "decision_contract_digest", "enabled_checks")
KINDS = {
    **dict.fromkeys(
        ("decision", "selected_arm", "assurance_decision", "worst_decision", "confirmed", "eligible"), "decision"
    ),
    **dict.fromkeys(("evidence_digest", "plan_digest", "task_manifest_digest"), "evidence"),
    **dict.fromkeys(CODE, "check code"),
    "message": "sentence",
}
"""The kind of a difference under each key. Under any other it is a figure."""

ADDED = (
    "wording_revision",
    "saving",
    "pending",
    "label_sources",
    "period",
    "segments[].saving",
    "change.segments",
    "change.labels_set_aside",
    "change.previous_pending_rate",
    "sampling.unseen_incident_loss_usd",
    "segments[].sampling.unseen_incident_loss_usd",
    "sampling.pending",
    "segments[].sampling.pending",
    "sampling.settled_gates",
    "segments[].sampling.settled_gates",
)
"""The only places that a report of another revision may lack. List a new key here, or stored reports stop verifying."""
ADDED_AS_EMPTY = (
    "accepted",
    "plan_pinned",
    "dropped_arms",
    "paired_by",
    "unpaired_tasks",
    "unpaired_task_ids",
    "unpaired",
    "arm_by",
    "by",
    "comparisons[].sampling",
    "arms[].tasks_run",
    "arms[].judged_tasks",
)
"""The same, but only where today's value is empty, because a release that lacked the key could not do what it tells."""
