"""The terminal app on 100,000 tasks."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from measure import ROUNDS, Figure, children_cpu_seconds, command, run
from terminal import Terminal
from transcripts import write_projects, write_rates
from workload import Evidence

_TASKS = 100_000
_LABELS = 8
_TRANSCRIPT_MEGABYTES = 100
_ANSWERS = "--hourly-cost-usd 90 --minutes-by-hand 20 --review-minutes 2 --min-acceptable-rate 0.8"
_FIRST_SCREEN = "What to do next"
_END, _PAGE_UP, _RIGHT = "\x1b[F", "\x1b[5~", "\x1b[C"
# What is timed, the keys, and the text that shows their effect.
_BROWSING = (
    ("open Tasks", "3", "\u25bcCost"),
    ("sort by value", "s", "\u25bcValue"),
    ("sort by ID", "s", "\u25b8task-000000"),
    ("scroll to the end", _END, "\u25b8task-099999"),
    ("scroll a page", _PAGE_UP, "\u25b8task-0999"),
    ("filter, on its first letter", "/7", "40,951 of 100,000"),
)
_BREACHES = (
    ("open Checks, every task in breach", "2", "Own code"),
    ("open the tasks behind a breach", "\r", "behind gate.runtime-caps"),
    ("open Spend", "5", "By model"),
    ("decide the segments by day", "b\x1b[B\r6", "Overall"),
    ("open Label", "4", "100,000 labelled"),
    ("move in Label", _RIGHT, "task-000001  acceptable"),
    ("save a label", "n", "Saved task 2 as no"),
)


def review(folder: Path) -> Iterator[Figure]:
    """The first screen against `evaluate`, in turns on the same file, and then the time from a key to its effect."""
    bundle = Evidence(_TASKS).write_bundle(folder / "bundle.json")
    yield from _drive("bundle", bundle, _BROWSING)
    breached = Evidence(_TASKS, max_calls_per_task=1).write_folder(folder / "breached")
    yield from _drive("CSV folder", breached, _BREACHES)
    yield _processor_time("CSV folder", breached)


def labelling(folder: Path) -> Iterator[Figure]:
    """A sample of 100,000 tasks on the Label screen: from a key to the next task, to the save and to the new bounds."""
    evidence = Evidence(_TASKS, is_sample=True).write_folder(folder / "sample")
    calm, hurried = [], []
    with Terminal(evidence) as terminal:
        yield Figure("first task", terminal.seconds_until("Task 1 of"), "s")
        for label in range(2, 2 * _LABELS + 2, 2):
            next_task = terminal.press("y", f"Task {label} of")
            calm.append([next_task, terminal.seconds_until(f"Saved task {label - 1} as")])
            calm[-1].append(terminal.seconds_until(f"{label - 1} label{'s' * (label > 2)} so far"))
            terminal.press("y", f"Saved task {label} as")
            terminal.press("u", "Undone", rest_seconds=0)
            hurried.append(terminal.press("y", f"Task {label + 1} of", rest_seconds=0.1))
            terminal.seconds_until(f"{label} labels so far")
    next_task, saved, bounds = map(median, zip(*calm, strict=True))
    yield Figure("key to the next task", 1000 * next_task, "ms", 100)
    yield Figure("the same while the bounds are being updated", 1000 * median(hurried), "ms", 100)
    yield Figure("key to the label on disk", 1000 * saved, "ms")
    yield Figure("key to the new bounds", 1000 * bounds, "ms")
    yield _with_content(folder)


def _with_content(folder: Path) -> Figure:
    """A sample of a coding agent's changes, each of which is read from its transcript. Every other key is "cannot tell"."""
    projects, evidence = write_projects(folder / "projects", _TRANSCRIPT_MEGABYTES), folder / "changes"
    evidence.mkdir()
    write_rates(evidence / "rates.json")
    run(command("init", projects, "--out", evidence, "--task-unit", "change", "--sample", *_ANSWERS.split()))
    with Terminal(evidence, "--source", projects) as terminal:
        terminal.seconds_until("Task 1 of")
        seconds = [terminal.press("yo"[task % 2], f"Task {task} of", 0.05) for task in range(2, _LABELS + 2)]
    return Figure("key to the next change, with --source", 1000 * median(seconds), "ms", 100)


def _processor_time(name: str, path: Path) -> Figure:
    """The least of several runs in turns. Other work on the machine changes it far less than it does the wall time."""
    evaluated, reviewed = [], []
    for _ in range(ROUNDS):
        before = children_cpu_seconds()
        run(command("evaluate", path))
        evaluated.append(children_cpu_seconds() - before)
        with Terminal(path) as terminal:
            terminal.seconds_until(_FIRST_SCREEN)
            reviewed.append(terminal.cpu_seconds_at_exit())
    return Figure(
        f"{name}: first screen over evaluate, in processor time", min(reviewed) / min(evaluated), "times", 1.5
    )


def _drive(name: str, path: Path, steps: tuple[tuple[str, str, str], ...]) -> Iterator[Figure]:
    rounds = []
    for _ in range(ROUNDS):
        evaluated = run(command("evaluate", path))[0]
        with Terminal(path) as terminal:
            first = terminal.seconds_until(_FIRST_SCREEN)
            rounds.append([evaluated, first, first / evaluated, *(terminal.press(*step[1:]) for step in steps)])
    evaluated, first, ratio, *keys = map(median, zip(*rounds, strict=True))
    yield Figure(f"{name}: evaluate", evaluated, "s")
    yield Figure(f"{name}: first screen", first, "s")
    yield Figure(f"{name}: first screen over evaluate", ratio, "times", 1.5)
    yield from (Figure(f"{name}: {step[0]}", 1000 * seconds, "ms") for step, seconds in zip(steps, keys, strict=True))
