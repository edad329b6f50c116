"""Read each trial, and each trajectory outside a trial, as one run. What is there twice counts once."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from zlib import crc32

from msgspec import Struct

from ae_adapters.families.attempts.parts import value_digest
from ae_adapters.families.sessions.scanning import Wanted
from ae_adapters.families.sessions.threads import time_of
from ae_adapters.io.files import read_head
from ae_adapters.io.folders import File, files_under
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.attributes import MAIN, SUBAGENT
from ae_adapters.reading.export_file import ExportFile
from ae_adapters.reading.finding import files_at
from ae_adapters.reading.notes import Fate, Kind, Note
from ae_adapters.reading.task_ids import id_digest
from ae_adapters.reading.tasks import Request
from ae_adapters.sources.harbor.records import Folder, Job, Phase, Role, TrialResult, load, role_of, stored
from ae_adapters.sources.harbor.spend import Item, Spend, Tally, name_of
from ae_adapters.sources.harbor.walking import Lost, Root, Visit, Walk
from ae_kernel import Problem, TraceEvent
from ae_kernel.errors import Gather
from ae_kernel.phrases import printable, quoted

_NO_MODEL = ("oracle", "nop")
"""Harbor's own agents that run a task's solution, or nothing."""
_SHA256 = re.compile(r"[0-9a-f]{64}")
_NO_TIME = datetime.min.replace(tzinfo=UTC)
_UNFINISHED = Kind(
    code="unfinished-trial",
    fate=Fate.DOUBT,
    noun="trial without a result that can be read",
    plural="trials without a result that can be read",
    meaning="only the steps that it has written count",
    fix="Let the job finish, or complete it with `harbor job resume`.",
)
_ABSENT_TRIAL = Kind(
    code="absent-trial",
    fate=Fate.DOUBT,
    noun="trial that the job lists and the folder lacks",
    plural="trials that the job lists and the folder lacks",
    meaning="they may be the ones that failed or cost most",
    fix="Give the job's folder with all its trials.",
)
_DELETED_TRY = Kind(
    code="deleted-try",
    fate=Fate.DOUBT,
    noun="attempt that Harbor retried",
    plural="attempts that Harbor retried",
    meaning="it deleted the earlier files, so their spend is missing",
    fix="Run the job with --max-retries 0.",
)
_REGRADED = Kind(
    code="regraded",
    fate=Fate.HARMLESS,
    noun="trial that was graded again",
    plural="trials that were graded again",
    meaning="the later grading takes its place",
)


class Run(Struct, kw_only=True):
    """A trial, or a trajectory with those that it leads to."""

    name: str
    where: str
    below: str = ""
    """Its path from the folder that the user gave. It tells namesakes apart."""
    path: str = ""
    """That of a trial's record, from the same folder."""
    spends: list[Spend] = []
    roots: list[Root] = []
    folder: str = ""
    """The real path of a trial's folder."""
    result: TrialResult | None = None
    problems: list[Problem] = []
    """Why a trial's result cannot be read."""

    @property
    def job(self) -> str:
        """The name of the folder that a trial lies in."""
        return printable(Path(self.folder).parent.name)

    @property
    def started_at(self) -> datetime:
        """When a trial began, or the earliest time if that is unknown."""
        return time_of(self.result and self.result.started_at) or _NO_TIME

    @property
    def notes(self) -> list[Note]:
        """Those of all its spends."""
        return [note for spend in self.spends for note in spend.notes]


class Piece(Struct):
    """What one of Harbor's files stands for. A trajectory is read later, since another may lead to it."""

    role: Role
    trial: Run | None = None


class Runs(Struct):
    """The runs under some paths."""

    runs: list[Run]
    notes: list[Note]
    has_repeats: bool
    """Whether a job was set to make several attempts at each task."""


def scan(export: ExportFile, request: Request) -> Piece:
    """A record of a trial stands for its folder."""
    role = role_of(export.head) or "trajectory"
    if role != "trial":
        return Piece(role)
    path = export.file.path.absolute().parent
    folder = Folder(path, printable(path.resolve().name))
    trial = _trial(folder, request.options, Wanted.of(request))
    trial.below = export.file.below.rpartition("/")[0] or folder.name
    trial.path = export.file.below
    return Piece(role, trial)


def companions(pieces: Sequence[tuple[File, Piece]], options: ReadOptions) -> Iterator[File]:
    """A record of a job stands for its folder too."""
    for file, piece in pieces:
        if piece.role == "job" and file.given:
            yield from filter(_is_own, files_at(file.path.absolute().parent))


def runs_of(pieces: Sequence[tuple[File, Piece]], request: Request) -> Runs:
    """The trials, and then the other trajectories. Raises `EvidenceError`."""
    options = request.options
    found = list({piece.trial.folder: piece.trial for _, piece in pieces if piece.trial}.values())
    trials, notes = _each_once(found)
    held = Counter(Path(trial.folder).parent for trial in found)
    whole = {file.path.resolve().parent for file, piece in pieces if piece.role == "job"}
    jobs = {folder: _job(folder, options) for folder in sorted(held.keys() | whole)}
    for folder, job in jobs.items():
        if folder in whole and not options.under_way and held[folder] < (job.n_total_trials or 0):
            notes.append(_ABSENT_TRIAL.at(_job_name(folder), count=int(job.n_total_trials or 0) - held[folder]))
        if job.stats and job.stats.n_retries:
            notes.append(_DELETED_TRY.at(_job_name(folder), count=int(job.stats.n_retries)))
    trajectories = [each for file, piece in pieces if piece.role == "trajectory" for each in _with_neighbours(file)]
    loose = _loose(trajectories, found, options, Wanted.of(request)) if trajectories else []
    return Runs([*trials, *loose], notes, any((job.n_attempts or 1) > 1 for job in jobs.values()))


def input_digest(result: TrialResult) -> str:
    """Harbor's checksum of the task's files, which all trials of one task share."""
    checksum = result.task_checksum
    if not checksum:
        return id_digest(name_of(result.task_name))
    return checksum if _SHA256.fullmatch(checksum) else value_digest(checksum)


def _is_own(file: File) -> bool:
    return role_of(read_head(file.path)) is not None


def _with_neighbours(file: File) -> Iterator[File]:
    """The walk shows one file of an agent's folder of logs, which may hold other trajectories."""
    yield file
    if not file.given and file.path.match("agent/trajectory.json*"):
        for each in filter(_is_own, files_under(file.path.parent, takes=lambda name: ".json" in name)):
            yield each._replace(below=str(PurePosixPath(file.below).parent / each.name))


def _trial(folder: Folder, options: ReadOptions, wanted: Wanted) -> Run:
    gather, walk = Gather(), Walk(options)
    record = stored(folder.path / "result.json")
    result = gather(load, record, f"{folder.name}/{record.name}", TrialResult, options) if record else None
    name = name_of(result.trial_name if result else folder.path.resolve().name)
    run = Run(
        name=name, where=folder.name, folder=os.path.realpath(folder.path), result=result, problems=gather.problems
    )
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
        tally.take(walk.from_roots(roots))
        run.roots += roots
        run.spends.append(tally.settled(logs.name.removesuffix("/agent"), phase.agent_result))
    if result is None:
        where = next((f"{each.where} {each.problem}" for each in run.problems), folder.name)
        run.spends[0].notes.append(_UNFINISHED.at(where))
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


def _roots_in(logs: Folder) -> list[Root]:
    """The main trajectory comes first. One that it does not lead to was written by a run that broke off."""
    if not os.path.isdir(logs.path):  # noqa: PTH112 (the method raises for a name that is too long)
        return []
    files = files_under(logs.path, f"{logs.name}/", lambda name: name.startswith("trajectory."), lambda name: False)
    main = stored(logs.path / "trajectory.json")
    roots = [file for file in files if file.path == main or role_of(read_head(file.path)) == "trajectory"]
    roots.sort(key=lambda file: file.path != main)
    return [
        Root(str(file.path), file.name, MAIN if file.path == main or ".cont-" in file.path.name else SUBAGENT)
        for file in roots
    ]


def _why_free(result: TrialResult, phase: Phase) -> str:
    totals = phase.agent_result
    if totals and (totals.tokens or totals.cost_usd):
        return ""
    if result.agent_info.name in _NO_MODEL:
        return "agent uses no model"
    has_begun = totals or phase.agent_execution or phase.verifier_result
    return "agent never ran" if result.error and not has_begun else ""


def _each_once(trials: list[Run]) -> tuple[list[Run], list[Note]]:
    """The fullest copy of each trial. A regrade repeats the spend of its source, and takes its place."""
    finished = {run.name for run in trials if run.result}
    copies = sorted((run for run in trials if run.result or run.name not in finished), key=_usage_held)
    distinct = {(run.name, run.result and run.result.id): run for run in copies}.values()
    names = {run.result.id: run.name for run in distinct if run.result and run.result.id}
    origins: dict[str, str] = {}
    kept: dict[tuple[str, str | None], Run] = {}
    replaced = []
    for run in sorted(distinct, key=lambda run: (run.started_at, run.name, run.below)):
        source = run.result and run.result.config.source_trial
        if source:
            name = names.get(source.trial_id or "") or PurePosixPath(source.path or source.trial_id or run.name).name
            origins[run.name] = origins.get(name, name)
            earlier = [key for key, other in kept.items() if origins.get(other.name, other.name) == origins[run.name]]
            replaced += [kept.pop(key).name for key in earlier]
        kept[run.name, run.result.id if run.result else None] = run
    return list(kept.values()), [_REGRADED.at(detail=name) for name in replaced]


def _usage_held(run: Run) -> int:
    return sum(item.event.event_type != "gap" for spend in run.spends for item in spend.items)


def _job(folder: Path, options: ReadOptions) -> Job:
    job, config = (_job_record(folder / name, options) for name in ("result.json", "config.json"))
    job.n_attempts = config.n_attempts
    return job


def _job_name(folder: Path) -> str:
    return f"job {quoted(printable(folder.name))}"


def _job_record(path: Path, options: ReadOptions) -> Job:
    file = stored(path)
    return (Gather()(load, file, file.name, Job, options) if file else None) or Job()


def _loose(files: list[File], trials: list[Run], options: ReadOptions, wanted: Wanted) -> list[Run]:
    """A file that a trial or another file leads to is no run of its own. Of two copies, the longer is read first."""
    walks = [_walked(trial.roots, options) for trial in trials]
    marks = {mark for walk in walks for mark in walk.marks}
    led_to = {real_path for walk in walks for real_path in walk.opened}
    by_path = {os.path.realpath(file.path): file for file in reversed(files)}
    for real_path, file in reversed(by_path.items()) if len(by_path) > 1 else ():
        if real_path not in led_to:
            led_to |= _walked([Root(real_path, file.name)], options).opened - {real_path}
    runs = []
    for file in sorted((by_path[path] for path in by_path.keys() - led_to), key=lambda file: (-file.size, file.below)):
        walk, tally, roots = Walk(options, marks), Tally(wanted), [Root(str(file.path), file.name)]
        visits = list(walk.from_roots(roots))
        _refuse_unreadable(file, visits)
        tally.take(visits)
        marks |= walk.marks
        if tally.has_steps or not walk.marks:
            spends = [tally.settled(file.name, None)]
            runs.append(
                Run(name=_loose_name(file, visits), where=file.name, below=file.below, spends=spends, roots=roots)
            )
    return sorted(runs, key=lambda run: run.below)


def _walked(roots: list[Root], options: ReadOptions) -> Walk:
    walk = Walk(options)
    for _ in walk.from_roots(roots):
        pass
    return walk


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
