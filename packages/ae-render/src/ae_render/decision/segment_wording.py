"""What the segments of a decision show, in the words that every report and screen uses."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ae_adapters.reading.spend.periods import PERIODS
from ae_kernel import AssuranceCase, Decision
from ae_kernel.analysis.segments import BEST_FIRST, worst_decision
from ae_kernel.comparisons import Segment
from ae_kernel.numeric.figures import apart, percent, usd
from ae_kernel.phrases import counted, listed, quoted
from ae_render.decision.saving_wording import dollars
from ae_render.primitives.money import alike

HEADER = ("Segment", "Tasks", "Decision", "Acceptable", "Cost per acceptable", "Net value", "Saving", "Remark")
NO_VALUE = "(none)"
_MOST_NAMED = 3


class SegmentRow(NamedTuple):
    """One segment, under `HEADER`."""

    name: str
    tasks: str
    decision: str
    acceptable_rate: str
    cost_per_acceptable: str
    net_value: str
    saving: str
    remark: str


def title(case: AssuranceCase) -> str:
    """Such as `By queue and month`."""
    return f"By {' and '.join(case.segmentation.names)}" if case.segmentation else ""


def zone(case: AssuranceCase) -> str:
    """What follows the title if segments are periods, such as ` (UTC)`."""
    split = case.segmentation
    return f" ({split.timezone})" if split and set(split.names) & set(PERIODS) else ""


def name_of(segment: Segment) -> str:
    """Its values, such as `billing, 2026-09`."""
    return ", ".join(value or NO_VALUE for value in segment.key.values())


def described(key: Mapping[str, str | None]) -> str:
    """Such as `queue 'billing' and no month`."""
    return " and ".join(f"{name} {quoted(value)}" if value else f"no {name}" for name, value in key.items())


def worse_than_the_whole(case: AssuranceCase) -> list[Segment]:
    """The segments that fail a gate, and get a worse decision for it than all tasks together."""
    least = max(BEST_FIRST.index(case.decision), BEST_FIRST.index(Decision.INCOMPLETE))
    return [segment for segment in case.segments if BEST_FIRST.index(segment.decision) > least]


def opening_lines(case: AssuranceCase) -> list[str]:
    """The segments that do worse than the whole."""
    worse = worse_than_the_whole(case)
    lines = list(map(_does_worse, worse[:_MOST_NAMED]))
    if rest := len(worse[_MOST_NAMED:]):
        lines.append(f"{counted(rest, 'more group does', 'more groups do')} worse than the whole.")
    undecided = sum(segment.decision is Decision.INCOMPLETE for segment in case.segments)
    if undecided and case.decision is Decision.SCALE:
        lines.append(f"This holds for the whole, and {counted(undecided, 'group is', 'groups are')} undecided.")
    if case.segmentation and case.segmentation.gated and worst_decision(case) is not case.decision:
        lines.append(f"Every group must pass, so the exit code is that of the worst: {worst_decision(case)}.")
    return lines


def next_steps(case: AssuranceCase) -> list[str]:
    """What to do about the segments that do worse. A period is over, so all that is left is to learn from it."""
    worse = worse_than_the_whole(case)
    if not worse:
        return []
    kinds = list(dict.fromkeys(filter(None, map(_kind_of_work, worse))))
    if not kinds:
        periods = listed(list(map(name_of, worse)), _MOST_NAMED)
        return [f"Find out what went wrong in {periods}, so that it does not happen again."]
    return [f"Keep people on the work of {listed(kinds, _MOST_NAMED)}, and fix what fails there first."]


def best_work(case: AssuranceCase) -> str:
    """Such as `work like 'delivery', where it saved the most`, if the segments show that."""
    green = [segment for segment in case.segments if segment.decision is Decision.SCALE and _kind_of_work(segment)]
    if not green or len(case.segments) < 2:
        return ""
    return f"work like {quoted(_kind_of_work(green[-1]))}, where it saved the most"


def _kind_of_work(segment: Segment) -> str:
    return ", ".join(value or NO_VALUE for name, value in segment.key.items() if name not in PERIODS)


def tally(case: AssuranceCase) -> str:
    """How many segments got each decision."""
    counts = Counter(_decision(segment) for segment in case.segments)
    return (
        f"{counted(len(case.segments), 'segment')}: {', '.join(f'{count:,} {word}' for word, count in counts.items())}."
    )


def notes(segments: Sequence[Segment]) -> list[str]:
    """What a reader needs to weigh these segments."""
    lines = []
    if any(segment.small for segment in segments):
        lines.append("A small segment has so few tasks that chance may have made its decision.")
    if any(segment.sampling for segment in segments):
        lines.append(
            "Each segment is estimated from its own labels, in the sample order. Its confidence is its own, and not "
            "simultaneous: among many segments, expect some to be wrong."
        )
    if _are_valued_by_label(segments):
        lines.append(
            "No task without a value has a label that counts, as when the values came with the labels. The other "
            "segments may then hold only their labelled tasks, and their decisions and savings say nothing of the rest."
        )
    return lines


def _are_valued_by_label(segments: Sequence[Segment]) -> bool:
    unlabelled = [segment for segment in segments if segment.sampling and not segment.sampling.labelled]
    has_census = any(segment.sampling is None for segment in segments)
    return has_census and any(None in segment.key.values() for segment in unlabelled)


def rows(segments: Sequence[Segment], minimum_rate: float = 0.0) -> list[SegmentRow]:
    """Their figures, with the amounts of a column written alike. An estimate is marked with `~`."""
    known = [segment.metrics for segment in segments if segment.metrics]
    show_unit = alike(metrics.cost_per_acceptable_outcome_usd for metrics in known)
    show_net = alike(metrics.expected_net_value_per_attempt_usd for metrics in known)
    show_saving = alike(segment.saving.total_usd for segment in segments if segment.saving)
    found = []
    for segment in segments:
        metrics, about = segment.metrics, "~" if segment.sampling else ""
        rate = unit = net = "unknown"
        saving = about + show_saving(segment.saving.total_usd) if segment.saving else "unknown"
        if metrics is not None:
            unit_usd = metrics.cost_per_acceptable_outcome_usd
            rate = about + apart(metrics.acceptable_rate, minimum_rate, percent)[0]
            unit = "none" if unit_usd is None else about + show_unit(unit_usd)
            net = about + show_net(metrics.expected_net_value_per_attempt_usd)
        tasks = f"{len(segment.task_ids):,}"
        found.append(SegmentRow(name_of(segment), tasks, _decision(segment), rate, unit, net, saving, _remark(segment)))
    return found


def cost(segment: Segment) -> str:
    """The effective cost of all its tasks. An estimate is marked with `~`."""
    if segment.metrics is None:
        return "unknown"
    return ("~" if segment.sampling else "") + usd(segment.metrics.total_effective_cost_usd)


def _decision(segment: Segment) -> str:
    is_open = segment.sampling is not None and segment.sampling.more_labels > 0
    return "undecided" if is_open else segment.decision


def _remark(segment: Segment) -> str:
    remarks = ["small"] if segment.small else []
    if segment.pending_tasks:
        remarks.append(f"{segment.pending_tasks:,} open")
    if standing := segment.sampling:
        rate = standing.bounds.acceptable_rate
        remarks.append(counted(standing.labelled, "label"))
        if standing.labelled:
            remarks.append(f"{percent(rate.lower)} to {percent(rate.upper or 0)}")
        if standing.more_labels:
            remarks.append(f"needs about {standing.more_labels:,} more")
    return ", ".join(remarks)


def _does_worse(segment: Segment) -> str:
    size = f"{'only ' * segment.small}{counted(len(segment.task_ids), 'task')}"
    opening = f"The work with {described(segment.key)} ({size}) does worse than the whole, and is {segment.decision}."
    if segment.metrics is None or segment.saving is None:
        return opening
    about, saving_usd = "about " * bool(segment.sampling), segment.saving.total_usd
    rate = about + percent(segment.metrics.acceptable_rate)
    money = f"{'saved' if saving_usd >= 0 else 'lost'} {about}{dollars(abs(saving_usd))}"
    return f"{opening} There, {rate} of results are acceptable, and the agent {money}."
