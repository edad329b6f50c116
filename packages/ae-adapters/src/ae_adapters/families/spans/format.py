"""What a source of span trees says of itself, and the `Source` that follows from that."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from ae_adapters.catalog import TRACE_SOURCES
from ae_adapters.families.spans.assembler import Assembler, Rules
from ae_adapters.families.spans.intake import Intake, Job, Piece
from ae_adapters.families.spans.named_attributes import wanted_keys
from ae_adapters.families.spans.nodes import SCORES, Record
from ae_adapters.families.spans.pages import missing_pages
from ae_adapters.families.spans.recordings import Index
from ae_adapters.families.spans.task_content import ContentReader, first_prompts, join_follow_ups
from ae_adapters.families.spans.tasks import group_key
from ae_adapters.io.folders import File
from ae_adapters.io.workers import can_fork, shared_map
from ae_adapters.reading.attributes import AGENT, Collector
from ae_adapters.reading.content import refuse_pipes
from ae_adapters.reading.export_file import ExportFile, open_export
from ae_adapters.reading.recognition import kind_of_head
from ae_adapters.reading.tasks import Assembled, Request, Source

_BATCH_BYTES = 1 << 20
_LEAST_BATCHES = 5

Pieces = Sequence[tuple[File, Piece]]


class Format(Rules, frozen=True, kw_only=True):
    """A source whose records form trees. Its module holds `SOURCE = Format(...).source()`."""

    kind: str
    """Its name in the catalog."""
    records: Callable[[ExportFile, Request], Iterable[Record | Job]]
    """The same records whenever a file is read. It adds any notes to the file's, and may raise `EvidenceError`."""
    has_jobs: bool = False
    """Whether its records are jobs, which processes can share."""
    scores_fix: str
    """How to get an export that holds scores."""
    content_fix: str
    """How to get one that holds prompts and responses."""

    def source(self) -> Source[Piece]:
        """What the driver reads it with."""
        return Source(piece=None, scan=self.scan, assemble=self.assemble, scores_fix=self.scores_fix)

    def scan(self, file: ExportFile, request: Request) -> Piece:
        """Raises `EvidenceError`."""
        options = request.options
        indexed = needs_content(request)
        if indexed:
            refuse_pipes([file.file.path])
        wanted = wanted_keys(Collector(options.attributes, self.kind), options.attributes)
        key = group_key(options.task_unit)
        intake = partial(Intake, file.name, key, wanted, request.detail, options.retain_arguments, indexed)
        records = self.records(file, request)
        if self.has_jobs and can_fork(options.processes):
            piece = _shared(list(records), file.size(), intake, options.processes)
        else:
            piece = intake().take(records)
        piece.size = file.size() if indexed else 0
        return piece

    def assemble(self, pieces: Pieces, request: Request, collector: Collector) -> Assembled:
        """Raises `EvidenceError` if the task unit fits no call."""
        options, entry = request.options, TRACE_SOURCES[self.kind]
        pieces = in_order(pieces)
        assembler = Assembler([piece for _, piece in pieces], options.task_unit, self)
        result = Assembled(source_id=next(iter(entry.described)).removesuffix("@1"), tasks=[], notes=assembler.notes)
        pages = [(file, page) for file, piece in pieces for page in piece.pages]
        result.notes += missing_pages(held for held in pages if held[1].listing != SCORES or wants_scores(request))
        if not assembler.has_work:
            result.lack = f"holds no model call or tool call in a form that {entry.title} exports", self.calls_fix
            result.stray_scores = assembler.give_scores({})
            return result

        index = Index(pieces, partial(self.records_again, request))
        if options.task_unit == "request":
            result.notes += join_follow_ups(assembler.turns(), index, assembler.names.of)
        tasks = assembler.tasks(request.detail, with_agents=collector.wants(AGENT))
        result.stray_scores = assembler.give_scores(tasks)
        for task, text in first_prompts(assembler.turns(), index) if collector.wants("prompt") else ():
            collector.add(task, prompt=text)
        if options.attributes:
            assembler.tell(collector, {file.name: file.below for file, _ in pieces})
        order = sorted(tasks)
        if request.content:
            reader = ContentReader(assembler.turns(), order, index, self.content_fix)
            order, result.content = reader.task_ids, reader.content_of
        result.tasks = [tasks[task] for task in order]
        return result

    def records_again(self, request: Request, file: File) -> Iterator[Record | Job]:
        """Of a file that was scanned. Raises `EvidenceError`."""
        with open_export(file, request.options, lambda head: kind_of_head(head) == self.kind) as export:
            yield from self.records(export, request)


def in_order(pieces: Pieces) -> Pieces:
    """Where two files disagree, the earlier one in this order counts."""
    return sorted(pieces, key=lambda held: (held[0].below, held[0].path))


def wants_scores(request: Request) -> bool:
    """Whether the user named an evaluation. Scores that take work to find may be left out otherwise."""
    return request.options.evaluation is not None or request.options.threshold is not None


def needs_content(request: Request) -> bool:
    """Whether prompts or responses will be looked at."""
    return request.content or request.options.task_unit == "request" or "prompt" in request.options.attributes


def _shared(jobs: list[Record | Job], size: int, intake: Callable[[], Intake], processes: int) -> Piece:
    """Jobs point into the parsed file, so only forked workers can share them."""
    step = max(len(jobs) * _BATCH_BYTES // max(size, 1), 1)
    starts = range(0, len(jobs), step)
    if len(starts) < _LEAST_BATCHES:
        return intake().take(jobs)

    def batch(start: int) -> Piece:
        return intake().take(jobs[start : start + step], start)

    whole = Piece()
    for part in shared_map(batch, starts, processes):
        whole.absorb(part)
        for trace, numbers in part.places.items():
            whole.places.setdefault(trace, []).extend(numbers)
    return whole
