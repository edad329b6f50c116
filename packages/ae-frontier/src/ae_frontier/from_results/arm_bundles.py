"""From imported results to the arms of a study: one set of identities, and a bundle for each arm."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from ae_adapters.families.attempts.attempts import ArmResults
from ae_adapters.families.attempts.parts import AT_LEAST, UNVERSIONED
from ae_adapters.reading.task_ids import base_id, id_digest, matched_by_id
from ae_frontier.deciding.arm_sample import OWN_ID
from ae_frontier.deciding.pairing import Pairing
from ae_frontier.deciding.study import BY_ID_ONLY
from ae_frontier.planning.plan import arm_problems
from ae_frontier.planning.trials import as_planned
from ae_kernel import EvidenceBundle, EvidenceError, Problem, TaskIdentity
from ae_kernel.evidence.bundle import Places, bundle_from_tables
from ae_kernel.evidence.records import Provenance
from ae_kernel.evidence.tables import EventTable, Origin, OutcomeTable
from ae_kernel.phrases import counted, quoted


class _Rows(Origin, frozen=True):
    """Rows from any number of files, each with its own place."""

    places: Sequence[str] = ()

    def at(self, position: int) -> str:
        return self.places[position]


def shared_identities(arms: Mapping[str, ArmResults], reference: str) -> list[TaskIdentity]:
    """The tasks that every arm ran, with all that any arm knows of them. Raises `EvidenceError` if arms differ."""
    if problems := list(arm_problems(arms, reference, "the results")):
        raise EvidenceError(problems)
    own = {arm: [attempt.identity for attempt in results.attempts] for arm, results in arms.items()}
    known = {identity.task_id: identity for identity in own[reference]}
    for identities in own.values():
        known |= {task.task_id: _filled(known[task.task_id], task) for task in identities if task.task_id in known}
    pairing = Pairing(list(known.values()), "the reference")
    problems += pairing.problems(f"arm {quoted(reference)}")
    if problems := problems + list(_mismatches(arms, pairing)):
        raise EvidenceError(problems)
    by_id = {base_id(task) for identities in own.values() for task in identities if matched_by_id(task)}
    return [replace(t, input_digest=id_digest(base_id(t))) if base_id(t) in by_id else t for t in known.values()]


def own_identities(arms: Mapping[str, ArmResults], reference: str) -> list[TaskIdentity]:
    """The tasks of groups that need not share any. Raises `EvidenceError` if an arm's trials are uneven."""
    own = {arm: [attempt.identity for attempt in results.attempts] for arm, results in arms.items()}
    problems = list(arm_problems(arms, reference, "the results"))
    for arm, identities in own.items():
        pairing, where = Pairing(identities), f"arm {quoted(arm)}"
        problems += [*pairing.problems(where), *(pairing.repeats_in_a_sample(where) if arms[arm].lacks_labels else ())]
    if problems:
        raise EvidenceError(problems)
    return [identity for identities in own.values() for identity in identities]


def shared_seed(arms: Mapping[str, ArmResults], is_sampled: bool = False) -> int | None:
    """That of the runs' sample, if they lack labels or `is_sampled` says so. Raises `EvidenceError` if they have several."""
    if not is_sampled and not any(own.lacks_labels for own in arms.values()):
        return None
    seeds = {own.sample_seed for own in arms.values() if own.sample_seed is not None or own.lacks_labels}
    if len(seeds) > 1:
        raise EvidenceError(
            code="arms-not-comparable",
            where="the arms",
            problem="are samples in different orders, so their labels are on different tasks",
            fix="Give them one order, which keeps their labels: init --out FOLDER --like OTHER, for each but one.",
        )
    return next(iter(seeds), None)


def fitted(arms: Mapping[str, ArmResults], frozen: Pairing) -> dict[str, ArmResults]:
    """The arms, with a warning on those that show no inputs. Raises `EvidenceError` unless they ran the frozen tasks."""
    arms = {arm: as_planned(own, frozen) for arm, own in arms.items()}
    if problems := list(_mismatches(arms, frozen)):
        raise EvidenceError(problems)
    by_id = {arm for arm, own in arms.items() if any(matched_by_id(attempt.identity) for attempt in own.attempts)}
    return {
        arm: replace(own, warnings=[*own.warnings, BY_ID_ONLY]) if arm in by_id else own for arm, own in arms.items()
    }


def misfits(arm: str, results: ArmResults, frozen: Pairing) -> Iterator[Problem]:
    """How an arm that has run only some of the frozen tasks differs from them."""
    known = {task.task_id: task for task in frozen.attempts}
    own = [_filled(task, known.get(task.task_id, task)) for task in (attempt.identity for attempt in results.attempts)]
    yield from frozen.mismatches({*known, *(task.task_id for task in own)}, own, f"arm {quoted(arm)}")


def _mismatches(arms: Mapping[str, ArmResults], pairing: Pairing) -> Iterator[Problem]:
    """How the arms differ from these tasks, in what their sources record."""
    known = {task.task_id: task for task in pairing.attempts}
    for arm, results in arms.items():
        own, where = [attempt.identity for attempt in results.attempts], f"arm {quoted(arm)}"
        ids = {task.task_id for task in own}
        if ids != known.keys() and (mine := _trials(own)) != (theirs := _trials(pairing.attempts)):
            fix = "Give every arm the same trials of each task, numbered alike."
            yield Problem(
                code="uneven-trials", where=where, problem=f"has {mine}, and {pairing.name} has {theirs}", fix=fix
            )
        else:
            yield from pairing.mismatches(ids, [_filled(task, known.get(task.task_id, task)) for task in own], where)


def arm_bundle(
    results: ArmResults, identities: Sequence[TaskIdentity], settings: Mapping[str, object], places: Places
) -> EvidenceBundle:
    """The arm under the `rates`, `baseline` and `policy` in `settings`. Raises `EvidenceError`."""
    attempts = results.attempts
    events = EventTable(_Rows("the results", places=[attempt.where for attempt in attempts for _ in attempt.events]))
    outcomes = OutcomeTable(_Rows("the results", places=[attempt.where for attempt in attempts]))
    events.add_rows(event for attempt in attempts for event in attempt.events)
    outcomes.add_rows(attempt.outcome for attempt in attempts)
    warnings = (*results.warnings, *map(str, results.gaps))
    return bundle_from_tables(
        events,
        outcomes,
        rates=settings["rates"],
        baseline=settings["baseline"],
        policy=settings["policy"],
        dependency_edges=(),
        task_manifest=identities,
        provenance=Provenance(
            source_id=results.source_id,
            warnings=warnings,
            doubts=tuple(results.doubts),
            estimates=tuple(results.estimates),
            label_sources=results.label_sources,
        ),
        places=places,
        attributes={name: values for name, values in results.attributes.items() if name == OWN_ID},
    )


def _trials(tasks: Sequence[TaskIdentity]) -> str:
    numbers = sorted({task.trial for task in tasks if task.trial is not None})
    span = " to ".join(map(str, numbers[:1] + numbers[1:][-1:]))
    return f"{counted(len(numbers), 'trial')} ({span})" if numbers else "no repeated trials"


def _filled(task: TaskIdentity, other: TaskIdentity) -> TaskIdentity:
    """The identity, with what its source does not record taken from `other`."""
    if task == other:
        return task
    name, mark, threshold = task.rubric_version.partition(AT_LEAST)
    unnamed = name == UNVERSIONED and other.rubric_version.endswith(mark + threshold)
    return replace(
        task,
        input_digest=other.input_digest if matched_by_id(task) else task.input_digest,
        rubric_version=other.rubric_version if unnamed else task.rubric_version,
        groups=task.groups or other.groups,
    )
