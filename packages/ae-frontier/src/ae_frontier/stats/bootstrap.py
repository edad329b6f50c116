"""The seeded paired bootstrap of the cost reduction.

docs/internals/statistics.md specifies it: its bits are part of the method.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from math import ceil, frexp

import numpy as np
from numpy.typing import NDArray

from ae_adapters.io.workers import shared_map, worth_sharing
from ae_kernel.numeric.rounding import rounded

_BLOCK_VALUES = 1 << 16  # drawn at a time; small enough to stay in the processor's cache
_SHARE_FROM = 20_000_000  # draws; fewer take less time than starting processes
_LONG_ROW = 1000  # tasks; from here, counting each resample alone is faster than counting a block


def reduction_lower_bounds(
    reference: Sequence[float],
    candidates: Sequence[Sequence[float]],
    alpha: Fraction,
    samples: int,
    seed: int,
    processes: int = 1,
) -> list[float | None]:
    """For each candidate, the ceil(alpha x samples)-th smallest resampled reduction; `None` for minus infinity."""
    whole, exponents = _as_whole_numbers(np.array([reference, *candidates], dtype=np.float64))
    rank = ceil(alpha * samples)
    parts = processes if worth_sharing(len(reference) * samples, _SHARE_FROM) else 1
    size = 2 * ceil(samples / (2 * parts))  # even, so that each part starts at a whole 64-bit word
    shares = [range(start, min(start + size, samples)) for start in range(0, samples, size)]
    tails = list(shared_map(partial(_tail_of, whole, exponents, rank, seed), shares, parts))
    bounds = np.sort(np.concatenate(tails), axis=0)[rank - 1]
    return [rounded(float(bound)) if np.isfinite(bound) else None for bound in bounds]


def unpaired_lower_bound(
    reference: Sequence[Sequence[float]], candidate: Sequence[Sequence[float]], alpha: Fraction, samples: int, seed: int
) -> float | None:
    """The same without pairs. An arm's cost is the sum of the means of its parts, each of which is resampled by itself."""
    means = [_resampled_means(costs, samples, seed + n) for n, costs in enumerate((*reference, *candidate))]
    before, after = np.sum(means[: len(reference)], axis=0), np.sum(means[len(reference) :], axis=0)
    with np.errstate(all="ignore"):
        bound = np.sort(np.where(before > 0, 1 - after / before, -np.inf))[ceil(alpha * samples) - 1]
    return rounded(float(bound)) if np.isfinite(bound) else None


def _resampled_means(costs: Sequence[float], samples: int, seed: int) -> NDArray[np.float64]:
    whole, exponents = _as_whole_numbers(np.array([sorted(costs)], dtype=np.float64))
    totals = np.concatenate([counts @ whole for counts in _resample_counts(len(costs), range(samples), seed)])
    means: NDArray[np.float64] = np.ldexp(totals, -exponents)[:, 0] / len(costs)
    return means


def _tail_of(
    costs: NDArray[np.float64], exponents: NDArray[np.int32], rank: int, seed: int, resamples: range
) -> NDArray[np.float64]:
    """Each candidate's `rank` smallest reductions in these resamples. `costs` has a row for each task."""
    tasks, arms = costs.shape
    held: list[NDArray[np.float64]] = []
    lowest = np.empty((0, arms - 1))
    for counts in _resample_counts(tasks, resamples, seed):
        held.append(counts @ costs)
        if len(held) * len(counts) > max(rank, 4096):  # only the tail is kept, so memory stays flat
            lowest = _lowest(lowest, held, exponents, rank)
            held = []
    return _lowest(lowest, held, exponents, rank)


def _as_whole_numbers(costs: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
    """Each arm's costs times a power of two, rounded. Totals stay within 2**53, so any order of summing is exact."""
    bits = 53 - costs.shape[1].bit_length()
    exponents = np.array([bits - frexp(largest)[1] for largest in costs.max(axis=1)], dtype=np.int32)
    return np.ascontiguousarray(np.rint(np.ldexp(costs.T, exponents))), exponents


def _resample_counts(tasks: int, resamples: range, seed: int) -> Iterator[NDArray[np.float64]]:
    """Blocks of resamples, each a row that says how often each task was drawn. The next block overwrites the last."""
    generator = np.random.PCG64(seed)  # its raw stream is stable across numpy versions
    generator.advance(resamples.start * tasks // 2)
    block = 2 * max(1, _BLOCK_VALUES // (2 * tasks))  # even, so that no half of a 64-bit word is left over
    offsets = np.arange(block, dtype=np.int64)[:, None] * tasks
    counts, drawn = np.empty((block, tasks)), np.empty(block * tasks, dtype=np.uint64)
    for start in resamples[::block]:
        rows = min(block, resamples.stop - start)
        words = generator.random_raw((rows * tasks + 1) // 2).astype("<u8", copy=False)
        scaled = np.multiply(words.view("<u4")[: rows * tasks], tasks, out=drawn[: rows * tasks], dtype=np.uint64)
        scaled >>= np.uint64(32)
        indexes = scaled.view(np.int64).reshape(rows, tasks)
        if tasks >= _LONG_ROW:
            for row in range(rows):
                counts[row] = np.bincount(indexes[row], minlength=tasks)
        else:
            indexes += offsets[:rows]
            counts[:rows] = np.bincount(indexes.ravel(), minlength=rows * tasks).reshape(rows, tasks)
        yield counts[:rows]


def _lowest(
    lowest: NDArray[np.float64], totals: list[NDArray[np.float64]], exponents: NDArray[np.int32], rank: int
) -> NDArray[np.float64]:
    """Each candidate's `rank` smallest reductions, among `lowest` and those of the resampled totals."""
    if not totals:
        return lowest
    sums = np.ldexp(np.concatenate(totals), -exponents)
    with np.errstate(all="ignore"):
        reductions = np.where(sums[:, :1] > 0, 1 - sums[:, 1:] / sums[:, :1], -np.inf)
    return np.sort(np.concatenate([lowest, reductions]), axis=0)[:rank]
