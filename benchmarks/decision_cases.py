"""`evaluate` and `frontier`, each beside a baseline that does only a part of the job."""

from collections.abc import Iterator
from pathlib import Path

from measure import Figure, against, command, python, run
from workload import Evidence

_JSON = "import json, sys; json.load(open(sys.argv[1]))"
_CSV = "import csv, sys; list(csv.DictReader(open(sys.argv[1])))"
_BOOTSTRAP = """
import numpy, scipy.stats
reference, *candidates = numpy.random.default_rng(1).gamma(2, size=(4, 10_000))
def saving(before, after, axis):
    return 1 - after.sum(axis) / before.sum(axis)
for costs in candidates:
    scipy.stats.bootstrap((reference, costs), saving, n_resamples=5000, batch=100, paired=True, method="percentile")
"""


def startup(folder: Path) -> Iterator[Figure]:
    """100 events, beside importing argparse and msgspec."""
    path = Evidence(10).write_bundle(folder / "bundle.json")
    yield from against("100 events", command("evaluate", path), python("import argparse, msgspec"), 1.8, 2)


def bundle(folder: Path) -> Iterator[Figure]:
    """A million events, beside `json.load`."""
    path = Evidence(100_000).write_bundle(folder / "bundle.json")
    yield from against("1,000,000 events", command("evaluate", path, "--format=json"), python(_JSON, path), 0.6, 0.75)


def csv(folder: Path) -> Iterator[Figure]:
    """The same, beside listing the rows of `csv.DictReader`."""
    traces = Evidence(100_000).write_folder(folder) / "traces.csv"
    yield from against("1,000,000 events", command("evaluate", folder, "--format=json"), python(_CSV, traces), 0.8, 0.5)


def frontier(folder: Path) -> Iterator[Figure]:
    """Four arms from files to reports, beside scipy's three bootstraps."""
    yield from against("10,000 paired tasks", _study(folder, 10_000), python(_BOOTSTRAP), 0.3, 2)


def growth(folder: Path) -> Iterator[Figure]:
    """One run at the usual size, and one at ten times that. It needs about 3 GB of disk and 8 GB of memory."""
    for tasks in (100_000, 1_000_000):
        path = Evidence(tasks).write_bundle(folder / "bundle.json")
        yield from _once(
            f"{10 * tasks:,} events", command("evaluate", path, "--format=json", f"--max-input-bytes={1 << 33}")
        )
        path.unlink()
    for tasks in (10_000, 100_000):
        yield from _once(f"{tasks:,} paired tasks", _study(folder / str(tasks), tasks))


def _once(name: str, argv: list[str]) -> Iterator[Figure]:
    seconds, mebibytes = run(argv)
    yield from (Figure(f"{name}: time", seconds, "s"), Figure(f"{name}: memory", mebibytes, "MiB"))


def _study(folder: Path, tasks: int) -> list[str]:
    """Writes a study, and returns the command that decides it."""
    arms = {f"arm{seed}": Evidence(tasks, seed, steps=5, tokens=40_000 // seed) for seed in range(1, 5)}
    folder.mkdir(exist_ok=True)
    (folder / "tasks.csv").write_text(
        "task_id,rubric_version,input\n" + "".join(f"{t},1,{t}\n" for t in arms["arm1"].ids())
    )
    terms = ("--max-breakage-rate=0.05", "--min-cost-reduction-rate=0.1", "--bootstrap-samples=5000")
    run(command("plan", "--tasks", folder / "tasks.csv", "--out", folder, "--reference=arm1", *terms, "--arm", *arms))
    (folder / "arms").mkdir()
    for name, arm in arms.items():
        arm.write_bundle(folder / "arms" / f"{name}.json")
    return command("frontier", folder, "--output-dir", folder / "report")
