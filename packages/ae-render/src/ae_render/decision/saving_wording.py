"""What the agent saved, and what is open about its tasks, in the words that every report and screen uses."""

from ae_kernel import AssuranceCase, Baseline, Decision
from ae_kernel.answers import BY_HAND
from ae_kernel.numeric.figures import usd
from ae_kernel.phrases import counted
from ae_kernel.saving import Saving
from ae_kernel.verdict import OPEN_CODES
from ae_render.decision import sample_wording

_WHOLE_DOLLARS_FROM = 100


def agent(case: AssuranceCase) -> str | None:
    """The name that the policy gives the agent."""
    return case.policy.name if case.policy else None


def dollars(amount_usd: float) -> str:
    """A total. Cents would only suggest a precision that a large one does not have."""
    if abs(amount_usd) < _WHOLE_DOLLARS_FROM:
        return usd(amount_usd)
    return f"{'-' * (amount_usd < 0)}${abs(amount_usd):,.0f}"


def shown(case: AssuranceCase) -> Saving | None:
    """The saving, unless a problem casts doubt on it."""
    return case.saving if all(problem.code in OPEN_CODES for problem in case.problems) else None


def days(saving: Saving) -> str:
    """Such as `from 2026-11-01 to 2026-11-20`. It is empty if no task has a time."""
    if saving.first_day is None:
        return ""
    return (
        f"on {saving.first_day}"
        if saving.first_day == saving.last_day
        else f"from {saving.first_day} to {saving.last_day}"
    )


def headline(case: AssuranceCase) -> str:
    """The saving in one sentence, or nothing."""
    saving = shown(case)
    if saving is None or case.baseline is None:
        return ""
    amount = dollars(abs(saving.total_usd))
    if sample_wording.partial_sample(case):
        amount = f"about {amount}"
    elif saving.upper_usd > saving.total_usd:
        amount = f"at least {amount}" if saving.total_usd >= 0 else f"at most {amount}"
    tasks = f"{counted(len(case.tasks), 'task')} {days(saving)}".strip()
    verb = "saved" if saving.total_usd >= 0 else "lost"
    return f"{agent(case) or 'The agent'} {verb} {amount} on {tasks}, compared with {baseline_of(case.baseline)}."


def baseline_of(baseline: Baseline) -> str:
    """How the work gets done without the agent."""
    return BY_HAND if baseline.name == BY_HAND else f"the usual way ({baseline.name})"


def details(case: AssuranceCase) -> list[str]:
    """The saving's range and pace, what it hinges on, and the tasks that are still open."""
    saving, lines = shown(case), []
    if saving is None:
        return []
    if saving.lower_usd < saving.upper_usd:
        standing = sample_wording.partial_sample(case)
        sureness = f", each with {sample_wording.confidence(standing)}" if standing else ""
        lines.append(
            f"The saving is no less than {dollars(saving.lower_usd)} and no more than {dollars(saving.upper_usd)}{sureness}."
        )
    if saving.per_30_days_usd is not None:
        does = "saves" if saving.per_30_days_usd >= 0 else "loses"
        lines.append(f"At this pace, the agent {does} {dollars(abs(saving.per_30_days_usd))} in 30 days.")
    answers = case.policy.answers if case.policy else None
    if answers and saving.break_even_minutes_by_hand is not None:
        lines.append(
            f"The agent pays for itself if a task takes more than {saving.break_even_minutes_by_hand:,.3g} minutes by "
            f"hand. We were told that it takes {answers.minutes_by_hand:g}."
        )
    return [*lines, *_endings(case)]


def _endings(case: AssuranceCase) -> list[str]:
    dispositions = [task.disposition for task in case.tasks if task.disposition]
    lines = []
    if handed_over := dispositions.count("handed_over"):
        lines.append(
            f"A person finished {counted(handed_over, 'task')}. Such a task is not acceptable and pays for that time, "
            "but its work was done."
        )
    if unknown := dispositions.count("unknown"):
        lines.append(
            f"A person may have finished {counted(unknown, 'unacceptable task')} that took longer than a review. The "
            "figures count that work as not done."
        )
    if case.pending:
        are_open = counted(case.pending.tasks, "task is", "tasks are")
        is_certain = case.decision is not Decision.INCOMPLETE and not case.undecided
        either_way = " The decision is the same however they close." if is_certain else ""
        lines.append(f"{are_open} still open, which the figures count as not acceptable.{either_way}")
    return lines
