"""The fields of a record that bear on cost. The decoder skips the others, and `Raw` ones are decoded on demand."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any, TypeVar, get_args

import msgspec
from msgspec import Raw, Struct, field

from ae_adapters.families.sessions.scanning import NOTHING
from ae_adapters.reading.export_file import UNREADABLE, ExportFile, Unreadable
from ae_kernel.evidence.records import Amount, Count

T = TypeVar("T")
D = TypeVar("D")

_SESSION_KEY = re.compile(rb'"session(?:(?P<of_run>_id)|Id)"\s*:')


class Block(Struct, gc=False):
    """One part of a message: text, a tool call or a tool's result."""

    type: str | None = None
    id: str | None = None
    name: str | None = None
    input: Raw = NOTHING
    text: Raw = NOTHING
    tool_use_id: str | None = None
    content: Raw = NOTHING
    is_error: bool | None = None


class Message(Struct, gc=False):
    """What the user or the model said. Only a response has usage."""

    model: str | None = None
    id: str | None = None
    content: list[Block] | str | None = None
    stop_reason: str | None = None
    usage: Raw = NOTHING


class ProgressData(Struct, gc=False, rename="camel"):
    """A subagent's record, as its session echoes it."""

    type: str | None = None
    message: "Record | str | None" = None
    agent_id: str | None = None


class Origin(Struct, gc=False):
    """Who wrote a user record. Only a person's text is a prompt."""

    kind: str | None = None


class Attachment(Struct, gc=False, rename="camel"):
    """Something added to a turn, such as a prompt that was typed while it ran."""

    type: str | None = None
    command_mode: str | None = None
    prompt: Raw = NOTHING


class ModelTotals(Struct, gc=False, rename="camel"):
    """What a session or a run of `claude -p` spent on one model."""

    input_tokens: Count
    output_tokens: Count
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    web_search_requests: Count = 0
    hour_writes: Count = field(default=0, name="cacheCreationEphemeral1hInputTokens")


class Record(Struct, gc=False, rename="camel"):
    """One line of any type. The last fields are those of `claude -p`."""

    parent_uuid: str | None = None
    is_sidechain: bool | None = None
    session_id: str | None = None
    agent_id: str | None = None
    type: str | None = None
    message: Message | None = None
    request_id: str | None = None
    uuid: str | None = None
    timestamp: datetime | None = None
    tool_use_result: Raw = NOTHING
    data: ProgressData | None = None
    progress_of: str | None = field(default=None, name="parentToolUseID")
    subtype: str | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    origin: Origin | None = None
    attachment: Attachment | None = None
    advisor_model: str | None = None
    error: Raw = NOTHING
    session_cost_usd: Amount | None = field(default=None, name="totalCostUSD")
    run_session_id: str | None = field(default=None, name="session_id")
    run_parent: str | None = field(default=None, name="parent_tool_use_id")
    model_usage: Raw = NOTHING
    usage: Raw = NOTHING
    total_cost_usd: Amount | None = field(default=None, name="total_cost_usd")
    num_turns: Count | None = field(default=None, name="num_turns")
    version: str | None = field(default=None, name="claude_code_version")
    result: Raw = NOTHING
    run_failed: bool | None = field(default=None, name="is_error")

    def is_failed_result(self) -> bool:
        """Whether a run ends in an error with this record."""
        return bool(self.run_failed) or (self.subtype or "").startswith("error")


class PlacedRecord(Record, gc=False, rename="camel"):
    """A record that says where it was written. Decoding that takes time, so it waits until someone asks."""

    cwd: str | None = None
    git_branch: str | None = None


class Handover(Struct, gc=False, rename="camel"):
    """What ties a subagent to a tool call: parts of the call's input, of its result or of a meta file."""

    prompt: str | None = None
    to: str | None = None
    agent_id: str | None = None
    run_id: str | None = None
    tool_use_id: str | None = None
    agent_type: str | None = None
    subagent_type: str | None = field(default=None, name="subagent_type")


Records = Iterator[tuple[int, Record | Unreadable]]


def records_of(export: ExportFile, shape: type[Record]) -> Records:
    """A run prints other lines between its records."""
    if (key := _SESSION_KEY.search(export.head)) and key["of_run"]:
        export.expect_other_output()
    return export.records(shape, mend=_fitted)


def _fitted(record: dict[str, Any]) -> PlacedRecord | None:
    """The record without its fields of the wrong type."""
    try:
        mended: PlacedRecord = _decoder(PlacedRecord).decode(msgspec.json.encode(_fitting(record, PlacedRecord)))
    except UNREADABLE:
        return None
    return mended


def _fitting(members: dict[str, Any], shape: type[Struct]) -> dict[str, Any]:
    kept = {}
    for name, kind in _kinds_of(shape).items():
        if name in members:
            with suppress(msgspec.ValidationError):
                kept[name] = _fitting_value(members[name], kind)
    return kept


def _fitting_value(value: Any, kind: Any) -> Any:
    """Raises `ValidationError` if no part of it fits."""
    if shape := _struct_in(kind):
        if isinstance(value, dict):
            value = _fitting(value, shape)
        elif isinstance(value, list):
            value = [_fitting(member, shape) for member in value if isinstance(member, dict)]
    _decoder(kind).decode(msgspec.json.encode(value))
    return value


@cache
def _kinds_of(shape: Any) -> dict[str, Any]:
    return {each.encode_name: each.type for each in msgspec.structs.fields(shape)}


@cache
def _struct_in(kind: Any) -> type[Struct] | None:
    if isinstance(kind, type) and issubclass(kind, Struct):
        return kind
    return next(filter(None, map(_struct_in, get_args(kind))), None)


@cache
def _decoder(kind: Any) -> "msgspec.json.Decoder[Any]":
    return msgspec.json.Decoder(kind, strict=False)


def decoded(text: Raw | bytes, kind: type[T], default: D) -> T | D:
    """The value of a field that may hold anything, if it is of this kind."""
    try:
        return msgspec.json.decode(str(text, "utf-8", "replace"), type=kind)
    except (msgspec.DecodeError, RecursionError):
        return default
