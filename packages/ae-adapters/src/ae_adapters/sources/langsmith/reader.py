"""From the rows of a LangSmith file to nodes, scores and pages."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from msgspec import Raw

from ae_adapters.families.spans import nodes
from ae_adapters.families.spans.dialects import AGENT, CONTAINER, EMBEDDING, MODEL, TOOL
from ae_adapters.families.spans.nodes import Node, Page, Record, Score
from ae_adapters.families.spans.notes import DEFAULT_LIMIT
from ae_adapters.reading import values
from ae_adapters.reading.export_file import ExportFile, Table
from ae_adapters.reading.meter.terms import is_routed
from ae_adapters.reading.tasks import Request
from ae_adapters.reading.values import amount, first_text, member, object_in, shaped, text_of, value_of
from ae_adapters.sources.langsmith.rows import COLUMNS, Extra, Invocation, Listed, Row, Votes, message_in, usage_of

_KINDS = {"llm": MODEL, "embedding": EMBEDDING, "tool": TOOL}
_CONVERSATION_KEYS = ("thread_id", "session_id", "conversation_id")
_ROW = msgspec.json.Decoder(Row)
_CLI_ROOTS, _CLI_RUNS, _CLI_FILES = 20, (50, 100), 10
"""Where the command-line tool stops by default: in `trace list`, in `run list` and `run export`, and in `trace export`."""
_TABLE = Table(COLUMNS, required=("run_type",))


def records_in(file: ExportFile, request: Request) -> Iterator[Record]:
    """Raises `EvidenceError`."""
    traces: dict[str, str] = {}
    early: dict[str, Node] = {}
    cli_runs: list[tuple[str, bool]] = []

    def records_of(document: Raw) -> Iterator[Record]:
        row = values.decoded(document, _ROW)
        if row.run_type and row.run_id and not row.id:  # only the command-line tool names a run so
            cli_runs.append((text_of(row.trace_id), not row.parent_run_id))
        return _records_of(row, "")

    for record in nodes.records_in(file, _TABLE, records_of):
        if isinstance(record, Node) and not record.trace:
            early[record.id] = record
            continue
        if isinstance(record, Node):
            traces[record.id] = record.trace
        yield record
    _find_traces(early, traces)
    yield from early.values()
    yield from _cli_limits(cli_runs, file)


def _cli_limits(runs: list[tuple[str, bool]], file: ExportFile) -> Iterator[Page]:
    """`runs` has the trace of each run, and whether it is a root. A file of one whole trace may have any size."""
    roots = sum(is_root for _, is_root in runs)
    if roots == 1 and len({trace for trace, _ in runs}) == 1:
        yield Page(listing="traces", default_count=_CLI_FILES)
    elif len(runs) in _CLI_RUNS or len(runs) == roots == _CLI_ROOTS:
        file.notes.append(DEFAULT_LIMIT.at(file.name, detail=f"{len(runs)} runs"))


def _find_traces(early: Mapping[str, Node], traces: Mapping[str, str]) -> None:
    """Early runs name no trace. It is then the ID of their root, as far as the file shows it."""
    for run in early.values():
        line: dict[str, Node] = {}
        while not run.trace and run.id not in line:
            line[run.id] = run
            run = early.get(run.parent, run)
        trace = run.trace or traces.get(run.parent) or run.parent or run.id
        for below in line.values():
            below.trace = trace


def _records_at(field: Raw, parent: str) -> Iterator[Record]:
    """`parent` is the ID of the run that holds these, if one does."""
    for text in values.objects_in(field):
        yield from _records_of(values.decoded(text, _ROW), parent)


def _records_of(row: Row, parent: str) -> Iterator[Record]:
    run_id = text_of(row.id) or text_of(row.run_id)
    if row.run_type and run_id:
        yield from _run_records(row, run_id, parent)
        yield from _records_at(row.child_runs, run_id)
    elif row.key:
        run = text_of(row.run_id) or parent
        yield _feedback(row, run)
    elif row.trace_id and row.messages is not values.NOTHING:
        run_id = text_of(row.trace_id)
        yield from _fetched_records(row, run_id)
    for runs, listing in ((row.runs, "runs"), (row.items, "runs from the second version of the API")):
        if runs is not values.NOTHING:
            yield from _records_at(runs, "")
            if row.cursors is not values.NOTHING or runs is row.items:
                yield _page_of(row, runs, listing)
    yield from _records_at(row.feedback, run_id)


def _page_of(row: Row, runs: Raw, listing: str) -> Page:
    cursors = object_in(row.cursors)
    return Page(
        listing=listing,
        ids=tuple(text_of(run.id) for run in shaped(runs, list[Listed]) or ()),
        has_next=bool(row.next_cursor or cursors.get("next")),
        has_previous=bool(cursors.get("prev")),
    )


def _feedback(row: Row, run: str) -> Score:
    given_by = text_of(object_in(row.feedback_source).get("type"))
    trace = text_of(row.trace_id)
    return Score(name=text_of(row.key), value=row.score, label=row.value, trace=trace, node=run, given_by=given_by)


def _fetched_records(row: Row, trace: str) -> Iterator[Record]:
    """langsmith-fetch gives the root run as `metadata`, beside the conversation."""
    for text in values.objects_in(row.metadata):
        root = values.decoded(text, _ROW)
        root.trace_id = trace
        root.inputs = root.outputs = row.messages
        yield from _run_records(root, trace, "")


def _run_records(row: Row, run_id: str, parent: str) -> Iterator[Record]:
    node = _run(row, run_id, parent)
    yield node
    for name, stats in object_in(row.feedback_stats).items():
        votes = shaped(stats, Votes) or Votes()
        for label in (None,) if votes.avg is not None else votes.values or ():
            yield Score(name=text_of(name), value=votes.avg, label=label, trace=node.trace, node=run_id)


def _run(row: Row, run_id: str, parent: str) -> Node:
    extra = shaped(row.extra, Extra) or shaped(value_of(row.extra), Extra) or Extra()
    metadata = extra.metadata or object_in(row.metadata) or object_in(row.custom_metadata)
    ordered = [step.partition("Z")[2] for step in text_of(row.dotted_order).split(".")[:-1]]
    ancestors = tuple(filter(None, ordered)) or tuple(shaped(value_of(row.parent_run_ids), list[str]) or ())
    name = text_of(row.name)
    own = {"tags": shaped(value_of(row.tags), list[str]), "reference_example_id": row.reference_example_id}
    node = Node(
        trace=text_of(row.trace_id) or (ancestors[0] if any(ordered) else ""),
        id=run_id,
        parent=text_of(row.parent_run_id) or (ancestors[-1] if ancestors else parent),
        ancestors=ancestors,
        kind=_KINDS.get(text_of(row.run_type).lower(), CONTAINER),
        name=name,
        start=values.microseconds(row.start_time),
        end=values.microseconds(row.end_time),
        failed=text_of(row.status).lower() == "error" or value_of(row.error) not in (None, "", "null", False),
        cost_usd=amount(row.total_cost) or amount(object_in(row.costs).get("total_cost")),
        session=first_text(row.thread_id, *map(metadata.get, _CONVERSATION_KEYS)),
        project=first_text(row.session_name, metadata.get("LANGSMITH_PROJECT"), row.project_id, row.session_id),
        environment=text_of(metadata.get("environment")),
        attributes=metadata | {key: value for key, value in own.items() if value},
        input=row.inputs,
        output=row.outputs,
        error=row.error,
    )
    if node.kind in (MODEL, EMBEDDING):
        _describe_call(node, row, metadata, shaped(extra.invocation_params, Invocation) or Invocation())
    else:
        node.usage = usage_of(row, {}, {}, "", is_embedding=False)
        if node.kind == CONTAINER and name and name == metadata.get("lc_agent_name"):
            node.kind = AGENT
    return node


def _describe_call(node: Node, row: Row, metadata: Mapping[str, Any], asked: Invocation) -> None:
    outputs = object_in(row.outputs)
    node.model = first_text(metadata.get("ls_model_name"), asked.model, asked.model_name, outputs.get("model"))
    node.host = text_of(metadata.get("ls_provider"))
    node.usage = usage_of(row, metadata, outputs, node.model, node.kind == EMBEDDING)
    of_client_usd = amount(member(metadata, ("usage_metadata", "total_cost")))
    node.cost_usd = node.cost_usd or of_client_usd
    node.cost_is_billed = bool(of_client_usd) and is_routed(node.model, node.host)
    holders = (outputs.get("llm_output"), message_in(outputs).get("response_metadata"), outputs)
    node.response_id = first_text(*(member(holder, ("id",)) for holder in holders))
