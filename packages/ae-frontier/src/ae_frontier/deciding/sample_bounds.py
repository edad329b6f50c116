"""The bounds on each candidate, where the calls of all tasks are known and the labels of a sample."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from msgspec.structs import replace

from ae_frontier.case import Arm, Comparison, FrontierCase, Method, NextLabel, PairSample
from ae_frontier.deciding.arm_sample import ArmSample
from ae_frontier.deciding.comparison import break_even_value_usd, saving_bounds, with_comparisons
from ae_frontier.deciding.pairing import Pairing
from ae_frontier.deciding.sample_rules import Pairs, Rule, Wanted, breakage_rule, net_rule
from ae_frontier.stats.net import NetFinding
from ae_kernel.numeric.rounding import rounded

_FEWEST_RESAMPLED = 20
_NAMED = 200


class SampleBounds:
    """It keeps what no label changes: the order, and the bounds that rest on all pairs."""

    def __init__(self, pairing: Pairing, seed: int, method: Method, processes: int) -> None:
        self._task_ids = [task.task_id for task in pairing.tasks]
        self._own_ids: Mapping[str, str] = {}
        self.order = pairing.in_sample_order(seed)
        self._seed, self._method, self._processes = seed, method, processes
        self._of_all_pairs: dict[str, float | None] = {}
        self._costs_usd: dict[str, list[float]] = {}

    def added_to(self, case: FrontierCase, samples: Mapping[str, ArmSample], needs_both: bool) -> FrontierCase:
        """The case with each arm's figures and each candidate's bounds."""
        reference = samples[case.arms[0].arm_id]
        self._own_ids = reference.own_ids
        candidates = {arm.arm_id: samples[arm.arm_id] for arm in case.arms[1:]}
        is_entered = any(own.has_entered_costs for own in samples.values())
        alpha = float(self._method.alpha)
        pairs = {arm: Pairs(self.order, reference.labels, own.labels) for arm, own in candidates.items()}
        rules = {arm: (breakage_rule(own, alpha, needs_both), net_rule(own, alpha)) for arm, own in pairs.items()}

        longest, with_both = (max((own[number].settled for own in rules.values()), key=len) for number in (0, 1))
        for_rate = with_both if _is_random(with_both, longest) else []
        arms = [self._arm(case.arms[0], reference, for_rate, longest if is_entered else [])]
        for arm in case.arms[1:]:
            drawn = candidates[arm.arm_id].drawn(self.order)
            arms.append(self._arm(arm, candidates[arm.arm_id], drawn, drawn if is_entered else []))

        if is_entered:
            bounds = {arm: self._of_the_sample(reference, own, *rules[arm]) for arm, own in candidates.items()}
        else:
            bounds = self._of_all(reference, candidates)
        rows = [self._compared(arms[0], arm, *rules[arm.arm_id], bounds[arm.arm_id], is_entered) for arm in arms[1:]]
        return replace(with_comparisons(case, arms, rows, self._method, self._costs_usd), sample_seed=self._seed)

    def _arm(self, arm: Arm, own: ArmSample, for_rate: Sequence[str], for_cost: Sequence[str]) -> Arm:
        rate = own.rate(for_rate)
        return replace(
            arm,
            paired_tasks=len(self.order),
            acceptable_rate=None if rate is None else rounded(rate),
            mean_effective_cost_usd=rounded(own.mean_cost_usd(for_cost)),
            mean_trace_cost_usd=fmean(own.calls_usd.values()),
        )

    def _of_all(self, reference: ArmSample, candidates: Mapping[str, ArmSample]) -> dict[str, float | None]:
        if not self._of_all_pairs:
            before, *after = (own.assumed_costs_usd(self._task_ids) for own in (reference, *candidates.values()))
            bounds = saving_bounds(before, after, self._method, self._processes)
            self._of_all_pairs = dict(zip(candidates, bounds, strict=True))
            self._costs_usd = dict(zip(candidates, after, strict=True))
        return self._of_all_pairs

    def _of_the_sample(self, reference: ArmSample, candidate: ArmSample, breakage: Rule, net: Rule) -> float | None:
        """Under a cap, an open task may yet cost all of it. Without one, the outcomes with both labels are resampled."""
        method, tasks = self._method, breakage.settled
        if (cap_usd := method.candidate_cost_cap_usd) is not None:
            known = zip(tasks, candidate.known_costs_usd(tasks), strict=True)
            after = [cap_usd if candidate.labels[task] == "pending" else cost_usd for task, cost_usd in known]
            return saving_bounds(reference.known_costs_usd(tasks), [after], method, 1)[0] if tasks else None
        if len(net.settled) < _FEWEST_RESAMPLED:
            return None
        from ae_frontier.stats.bootstrap import unpaired_lower_bound  # numpy loads only now

        parts_usd = reference.cost_parts_usd(tasks), candidate.cost_parts_usd(tasks)
        return unpaired_lower_bound(*parts_usd, method.alpha, method.bootstrap_samples, method.seed)

    def _compared(
        self, reference: Arm, arm: Arm, breakage: Rule, net: Rule, cost_bound: float | None, is_entered: bool
    ) -> Comparison:
        pairs, sample, margin = breakage.pairs, breakage.settled, self._method.net_margin
        has_both = bool(net.settled) and _is_random(net.settled, sample)
        is_whole = len(net.settled) == len(sample)
        harmful, beneficial = pairs.changed(sample, True), pairs.changed(sample, False)
        gained, lost = (len(pairs.changed(net.settled, before)) for before in (False, True))
        delta = (gained - lost) / len(net.settled) if has_both else None
        solved = sum(pairs.reference.get(task) is True for task in sample)
        before_usd, after_usd = reference.mean_effective_cost_usd or 0.0, arm.mean_effective_cost_usd or 0.0
        finding = NetFinding.WITHIN_MARGIN if net.is_within(margin) else NetFinding.UNDECIDED
        finding = NetFinding.WORSE if net.is_beyond(margin) else finding
        standing = PairSample(
            pairs=len(sample),
            labels=len(sample) + sum(task in pairs.reference for task in sample),
            costs_of_all_pairs=not is_entered,
        )
        is_open = finding is NetFinding.UNDECIDED
        return Comparison(
            candidate_arm=arm.arm_id,
            paired_tasks=len(self.order),
            adjusted_alpha=rounded(net.alpha),
            harmful_regressions=len(harmful),
            beneficial_changes=len(beneficial) if is_whole else None,
            breakage_rate=rounded(len(harmful) / len(sample)) if sample else None,
            breakage_rate_upper=breakage.most_loss,
            conditional_breakage_rate=rounded(len(harmful) / solved) if solved and is_whole else None,
            acceptable_rate_delta=None if delta is None else rounded(delta),
            net_change_lower=0.0 - net.most_loss,
            net_change_upper=0.0 - net.least_loss,
            net_finding=finding,
            tasks_to_decide=net.pairs_to_decide(margin) if is_open else None,
            break_even_value_usd=break_even_value_usd(before_usd, after_usd, delta or 0),
            mean_cost_reduction_rate=rounded(1 - after_usd / before_usd),
            cost_reduction_rate_lower=cost_bound,
            harmful_task_ids=tuple(sorted(harmful)),
            beneficial_task_ids=tuple(sorted(beneficial)),
            sampling=self.awaiting(standing, net.wanted(margin) if is_open else [], reference.arm_id, arm.arm_id),
        )

    def awaiting(self, standing: PairSample, wanted: Sequence[Wanted], reference: str, candidate: str) -> PairSample:
        """The standing with the labels that are wanted, in order. Each has the ID of its task in its own arm."""
        first = wanted[:_NAMED]
        labels = tuple(
            NextLabel(arm_id=reference, task_id=self._own_ids.get(task, task))
            if is_reference
            else NextLabel(arm_id=candidate, task_id=task)
            for task, is_reference in first
        )
        task_ids = tuple(dict.fromkeys(task for task, _ in first))
        return replace(standing, more_labels=len(wanted), next_task_ids=task_ids, next_labels=labels)


def _is_random(with_both: Sequence[str], settled: Sequence[str]) -> bool:
    """A few labels that the reference got because the candidate failed say nothing of its rate."""
    return len(with_both) == len(settled) or len(with_both) >= _FEWEST_RESAMPLED
