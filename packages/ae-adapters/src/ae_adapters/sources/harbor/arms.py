"""`source.harbor@1` as results: an arm is an agent with one model and one configuration."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from math import fsum
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ae_adapters.families.attempts.attempts import Attempt
from ae_adapters.families.attempts.parts import (
    ASSUME_COST,
    Cause,
    Part,
    attempt_of,
    trial_id,
    undecided_notes,
    value_digest,
)
from ae_adapters.families.sessions.threads import time_of
from ae_adapters.io.files import read_head
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.driver import scan
from ae_adapters.reading.finding import files_at
from ae_adapters.reading.notes import Fate, Kind, Note
from ae_adapters.reading.scales import refuse_other_scale, sure_verdict
from ae_adapters.reading.tasks import Request
from ae_adapters.sources.harbor.records import TrialResult, role_of, stored
from ae_adapters.sources.harbor.runs import Run, input_digest, runs_of
from ae_adapters.sources.harbor.spend import ABSENT, NO_USAGE, ONLY_TOTALS, SHORT, UNREADABLE, Spend, name_of
from ae_kernel import EvidenceError, TaskIdentity, TraceEvent
from ae_kernel.phrases import SHOWN, counted, listed, quoted

_MAIN_REWARD = "reward"
_CANCELLED = "CancelledError"
_RECORDS = ("result.json", "config.json", "lock.json", "job.log")
_FAILED = Kind(
    code="trial-error",
    fate=Fate.HARMLESS,
    noun="trial with an error",
    plural="trials with an error",
    meaning="one with a valid reward keeps it",
)
_ONE_ARM = Kind(
    code="jobs-as-one",
    fate=Fate.HARMLESS,
    noun="job",
    meaning="they have the same agent, model and settings, and count as one arm",
)
_VERSIONS = Kind(code="agent-versions", fate=Fate.HARMLESS, noun="version", meaning="the agent ran in each of them")
_CAUSES = (
    Cause(NO_USAGE, f"Have the agent report its tokens or its cost to Harbor, {ASSUME_COST}"),
    *(
        Cause(name, f"Give the trial's folder with all its files, {ASSUME_COST}")
        for name in (ABSENT, UNREADABLE, SHORT)
    ),
)


class _Trial(NamedTuple):
    run: Run
    result: TrialResult

    @property
    def task(self) -> str:
        return name_of(self.result.task_name)


def holds_results(path: Path) -> bool:
    """Whether this is a trial or a job, a record of one, or a folder with any below it. Raises `EvidenceError`."""
    files = files_at(_folder_of(path))
    return any(file.path.name.startswith(_RECORDS) and role_of(read_head(file.path)) == "trial" for file in files)


def parts_at(paths: Sequence[Path], options: ReadOptions) -> list[Part]:
    """The arms of all these jobs and trials together. Raises `EvidenceError`."""
    request = Request(options=replace(options, source="harbor", task_unit=None), detail=False)
    pieces = scan([_folder_of(path) for path in paths], request)  # other files in a job's folder are no trials
    found = runs_of(pieces["harbor"], request)
    trials = _finished([run for run in found.runs if run.folder], paths, options.under_way)
    reward = _reward_name(trials, options.evaluation)
    scores = (trial.result.rewards.get(reward) for trial in trials)
    refuse_other_scale(scores, options.threshold, f"reward {quoted(reward)}")
    arms = _by_arm(trials)
    has_repeats = found.has_repeats or any(len({trial.task for trial in own}) < len(own) for own in arms.values())
    parts = []
    for arm, own in arms.items():
        verdicts = [_verdict(trial, reward, options.threshold) for trial in own]
        attempts = list(_attempts(own, verdicts, reward, has_repeats))
        notes = [
            *undecided_notes(own[0].run.job, attempts, verdicts, [bool(trial.result.error) for trial in own]),
            *_remarks(own),
            *(note for trial in own for spend in trial.run.spends for note in _notes_of(spend)),
            *found.notes,
        ]
        part = Part(
            arm=arm,
            file=own[0].run.job,
            source_id="source.harbor",
            cost_rank="billed",
            attempts=attempts,
            causes=_CAUSES,
            rename="rename the arm in the other file.",
        )
        parts.append(part.with_notes(notes))
    return parts


def _folder_of(path: Path) -> Path:
    """A shell's `job/*` names the records of a job too, which stand for their folder."""
    record = stored(path.with_name("result.json")) if path.name.startswith(_RECORDS) and path.is_file() else None
    return path.absolute().parent if record and role_of(read_head(record)) in ("trial", "job") else path


def _notes_of(spend: Spend) -> list[Note]:
    """A cost that is stated for the whole run includes its cache writes."""
    return [note for note in spend.notes if note.kind != ONLY_TOTALS or not spend.stated_usd]


def _finished(runs: Sequence[Run], paths: Sequence[Path], is_under_way: bool) -> list[_Trial]:
    if not runs:
        fix = "Give a job's folder with the folders of its trials. A trajectory alone has no reward."
        raise EvidenceError(code="nothing-to-read", where=paths[0].name, problem="holds no Harbor trial", fix=fix)
    if problems := [problem for run in runs for problem in run.problems]:
        raise EvidenceError(problems)
    unfinished = [run.name for run in runs if run.result is None or run.result.error == _CANCELLED]
    if unfinished and not is_under_way:
        problem = f"{counted(len(unfinished), 'trial')} did not finish ({listed(unfinished)})"
        fix = "Let the job finish, or complete it with `harbor job resume`."
        raise EvidenceError(code="unfinished-run", where=paths[0].resolve().name, problem=problem, fix=fix)
    return [_Trial(run, run.result) for run in runs if run.result and run.result.error != _CANCELLED]


def _reward_name(trials: Sequence[_Trial], chosen: str | None) -> str:
    names = sorted({name for trial in trials for name in trial.result.rewards})
    if (chosen or _MAIN_REWARD) in names or (not names and all(trial.result.error for trial in trials)):
        return chosen or _MAIN_REWARD
    if chosen is None and len(names) == 1:
        return names[0]
    problem = f"have no reward named {quoted(chosen or _MAIN_REWARD)}"
    fix = f"Give --scorer one of {listed(names, SHOWN)}." if names else "Run the job with its verifier."
    raise EvidenceError(code="unknown-evaluation", where="the trials", problem=problem, fix=fix)


def _by_arm(trials: Sequence[_Trial]) -> dict[str, list[_Trial]]:
    """Configurations of one agent and model are told apart by their job's name, or else by a digest."""
    by_name: dict[str, dict[str, list[_Trial]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        agent = trial.result.config.agent
        settings = value_digest([agent.kwargs or None, agent.skills or None, agent.mcp_servers or None])
        by_name[name_of(trial.result.arm)][settings].append(trial)
    arms = {}
    for name, variants in by_name.items():
        jobs = {settings: own[0].run.job for settings, own in variants.items()}
        are_distinct = len(set(jobs.values())) == len(jobs)
        for settings, own in variants.items():
            suffix = jobs[settings] if are_distinct else settings[:8]
            arms[name_of(f"{name}@{suffix}") if len(variants) > 1 else name] = own
    return arms


def _verdict(trial: _Trial, reward: str, threshold: float | None) -> bool | None:
    """`None` if the trial has no valid reward. One that ran out of time may still have earned one."""
    score = trial.result.rewards.get(reward)
    if score is None or trial.result.reward_valid is False:
        return None
    return sure_verdict(score, threshold, f"{trial.run.where}, reward {quoted(reward)}")


def _attempts(
    trials: Sequence[_Trial], verdicts: Sequence[bool | None], reward: str, has_repeats: bool
) -> Iterator[Attempt]:
    """A task's trials are numbered in the order in which they began."""
    so_far = Counter[str]()
    for trial, verdict in zip(trials, verdicts, strict=True):
        so_far[trial.task] += 1
        number = so_far[trial.task] if has_repeats else None
        task_id = trial_id(trial.task, number)
        identity = TaskIdentity(
            task_id=task_id, input_digest=input_digest(trial.result), rubric_version=name_of(reward), trial=number
        )
        spent = (event for spend in trial.run.spends for event in _costed(spend))
        yield attempt_of(identity, verdict, spent, trial.run.where, time_of(trial.result.started_at))


def _costed(spend: Spend) -> list[TraceEvent]:
    """A stated cost also covers the calls that the trajectory lacks. It is spread over those that it has."""
    events = [item.event for item in spend.items]
    tools = [replace(event, direct_cost_usd=0.0) for event in events if event.event_type == "tool"]
    others = [event for event in events if event.event_type != "tool"]
    calls = [event for event in others if event.event_type == "model"]
    if not spend.is_stated_whole or not spend.stated_usd or not calls:
        return [*others, *tools]
    weights = [event.stated_cost_usd or 0 for event in calls]
    if not all(weights):
        weights = [1 + (event.input_tokens or 0) + (event.output_tokens or 0) for event in calls]
    whole = fsum(weights)
    priced = [
        replace(
            event, direct_cost_usd=spend.stated_usd * (weight / whole), stated_cost_usd=None, stated_as_billed=False
        )
        for event, weight in zip(calls, weights, strict=True)
    ]
    if len(calls) < len(others):
        priced[-1] = replace(priced[-1], unknown_calls=True)
    return [*priced, *tools]


def _remarks(trials: Sequence[_Trial]) -> Iterator[Note]:
    yield from (_FAILED.at(detail=name_of(trial.result.error)) for trial in trials if trial.result.error)
    jobs = {trial.run.job for trial in trials}
    versions = {name_of(trial.result.agent_info.version) for trial in trials}
    for kind, names in ((_ONE_ARM, jobs), (_VERSIONS, versions)):
        yield from (kind.at(detail=name) for name in names if len(names) > 1)
