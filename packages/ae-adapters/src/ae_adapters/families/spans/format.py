"""What a source of span trees says of itself, and the `Source` that follows from that."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from ae_adapters.catalog import TRACE_SOURCES
from ae_adapters.families.spans.assembler import Assembler, Rules
from ae_adapters.families.spans.dialects import STREAM_END, TOOL
from ae_adapters.families.spans.intake import Intake, Job, Piece
from ae_adapters.families.spans.named_attributes import wanted_keys
from ae_adapters.families.spans.nodes import SCORES, WHOLE_TRACE, Record
from ae_adapters.families.spans.pages import missing_pages
from ae_adapters.families.spans.recordings import Index
from ae_adapters.families.spans.task_content import ContentReader, first_prompts, join_follow_ups
from ae_adapters.families.spans.tasks import group_key, name_of_value, short_name
from ae_adapters.io.folders import File
from ae_adapters.reading.attributes import AGENT, Collector
from ae_adapters.reading.content import refuse_pipes
from ae_adapters.reading.export_file import Cut, ExportFile, open_export
from ae_adapters.reading.recognition import kind_of_head
from ae_adapters.reading.tasks import Assembled, Request, Source

Pieces = Sequence[tuple[File, Piece]]


class Format(Rules, frozen=True, kw_only=True):
    """A source whose records form trees. Its module holds `SOURCE = Format(...).source()`."""

    records: Callable[[ExportFile, Request], Iterable[Record | Job]]
    """The same records whenever a file is read. It adds any notes to the file's, and may raise `EvidenceError`."""
    cuts: Callable[[ExportFile, int], Iterable[Cut]] | None = None
    """As for a `Source`. Its records must then depend on nothing else in the file."""
    links: Callable[[Piece], Iterable[str] | None] = lambda _: ()
    """Those that a trace has by the source's own rules, as for `Source.fragments`."""
    scores_fix: str
    """How to get an export that holds scores."""
    content_fix: str
    """How to get one that holds prompts and responses."""

    def source(self) -> Source[Piece]:
        """What the driver reads it with."""
        return Source(
            piece=Piece,
            scan=self.scan,
            cuts=self.cuts_of,
            fragments=self.fragments,
            assemble=self.assemble,
            scores_fix=self.scores_fix,
        )

    def cuts_of(self, file: ExportFile, request: Request, least_bytes: int) -> Iterable[Cut]:
        """Content is found again by the numbers of a whole file's records."""
        return () if self.cuts is None or needs_content(request) else self.cuts(file, least_bytes)

    def scan(self, file: ExportFile, request: Request) -> Iterator[Piece]:
        """Raises `EvidenceError`."""
        options = request.options
        indexed = needs_content(request)
        if indexed:
            refuse_pipes([file.file.path])
        wanted = wanted_keys(Collector(options.attributes, self.kind), options.attributes)
        key = group_key(options.task_unit)
        intake = Intake(file.name, key, wanted, request.detail, options.retain_arguments, indexed)
        for piece in intake.pieces(self.records(file, request)):
            piece.size = file.size() if indexed else 0
            yield piece

    def fragments(self, piece: Piece, request: Request) -> Iterator[tuple[Piece, Iterable[str] | None]]:
        """Each trace, each score, and what is left. Content is read from whole files."""
        if needs_content(request):
            yield piece, None
            return
        with_scores = wants_scores(request)
        for trace, own in piece.by_trace().items():
            yield own, self._links_of(trace, own, with_scores)
        for score in piece.scores if with_scores else ():
            trace = score.trace and short_name(score.trace, self.chosen_ids)
            node = "" if score.node == WHOLE_TRACE else score.node
            yield Piece(scores=[score]), {trace, node, name_of_value(score.session), score.response_id} - {""}
        yield Piece(pages=piece.pages, notes=piece.notes, key_lists=piece.key_lists), ["pages"] * bool(piece.pages)

    def _links_of(self, trace: str, piece: Piece, with_scores: bool) -> Iterable[str] | None:
        """The end of a stream that has no parent may close one in any other trace."""
        spans, own = piece.traces[trace].values(), self.links(piece)
        if own is None or any(span.kind == STREAM_END and not span.parent for span in spans):
            return None
        values = {span.session for span in spans} | {span.group for span in spans}
        links = {short_name(trace, self.chosen_ids), *map(name_of_value, values), *own}
        if with_scores:
            links.update([span.id for span in spans], [span.call_id for span in spans if span.kind != TOOL])
        return links - {"", WHOLE_TRACE}

    def assemble(self, pieces: Pieces, request: Request, collector: Collector) -> Assembled:
        """Raises `EvidenceError` if the task unit fits no call."""
        options, entry = request.options, TRACE_SOURCES[self.kind]
        pieces = in_order(pieces)
        assembler = Assembler([piece for _, piece in pieces], options.task_unit, self, request.rest)
        source_id = next(iter(entry.described)).removesuffix("@1")
        result = Assembled(source_id=source_id, tasks=[], notes=assembler.notes, common_notes=assembler.common_notes)
        pages = [(file, page) for file, piece in pieces for page in piece.pages]
        result.notes += missing_pages(held for held in pages if held[1].listing != SCORES or wants_scores(request))
        if not request.rest.holds("work", self.kind, here=assembler.has_work):
            result.lack = f"holds no model call or tool call in a form that {entry.title} exports", self.calls_fix
            result.stray_scores = assembler.give_scores({})
            return result

        index = Index(pieces if needs_content(request) else (), partial(self.records_again, request))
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
