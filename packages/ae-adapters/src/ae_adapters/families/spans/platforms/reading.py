"""Read the export of one platform: its tasks and calls, or their content."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from io import BytesIO
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.families.spans.attributes import parsed
from ae_adapters.families.spans.labels import add_labels
from ae_adapters.families.spans.named_attributes import wanted_keys
from ae_adapters.families.spans.platforms.files import ExportFile
from ae_adapters.families.spans.platforms.intake import NodeIntake
from ae_adapters.families.spans.platforms.nodes import KeptSpan, Node, Record, value_of
from ae_adapters.families.spans.platforms.parents import count_once
from ae_adapters.families.spans.reader import Export, without_collection
from ae_adapters.families.spans.task_content import ContentReader, first_prompts, join_follow_ups
from ae_adapters.families.spans.tasks import group_key
from ae_adapters.families.spans.tree import CALLS, ROLL_UP, size
from ae_adapters.io.files import is_workbook, read_bytes, read_head
from ae_adapters.io.folders import File
from ae_adapters.io.formats.logs import opened
from ae_adapters.io.formats.sheet_choice import recognised_sheet
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.progress import Progress, no_progress
from ae_adapters.reading.attributes import AGENT, Collector
from ae_adapters.reading.content import Contents, OnDemand, changed_since_opened, refuse_pipes
from ae_adapters.reading.traces import Traces
from ae_adapters.sources.otel.loading import files_of, name_of
from ae_adapters.sources.otel.recordings import Recording
from ae_kernel import EvidenceError
from ae_kernel.phrases import counted, listed


class Platform(Struct, frozen=True, kw_only=True):
    """A source whose records form trees. Its module offers `read`, `read_content` and `recognises` from here."""

    kind: str
    """Its name for `--from`."""
    name: str
    """Its name in a sentence."""
    recognises: Callable[[bytes], bool]
    records: Callable[[ExportFile], Iterable[Record]]
    """May raise `EvidenceError`."""
    parents_sum: bool = False
    """Whether a parent's usage is always the total of all below it, so that an excess shows absent calls."""
    chosen_ids: bool = False
    """Whether users may choose a trace's ID, such as the number of a ticket. Its task then has that ID."""
    keeps_spans: bool = False
    """Whether its records are a `KeptSpan` each, whose parents the rules for OpenTelemetry deal with."""
    calls_fix: str
    """How to get an export that holds calls. The other fixes say the same for usage, scores and content."""
    usage_fix: str
    scores_fix: str
    content_fix: str

    def read(
        self, paths: Sequence[Path], options: ReadOptions, progress: Progress = no_progress, detail: bool = True
    ) -> Traces:
        """The files and folders as one export. Without `detail` there are no arguments or edges."""
        collector = Collector(options.attributes, self.kind)
        wanted = wanted_keys(collector, options.attributes)
        if options.task_unit == "request" or collector.wants("prompt"):
            refuse_pipes(paths)
        with without_collection():
            intake = NodeIntake(
                self.name, group_key(options.task_unit, self.name), detail, wanted, options.retain_arguments
            )
            export, recordings = self._load(paths, options, progress, intake)
            for task, text in first_prompts(export.turns(), recordings) if collector.wants("prompt") else ():
                collector.add(task, prompt=text)
            traces = export.traces(detail, with_agents=collector.wants(AGENT))
            traces.source_id = f"source.{self.kind}"
            for event in traces.events if traces.gaps else ():
                if event.event_type == "model" and event.event_id in traces.gaps:
                    fix = self.calls_fix if event.name == "agent" else self.usage_fix
                    traces.gaps[event.event_id] = replace(traces.gaps[event.event_id], fix=fix)
            if options.attributes:
                export.tell(collector)
                collector.fill(traces)
            results = intake.score_results(by_session=options.task_unit == "session")
            add_labels(traces, results, export.task_of, options, self.scores_fix)
            return traces

    def read_content(self, paths: Sequence[Path], options: ReadOptions) -> Contents:
        """The content of each task. A lookup reads the files that hold it again. Raises `EvidenceError`."""
        refuse_pipes(paths)
        with without_collection():
            intake = NodeIntake(self.name, group_key(options.task_unit, self.name), False, None)
            export, recordings = self._load(paths, options, no_progress, intake)
            export.tasks.warnings(export.placed)  # refuses a task unit that fits no node
            reader = ContentReader(export.turns(), export.task_ids, recordings, self.content_fix)
        return OnDemand(reader.task_ids, reader.content_of)

    def _load(
        self, paths: Sequence[Path], options: ReadOptions, progress: Progress, intake: NodeIntake
    ) -> tuple[Export, "_Recordings"]:
        files, others = files_of(paths, options, self.recognises)
        if others:
            intake.warnings.append(f"Passed over {counted(len(others), 'file')} of another format: {listed(others)}.")
        done, total = 0, sum(file.size for file in files)
        cut_files: list[str] = []
        for number, file in enumerate(files):
            with _opened(file, options, self.recognises) as content:
                intake.file = file.name
                intake.take(self.records(content), number)
            intake.warnings += content.warnings
            cut_files += [file.name] * content.is_cut
            done += file.size
            progress(done, total)
        intake.warnings += intake.page_warnings()
        if not self.keeps_spans:
            count_once(intake, self.parents_sum)
        export = Export(intake, options.task_unit, self.chosen_ids)
        if not export.calls and not any(run.failed for run in export.idle_runs.values()):
            if cut_files:
                problem, fix = "is cut off before its first call", "Export it again, and let the export finish."
                raise EvidenceError(code="cut-off", where=cut_files[0], problem=problem, fix=fix)
            problem = f"holds no model call or tool call in a form that {self.name} exports"
            raise EvidenceError(code="nothing-to-read", where=name_of(paths), problem=problem, fix=self.calls_fix)
        intake.warnings += self._set_totals_aside(export)
        _name_unknown_models(export)
        recordings = _Recordings(self, files, intake.files, options)
        if options.task_unit == "request":
            intake.warnings += join_follow_ups(export.turns(), recordings, export.tasks.of)
        return export, recordings

    def _set_totals_aside(self, export: Export) -> list[str]:
        """A total without its calls mixes models and the cache, so no rate fits it. Only a stated cost can price it."""
        totals = [node.span for node, _ in export.calls if node.span.kind == ROLL_UP and self.parents_sum]
        tokens = sum(map(size, totals))
        for span in totals:
            span.tokens, span.subject = None, ""
        if not totals:
            return []
        return [
            f"The export has only totals for {counted(len(totals), 'run')}, without the calls below. Their {tokens:,} "
            f"tokens are in no model's row, and their cost is as {self.name} states it, if it does. {self.calls_fix}"
        ]


class _Recordings:
    """Finds what the nodes of a trace said. It keeps the nodes of the last two files."""

    def __init__(
        self, platform: Platform, files: list[File], numbers: dict[str, dict[int, None]], options: ReadOptions
    ) -> None:
        self._platform, self._files, self._numbers, self._options = platform, files, numbers, options
        self._nodes = lru_cache(maxsize=2)(self._nodes_in)

    def position(self, trace: str) -> tuple[str, int]:
        return "", min(self._numbers[trace])

    def of(self, trace: str) -> dict[str, Recording]:
        said: dict[str, dict[str, object]] = {}
        kept: dict[str, Recording] = {}
        for number in self._numbers[trace]:
            nodes = self._nodes(number).get(trace)
            if nodes is None:
                raise changed_since_opened(self._files[number].name)
            for node in nodes:
                if isinstance(node, KeptSpan):
                    kept[node.span.id] = node.recording()
                    continue
                fields = {"input.value": node.input, "output.value": node.output, "error.message": node.error}
                values = {key: value for key, field in fields.items() if (value := _unquoted(value_of(field)))}
                said.setdefault(node.id, {}).update(values)
        return kept | {node_id: Recording(attributes) for node_id, attributes in said.items()}

    def _nodes_in(self, number: int) -> dict[str, list[Node | KeptSpan]]:
        by_trace: dict[str, list[Node | KeptSpan]] = {}
        with _opened(self._files[number], self._options, self._platform.recognises) as content:
            for record in self._platform.records(content):
                if isinstance(record, Node):
                    by_trace.setdefault(record.trace, []).append(record)
                elif isinstance(record, KeptSpan):
                    by_trace.setdefault(record.span.trace, []).append(record)
        return by_trace


def _unquoted(value: object) -> object:
    """Some exports encode a text as JSON once more."""
    return parsed(value) if isinstance(value, str) and value.startswith('"') else value


def _name_unknown_models(export: Export) -> None:
    """An export may leave out the model and keep the counts, which then need a row."""
    for node, _ in export.calls:
        records = node.records or [node.span]
        if node.span.kind in CALLS and not any(span.subject for span in records) and any(map(size, records)):
            node.span.subject = "unknown"


@contextmanager
def _opened(file: File, options: ReadOptions, recognises: Callable[[bytes], bool]) -> Iterator[ExportFile]:
    wants_scores = options.evaluation is not None or options.threshold is not None
    if file.path.is_file() and is_workbook(read_head(file.path, 1 << 17)):
        data = read_bytes(file.path, options.max_input_bytes, file.name)
        yield ExportFile(BytesIO(recognised_sheet(data, file.name, recognises)), file.name, wants_scores)
    else:
        with opened(file.path, file.name, options) as stream:
            yield ExportFile(stream, file.name, wants_scores)
