"""From the fragments of one part to its tasks, and to what it adds to the account of the whole export."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.catalog import TRACE_SOURCES
from ae_adapters.io.executor import Executor
from ae_adapters.io.folders import File
from ae_adapters.reading.attributes import AGENT, Collector
from ae_adapters.reading.defects import UNFIT_UNIT
from ae_adapters.reading.finding import with_shown_names
from ae_adapters.reading.merging import Export, merged
from ae_adapters.reading.notes import Note, Noted, by_kind
from ae_adapters.reading.parts.grouping import Fragments, Run
from ae_adapters.reading.parts.links import numbers_in
from ae_adapters.reading.scanning import fragments_in, source_of
from ae_adapters.reading.tasks import Assembled, Request, Score
from ae_kernel import EvidenceError
from ae_kernel.phrases import quoted


class About(Struct, array_like=True):
    """What is said of an export as a whole. It is the total of what its parts add."""

    source_ids: dict[str, set[str]] = {}
    """By the kind of each source that was read."""
    task_ids: list[str] = []
    notes: dict[str, Noted] = {}
    common_notes: set[Note] = set()
    lacks: dict[str, tuple[str, str]] = {}
    """For each kind without a task, what is wrong and how to fix it."""
    scores: list[tuple[str, Score]] = []
    """Those of the named evaluation, each with its task, or with none if it fits no task."""
    score_names: set[str] = set()
    attributes: set[str] = set()
    """Of those that were named, each that some task has."""
    attribute_names: set[str] = set()
    """All that the sources offer. It may be empty unless one that was asked for is absent."""
    has_agents: bool = False


class Pieces:
    """The fragments of some runs, unpacked. Raises `EvidenceError`."""

    def __init__(self, runs: Iterable[Run], request: Request) -> None:
        self.by_kind: dict[str, list[tuple[File, Any]]] = {}
        self.notes: list[Note] = []
        self.links: set[int] = set()
        self._add(runs)
        self.by_kind = {kind: self.by_kind[kind] for kind in TRACE_SOURCES if kind in self.by_kind}
        for kind in self.by_kind:
            self._add_companions(kind, request)

    def _add(self, runs: Iterable[Run]) -> None:
        for run in runs:
            pieces = self.by_kind.setdefault(run.kind, [])
            for piece, links, notes in fragments_in(run.store, run.kind, run.bounds):
                if piece is not None:
                    pieces.append((run.file, piece))
                self.links.update(numbers_in(links))
                self.notes += notes

    def _add_companions(self, kind: str, request: Request) -> None:
        """A file that was named by itself brings the files of its subagents along, and they bring theirs."""
        companions, pieces = source_of(kind).companions, self.by_kind[kind]
        asking = [(file, piece) for file, piece in pieces if file.given] if companions else []
        seen = {file.real_path for file, _ in pieces}
        while companions and asking:
            found = {file.real_path: file for file in companions(asking, request.options)}
            with Executor(request.options.processes) as executor:
                more = Fragments(request, executor)
                more.scan(with_shown_names([file for path, file in found.items() if path not in seen]), 0)
                before = len(pieces)
                self._add(run for run in more.whole().runs if run.kind == kind)
            seen |= found.keys()
            self.notes += more.notes
            asking = pieces[before:]


def assembled(pieces: Pieces, request: Request) -> tuple[Export, About]:
    """The tasks, with each call once. Raises `EvidenceError`."""
    about, options = About(), request.options
    parts = _by_source(pieces, request, about)
    export = merged(parts, request.rest)
    tasks = export.tasks.values()
    about.source_ids = {kind: {part.source_id} for kind, part in parts.items()}
    about.task_ids = list(export.tasks)
    about.notes = by_kind([*pieces.notes, *export.notes])
    about.common_notes.update(note for part in parts.values() for note in part.common_notes)
    about.lacks = {kind: part.lack for kind, part in parts.items() if part.lack}
    if options.evaluation is not None or options.threshold is not None:
        scores = [(task.id, score) for task in tasks for score in task.scores]
        scores += [("", score) for part in parts.values() for score in part.stray_scores]
        about.scores = [(task_id, score) for task_id, score in scores if score.name == options.evaluation]
        about.score_names = {score.name for _, score in scores}
    if options.attributes:
        about.attributes = {name for task in tasks for name in task.attributes}
    if AGENT in options.attributes and tasks:
        about.has_agents = any(step.agent for task in tasks for step in task.steps)
        export.has_agents = request.rest.holds("agents", here=about.has_agents)
    return export, about


def most_telling(refusals: Sequence[EvidenceError]) -> EvidenceError:
    """The first, except that a task key which an export lacks says more than a task unit which another source lacks."""
    return min(refusals, key=lambda refusal: refusal.problems[0].code == "flag-does-not-apply")


def _by_source(pieces: Pieces, request: Request, about: About) -> dict[str, Assembled]:
    """A task unit holds for the sources that it fits, and the others are noted. One that fits none is refused."""
    parts: dict[str, Assembled] = {}
    refusals = []
    for kind, own in pieces.by_kind.items():
        collector = Collector(request.options.attributes, kind)
        try:
            _check_unit(kind, request.options.task_unit)
            parts[kind] = source_of(kind).assemble(own, request, collector)
        except EvidenceError as error:
            if error.problems[0].where != "--task-unit":
                raise
            refusals.append(error)
            is_last = len(refusals) == len(pieces.by_kind)
            if is_last and not request.rest.holds("the unit fits"):
                raise most_telling(refusals) from None
            about.common_notes.add(UNFIT_UNIT.at(detail=kind))
            by_default = replace(request, options=replace(request.options, task_unit=None))
            parts[kind] = source_of(kind).assemble(own, by_default, collector)
        else:
            request.rest.tell("the unit fits", [""])
        if request.options.attributes:
            collector.drop_stand_ins(request.rest)
            for task in parts[kind].tasks:
                task.attributes = collector.values_of(task.id)
        about.attribute_names.update(collector.offered())
    return parts


def _check_unit(kind: str, unit: str | None) -> None:
    source = TRACE_SOURCES[kind]
    if unit is None or ("attribute:KEY" if unit.startswith("attribute:") else unit) in source.units:
        return
    fix = f"Choose {', '.join(source.units[:-1])} or {source.units[-1]}."
    problem = f"{quoted(unit)} is not a task unit of {source.title}"
    raise EvidenceError(code="flag-does-not-apply", where="--task-unit", problem=problem, fix=fix)
