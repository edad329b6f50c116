"""Read each trial, and each trajectory outside a trial, as one run. What is there twice counts once."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from zlib import crc32

from msgspec import Struct

from ae_adapters.families.attempts.inputs import value_digest
from ae_adapters.families.sessions.records import time_of
from ae_adapters.families.sessions.scanning import Wanted
from ae_adapters.io.files import read_head
from ae_adapters.io.folders import File, files_under
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.progress import Progress, no_progress
from ae_adapters.reading.attributes import MAIN, SUBAGENT
from ae_adapters.sources.harbor.files import Folder, find, load, role_of, stored
from ae_adapters.sources.harbor.records import Job, Phase, TrialResult
from ae_adapters.sources.harbor.spend import Item, Spend, Tally, name_of
from ae_adapters.sources.harbor.walking import Lost, Mark, Visit, Walk
from ae_adapters.store.studies.task_manifest import id_digest
from ae_kernel import EvidenceError, Problem, TraceEvent
from ae_kernel.errors import Gather
from ae_kernel.phrases import counted, listed, printable

_NO_MODEL = ("oracle", "nop")
"""Harbor's own agents that run a task's solution, or nothing."""
_SHA256 = re.compile(r"[0-9a-f]{64}")
_NO_TIME = datetime.min.replace(tzinfo=UTC)
_UNFINISHED = "A trial has no result that can be read, so only the steps that it has written count"


class Run(Struct, kw_only=True):
    """A trial, or a trajectory with those that it leads to."""

    name: str
    where: str
    spends: list[Spend] = []
    roots: list[tuple[File, str]] = []
    """The trajectories to start from, each with its agent."""
    folder: Path | None = None
    """A trial's folder."""
    result: TrialResult | None = None
    problems: Sequence[Problem] = ()
    """Why a trial's result cannot be read."""

    @property
    def job(self) -> str:
        """The name of the folder that a trial lies in."""
        return printable(self.folder.resolve().parent.name) if self.folder else ""

    @property
    def started_at(self) -> datetime:
        """When a trial began, or the earliest time if that is unknown."""
        return time_of(self.result and self.result.started_at) or _NO_TIME


class Runs(Struct):
    """The runs under some paths."""

    runs: list[Run]
    warnings: list[str]
    has_repeats: bool
    """Whether a job was set to make several attempts at each task."""


def read_runs(paths: Sequence[Path], options: ReadOptions, wanted: Wanted, progress: Progress = no_progress) -> Runs:
    """The trials, and then the other trajectories. Raises `EvidenceError` if there are none."""
    found = find(paths)
    if not found.trials and not found.trajectories:
        where = ", ".join(printable(path.name or ".") for path in paths[:3])
        fix = "Give a job's folder with the folders of its trials, or a trajectory.json."
        raise EvidenceError(code="nothing-to-read", where=where, problem="holds no Harbor trial or trajectory", fix=fix)
    trials, marks, opened = [], set[Mark](), set[str]()
    for done, folder in enumerate(found.trials.values(), 1):
        walk = Walk(options)
        trials.append(_trial(folder, walk, options, wanted))
        if found.trajectories:
            marks |= walk.marks
            opened |= walk.opened
        progress(done, len(found.trials))
    loose = [file for real_path, file in found.trajectories.items() if real_path not in opened]
    trials, warnings = _each_once(trials)
    jobs = _jobs(paths, list(found.trials.values()), options)
    warnings += [warning for name, job, held in jobs for warning in _job_warnings(name, job, held)]
    has_repeats = any((job.n_attempts or 1) > 1 for _, job, _ in jobs)
    return Runs([*trials, *_loose(loose, marks, options, wanted)], warnings, has_repeats)


def doubt_sentences(runs: Sequence[Run]) -> Iterator[str]:
    """One warning for each doubt, with its first places."""
    places: dict[str, list[str]] = {}
    for spend in (spend for run in runs for spend in run.spends):
        for sentence, where in spend.doubts.items():
            places.setdefault(sentence, []).append(where)
    for sentence, found in sorted(places.items()):
        yield f"{sentence} ({counted(len(found), 'run')}: {'; '.join(found[:3])}{'; ...' * (len(found) > 3)})."


def input_digest(result: TrialResult) -> str:
    """Harbor's checksum of the task's files, which all trials of one task share."""
    checksum = result.task_checksum
    if not checksum:
        return id_digest(name_of(result.task_name))
    return checksum if _SHA256.fullmatch(checksum) else value_digest(checksum)


def _trial(folder: Folder, walk: Walk, options: ReadOptions, wanted: Wanted) -> Run:
    gather = Gather()
    record = stored(folder.path / "result.json")
    result = gather(load, record, f"{folder.name}/{record.name}", TrialResult, options) if record else None
    name = name_of(result.trial_name if result else folder.path.resolve().name)
    run = Run(name=name, where=folder.name, folder=folder.path, result=result, problems=gather.problems)
    for phase, logs in _phases(folder, result):
        roots = _roots_in(logs)
        start = time_of(phase.agent_execution and phase.agent_execution.started_at)
        start = start or time_of(result and result.started_at)
        if result and not roots and (reason := _why_free(result, phase)):
            status = "error" if result.error else "ok"
            event = TraceEvent("", "", "trial", start, reason, "", 0, 0, 0.0, status, calls=0)
            run.spends.append(Spend([Item(event, MAIN, folder.name)]))
            continue
        tally = Tally(wanted, result.model if result else "", start)
        for file, agent in roots:
            tally.take(walk.through(file.path, file.name, agent))
        run.roots += roots
        run.spends.append(tally.settled(logs.name.removesuffix("/agent"), phase.agent_result))
    if result is None:
        run.spends[0].doubts[_UNFINISHED] = next(
            (f"{each.where}: {each.problem}" for each in run.problems), folder.name
        )
    return run


def _phases(folder: Folder, result: TrialResult | None) -> list[tuple[Phase, Folder]]:
    """Each run of the agent, with the folder of its logs."""
    if result is None:
        steps = [Phase(step_name=logs.parent.name) for logs in sorted(folder.path.glob("steps/*/agent"))]
        phases = [*steps, Phase()] if not steps or _roots_in(Folder(folder.path / "agent", "")) else steps
    else:
        phases = result.step_results if result.step_results and result.agent_result is None else [result]
    places = [f"steps/{PurePosixPath(phase.step_name).name}/agent" if phase.step_name else "agent" for phase in phases]
    return [
        (phase, Folder(folder.path / place, printable(f"{folder.name}/{place}")))
        for phase, place in zip(phases, places, strict=True)
    ]


def _roots_in(logs: Folder) -> list[tuple[File, str]]:
    """The main trajectory comes first. One that it does not lead to was written by a run that broke off."""
    if not os.path.isdir(logs.path):  # noqa: PTH112 (the method raises for a name that is too long)
        return []
    files = files_under(logs.path, f"{logs.name}/", lambda name: name.startswith("trajectory."), lambda name: False)
    main = stored(logs.path / "trajectory.json")
    roots = [file for file in files if file.path == main or role_of(read_head(file.path)) == "trajectory"]
    roots.sort(key=lambda file: file.path != main)
    return [(file, MAIN if file.path == main or ".cont-" in file.path.name else SUBAGENT) for file in roots]


def _why_free(result: TrialResult, phase: Phase) -> str:
    totals = phase.agent_result
    if totals and (totals.tokens or totals.cost_usd):
        return ""
    if result.agent_info.name in _NO_MODEL:
        return "agent uses no model"
    has_begun = totals or phase.agent_execution or phase.verifier_result
    return "agent never ran" if result.error and not has_begun else ""


def _each_once(trials: list[Run]) -> tuple[list[Run], list[str]]:
    """The fullest copy of each trial. A regrade repeats the spend of its source, and takes its place."""
    finished = {run.name for run in trials if run.result}
    copies = sorted((run for run in trials if run.result or run.name not in finished), key=_usage_held)
    distinct = {(run.name, run.result and run.result.id): run for run in copies}.values()
    names = {run.result.id: run.name for run in distinct if run.result and run.result.id}
    origins: dict[str, str] = {}
    kept: dict[tuple[str, str | None], Run] = {}
    replaced = []
    for run in sorted(distinct, key=lambda run: (run.started_at, run.name, run.where)):
        source = run.result and run.result.config.source_trial
        if source:
            name = names.get(source.trial_id or "") or PurePosixPath(source.path or source.trial_id or run.name).name
            origins[run.name] = origins.get(name, name)
            earlier = [key for key, other in kept.items() if origins.get(other.name, other.name) == origins[run.name]]
            replaced += [kept.pop(key).name for key in earlier]
        kept[run.name, run.result.id if run.result else None] = run
    warnings = [f"A later grading of the same run takes the place of {listed(replaced)}."] if replaced else []
    return list(kept.values()), warnings


def _usage_held(run: Run) -> int:
    return sum(item.event.event_type != "gap" for spend in run.spends for item in spend.items)


def _jobs(paths: Sequence[Path], trials: list[Folder], options: ReadOptions) -> list[tuple[str, Job, int | None]]:
    """Each job's record, and the number of its trials that were found, unless single trials were asked for."""
    given = {path.resolve() if path.is_dir() else path.resolve().parent for path in paths}
    folders = [trial.path.resolve() for trial in trials]
    in_part = {folder.parent for folder in folders if folder in given} - given
    jobs = []
    for folder, held in sorted(Counter(folder.parent for folder in folders).items()):
        job, config = (_job_record(folder / name, options) for name in ("result.json", "config.json"))
        job.n_attempts = config.n_attempts
        jobs.append((printable(folder.name), job, None if folder in in_part else held))
    return jobs


def _job_record(path: Path, options: ReadOptions) -> Job:
    file = stored(path)
    return (Gather()(load, file, file.name, Job, options) if file else None) or Job()


def _job_warnings(name: str, job: Job, held: int | None) -> Iterator[str]:
    if held is not None and held < (job.n_total_trials or 0):
        yield f"{name}: the job has {job.n_total_trials:,.0f} trials, and the folder holds {held:,}. Only those count."
    if job.stats and job.stats.n_retries:
        retries = counted(int(job.stats.n_retries), "attempt")
        yield f"{name}: Harbor retried {retries} and deleted the earlier files, so the true cost may be higher."


def _loose(files: list[File], marks: set[Mark], options: ReadOptions, wanted: Wanted) -> list[Run]:
    """A file that another leads to is no run of its own. Of two copies, the longer is read first."""
    led_to: set[str] = set()
    for file in files if len(files) > 1 else ():
        if (real_path := os.path.realpath(file.path)) not in led_to:
            walk = Walk(options)
            for _ in walk.through(file.path, file.name):
                pass
            led_to |= walk.opened - {real_path}
    runs = []
    for file in sorted(files, key=lambda file: (-file.size, file.name)):
        if os.path.realpath(file.path) in led_to:
            continue
        walk, tally = Walk(options, marks), Tally(wanted)
        visits = list(walk.through(file.path, file.name))
        _refuse_unreadable(file, visits)
        tally.take(visits)
        marks |= walk.marks
        if tally.has_steps or not walk.marks:
            spend = tally.settled(file.name, None)
            runs.append(Run(name=_loose_name(file, visits), where=file.name, spends=[spend], roots=[(file, MAIN)]))
    return sorted(runs, key=lambda run: run.where)


def _refuse_unreadable(file: File, visits: list[Visit | Lost]) -> None:
    """What the user named is refused with the cause. In a folder, it is a gap."""
    if file.given and visits and isinstance(visits[0], Lost) and visits[0].error:
        raise visits[0].error


def _loose_name(file: File, visits: list[Visit | Lost]) -> str:
    """Many files have the same name, so a digest of how the run began follows it."""
    path = file.path.absolute()
    stem = path.name.partition(".json")[0]
    if stem == "trajectory":
        stem = next((folder.name for folder in path.parents if folder.name != "agent"), "") or stem
    first = next((visit for visit in visits if isinstance(visit, Visit)), None)
    beginning = first and (first.document.trajectory.session_id, first.step.timestamp)
    return name_of(f"{stem}-{crc32(repr(beginning).encode()):08x}")
