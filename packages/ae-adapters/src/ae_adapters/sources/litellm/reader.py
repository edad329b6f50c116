"""From LiteLLM's payloads and spend-log rows to nodes. Both describe one request, so they share every rule."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw

from ae_adapters.families.spans import nodes
from ae_adapters.families.spans.dialects import EMBEDDING, MODEL, TOOL
from ae_adapters.families.spans.nodes import WHOLE_TRACE, Node, Page, Record
from ae_adapters.io.formats.cells import YES_OR_NO
from ae_adapters.reading import tasks, values
from ae_adapters.reading.export_file import ExportFile, Table
from ae_adapters.reading.messages import ToolCall, parts_in
from ae_adapters.reading.meter.metered import Metered
from ae_adapters.reading.notes import Fate, Kind
from ae_adapters.reading.values import amount, count, member, object_in, text_of, value_of
from ae_adapters.sources.litellm.retries import MAYBE_RETRIED, may_hide_retry
from ae_adapters.sources.litellm.rows import COLUMNS, Metadata, Request, Row, unquoted, usage_of

CACHE_HIT_MARK = "_cache_hit"
"""The ID of a hit is that of the cached response, then this, then the time at which the record was built."""

_TABLE = Table(COLUMNS, required=("request_id", "model", "prompt_tokens", "completion_tokens"))
_NO_INFERENCE = re.compile(r"(?:^a?|_)(?:get|list|delete|cancel|retrieve)|file|vector_store|batch|moderation|count_tok")
_MAY_ASK_FOR_TOOL = re.compile(rb'"(?:arguments|args|input)"')
_ROW = msgspec.json.Decoder(Row)
_FROM_CACHE = Kind(
    code="litellm-cache-hit",
    fate=Fate.HARMLESS,
    noun="model call that LiteLLM answered from its cache",
    plural="model calls that LiteLLM answered from its cache",
    meaning="the provider billed nothing, so the logged tokens are left out",
)
_BATCH = Kind(
    code="litellm-batch",
    fate=Fate.HARMLESS,
    noun="model call that stands for the results of a batch",
    plural="model calls that stand for the results of a batch",
    meaning="the tokens are left out, and the cost is as LiteLLM states it, or else a gap",
)


def records_in(file: ExportFile, request: tasks.Request) -> Iterator[Record]:
    """Raises `EvidenceError`."""
    return nodes.records_in(file, _TABLE, lambda text: _records_of(values.decoded(text, _ROW)))


def _records_of(outer: Row) -> Iterator[Record]:
    listed = [values.decoded(text, _ROW) for text in values.objects_in(outer.data)]
    if (total := count(outer.total)) is not None:
        total += outer.total_is_capped is True  # the proxy stopped counting, so there is at least one more
        yield Page(
            listing="spend logs",
            ids=tuple(text_of(row.request_id) for row in listed),
            total=total,
            number=(count(outer.page) or 0) if listed else 0,
            last_number=count(outer.total_pages) or 0,
        )
    for row in (outer, *listed):
        is_request = row.call_type or row.model or row.start  # and no row of totals
        if is_request and (logged_id := text_of(row.request_id or row.id)):
            yield from _nodes_of(row, logged_id)


def _nodes_of(row: Row, logged_id: str) -> Iterator[Node]:
    """The request, below a node for its trace and above the tools that its response asks for."""
    call_type = text_of(row.call_type)
    cost_usd = amount(row.spend if row.response_cost is None else row.response_cost)
    if not cost_usd and _NO_INFERENCE.search(call_type):
        return
    metadata = values.shaped(unquoted(row.metadata), Metadata) or Metadata()
    # The spend logs call the payload's trace ID a session.
    trace = text_of(row.trace_id or row.session_id) or values.bounded(logged_id)
    node = Node(
        trace=trace,
        id=values.bounded(logged_id),
        start=values.microseconds(row.start),
        end=values.microseconds(row.end),
        failed=text_of(row.status or metadata.status).lower() == "failure",
        cost_usd=cost_usd,
        session=text_of(row.session_id) or trace,
        attributes=_attributes_of(row, metadata),
        output=unquoted(row.response),
        error=value_of(row.error_str) or member(metadata.error_information, ("error_message",)),
    )
    if call_type == "call_mcp_tool":
        _describe_tool(node, row, metadata)
    else:
        node.kind = EMBEDDING if "embedding" in call_type else MODEL
        _describe_call(node, row, metadata, logged_id)
    if node.failed and not cost_usd and may_hide_retry(row, metadata):
        node.note = MAYBE_RETRIED
    yield Node(trace=node.trace, id=WHOLE_TRACE, start=node.start, end=node.end)
    yield node
    if node.kind == MODEL and _MAY_ASK_FOR_TOOL.search(node.output):
        yield from _tools_asked_by(node)


def _describe_tool(node: Node, row: Row, metadata: Metadata) -> None:
    """A tool that the proxy ran as a gateway to an MCP server."""
    call = object_in(metadata.mcp_tool_call_metadata)
    node.kind = TOOL
    node.name = text_of(row.mcp_namespaced_tool_name or call.get("namespaced_tool_name") or call.get("name"))
    node.input = call.get("arguments")


def _describe_call(node: Node, row: Row, metadata: Metadata, logged_id: str) -> None:
    node.host = text_of(row.custom_llm_provider)
    node.model = text_of(row.model or row.model_group).removeprefix(f"{node.host}/")
    node.cost_is_billed = node.host == "openrouter"
    node.input = _prompt_of(row)
    original, mark, _ = logged_id.partition(CACHE_HIT_MARK)
    if not node.cost_usd and (mark or YES_OR_NO.get(text_of(row.cache_hit).lower())):
        # The payload and the row of one hit end in different times.
        attempt = text_of(row.litellm_call_id or metadata.litellm_call_id) or f"{logged_id} {node.start}"
        node.id = f"{original[: values.SHOWN_ID]}-hit-{values.digest(attempt)}"
        node.response_id = f"{original}{CACHE_HIT_MARK}{node.id}"
        node.usage, node.note = Metered(0, 0), _FROM_CACHE
    elif "batch" in text_of(row.call_type):
        node.note = _BATCH
    # The row of a failure has LiteLLM's own estimate of a prompt that nobody billed.
    elif not node.failed or node.cost_usd or count(row.completion_tokens):
        node.usage = usage_of(row, metadata, node.model, node.kind == EMBEDDING)
        node.response_id = "" if node.failed else original
        # Local servers give one ID to many responses.
        node.id += f"-{count(row.prompt_tokens) or 0}-{count(row.completion_tokens) or 0}"


def _tools_asked_by(call: Node) -> Iterator[Node]:
    """The application runs its tools, so the proxy sees only that they were asked for."""
    asked = (part for part in parts_in(value_of(call.output), "assistant") if isinstance(part, ToolCall))
    for number, tool in enumerate(asked, 1):
        yield Node(
            trace=call.trace,
            id=f"{call.id}-tool-{number}",
            parent=call.id,
            kind=TOOL,
            name=text_of(tool.name),
            start=call.end,
            end=call.end,
            input=tool.arguments,
        )


def _prompt_of(row: Row) -> Raw:
    """The spend logs leave `messages` empty, and keep the whole request if they are told to store prompts."""
    messages = unquoted(row.messages)
    if len(messages) > len(values.NOTHING):
        return messages
    request = values.shaped(unquoted(row.proxy_server_request), Request) or Request()
    return max(request.messages, request.input, request.prompt, key=len)


def _attributes_of(row: Row, metadata: Metadata) -> dict[str, Any]:
    """The caller's own metadata, and who called. No key and no address is among them."""
    tags = value_of(unquoted(row.request_tags))
    own_tags = [tag for tag in tags if not str(tag).startswith("User-Agent:")] if isinstance(tags, list) else None
    fields = {
        "tags": own_tags,
        "model_group": row.model_group,
        "end_user": row.end_user,
        "user": row.user or metadata.user_api_key_user_id,
        "team": metadata.user_api_key_team_alias or row.team_id or metadata.user_api_key_team_id,
        "key_alias": metadata.user_api_key_alias,
    }
    named = object_in(metadata.requester_metadata) | object_in(metadata.spend_logs_metadata)
    return named | {key: value for key, value in fields.items() if value}
