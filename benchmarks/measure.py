"""Time the real program, each time in a new process."""

import os
import resource
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, sleep
from typing import NamedTuple

import psutil

ROUNDS = int(os.environ.get("ROUNDS", "3"))
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


class Figure(NamedTuple):
    """One measurement, and the most that it should be."""

    name: str
    value: float
    unit: str
    target: float | None = None


def command(*words: object) -> list[str]:
    """The program's command line."""
    return [sys.executable, "-m", "agent_economics", *map(str, words)]


def python(code: str, *words: object) -> list[str]:
    """The command line of a baseline, which finds `words` in `sys.argv`."""
    return [sys.executable, "-c", code, *map(str, words)]


def run(argv: Sequence[str], changed: Sequence[Path] = ()) -> tuple[float, float]:
    """Seconds, and the peak MiB of the largest process. Raises `CalledProcessError` unless it exits 0.

    The cache is empty, unless files are `changed`. The command then runs once before they are touched.
    """
    with TemporaryDirectory() as cache:
        if changed:
            subprocess.run(argv, env=ENVIRONMENT | {"XDG_CACHE_HOME": cache}, stdout=subprocess.DEVNULL, check=True)
        for path in changed:
            path.touch()
        start = perf_counter()
        child = subprocess.Popen(argv, env=ENVIRONMENT | {"XDG_CACHE_HOME": cache}, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, argv)
    return seconds, usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)


def cpu_ratio(name: str, ours: Sequence[str], baseline: Sequence[str], target: float) -> Figure:
    """The least processor time of several runs in turns, workers included. It shows differences that noise would hide."""
    pairs = [(_cpu_seconds(ours), _cpu_seconds(baseline)) for _ in range(3 * ROUNDS)]
    own, other = map(min, zip(*pairs, strict=True))
    return Figure(f"{name}: processor time over the baseline's", own / other, "times", target)


def children_cpu_seconds() -> float:
    """The processor time of all the processes that have ended so far, with their workers."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _cpu_seconds(argv: Sequence[str]) -> float:
    before = children_cpu_seconds()
    run(argv)
    return children_cpu_seconds() - before


def against(
    name: str,
    ours: Sequence[str],
    baseline: Sequence[str],
    time_target: float | None = None,
    memory_target: float | None = None,
    changed: Sequence[Path] = (),
) -> Iterator[Figure]:
    """Both commands in turns, so that a slow spell of the machine strikes both."""
    pairs = [(run(ours, changed), run(baseline)) for _ in range(ROUNDS)]
    for index, (what, unit, target) in enumerate((("time", "s", time_target), ("memory", "MiB", memory_target))):
        yield Figure(f"{name}: {what}", median(own[index] for own, _ in pairs), unit)
        yield Figure(
            f"{name}: {what} over the baseline's",
            median(own[index] / other[index] for own, other in pairs),
            "times",
            target,
        )


def tree_mebibytes(argv: Sequence[str]) -> float:
    """In MiB, sampled ten times a second. A page that processes share counts once."""
    child = psutil.Popen(argv, env=ENVIRONMENT, stdout=subprocess.DEVNULL)
    peak_bytes = 0
    while child.poll() is None:
        with suppress(psutil.Error):  # a worker may end while it is looked at
            processes = (child, *child.children(recursive=True))
            peak_bytes = max(peak_bytes, sum(process.memory_full_info().pss for process in processes))
        sleep(0.1)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, argv)
    return peak_bytes / 1024**2
