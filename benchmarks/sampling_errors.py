"""Simulate how many labels a sampled decision takes, and how often it is wrong, on synthetic tasks.

    python benchmarks/sampling_errors.py [ORDERS]

Each run is one random order. Its user looks again and again, and stops at the first decision.
"""

import random
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import median
from typing import NamedTuple

from msgspec.structs import replace

import agent_economics as ae
from ae_kernel.checking import view_of
from ae_kernel.sampling.claims import Claim, least_passing_count
from ae_kernel.verdict import Verdict

MINIMUM_RATE = 0.85
VALUE_USD = 10


class Run(NamedTuple):
    """How one order ended, and after how many labels."""

    result: object
    labels: int


class Scenario(NamedTuple):
    """Tasks whose census gives a known decision."""

    name: str
    bundle: ae.EvidenceBundle
    look_every: int


def one_gate(tasks: int, acceptable: int, seed: int) -> Run:
    """The gate on the acceptable rate, looked at after every label."""
    labels = [1.0] * acceptable + [0.0] * (tasks - acceptable)
    random.Random(seed).shuffle(labels)
    needed = least_passing_count(MINIMUM_RATE, tasks)
    for seen in range(1, tasks + 1):
        holds = Claim(values=labels[:seen], size=tasks, most=1, total=needed, alpha=0.05).holds()
        if holds is not None:
            return Run(holds, seen)
    raise AssertionError("all labels always decide")


def whole_decision(census: ae.AssuranceCase, look_every: int, seed: int) -> Run:
    """All six gates, on the tasks of a case that has every label."""
    assert census.policy and census.policy.sampling
    policy = replace(census.policy, sampling=replace(census.policy.sampling, seed=seed))
    case = replace(census, policy=policy)
    gates = [check for check in ae.default_checks(policy) if check.mode is ae.CheckMode.GATE]
    truth = {task.task_id: task for task in census.tasks}
    blank = {"value_usd": 0.0, "human_cost_usd": 0.0, "incident_loss_usd": 0.0, "disposition": None}
    unlabelled = [replace(task, acceptable=None, **blank) for task in census.tasks]
    empty = view_of(
        case, (), tuple(replace(task, effective_cost_usd=task.trace_cost_usd) for task in unlabelled)
    ).sample
    assert empty is not None
    for seen in range(look_every, len(truth), look_every):
        tasks = (*(truth[task.task_id] for task in empty.tasks[:seen]), *empty.tasks[seen:])
        decision = Verdict(case, view_of(case, (), tasks, empty), gates).decision
        if decision is not ae.Decision.INCOMPLETE:
            return Run(decision, seen)
    return Run(census.decision, len(truth))


def synthetic(
    tasks: int,
    acceptable: int,
    *,
    judge: Callable[[int, bool], bool | None] = lambda number, label: None,
    incidents: int = 0,
    ceiling_usd: float = 1,
    least_net_usd: float = 0,
) -> ae.EvidenceBundle:
    """Tasks that cost $0.10 each. The first are acceptable, and the first `incidents` cost the whole ceiling."""
    outcomes = [
        ae.Outcome(f"t{n}", n < acceptable, VALUE_USD, 0, 0, ceiling_usd * (n < incidents), judge(n, n < acceptable))
        for n in range(tasks)
    ]
    sampling = ae.Sampling(seed=0, confidence=0.95, max_outcome_cost_usd=ceiling_usd, max_business_value_usd=VALUE_USD)
    return ae.make_evidence_bundle(
        events=[ae.TraceEvent(row.task_id, row.task_id, "model", direct_cost_usd=0.1) for row in outcomes],
        outcomes=outcomes,
        rates={},
        baseline=ae.Baseline(
            name="none", cost_per_attempt_usd=0, acceptable_rate=0, value_per_acceptable_outcome_usd=0
        ),
        policy=ae.Policy(
            human_hourly_cost_usd=60,
            min_acceptable_rate=MINIMUM_RATE,
            max_cost_per_acceptable_outcome_usd=10_000,
            max_p95_task_cost_usd=1000,
            max_trace_cost_per_task_usd=1,
            max_calls_per_task=1,
            min_expected_net_value_per_attempt_usd=least_net_usd,
            sampling=sampling,
        ),
    )


def helpdesk(
    tasks: int, acceptable: int, *, pending: int = 0, handed_over: int = 0, least_net_usd: float = 0
) -> ae.EvidenceBundle:
    """After the acceptable tasks come the pending ones, and then those that a person finished in 12 minutes."""
    plain = synthetic(tasks, acceptable, ceiling_usd=12, least_net_usd=least_net_usd)
    failed = [row for row in plain.outcomes if not row.acceptable]
    outcomes = {row.task_id: row for row in plain.outcomes}
    outcomes |= {row.task_id: replace(row, disposition="pending") for row in failed[:pending]}
    outcomes |= {
        row.task_id: replace(row, disposition="handed_over", human_minutes=12) for row in failed[pending:][:handed_over]
    }
    return ae.make_evidence_bundle(
        events=plain.events, outcomes=outcomes.values(), rates={}, baseline=plain.baseline, policy=plain.policy
    )


def scenarios(tasks: int) -> list[Scenario]:
    """The hardest cases: the truth is just on one side of a limit, or the danger is rare, or the judge misleads."""
    enough = least_passing_count(MINIMUM_RATE, tasks)
    rare = synthetic(tasks, tasks, incidents=tasks // 100, ceiling_usd=500, least_net_usd=4.91)  # the truth is $4.90
    hides_failures = synthetic(tasks, enough - 1, judge=lambda number, label: label or number % 2 == 0)
    often_wrong = synthetic(tasks, round(0.62 * tasks), judge=lambda number, label: label or number % 10 != 0)
    # A task nets $9.90, a handover loses $2.10, and a pending task loses $0.10 at worst.
    handovers = helpdesk(tasks, tasks * 9 // 10, handed_over=tasks // 10, least_net_usd=8.71)
    both = helpdesk(tasks, tasks * 7 // 8, pending=tasks // 40, handed_over=tasks // 10, least_net_usd=8.46)
    return [
        Scenario("One task short of the minimum rate", synthetic(tasks, enough - 1), 5),
        Scenario("Exactly at the minimum rate", synthetic(tasks, enough), 5),
        Scenario("1% of tasks lose $500, and net value is 1 cent short", rare, 5),
        Scenario("One task short, and the judge accepts half of the failures", hides_failures, 5),
        Scenario("62% acceptable, and the judge accepts 96%", often_wrong, 1),
        Scenario("One task short, and 5% are pending", helpdesk(tasks, enough - 1, pending=tasks // 20), 5),
        Scenario(
            "At the minimum only if all 5% pending close well",
            helpdesk(tasks, enough - tasks // 20, pending=tasks // 20),
            5,
        ),
        Scenario("10% are handed over, and net value is 1 cent short", handovers, 5),
        Scenario("The same, and 2.5% are pending", both, 5),
    ]


def wrong_share(runs: Sequence[Run], truth: object) -> float:
    """The share of runs that ended otherwise than the census."""
    return sum(run.result != truth for run in runs) / len(runs)


def _lines(orders: int) -> Iterator[str]:
    for tasks in (250, 20_000):
        for rate in (0.96, 0.92, 0.89, 0.75, 0.5):
            runs = list(map(partial(one_gate, tasks, round(rate * tasks)), range(orders // 4)))
            yield f"One gate, {rate:.0%} of {tasks:,} tasks: a median of {median(run.labels for run in runs):g} labels"
    enough = least_passing_count(MINIMUM_RATE, 250)
    for acceptable in (enough - 1, enough):
        runs = list(map(partial(one_gate, 250, acceptable), range(orders)))
        yield f"One gate, {acceptable} of 250 tasks: wrong in {wrong_share(runs, acceptable == enough):.1%}"
    for scenario in scenarios(400):
        census = ae.evaluate_bundle(scenario.bundle)
        runs = list(map(partial(whole_decision, census, scenario.look_every), range(orders)))
        ends = ", ".join(
            f"{result} {count / orders:.1%}" for result, count in Counter(run.result for run in runs).items()
        )
        yield f"{scenario.name}: the census gives {census.decision}; {ends}; a median of {median(run.labels for run in runs):g} labels"


if __name__ == "__main__":
    for line in _lines(int(sys.argv[1]) if sys.argv[1:] else 1000):
        print(line, flush=True)
