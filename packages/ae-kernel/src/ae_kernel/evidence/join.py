"""Join events, outcomes, edges and identities into tasks. Nothing is dropped: what does not fit is refused."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from itertools import chain
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from ae_kernel.errors import EvidenceError, Problem
from ae_kernel.evidence.records import Outcome, TaskEvidence, TaskIdentity, TraceEvent
from ae_kernel.evidence.tables import EventTable, Origin, OutcomeTable, add_to_tasks, converted
from ae_kernel.evidence.validation import conform, is_normal, normal_id
from ae_kernel.near_names import is_number, nearest_id
from ae_kernel.phrases import counted, listed, quoted

Edge = tuple[str, str]

_FEW_TO_LABEL = 50


def asks_for_sampling(policy: object) -> bool:
    """Whether a policy, valid or not, lets tasks go without a label."""
    terms = policy.get("sampling") if isinstance(policy, Mapping) else getattr(policy, "sampling", None)
    return terms is not None


def join_problems(
    events: EventTable, outcomes: OutcomeTable, is_sample: bool, left_out: Set[str] = frozenset()
) -> list[Problem]:
    """All that is wrong with the two tables, alone and together. The tasks that are `left_out` need no label."""
    problems = events.problems + outcomes.problems + unlabelled_problems(outcomes, is_sample, left_out)
    labelled = [row.task_id for row in outcomes.rows]
    if events.event_ids is not None and len(events.event_ids) < len(events.rows):
        problems += repeats([row.event_id for row in events.rows], events.origin, "event")
    problems += repeats(labelled, outcomes.origin, "task")
    if events.lacks_rows or outcomes.lacks_rows:
        return problems
    if not events.rows and not labelled:
        problems.append(
            Problem(
                code="empty-input", where=events.origin.name, problem="there is no task", fix="Export at least one run."
            )
        )
    unmatched = _unmatched(events, outcomes, set(events.by_task) - left_out, set(labelled) - left_out)
    return problems + [problem for problem in unmatched if not (is_sample and problem.code == "task-without-outcome")]


def unlabelled_problems(outcomes: OutcomeTable, is_sample: bool, left_out: Set[str] = frozenset()) -> list[Problem]:
    """One problem for all the tasks without a label, if there are any and all need one."""
    if is_sample:
        return []
    blank = [position for position in outcomes.unlabelled if (position, "acceptable") not in outcomes.refused_cells]
    blank = [position for position in blank if outcomes.rows[position].task_id not in left_out]
    if not blank:
        return []
    task_ids = [outcomes.rows[position].task_id for position in blank]
    where, fix = outcomes.origin.at(blank[0]), "Label each one: write true or false."
    if len(blank) > _FEW_TO_LABEL:
        fix += " To label only a sample of them, run init again with --sample."
    return [about_tasks(task_ids, where, "acceptable is blank for {tasks}", fix, code="unlabelled-task")]


def by_task(events: Iterable[TraceEvent]) -> dict[str, list[TraceEvent]]:
    """Events under their task's ID."""
    tasks: dict[str, list[TraceEvent]] = {}
    add_to_tasks(events, tasks)
    return tasks


def in_order(events: list[TraceEvent]) -> tuple[TraceEvent, ...]:
    """A task's events by time and then ID; those without a time come first."""
    try:
        last = events[0].timestamp
        for event in events[1:]:  # exports are mostly in order, and checking is faster than sorting
            if not last < (last := event.timestamp):  # type: ignore[operator]
                break
        else:
            return tuple(events)
    except TypeError:
        pass
    try:
        return tuple(sorted(events, key=_TIME_AND_ID))
    except TypeError:  # some have a time and some do not
        return tuple(sorted(events, key=lambda event: (event.timestamp is not None, *_TIME_AND_ID(event))))


def assemble(
    traced: dict[str, list[TraceEvent]], outcomes: OutcomeTable, edges: dict[str, set[Edge]]
) -> tuple[TaskEvidence, ...]:
    """The tasks of a sound join, in order of ID. In a sample, a task without a row is unlabelled."""
    rows = outcomes.rows
    if len(rows) < len(traced):
        rows = rows + [Outcome(task_id, None) for task_id in traced.keys() - {row.task_id for row in rows}]
    return tuple(
        TaskEvidence(
            outcome.task_id,
            in_order(traced[outcome.task_id]),
            outcome,
            tuple(sorted(edges[outcome.task_id])) if outcome.task_id in edges else (),
        )
        for outcome in sorted(rows, key=attrgetter("task_id"))
    )


def edges_by_task(edges: Iterable[Sequence[str]], events: Sequence[TraceEvent], where: str) -> dict[str, set[Edge]]:
    """Each task's distinct edges. Raises `EvidenceError` for an edge to an unknown event or across tasks."""
    edges = list(edges)
    owner = {event.event_id: event.task_id for event in events} if edges else {}
    found: dict[str, set[Edge]] = defaultdict(set)
    problems = []
    for number, pair in enumerate(_pairs(edges), 1):
        start, end = pair or ("", "")
        if pair is None:
            problem = "is not a pair of event IDs"
        elif (task_id := owner.get(start)) is None or (other := owner.get(end)) is None:
            problem = f"no event has the ID {quoted(end if start in owner else start)}"
        elif task_id != other:
            problem = f"joins task {quoted(task_id)} to task {quoted(other)}"
        else:
            found[task_id].add(pair)
            continue
        fix = "Name two events of one task, or remove the edge."
        problems.append(Problem(code="bad-edge", where=f"{where}, item {number}", problem=problem, fix=fix))
    if problems:
        raise EvidenceError(problems)
    return found


def _pairs(edges: Sequence[Any]) -> Sequence[Edge | None]:
    """The normalised IDs of each edge, or `None` if it is no pair of them."""
    pairs = converted(edges, Edge)
    if pairs and is_normal("".join(chain.from_iterable(pairs))):
        return pairs
    return [(normal_id(str(edge[0])), normal_id(str(edge[1]))) if _is_pair(edge) else None for edge in edges]


def _is_pair(edge: object) -> bool:
    return isinstance(edge, list | tuple) and len(edge) == 2 and all(type(end) in (str, int) for end in edge)


def normal_identities(identities: object, where: str) -> tuple[TaskIdentity, ...]:
    """Valid identities in order of task ID. Raises `EvidenceError`."""
    normal = [normal_identity(identity) for identity in conform(identities, tuple[TaskIdentity, ...], where)]
    if problems := repeats([row.task_id for row in normal], Origin(where), "task"):
        raise EvidenceError(problems)
    return tuple(sorted(normal, key=attrgetter("task_id")))


def normal_identity(identity: TaskIdentity) -> TaskIdentity:
    """An identity as it is compared and hashed."""
    if (
        is_normal(identity.task_id + identity.rubric_version)
        and identity.input_digest.islower()
        and not identity.groups
    ):
        return identity
    return replace(
        identity,
        task_id=normal_id(identity.task_id),
        input_digest=identity.input_digest.lower(),
        rubric_version=normal_id(identity.rubric_version),
        groups=identity.groups and tuple(sorted(set(map(normal_id, identity.groups)))),
    )


def identity_problems(identities: Sequence[TaskIdentity], traced: Collection[str], where: str) -> Iterator[Problem]:
    """A bundle that lists identities lists exactly its tasks."""
    named = {identity.task_id for identity in identities}
    if absent := sorted(named.difference(traced)):
        yield about_tasks(
            absent,
            where,
            "there are no events for {tasks}",
            "Add their runs, failed ones too.",
            code="task-without-events",
        )
    if named and (unnamed := sorted(set(traced) - named)):
        yield about_tasks(
            unnamed, where, "there is no identity for {tasks}", "Add one for every task.", code="task-without-identity"
        )


_TIME_AND_ID = attrgetter("timestamp", "event_id")


def about_tasks(task_ids: Sequence[str], where: str, problem: str, fix: str, *, code: str) -> Problem:
    """One problem with many tasks, which are named where `problem` says `{tasks}`."""
    named = problem.replace("{tasks}", _named(task_ids), 1)
    return Problem(code=code, where=where, problem=named, fix=fix, task_ids=tuple(task_ids))


def refuse_pending_tasks(outcomes: Iterable[Outcome], where: str) -> None:
    """Raises `EvidenceError` for an arm with open tasks. Taken as failures, a reference's would hide a candidate's harm."""
    if pending := [outcome.task_id for outcome in outcomes if outcome.disposition == "pending"]:
        problem = f"arms are compared task by task, and {{tasks}} {'is' if len(pending) == 1 else 'are'} still open"
        fix = (
            "Once a task has closed, write its label and clear its disposition, since pending overrules a label. "
            "In an evidence folder, label and review do both."
        )
        raise EvidenceError([about_tasks(pending, where, problem, fix, code="pending-tasks")])


def merged_by_code(problems: Iterable[Problem]) -> list[Problem]:
    """The problems of several ranges of tasks. Those about many tasks become one for each code, as for a whole."""
    alike: dict[object, list[Problem]] = {}
    for problem in problems:
        alike.setdefault(problem.code if problem.task_ids else problem, []).append(problem)
    merged = []
    for first, *others in alike.values():
        task_ids = [task_id for problem in (first, *others) for task_id in problem.task_ids]
        sentence = first.problem.replace(_named(first.task_ids), "{tasks}", 1)
        merged.append(about_tasks(task_ids, first.where, sentence, first.fix, code=first.code) if task_ids else first)
    return merged


def _named(task_ids: Sequence[str]) -> str:
    return f"{counted(len(task_ids), 'task')} ({listed(task_ids)})"


def repeats(ids: Sequence[str], origin: Origin, noun: str) -> list[Problem]:
    """A problem for each ID that appears more than once."""
    fix = f"Give each {noun} its own ID. Delete a row only if it is a copy of another, and not a retry."
    if len(set(ids)) == len(ids):
        return []
    counts, first = Counter(ids), dict(zip(reversed(ids), reversed(range(len(ids))), strict=True))
    problems = {}
    for position, name in enumerate(ids):
        if name and position != first[name] and name not in problems:
            problem = f"{noun} {quoted(name)} appears {counts[name]:,} times, first at {origin.at(first[name])}"
            problems[name] = Problem(code="repeated-id", where=origin.at(position), problem=problem, fix=fix)
    return list(problems.values())


def _unmatched(events: EventTable, outcomes: OutcomeTable, traced: set[str], labelled: set[str]) -> Iterator[Problem]:
    no_outcome, no_events = traced - labelled - {""}, labelled - traced - {""}
    if no_outcome:
        position = next(index for index, row in enumerate(events.rows) if row.task_id in no_outcome)
        fix = f"Add a row for each to {outcomes.origin.name}, failed tasks too. To judge fewer tasks, export fewer."
        yield about_tasks(
            sorted(no_outcome),
            events.origin.at(position),
            "there is no outcome for {tasks}",
            fix,
            code="task-without-outcome",
        )
    if no_events:
        position = next(index for index, row in enumerate(outcomes.rows) if row.task_id in no_events)
        fix = f"Add their events to {events.origin.name}, or correct the IDs."
        stray = outcomes.rows[position].task_id
        if near := nearest_id(stray, sorted(no_outcome)[:1000]):
            fix += f" Is it {quoted(near)}?"
        if no_outcome and is_number(stray):
            fix += " A spreadsheet may drop leading zeros or shorten long numbers."
        yield about_tasks(
            sorted(no_events),
            outcomes.origin.at(position),
            "there are no events for {tasks}",
            fix,
            code="task-without-events",
        )
