"""Measure what stopping futile arms saves, and check that it never adds a wrong adoption.

    python benchmarks/stopping.py [RUN.json...]

With SWE-bench runs, as in examples/swebench, it takes every pair whose reference resolves over 60% of the tasks.
Without them, it simulates candidates that are just too harmful.
"""

import json
import random
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import permutations
from pathlib import Path
from statistics import fmean

from ae_adapters.reading.task_ids import id_digest
from ae_frontier.deciding.futility import Schedule
from ae_frontier.deciding.pairing import Pairing
from ae_frontier.deciding.quality import harm_of
from ae_frontier.planning.write_plan import draft_plan
from ae_kernel import TaskIdentity

RULES = {"breakage": "max_breakage_rate", "net": "max_net_loss_rate"}
TOLERANCE = 0.05
LOOK_EVERY = 10
ORDERS = 10

Outcomes = Mapping[str, bool]


@cache
def study(task_ids: tuple[str, ...], rule: str, seed: int) -> tuple[Schedule, Pairing]:
    """A plan of one candidate on these tasks, at 95% confidence."""
    tasks = [TaskIdentity(task_id=task, input_digest=id_digest(task), rubric_version="1") for task in task_ids]
    terms = {"experiment_id": "simulated", "reference_arm": "reference", "min_cost_reduction_rate": 0, "seed": seed}
    plan = draft_plan(
        tasks, ["reference", "candidate"], terms | {"quality_rule": rule, RULES[rule]: TOLERANCE}, "tasks"
    )
    return Schedule(plan, Pairing(tasks)), Pairing(tasks)


def passes(reference: Outcomes, candidate: Outcomes, rule: str) -> bool:
    """Whether the finished study finds the candidate's quality within tolerance."""
    schedule, pairing = study(tuple(reference), rule, 0)
    before, after = (pairing.line_up({task: (ok, 1.0) for task, ok in arm.items()}) for arm in (reference, candidate))
    harm = harm_of(before, after, range(len(reference)))
    return not any(harm.objections(schedule.plan.tolerances, float(schedule.plan.alpha)))


def share_saved(reference: Outcomes, candidate: Outcomes, rule: str, seed: int) -> float:
    """The share of the candidate's runs that are left when it is first futile."""
    schedule, _ = study(tuple(reference), rule, seed)
    order = list(schedule.attempts)
    for done in range(LOOK_EVERY, len(order), LOOK_EVERY):
        if schedule.why_futile(reference, {task: candidate[task] for task in order[:done]}):
            return 1 - done / len(order)
    return 0.0


def wrong_adoptions(rule: str, tasks: int, studies: int) -> tuple[int, int]:
    """Of so many candidates that break just over the tolerance, those that pass without stopping, and with it."""
    chance = random.Random(1)
    reference = {f"t{number}": True for number in range(tasks)}
    candidates = [{task: chance.random() > TOLERANCE + 0.001 for task in reference} for _ in range(studies)]
    passing = [candidate for candidate in candidates if passes(reference, candidate, rule)]
    return len(passing), sum(not share_saved(reference, candidate, rule, 0) for candidate in passing)


def _savings(files: list[Path]) -> Iterator[str]:
    runs = [{task: row["resolved"] for task, row in sorted(json.loads(file.read_bytes()).items())} for file in files]
    pairs = [(reference, other) for reference, other in permutations(runs, 2) if fmean(reference.values()) > 0.6]
    for rule in RULES:
        saved: dict[bool, list[float]] = {True: [], False: []}
        for pair in pairs:
            saved[passes(*pair, rule)].append(fmean(share_saved(*pair, rule, seed) for seed in range(ORDERS)))
        stopped = sum(map(bool, saved[True]))
        yield f"{rule}: saves {fmean(saved[False]):.0%} of the runs of {len(saved[False])} failing arms"
        yield f"{rule}: stops {stopped} of {len(saved[True])} passing arms"


if __name__ == "__main__":
    if sys.argv[1:]:
        print(*_savings(list(map(Path, sys.argv[1:]))), sep="\n")
    for name in () if sys.argv[1:] else RULES:
        print(name, "wrong adoptions of 4,000, without and with stopping:", *wrong_adoptions(name, 400, 4000))
