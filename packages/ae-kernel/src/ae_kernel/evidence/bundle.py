"""The evidence bundle: checked, normalised, immutable, and identified by its content."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, cast

from msgspec import Struct
from msgspec.structs import asdict, replace

from ae_kernel.errors import EvidenceError, Gather, Problem
from ae_kernel.evidence import join
from ae_kernel.evidence.digest import root_digest, task_hash
from ae_kernel.evidence.frozen import FrozenMap, ReadOnly
from ae_kernel.evidence.period import Period
from ae_kernel.evidence.records import (
    Baseline,
    Outcome,
    Policy,
    Provenance,
    RateCard,
    TaskEvidence,
    TaskIdentity,
    TraceEvent,
)
from ae_kernel.evidence.tables import EventTable, Origin, OutcomeTable
from ae_kernel.evidence.validation import conform, conform_rates, normal_id
from ae_kernel.phrases import printable

Data = Mapping[str, Any]


class Places(Struct, frozen=True, kw_only=True):
    """What messages call each part of a bundle: a file's name, where it came from one."""

    rates: str = "rates"
    baseline: str = "baseline"
    policy: str = "policy"
    dependency_edges: str = "dependency_edges"
    task_manifest: str = "task_manifest"


class Rows(Struct, frozen=True):
    """Events or outcomes in the order of their file, to name a row in a message."""

    origin: Origin
    rows: tuple[TraceEvent, ...] | tuple[Outcome, ...]

    def places(self, wanted: Iterable[TraceEvent | Outcome]) -> list[str]:
        """Where each of these records stands."""
        positions = {id(row): position for position, row in enumerate(self.rows)}
        return [self.origin.at(positions[id(row)]) for row in wanted]


class EvidenceBundle(ReadOnly):
    """Everything that a decision rests on. Get one from `make_evidence_bundle` or a loader."""

    tasks: tuple[TaskEvidence, ...]
    rates: RateCard
    baseline: Baseline
    policy: Policy
    task_manifest: tuple[TaskIdentity, ...]
    attributes: Mapping[str, Mapping[str, str]]
    """Each task's value, by the attribute's name and then the task's ID. They are outside the digest."""
    provenance: Provenance
    period: Period = Period()
    """The bundle holds only the tasks that began in it."""
    places: Places
    event_rows: Rows
    outcome_rows: Rows

    def __init__(self) -> None:
        raise TypeError("Call make_evidence_bundle, which checks the evidence.")

    @cached_property
    def events(self) -> tuple[TraceEvent, ...]:
        """All events, by task, time and ID."""
        return tuple(chain.from_iterable([task.events for task in self.tasks]))

    @cached_property
    def outcomes(self) -> tuple[Outcome, ...]:
        """One outcome a task, by task ID."""
        return tuple(task.outcome for task in self.tasks)

    @cached_property
    def dependency_edges(self) -> tuple[tuple[str, str], ...]:
        """Pairs of event IDs, by task."""
        return tuple(edge for task in self.tasks for edge in task.edges)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the normalised content. Provenance is outside it."""
        return root_digest(self.rates, self.baseline, self.policy, self.task_manifest, map(task_hash, self.tasks))

    def assuming(self, **values: float | None) -> "EvidenceBundle":
        """The same evidence with these fields of the policy's `assume` set. Raises `EvidenceError`."""
        return _changed(self, policy=with_assumptions(self.policy, values, self.places.policy))

    def accepting(self, *codes: str) -> "EvidenceBundle":
        """The same evidence with these doubts added to the policy's `accept`. Raises `EvidenceError`."""
        return _changed(self, policy=with_accepted(self.policy, codes, self.places.policy)) if codes else self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EvidenceBundle) and (self.digest, self.provenance) == (other.digest, other.provenance)

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"<EvidenceBundle of {len(self.tasks)} tasks from {self.provenance.source}>"


def make_evidence_bundle(
    *,
    events: Iterable[TraceEvent | Data],
    outcomes: Iterable[Outcome | Data],
    rates: RateCard | Data,
    baseline: Baseline | Data,
    policy: Policy | Data,
    dependency_edges: Iterable[Sequence[str]] = (),
    task_manifest: Iterable[TaskIdentity | Data] = (),
    source_id: str = "source.python",
    source_version: str = "1",
    warnings: Iterable[str] = (),
    retain_arguments: bool = False,
    attributes: Mapping[str, Mapping[str, str]] | None = None,
) -> EvidenceBundle:
    """Check, normalise and join evidence. Each part is its record or a mapping with the record's keys.

    Argument values are emptied unless `retain_arguments` is set. Raises `EvidenceError` with every problem found.
    """
    event_table, outcome_table = EventTable(Origin("events"), retain_arguments), OutcomeTable(Origin("outcomes"))
    event_table.add_rows(events)
    outcome_table.add_rows(outcomes)
    provenance = Provenance(source_id=source_id, source_version=source_version, warnings=tuple(warnings))
    return bundle_from_tables(
        event_table,
        outcome_table,
        rates=rates,
        baseline=baseline,
        policy=policy,
        dependency_edges=dependency_edges,
        task_manifest=tuple(task_manifest),
        provenance=conform(provenance, Provenance, "provenance"),
        places=Places(),
        attributes=conform(attributes or {}, dict[str, dict[str, str]], "attributes"),
    )


def bundle_from_tables(
    events: EventTable,
    outcomes: OutcomeTable,
    *,
    rates: object,
    baseline: object,
    policy: object,
    dependency_edges: Iterable[Sequence[str]] = (),
    task_manifest: object = (),
    provenance: Provenance,
    places: Places,
    attributes: Mapping[str, Mapping[str, str]] | None = None,
    period: Period = EvidenceBundle.period,
) -> EvidenceBundle:
    """`make_evidence_bundle` for a reader that filled the tables itself."""
    traced = events.by_task
    gather = Gather()
    left_out = gather(period.left_out, traced, events.origin.name) or set()
    gather.problems += join.join_problems(events, outcomes, join.asks_for_sampling(policy), left_out)
    settings = normal_settings({"rates": rates, "baseline": baseline, "policy": policy}, places, gather)
    edges = gather(join.edges_by_task, dependency_edges, events.rows, places.dependency_edges)
    identities = gather(join.normal_identities, task_manifest, places.task_manifest) or ()
    gather.problems += join.identity_problems(identities, traced, places.task_manifest)
    if gather.problems or edges is None:
        raise EvidenceError(gather.problems)
    warnings = tuple(map(printable, provenance.warnings))
    tasks = join.assemble(traced, outcomes, edges)
    if left_out:
        tasks = tuple(task for task in tasks if task.task_id not in left_out)
        identities = tuple(identity for identity in identities if identity.task_id not in left_out)
    return _sealed(
        tasks=tasks,
        period=period,
        **settings,
        task_manifest=identities,
        attributes=_of_these_tasks(attributes or {}, traced),
        provenance=replace(provenance, warnings=warnings, arguments_retained=events.retain_arguments),
        places=places,
        event_rows=Rows(events.origin, tuple(events.rows)),
        outcome_rows=Rows(outcomes.origin, tuple(outcomes.rows)),
    )


def unchecked_bundle(tasks: Iterable[TaskEvidence], event_rows: Rows, outcome_rows: Rows) -> EvidenceBundle:
    """The tasks of refused evidence, with their rows. It serves to place further problems, and cannot be decided."""
    return _sealed(tasks=tuple(tasks), event_rows=event_rows, outcome_rows=outcome_rows)


def relabelled(bundle: EvidenceBundle, outcomes: Mapping[str, Outcome], doubts: Iterable[Problem]) -> EvidenceBundle:
    """The bundle as if its file held these valid outcomes, and gave these doubts. New rows stand at the file's end."""
    tasks = [
        replace(task, outcome=outcomes[task.task_id]) if task.task_id in outcomes else task for task in bundle.tasks
    ]
    unplaced = dict(outcomes)
    rows = [unplaced.pop(row.task_id, row) for row in cast(tuple[Outcome, ...], bundle.outcome_rows.rows)]
    origin = bundle.outcome_rows.origin
    if unplaced and origin.numbers is not None:
        first_new = max(origin.numbers, default=1) + 1
        origin = replace(origin, numbers=[*origin.numbers, *range(first_new, first_new + len(unplaced))])
    return _changed(
        bundle,
        tasks=tuple(tasks),
        outcome_rows=Rows(origin, (*rows, *unplaced.values())),
        provenance=replace(bundle.provenance, doubts=tuple(doubts)),
    )


def outline_bundle(traces_name: str, outcomes_name: str, **parts: object) -> EvidenceBundle:
    """A bundle of these parts, without any task. It stands for evidence that was checked and costed in ranges."""
    return _sealed(
        tasks=(), event_rows=Rows(Origin(traces_name), ()), outcome_rows=Rows(Origin(outcomes_name), ()), **parts
    )


def normal_settings(documents: Data, places: Places, gather: Gather) -> dict[str, Any]:
    """Those of the rates, the baseline and the policy that are among the documents, as they are compared and hashed."""
    checks = {"rates": conform_rates, "baseline": _normal_baseline, "policy": normal_policy}
    return {part: gather(checks[part], documents[part], getattr(places, part)) for part in checks if part in documents}


def _normal_baseline(baseline: object, where: str) -> Baseline:
    valid = conform(baseline, Baseline, where)
    return replace(valid, name=normal_id(valid.name))


def normal_policy(policy: object, where: str) -> Policy:
    """A valid policy, as it is compared and hashed. Raises `EvidenceError`."""
    valid = conform(policy, Policy, where)
    if valid.sampling is not None and valid.confidence_level is not None:
        problem = "has both sampling and confidence_level, which bound the acceptable rate in different ways"
        fix = "Remove confidence_level. The confidence under sampling takes its place."
        raise EvidenceError(code="bad-value", where=where, problem=problem, fix=fix)
    return replace(valid, accept=tuple(sorted(set(valid.accept))))


def with_accepted(policy: Policy, codes: Iterable[str], where: str) -> Policy:
    """The policy with these doubts added to its `accept`. Raises `EvidenceError`."""
    return normal_policy(replace(policy, accept=(*policy.accept, *codes)), where)


def with_assumptions(policy: Policy, values: Mapping[str, float | None], where: str) -> Policy:
    """The policy with these fields of its `assume` set. Raises `EvidenceError`."""
    return normal_policy(asdict(policy) | {"assume": asdict(policy.assume) | dict(values)}, where)


def _of_these_tasks(
    attributes: Mapping[str, Mapping[str, str]], task_ids: Collection[str]
) -> Mapping[str, Mapping[str, str]]:
    by_name = []
    for name, values in attributes.items():
        normal = ((normal_id(task_id), normal_id(value)) for task_id, value in values.items())
        by_name.append(
            (name, FrozenMap((task_id, value) for task_id, value in normal if value and task_id in task_ids))
        )
    return FrozenMap(by_name)


def _changed(bundle: EvidenceBundle, **changes: object) -> EvidenceBundle:
    parts = {name: getattr(bundle, name) for name in EvidenceBundle.__annotations__}
    return _sealed(**parts | changes)


def _sealed(**parts: object) -> EvidenceBundle:
    bundle = object.__new__(EvidenceBundle)
    vars(bundle).update(parts)
    return bundle
