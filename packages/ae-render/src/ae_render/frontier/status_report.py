"""`renderer.status-markdown@1`: a study that is under way, for people."""

import shlex

from ae_frontier.from_results.status import ArmStatus, StudyStatus
from ae_kernel.numeric.figures import usd
from ae_kernel.phrases import counted, listed, quoted
from ae_render.primitives.escaping import markdown_text
from ae_render.primitives.markdown import bullets, document, section, table

_HEADER = ("Arm", "Tasks done", "Attempts left", "Their cost", "State")


def render_status_markdown(status: StudyStatus) -> str:
    """What is done, which arm to stop and what that saves, and what to run next."""
    rows = [_row(status.reference, status, " (reference)"), *(_row(arm, status) for arm in status.arms)]
    return document(
        f"# Status: {summary(status)}",
        "This is no decision. An arm that is still open may yet fail.",
        table(_HEADER, rows, "lrrrl"),
        section("Arms to stop", bullets([_stop(arm) for arm in status.arms if arm.futile])),
        section("What to do next", bullets(_next_steps(status))),
        section("Warnings", bullets(status.warnings)),
        markdown_text(f"Plan digest: {status.plan_digest}"),
    )


def summary(status: StudyStatus) -> str:
    """Such as `1 of 3 candidates is futile`."""
    futile = sum(arm.futile for arm in status.arms)
    if not futile:
        return "no candidate is futile"
    return f"{futile} of {counted(len(status.arms), 'candidate')} {'is' if futile == 1 else 'are'} futile"


def _row(arm: ArmStatus, status: StudyStatus, role: str = "") -> tuple[str, ...]:
    cost = "unknown" if arm.cost_left_usd is None else usd(arm.cost_left_usd)
    state = "futile" if arm.futile else "open" if arm.next_task_ids else "finished"
    return arm.arm_id + role, f"{arm.done:,} of {status.tasks:,}", f"{arm.attempts_left:,}", cost, state


def _stop(arm: ArmStatus) -> str:
    saving = counted(arm.attempts_left, "attempt")
    if arm.cost_left_usd:
        saving += f", or about {usd(arm.cost_left_usd)}"
    return f"{quoted(arm.arm_id)}: {' '.join(arm.reasons)} Stopping it now saves {saving}."


def _next_steps(status: StudyStatus) -> list[str]:
    still_open = [arm for arm in status.arms if not arm.futile]
    if not still_open:
        rest = f" That also saves its {counted(status.reference.attempts_left, 'attempt')}." * bool(
            status.reference.attempts_left
        )
        return [f"End the study, and keep {quoted(status.reference.arm_id)}.{rest}"]
    if status.sampled:
        arms = (arm for arm in (*still_open, status.reference) if arm.next_task_ids)
        labels = [f"Label {quoted(arm.arm_id)} on {listed(arm.next_task_ids)}, in that order." for arm in arms]
        return [
            *labels,
            "Decide with agent-economics frontier, as often as you like. It says if other labels are needed.",
        ]
    steps = [
        f"Run {quoted(arm.arm_id)} and the reference on {listed(arm.next_task_ids)}, in that order."
        for arm in still_open
        if arm.next_task_ids
    ]
    drops = "".join(f" --drop {shlex.quote(arm.arm_id)}" for arm in status.arms if arm.futile)
    kept = shlex.join(arm.arm_id for arm in (status.reference, *still_open))
    flags = f"--reference {shlex.quote(status.reference.arm_id)} --out STUDY"
    if drops:
        flags += f" --arm {kept}"
    return [
        *steps,
        f"Write the finished arms into the study with agent-economics plan RESULTS {flags}.",
        f"Decide with agent-economics frontier PLAN --output-dir DIR{drops}.",
    ]
