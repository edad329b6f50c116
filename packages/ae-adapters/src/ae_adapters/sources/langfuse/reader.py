"""From the rows of a Langfuse file to nodes, scores and pages."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw

from ae_adapters.families.spans import nodes
from ae_adapters.families.spans.dialects import AGENT, CONTAINER, EMBEDDING, MODEL, TOOL
from ae_adapters.families.spans.format import wants_scores
from ae_adapters.families.spans.nodes import Node, Page, Record, Score
from ae_adapters.families.spans.notes import DEFAULT_LIMIT
from ae_adapters.io.formats.cells import CellError, bare
from ae_adapters.io.formats.numbers import Numbers
from ae_adapters.reading import values
from ae_adapters.reading.export_file import ExportFile, Table
from ae_adapters.reading.meter.terms import is_routed
from ae_adapters.reading.meter.usage import asked_tier, best_of, of_langfuse, of_response, response_among
from ae_adapters.reading.notes import Fate, Kind
from ae_adapters.reading.tasks import Request
from ae_adapters.reading.values import amount, count, object_in, objects_in, text_of, value_of
from ae_adapters.sources.langfuse.rows import COLUMNS, CamelRow, Row, Subject

_NO_SCORES = frozenset(
    map(
        bare,
        ("input", "output", "metadata", "tags", "traceTags", "observations", "scores", "toolCalls", "toolCallNames"),
    )
)
_KINDS = {"GENERATION": MODEL, "EMBEDDING": EMBEDDING, "TOOL": TOOL, "AGENT": AGENT}
_RESPONSE_ID = re.compile(rb'"?\{\s*\\?"id\\?":\s*\\?"((?:chatcmpl-|msg_|resp_)[\w-]{8,100})\\?"')
_HOLDS_USAGE = re.compile(rb'"usage(?:_?[mM]etadata)?\\?":')
_ESTIMATED = Kind(
    code="langfuse-estimate",
    fate=Fate.LIMIT,
    noun="model call for which the client sent no counts",
    plural="model calls for which the client sent no counts",
    meaning="Langfuse estimated the tokens from the text, and misses those of reasoning and tools",
    fix="Send usage_details with each generation.",
)
_PAGE_SIZE = 50
"""The API's default. Rows that were saved without their page's `meta` show no other sign of a next page."""
_TABLE = Table(COLUMNS, required=("id",))
_CAMEL, _SNAKE = msgspec.json.Decoder(CamelRow), msgspec.json.Decoder(Row)


def records_in(file: ExportFile, request: Request) -> Iterator[Record]:
    """Raises `EvidenceError`."""
    with_scores = wants_scores(request)
    api_rows = 0

    def records_of(document: Raw) -> list[Record]:
        nonlocal api_rows
        row = _row_in(document)
        api_rows += row.usage is not values.NOTHING or row.html_path is not None
        records = list(_records_of(row, ""))
        if with_scores and len(records) == 1 and isinstance(node := records[0], Node):
            records += _score_columns(document, node)
        return records

    yield from nodes.records_in(file, _TABLE, records_of)
    if api_rows == _PAGE_SIZE:
        file.notes.append(DEFAULT_LIMIT.at(file.name, detail=f"{_PAGE_SIZE} rows"))


def _score_columns(row: Raw, node: Node) -> Iterator[Score]:
    """A batch export adds a column for each name of a score, which holds the list of its values."""
    for name, cell in (values.shaped(row, dict[str, Raw]) or {}).items():
        if bare(name) not in _NO_SCORES:
            for value in values.shaped(value_of(cell), list[float | str]) or ():
                number, label = (None, value) if isinstance(value, str) else (value, None)
                yield Score(name=text_of(name), value=number, label=label, trace=node.trace, node=node.id)


def _records_at(field: Raw, trace: str) -> Iterator[Record]:
    for text in objects_in(field):
        yield from _records_of(_row_in(text), trace)


def _row_in(text: Raw) -> Row:
    row = values.decoded(text, _CAMEL)
    is_camel = row.trace_id or row.project_id or row.session_id or row.start_time or row.data_type
    return row if is_camel else values.decoded(text, _SNAKE)


def _records_of(row: Row, trace: str) -> Iterator[Record]:
    """`trace` is the ID of the trace that holds the row, if one does."""
    trace = text_of(row.trace_id) or trace
    if row.id and row.type:
        yield _observation(row, trace or text_of(row.id))
    elif row.name and (row.data_type or row.value is not values.NOTHING):
        yield from _scores(row, trace)
    elif row.id and (row.timestamp or row.observations is not values.NOTHING) and not row.trace_id:
        trace = text_of(row.id)
        yield _trace(row, trace)
    for field in (row.trace, row.traces, row.observations, row.scores):
        if field is not values.NOTHING:
            yield from _records_at(field, trace)
    if row.data is not values.NOTHING:
        rows = [_row_in(text) for text in objects_in(row.data)]
        yield from (record for listed in rows for record in _records_of(listed, trace))
        yield _page_of(object_in(row.meta), rows)


def _page_of(meta: dict[str, Any], rows: list[Row]) -> Page:
    """A page without rows is taken for the end of the observations."""
    listing = "observations"
    if rows and not rows[0].type:
        listing = nodes.SCORES if rows[0].data_type or rows[0].value is not values.NOTHING else "traces"
    return Page(
        listing=listing,
        ids=tuple(f"{text_of(row.trace_id)} {text_of(row.id)}" for row in rows),
        total=count(meta.get("totalItems", meta.get("total_items"))),
        number=(count(meta.get("page")) or 0) if rows else 0,
        last_number=count(meta.get("totalPages", meta.get("total_pages"))) or 0,
        has_next=bool(meta.get("cursor")),
    )


def _described(row: Row, trace: str, node_id: str, trace_name: object) -> Node:
    """A node with what traces and observations have in common."""
    metadata = object_in(row.metadata)
    for key, resource in [(key, value) for key, value in metadata.items() if isinstance(value, dict)]:
        metadata |= {f"{key}.{name}": value for name, value in resource.items()}
    own = {
        "tags": values.shaped(value_of(row.tags) or value_of(row.trace_tags), list[str]),
        "release": row.release,
        "version": row.version,
        "userId": row.user_id,
        "traceName": trace_name,
        "promptName": row.prompt_name,
        "promptVersion": row.prompt_version,
    }
    return Node(
        trace=trace,
        id=node_id,
        session=text_of(row.session_id),
        project=text_of(row.project_id),
        environment=text_of(row.environment),
        service=text_of(metadata.get("resourceAttributes.service.name")),
        attributes=metadata | {key: value for key, value in own.items() if value},
        input=row.input,
        output=row.output,
    )


def _trace(row: Row, trace: str) -> Node:
    node = _described(row, trace, nodes.WHOLE_TRACE, row.name)
    node.start = values.microseconds(row.timestamp)
    members = values.shaped(row.observations, list[str])
    node.members = None if members is None else tuple(members)
    return node


def _observation(row: Row, trace: str) -> Node:
    node = _described(row, trace, text_of(row.id), row.trace_name)
    node.parent = text_of(row.parent_observation_id)
    node.kind = _KINDS.get(text_of(row.type).upper(), CONTAINER)
    node.name = text_of(row.name)
    node.start, node.end = values.microseconds(row.start_time), values.microseconds(row.end_time)
    node.failed = text_of(row.level).upper() == "ERROR"
    node.error = row.status_message if node.failed else None
    node.model = text_of(row.model) or text_of(row.provided_model_name)
    node.response_id = text_of(node.attributes.get("attributes.gen_ai.response.id")) or _id_of_response(row.output)

    details = object_in(row.usage_details) or _older_usage(row)
    is_embedding = node.kind == EMBEDDING
    has_response = node.kind in (MODEL, EMBEDDING) and _HOLDS_USAGE.search(row.output)
    response = of_response(response_among(value_of(row.output)), node.model, is_embedding) if has_response else None
    node.usage = best_of(response, of_langfuse(details, node.model, is_embedding), asked_tier(row.model_parameters))
    node.estimated = bool(node.usage and node.usage.has_counts) and not (
        response or object_in(row.provided_usage_details)
    )
    if node.estimated and value_of(row.provided_usage_details) in ({}, "{}"):
        node.note = _ESTIMATED
    stated = (object_in(row.cost_details).get("total"), row.calculated_total_cost, row.total_cost)
    node.cost_usd = next(filter(None, map(amount, stated)), 0.0)
    node.cost_is_billed = is_routed(node.model) and bool(object_in(row.provided_cost_details))
    return node


def _id_of_response(output: Raw) -> str:
    """Where the output is the provider's whole response, as an object or as JSON text."""
    found = _RESPONSE_ID.match(memoryview(output))
    return found[1].decode() if found else ""


def _older_usage(row: Row) -> dict[str, Any]:
    """A count in another unit, such as characters, goes under that unit's name."""
    usage = object_in(row.usage)
    unit = text_of(usage.get("unit") or row.unit).lower()
    beside = {"input": row.prompt_tokens, "output": row.completion_tokens, "total": row.total_tokens}
    counts = {key: usage.get(key) or value for key, value in beside.items()}
    if unit in ("", "tokens"):
        return counts
    return {unit: counts["total"] or (count(counts["input"]) or 0) + (count(counts["output"]) or 0)}


def _scores(row: Row, trace: str) -> Iterator[Score]:
    """A category without a configuration has the value 0 whatever it says, so only its name is read."""
    data_type = text_of(row.data_type).upper()
    if data_type in ("TEXT", "CORRECTION"):
        return
    value = value_of(row.value)
    label: object = row.string_value or (value if isinstance(value, str) else None)
    if data_type == "CATEGORICAL" and not row.config_id:
        value = None
    elif isinstance(value, str):
        value, label = _number_or_word(value, row.string_value)
    subject = values.shaped(row.subject, Subject) or Subject()
    about = {subject.kind.lower(): subject.id}
    yield Score(
        name=text_of(row.name),
        value=value,
        label=label,
        trace=trace or subject.trace_id or about.get("trace", ""),
        node=text_of(row.observation_id) or about.get("observation", ""),
        session=text_of(row.session_id) or about.get("session", ""),
        given_by=text_of(row.source),
    )


def _number_or_word(cell: str, label: object) -> tuple[float | None, object]:
    """A score's value and label, from text such as a spreadsheet's `-0,5`."""
    try:
        size = Numbers(";" if "," in cell else ",", tuple).amount(cell.removeprefix("-"))
    except CellError:
        return None, label or cell
    return -size if size and cell.startswith("-") else size, label
