"""Measure how often the bootstrap's bound on a saving is above the true saving, on real and skewed costs.

    python benchmarks/bootstrap_misses.py REFERENCE.json CANDIDATE.json...

Each file is a SWE-bench run, as in examples/swebench. Its tasks stand for the whole workload, and each simulated study
draws as many from them.
"""

import json
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np

from ae_frontier.stats.bootstrap import reduction_lower_bounds

STUDIES = 1000
RESAMPLES = 1000
ALPHA = Fraction(1, 40)


def main(files: list[Path]) -> None:
    """Print each candidate's share of misses."""
    runs = [json.loads(file.read_bytes()) for file in files]
    costs = np.array([[run[task]["cost"] for task in sorted(runs[0])] for run in runs])
    true_savings = 1 - costs[1:].sum(axis=1) / costs[0].sum()
    generator = np.random.default_rng(1)
    misses = np.zeros(len(true_savings))
    for seed in range(STUDIES):
        reference, *candidates = generator.choice(costs, costs.shape[1], axis=1).tolist()
        bounds = reduction_lower_bounds(reference, candidates, ALPHA, RESAMPLES, seed)
        misses += np.array(bounds) > true_savings
    for file, count in zip(files[1:], misses, strict=True):
        print(f"{file.stem}: {count / STUDIES:.1%}")


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
