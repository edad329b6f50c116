"""Measure the study from a sample: the labels that it takes, how often it adopts wrongly, and its time.

All data is synthetic. Usage: sampled_switch.py [errors] [time]
"""

import csv
import random
import sys
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

import agent_economics as ae
from ae_frontier.deciding.sample_rules import Label, Pairs, Rule, governing
from ae_frontier.planning.plan import Tolerances, adjusted_alpha
from ae_frontier.stats.sequential import Draws

LIMIT, BOTH_FAIL = 0.05, 0.06
BREAKAGE, NET = Tolerances(max_breakage_rate=LIMIT), Tolerances(max_net_loss_rate=LIMIT)
STUDIES_FOR_A_MEDIAN, STUDIES_FOR_AN_ERROR, MOST_PAIRS = 400, 1000, 2000
TASKS, LABELS = 100_000, 200


class Truth(NamedTuple):
    """How a candidate really does, and the rule that judges it."""

    rule: Tolerances
    harmful: float
    helpful: float
    both_fail: float = BOTH_FAIL
    pending: float = 0.0
    candidates: int = 1

    def __str__(self) -> str:
        extras = f", {self.pending:.1%} pending" * bool(self.pending) + f", {self.candidates} candidates" * (
            self.candidates > 1
        )
        return f"{self.rule.rule}: {self.harmful:.1%} harmful, {self.helpful:.1%} helpful{extras}"


MEDIANS = (
    *(Truth(BREAKAGE, share, share) for share in (0, 0.01, 0.02)),
    Truth(BREAKAGE, 0.2, 0.02),
    Truth(NET, 0.01, 0.01),
    Truth(NET, 0.058, 0.056, 0.2),
)
AT_THE_LIMIT = (
    Truth(BREAKAGE, LIMIT, 0.01),
    Truth(BREAKAGE, LIMIT, 0.01, pending=0.005),
    Truth(BREAKAGE, LIMIT, 0.01, candidates=3),
    Truth(NET, LIMIT + 0.01, 0.01),
    Truth(NET, LIMIT + 0.01, 0.01, pending=0.005),
    Truth(NET, LIMIT + 0.01, 0.01, candidates=3),
)


def pairs_of(truth: Truth, chance: random.Random) -> Iterator[tuple[Label, Label]]:
    """The reference's and the candidate's label of each task."""
    kinds = [(True, False), (False, True), (False, False), (True, True)]
    shares = [truth.harmful, truth.helpful, truth.both_fail]

    def as_known(label: bool) -> Label:
        return "pending" if chance.random() < truth.pending else label

    for before, after in chance.choices(kinds, [*shares, 1 - sum(shares)], k=MOST_PAIRS):
        yield as_known(before), as_known(after)


def ending(truth: Truth, chance: random.Random) -> tuple[bool, int]:
    """Whether a user who looks after every pair sees the rule pass, and after how many labels the study ends."""
    alpha = float(adjusted_alpha(0.95, truth.candidates))
    ((rule, _),) = governing(Pairs([], {}, {}), truth.rule, alpha)
    labels = 0
    for before, after in pairs_of(truth, chance):
        rule, passes, is_lost = after_a_pair(truth.rule, rule.within, rule.beyond, alpha, before, after)
        labels += 1 + (rule.needs_both or after is not True)
        if passes or is_lost:
            return passes, labels
    return False, labels


@lru_cache(maxsize=1 << 20)
def after_a_pair(
    tolerances: Tolerances, within: Draws, beyond: Draws, alpha: float, before: Label, after: Label
) -> tuple[Rule, bool, bool]:
    """The product's rule with one more pair's draws, whether it has passed, and whether it is lost."""
    ((one, _),) = governing(Pairs(["task"], {"task": before}, {"task": after}), tolerances, alpha)
    rule = one._replace(within=added(within, one.within), beyond=added(beyond, one.beyond))
    return rule, rule.is_within(LIMIT), rule.is_beyond(LIMIT)


def added(draws: Draws, more: Draws) -> Draws:
    """Both together."""
    return draws[0] + more[0], draws[1] + more[1], draws[2] + more[2]


def errors() -> None:
    """Print the median labels, and how often a candidate at the limit is adopted."""
    chance = random.Random(1)
    for truth in MEDIANS:
        labels = median(ending(truth, chance)[1] for _ in range(STUDIES_FOR_A_MEDIAN))
        print(f"{truth}: a median of {labels:.0f} labels", flush=True)
    for truth in AT_THE_LIMIT:
        studies = ([ending(truth, chance)[0] for _ in range(truth.candidates)] for _ in range(STUDIES_FOR_AN_ERROR))
        print(f"{truth}: wrongly adopted {sum(map(any, studies)) / STUDIES_FOR_AN_ERROR:.1%}", flush=True)


def write_run(folder: Path, cost_usd: float, labels: int, **settings: object) -> None:
    """An evidence folder in which the first rows are labelled as acceptable."""
    chance = random.Random(cost_usd)
    calls = [
        {
            "task_id": f"t{n}",
            "event_id": f"e{n}",
            "event_type": "model",
            "model": "m",
            "direct_cost_usd": cost_usd * (1 + chance.random()),
        }
        for n in range(TASKS)
    ]
    ae.init(calls, out=folder, **settings)  # type: ignore[arg-type]
    with (folder / "outcomes.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [row | {"acceptable": "yes" * (n < labels)} for n, row in enumerate(csv.DictReader(file))]
    with (folder / "outcomes.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def time() -> None:
    """Print the time of `frontier` from a sample, as a ratio to that with every label."""
    answers = {"hourly_cost_usd": 30, "minutes_by_hand": 12, "review_minutes": 0, "min_acceptable_rate": 0.8}
    with TemporaryDirectory() as scratch:
        for name, labels in (("sample", LABELS), ("all", TASKS)):
            old, new = Path(scratch, f"{name}-runs/old"), Path(scratch, f"{name}-runs/new")
            write_run(old, 0.5, 0 if labels < TASKS else TASKS, sample=labels < TASKS, **answers)
            write_run(new, 0.1, labels, like=old)
            terms = {"max_breakage_rate": LIMIT, "min_cost_reduction_rate": 0.25, "bootstrap_samples": 800}
            ae.plan([old, new], reference="old", out=Path(scratch, name), **terms)  # type: ignore[arg-type]
        ratios = [seconds(Path(scratch, "sample")) / seconds(Path(scratch, "all")) for _ in range(5)]
    print(f"A sample takes {median(ratios):.2f} times as long, with the fewest resamples.")


def seconds(study: Path) -> float:
    """How long the study takes to be adopted."""
    start = perf_counter()
    assert ae.frontier(study).decision == "ADOPT"
    return perf_counter() - start


if __name__ == "__main__":
    for part in sys.argv[1:] or ("errors", "time"):
        {"errors": errors, "time": time}[part]()
