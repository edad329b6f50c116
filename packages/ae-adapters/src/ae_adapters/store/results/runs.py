"""An evidence folder or a bundle as one arm of a comparison."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import fields, replace

from ae_adapters.families.attempts.attempts import ArmResults, Attempt, renamed, sample_seed_of
from ae_adapters.families.attempts.parts import UNVERSIONED, stem_of, trial_id
from ae_adapters.io.formats.frames import settings_file
from ae_adapters.io.formats.json_text import read_json
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.task_ids import id_digest, matched_by_id
from ae_adapters.store.bundles.loading import EvidenceFiles, load_evidence, locate
from ae_kernel import Baseline, EvidenceBundle, EvidenceError, Policy, Problem, TaskIdentity
from ae_kernel.errors import Gather
from ae_kernel.evidence.digest import without_defaults
from ae_kernel.evidence.join import about_tasks, refuse_pending_tasks
from ae_kernel.evidence.records import TaskEvidence
from ae_kernel.phrases import counted, listed, quoted

NO_KEY = "(no value) "
"""What stands before the ID of a task that lacks the attribute, so that it pairs with no other."""
_PROMPT = "prompt"
ANY_SAMPLE = {"seed": 0, "confidence": 0.95, "max_outcome_cost_usd": 0, "max_business_value_usd": 0}
# A comparison needs no limits, so a folder's own may be blank. With `sampling`, loading leaves blank labels to us.
_ANY_POLICY = {field.name: 0 for field in fields(Policy) if field.required} | {"sampling": ANY_SAMPLE}
_ANY_BASELINE = {field.name: 0 for field in fields(Baseline)} | {"name": "none"}


def arm_names(paths: Sequence[Path]) -> list[str]:
    """Each folder's name or file's stem. If some are alike, as with `old/evidence` and `new/evidence`, their parents'."""
    names = [path.resolve().name if path.is_dir() else stem_of(path) for path in paths]
    are_apart = len(set(names)) == len({path.resolve() for path in paths})
    return names if are_apart else [path.resolve().parent.name for path in paths]


def read_run(path: Path, arm: str, options: ReadOptions, pair_by: str | None) -> ArmResults:
    """The run's tasks, each under its value of the attribute `pair_by`, or under its own ID. Raises `EvidenceError`."""
    try:
        named = (*options.attributes, pair_by) if pair_by else options.attributes
        bundle, settings = _load(locate(path), replace(options, attributes=named))
        is_sampled = sample_seed_of(settings.get("policy")) is not None
        tasks = bundle.tasks if is_sampled else _labelled(bundle, options.under_way)
        attempts = (
            _by_value(tasks, bundle.attributes[pair_by], pair_by, options.under_way)
            if pair_by
            else _by_id(tasks, bundle)
        )
    except EvidenceError as error:
        raise EvidenceError(
            replace(problem, where=f"arm {quoted(arm)}, {problem.where}") for problem in error.problems
        ) from None
    return ArmResults(
        source_id=bundle.provenance.source_id,
        attempts=attempts,
        warnings=list(bundle.provenance.warnings),
        doubts=list(bundle.provenance.doubts),
        estimates=list(bundle.provenance.estimates),
        label_sources=bundle.provenance.label_sources,
        settings=settings,
        lacks_labels=any(task.outcome.acceptable is None for task in tasks),
        attributes=bundle.attributes,
    )


def under_ids_of(candidate: ArmResults, results: ArmResults) -> ArmResults:
    """A run that was paired by an attribute, under the candidate's own task IDs, on which the order of its sample rests."""
    own_ids = {attempt.identity.task_id: attempt.own_id for attempt in candidate.attempts}
    attempts = []
    for attempt in results.attempts:
        task = attempt.identity
        task_id = own_ids.get(task.task_id, task.task_id)
        digest = id_digest(task_id) if matched_by_id(task) else task.input_digest
        attempts.append(renamed(attempt, replace(task, task_id=task_id, input_digest=digest)))
    return replace(results, attempts=attempts)


def split_by(results: ArmResults, name: str) -> dict[str, ArmResults]:
    """One arm for each value of an attribute. Raises `EvidenceError` for tasks that have none."""
    values = results.attributes[name]
    if lacking := [attempt.own_id for attempt in results.attempts if attempt.own_id not in values]:
        fix = "Fill it in, since the tasks without one may be just those that failed."
        raise EvidenceError(
            [about_tasks(lacking, "--arm-by", "there is no value for {tasks}", fix, code="unknown-arm")]
        )
    members: dict[str, list[Attempt]] = defaultdict(list)
    for attempt in results.attempts:
        members[values[attempt.own_id]].append(attempt)
    return {arm: replace(results, attempts=own) for arm, own in sorted(members.items())}


def _load(files: EvidenceFiles, options: ReadOptions) -> tuple[EvidenceBundle, dict[str, Any]]:
    if files.outcomes is None:
        bundle = load_evidence(files, options)
        return bundle, without_defaults({"rates": bundle.rates, "baseline": bundle.baseline, "policy": bundle.policy})
    own = {part: read_json(file, options) for part in ("baseline", "policy") if (file := getattr(files, part))}
    lenient = replace(
        files,
        rates=files.rates or settings_file({}, "rates"),
        baseline=settings_file(_ANY_BASELINE, "baseline"),
        policy=settings_file(_ANY_POLICY, "policy"),
    )
    bundle = load_evidence(lenient, options)
    return bundle, own | ({"rates": without_defaults(bundle.rates)} if files.rates else {})


def _labelled(bundle: EvidenceBundle, is_under_way: bool) -> list[TaskEvidence]:
    gather, where = Gather(), bundle.outcome_rows.origin.name
    outcomes = [task.outcome for task in bundle.tasks if task.outcome.acceptable is None]
    gather(refuse_pending_tasks, outcomes, where)
    if blank := [outcome.task_id for outcome in outcomes if outcome.disposition is None]:
        fix = "Label each one, or make the runs samples with init --sample and --like."
        gather.problems.append(about_tasks(blank, where, "there is no label for {tasks}", fix, code="unlabelled-task"))
    if gather.problems and not is_under_way:
        raise EvidenceError(gather.problems)
    return [task for task in bundle.tasks if task.outcome.acceptable is not None]


def _by_id(tasks: Sequence[TaskEvidence], bundle: EvidenceBundle) -> list[Attempt]:
    known = {identity.task_id: identity for identity in bundle.task_manifest}
    return [
        _attempt(task, known.get(task.task_id) or _identity(task.task_id, id_digest(task.task_id), None))
        for task in tasks
    ]


def _by_value(tasks: Sequence[TaskEvidence], values: Mapping[str, str], name: str, is_under_way: bool) -> list[Attempt]:
    """Tasks that share a value are its trials, in the order in which they began."""
    by_key: dict[str, list[Attempt]] = defaultdict(list)
    for task in tasks:
        attempt = _attempt(task, _identity(task.task_id, id_digest(task.task_id), None))
        by_key[values.get(task.task_id, NO_KEY + task.task_id)].append(attempt)
    counts = {key: len(own) for key, own in by_key.items() if not key.startswith(NO_KEY)}
    if len(set(counts.values())) > 1 and not is_under_way:
        raise EvidenceError([_uneven(by_key, counts, name)])
    has_trials = max(counts.values(), default=1) > 1
    attempts = []
    for key, own in by_key.items():
        is_digest = name == _PROMPT and key in counts
        task_id, digest = (f"{_PROMPT}-{key[:16]}", key) if is_digest else (key, id_digest(key))
        own.sort(key=lambda attempt: (str(attempt.ran_at), attempt.identity.task_id))
        for number, attempt in enumerate(own, 1):
            attempts.append(renamed(attempt, _identity(task_id, digest, number if has_trials else None)))
    return attempts


def _uneven(by_key: Mapping[str, Sequence[Attempt]], counts: Mapping[str, int], name: str) -> Problem:
    fewest = min(counts.values())
    repeated = [key for key, count in counts.items() if count > fewest]
    examples = listed([attempt.identity.task_id for attempt in by_key[repeated[0]]], 3)
    problem = (
        f"{counted(len(repeated), 'value')} of {name} {'is' if len(repeated) == 1 else 'are'} shared by more tasks than "
        f"the others ({listed(repeated, 3)}, the first by {examples})"
    )
    fix = "Run every task equally often, or pair by something that tells these apart. init --task-unit can join them into one task."
    return Problem(code="uneven-trials", where="--pair-by", problem=problem, fix=fix)


def _identity(task: str, digest: str, trial: int | None) -> TaskIdentity:
    return TaskIdentity(task_id=trial_id(task, trial), input_digest=digest, rubric_version=UNVERSIONED, trial=trial)


def _attempt(task: TaskEvidence, identity: TaskIdentity) -> Attempt:
    started = next(filter(None, (event.timestamp for event in task.events)), None)
    return Attempt(identity, task.outcome, task.events, f"task {quoted(task.task_id)}", started, task.task_id)
