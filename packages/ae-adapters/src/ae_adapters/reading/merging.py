"""Join the tasks of several sources. One piece of work is one task, and a call that two sources hold counts once."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping
from datetime import datetime, timedelta
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.io.formats.times import EPOCH
from ae_adapters.reading.content import TaskContent
from ae_adapters.reading.defects import ALIKE_CALL, SHARED_CALL
from ae_adapters.reading.meter.terms import split_terms
from ae_adapters.reading.notes import Note
from ae_adapters.reading.parts.rest import Rest
from ae_adapters.reading.tasks import CACHE_HIT, Assembled, StatedCost, Step, Task
from ae_kernel import TraceEvent
from ae_kernel.evidence.records import TOKEN_FIELDS
from ae_kernel.evidence.units import UNITS, units_in, units_text

MIXED = "source.mixed"
KINDS = "kinds"
"""The topic under which the driver tells the kinds of all files."""
_NEAR = timedelta(minutes=5)
"""One source may record the start of a call and another its end, on clocks that differ."""
_tokens = attrgetter(*TOKEN_FIELDS)

_Looks = tuple[str, int, int]


class Export(Struct, kw_only=True):
    """The tasks of one part of an export."""

    rest: Rest
    tasks: dict[str, Task] = {}
    notes: list[Note] = []
    has_agents: bool = False
    """Whether `agent` was asked for, and some source of the whole export tells agents apart."""
    lookups: dict[str, list[tuple[Callable[[str], TaskContent], str]]] = {}
    """For each task, how to get its content from each of its sources, and its ID there."""

    def content_of(self, task_id: str) -> TaskContent:
        """The content from the first source that has a request. Raises `EvidenceError`."""
        contents = [look_up(own_id) for look_up, own_id in self.lookups[task_id]]
        return next((content for content in contents if content.request), contents[0])


def merged(parts: Mapping[str, Assembled], rest: Rest) -> Export:
    """The tasks of all sources. What several hold stays with the first, and so do its IDs and labels."""
    export = Export(rest=rest)
    for kind, part in parts.items() if rest.is_split and len(rest.values(KINDS)) > 1 else ():
        for task in part.tasks:
            for text in _shared_by(task):
                rest.tie(text, kind, task.anchor)
    for kind, part in parts.items():
        homes = _join(export, kind, part.tasks) if export.tasks else {}
        if not export.tasks:
            export.tasks = {task.id: task for task in part.tasks}
        export.notes += [replace(note, task_id=homes.get(note.task_id, note.task_id)) for note in part.notes]
        for own_id in homes or export.tasks if part.content and part.tasks else ():
            assert part.content is not None
            export.lookups.setdefault(homes.get(own_id, own_id), []).append((part.content, own_id))
    return export


def _shared_by(task: Task) -> set[str]:
    """All by which `_join` could find it in another source."""
    calls = [step for step in task.steps if step.event.event_type != "tool"]
    texts = {task.id, task.key, *(step.event.event_id for step in task.steps), *(step.response_id for step in calls)}
    return texts.union(str(_looks(step.event)) for step in calls if _is_comparable(step.event)) - {""}


def _join(export: Export, kind: str, tasks: list[Task]) -> dict[str, str]:
    """Add another source's tasks. Returns the ID that each has in the export."""
    earlier = list(export.tasks.values())
    event_ids = {step.event.event_id for step in _steps(earlier)}
    stated = {event_id for task in earlier for each in task.stated_costs for event_id in each.event_ids}
    by_key = {task.key: task for task in earlier if task.key}
    twins = _twins(earlier, tasks, export.tasks)
    if alike := _count_alike(earlier, tasks, twins):
        export.notes.append(ALIKE_CALL.at(count=alike, detail=kind))
    if twins:
        export.notes.append(SHARED_CALL.at(count=len(twins), detail=kind))
    names = {step.event.event_id: _unused(step.event.event_id, kind, event_ids) for step in _steps(tasks)}
    names |= {event_id: twin.event.event_id for event_id, twin in twins.items()}
    homes = {}
    for task in tasks:
        heir = _give_up_twins(task, twins, export.tasks)
        home = by_key.get(task.key) or heir
        if home is None:
            new_id = _unused(task.id, kind, export.tasks)
            identity = task.identity and replace(task.identity, task_id=new_id)
            home = export.tasks[new_id] = Task(new_id, task.where, [], task.key, identity=identity)
        homes[task.id] = home.id
        _move(task, home, names)
        for statement in task.stated_costs:
            renamed = tuple(names[event_id] for event_id in statement.event_ids)
            if stated.isdisjoint(renamed):
                home.stated_costs.append(StatedCost(statement.usd, renamed))
    return homes


def _move(task: Task, home: Task, names: Mapping[str, str]) -> None:
    left = {step.event.event_id for step in task.steps}
    for step in task.steps:
        step.event = replace(step.event, task_id=home.id, event_id=names[step.event.event_id])
    home.steps += task.steps
    home.edges += [(names[start], names[end]) for start, end in task.edges if start in left and end in left]
    home.scores += task.scores
    home.is_abandoned |= task.is_abandoned
    home.attributes = task.attributes | home.attributes


def _give_up_twins(task: Task, twins: Mapping[str, Step], earlier: Mapping[str, Task]) -> Task | None:
    """Take the twins out of the task. Returns the earlier task that it repeats, if no billed call of its own is left."""
    heirs = []
    for step in task.steps:
        if twin := twins.get(step.event.event_id):
            heirs.append(earlier[twin.event.task_id])
            fuller, other = twin.event, step.event
            if _completeness(other) > _completeness(fuller):
                fuller, other, twin.gap = other, fuller, step.gap
            twin.event = replace(_completed(fuller, other), task_id=twin.event.task_id, event_id=twin.event.event_id)
    task.steps = [step for step in task.steps if step.event.event_id not in twins]
    if not heirs or any(_is_own_spend(step.event) for step in task.steps):
        return None
    heir = heirs[0]
    if any(other is not heir for other in heirs) and any(step.event.event_type != "tool" for step in task.steps):
        return None  # nothing shows to which of them its failed attempts belong
    if any(step.event.event_type == "tool" for step in heir.steps):
        task.steps = [step for step in task.steps if step.event.event_type != "tool"]
    return heir


def _completed(call: TraceEvent, other: TraceEvent) -> TraceEvent:
    """The call with what only its other record says about its price."""
    if call.event_type != "model" or call.name == CACHE_HIT:
        return call
    has_same_tokens = _tokens(call) == _tokens(other)
    units = {name: n for name, n in units_in(other.other_units).items() if has_same_tokens or not UNITS[name].part_of}
    call = replace(call, other_units=units_text(units | units_in(call.other_units)))
    if other.stated_as_billed and not call.stated_as_billed:
        call = replace(call, stated_cost_usd=other.stated_cost_usd, stated_as_billed=True)
    name, terms = split_terms(call.model)
    return replace(call, model=name + (terms or split_terms(other.model)[1]))


def _twins(earlier: list[Task], tasks: list[Task], by_id: Mapping[str, Task]) -> dict[str, Step]:
    """The earlier step for each call that is held already, by the call's event ID.

    An embedding has no response ID. In two tasks that share other calls, equal counts show that it is one call.
    """
    known = _by_response(earlier)
    twins = {own.event.event_id: known[key] for key, own in _by_response(tasks).items() if key in known}
    for task in tasks if twins else ():
        partner = next((twins[step.event.event_id] for step in task.steps if step.event.event_id in twins), None)
        waiting: dict[_Looks, list[Step]] = defaultdict(list)
        for step in by_id[partner.event.task_id].steps if partner else ():
            if step.event.input_tokens and not step.response_id:
                waiting[_looks(step.event)].append(step)
        for step in task.steps:
            if step.event.event_id not in twins and (equal := waiting.get(_looks(step.event))):
                twins[step.event.event_id] = equal.pop(0)
    return twins


def _by_response(tasks: list[Task]) -> dict[tuple[str, int], Step]:
    """By the response's ID, and by 0 for the call that made it or the number of its repeat from a cache.

    An ID that a gateway gives to responses with different counts names none.
    """
    uses: dict[str, list[Step]] = defaultdict(list)
    for step in _steps(tasks):
        if step.response_id:
            uses[step.response_id].append(step)
    found: dict[tuple[str, int], Step] = {}
    for response, steps in uses.items():
        billed = {_tokens(step.event) for step in steps if step.event.name != CACHE_HIT}
        if len(billed) <= 1:
            steps.sort(key=lambda step: (step.event.name == CACHE_HIT, step.event.timestamp or EPOCH))
            found |= {(response, number): step for number, step in enumerate(steps, 0 if billed else 1)}
    return found


def _count_alike(earlier: list[Task], tasks: list[Task], twins: Mapping[str, Step]) -> int:
    """How many of the other calls look like an earlier one."""
    times: dict[_Looks, list[datetime | None]] = defaultdict(list)
    for step in _steps(earlier):
        if _is_comparable(step.event):
            times[_looks(step.event)].append(step.event.timestamp)
    count = 0
    for step in _steps(tasks):
        if _is_comparable(step.event) and step.event.event_id not in twins:
            own, others = step.event.timestamp, times.get(_looks(step.event), ())
            count += any(own is None or other is None or abs(own - other) <= _NEAR for other in others)
    return count


def _steps(tasks: list[Task]) -> Iterator[Step]:
    return (step for task in tasks for step in task.steps)


def _unused(name: str, kind: str, taken: Container[str]) -> str:
    """The name itself, unless an earlier source has it."""
    if name in taken:
        name = f"{kind}:{name}"
    while name in taken:
        name += "+"
    return name


def _is_own_spend(event: TraceEvent) -> bool:
    """An attempt that a proxy repeated has no response, and belongs to the task of the attempt that was answered."""
    return event.event_type != "tool" and not (event.status == "error" and event.direct_cost_usd == 0)


def _completeness(event: TraceEvent) -> tuple[bool, bool, bool, int]:
    """Whether it is known to be free, whether it has usage, whether that is final, and how many buckets it fills."""
    has_usage = event.input_tokens is not None
    return event.name == CACHE_HIT, has_usage, not event.partial_usage, sum(map(bool, _tokens(event)))


def _is_comparable(event: TraceEvent) -> bool:
    return bool(event.output_tokens or (event.input_tokens and event.name == "embeddings"))


def _looks(event: TraceEvent) -> _Looks:
    """Sources differ in the provider's prefix, in the date after a model's name, and in how they split the input."""
    model = event.model.rpartition("/")[2].lower().partition("-20")[0]
    return model, sum(filter(None, _tokens(event))), event.output_tokens or 0
