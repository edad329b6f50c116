"""Decide a study from a sample: which candidates pass, which are lost, and which labels the others need."""

from collections.abc import Iterator, Mapping, Sequence
from math import sqrt
from statistics import fmean, stdev

from msgspec.structs import replace

from ae_frontier.case import Comparison, FrontierCase, Method, Subgroup
from ae_frontier.deciding.arm_sample import ArmSample
from ae_frontier.deciding.pairing import Pairing
from ae_frontier.deciding.sample_bounds import SampleBounds
from ae_frontier.deciding.sample_rules import Objection, Pairs, breakage_rule, net_rule, to_its_quality
from ae_frontier.deciding.selection import concluded, cost_objections, select, to_its_own_decision, with_verdict
from ae_frontier.planning.plan import Plan
from ae_kernel import Problem
from ae_kernel.numeric.figures import usd
from ae_kernel.phrases import counted, listed, quoted
from ae_kernel.sampling.standing import MORE_LABELS

_CLEAR_FROM_PAIRS, _CLEAR_ERRORS = 30, 3
"""A saving that falls short by so many standard errors is given up. That can only lose an adoption."""
_PAIRS_AHEAD = 20


class SampledStudy:
    """A plan with a `sample_seed`. It can be decided again after each label, at the cost of only what that changes."""

    def __init__(self, plan: Plan, pairing: Pairing, method: Method, processes: int) -> None:
        self._plan = plan
        self._bounds = SampleBounds(pairing, plan.sample_seed or 0, method, processes)
        self._subgroups = {name: pairing.in_sample_order(plan.sample_seed or 0, name) for name in plan.subgroups}
        self._places = {task: place for place, task in enumerate(self._bounds.order)}

    def decided(self, case: FrontierCase, samples: Mapping[str, ArmSample]) -> FrontierCase:
        """INCOMPLETE, with its comparisons, while a candidate that could be selected is undecided."""
        plan = self._plan
        if plan.candidate_cost_cap_usd is None and any(own.has_entered_costs for own in samples.values()):
            return replace(case, problems=(_lacking_cap(case, samples),))
        case = self._bounds.added_to(case, samples, needs_both=plan.max_net_loss_rate is not None)
        reference = samples[plan.reference_arm]
        rows = [self._judged(case, row, reference, samples[row.candidate_arm]) for row in case.comparisons]
        selected = select(case.arms, rows)
        rivals = [row for row in rows if not (row.eligible or row.failed) and _could_win(row, case, selected)]
        rows = [row if row in rivals else _at_rest(row) for row in rows]
        if rivals:
            return replace(case, comparisons=tuple(rows), problems=(_more_labels_needed(rivals),))
        return concluded(case, plan, rows)

    def _judged(self, case: FrontierCase, row: Comparison, reference: ArmSample, candidate: ArmSample) -> Comparison:
        plan, alpha, own = self._plan, float(self._plan.alpha), case.arm(row.candidate_arm).case
        assert own is not None and row.sampling is not None
        pairs = Pairs(self._bounds.order, reference.labels, candidate.labels)
        objections = [*to_its_own_decision(own), *to_its_quality(pairs, plan.tolerances, alpha)]
        subgroups = []
        for name, tolerances in plan.subgroups.items():
            members = pairs._replace(order=self._subgroups[name])
            vetoes = [
                veto._replace(test="subgroup", reason=f"Subgroup {quoted(name)}: {veto.reason}")
                for veto in to_its_quality(members, tolerances, alpha)
            ]
            objections += vetoes
            subgroups.append(_subgroup(name, members, alpha, any(not veto.is_open for veto in vetoes)))
        objections += self._to_its_saving(row, pairs, reference, candidate)

        wanted = {label for objection in objections for label in objection.wanted}
        in_order = sorted(wanted, key=lambda label: (self._places[label[0]], label[1]))
        standing = self._bounds.awaiting(row.sampling, in_order, plan.reference_arm, row.candidate_arm)
        own_labels = own.sampling.more_labels if own.sampling and own.problems else 0
        undecided = tuple(dict.fromkeys(objection.test for objection in objections if objection.is_open))
        standing = replace(standing, undecided=undecided, more_labels=max(standing.more_labels, own_labels))
        reference_usd = case.arms[0].mean_effective_cost_usd or 0.0
        return with_verdict(replace(row, sampling=standing), objections, subgroups, plan, reference_usd)

    def _to_its_saving(
        self, row: Comparison, pairs: Pairs, reference: ArmSample, candidate: ArmSample
    ) -> Iterator[Objection]:
        """Where it rests on the sample, the reference's labels bring the costs that would otherwise count as 0."""
        assert row.sampling is not None
        for objection in cost_objections(row, self._plan):
            ahead = pairs.order[: max(2 * row.sampling.pairs, _PAIRS_AHEAD)]
            wanted = [] if row.sampling.costs_of_all_pairs else list(pairs.lacking(ahead, needs_both=True))
            if not wanted or self._falls_clearly_short(pairs.settled(needs_both=True), reference, candidate):
                yield objection
            else:
                yield objection._replace(is_open=True, wanted=wanted)

    def _falls_clearly_short(self, tasks: Sequence[str], reference: ArmSample, candidate: ArmSample) -> bool:
        if len(tasks) < _CLEAR_FROM_PAIRS:
            return False
        costs_usd = zip(reference.known_costs_usd(tasks), candidate.known_costs_usd(tasks), strict=True)
        excess_usd = [after - (1 - self._plan.min_cost_reduction_rate) * before for before, after in costs_usd]
        return fmean(excess_usd) > _CLEAR_ERRORS * stdev(excess_usd) / sqrt(len(tasks))


def _subgroup(name: str, members: Pairs, alpha: float, vetoes: bool) -> Subgroup:
    breakage = breakage_rule(members, alpha)
    return Subgroup(
        name=name,
        paired_tasks=len(breakage.settled),
        harmful_regressions=len(members.changed(breakage.settled, True)),
        breakage_rate_upper=breakage.most_loss,
        net_change_lower=0.0 - net_rule(members, alpha).most_loss,
        vetoes=vetoes,
    )


def _could_win(row: Comparison, case: FrontierCase, selected: str | None) -> bool:
    """Where outcomes have costs of their own, more labels may show any cost down to that of its calls."""
    if selected is None:
        return True
    own = case.arm(row.candidate_arm)
    is_known = row.sampling is not None and row.sampling.costs_of_all_pairs
    least_usd = own.mean_effective_cost_usd if is_known else own.mean_trace_cost_usd
    return (least_usd or 0.0) <= (case.arm(selected).mean_effective_cost_usd or 0.0)


def _at_rest(row: Comparison) -> Comparison:
    """No label of this candidate can change the study's decision."""
    return replace(
        row, sampling=row.sampling and replace(row.sampling, more_labels=0, next_task_ids=(), next_labels=())
    )


def _more_labels_needed(rivals: Sequence[Comparison]) -> Problem:
    standings = [row.sampling for row in rivals if row.sampling]
    first = standings[0].next_labels[:3]
    named = ", ".join(f"{quoted(label.task_id)} in {quoted(label.arm_id)}" for label in first)
    return Problem(
        code=MORE_LABELS,
        where="the arms",
        problem=f"the labels leave {listed([row.candidate_arm for row in rivals])} undecided",
        fix=f"Give about {counted(sum(own.more_labels for own in standings), 'more label')}. The next are for {named}.",
    )


def _lacking_cap(case: FrontierCase, samples: Mapping[str, ArmSample]) -> Problem:
    candidates = [samples[arm.arm_id] for arm in case.arms[1:]]
    highest_usd = max(max(own.known_costs_usd(list(own.calls_usd))) for own in candidates)
    return Problem(
        code="bad-plan",
        where="the plan",
        problem="some outcomes have costs of their own, so a sample can bound the saving only under a cap, and it has none",
        fix=f"Plan with --candidate-cost-cap-usd, the most that a candidate's task can cost. So far that is {usd(highest_usd)}. "
        "If this plan is frozen, choose another --out.",
    )
