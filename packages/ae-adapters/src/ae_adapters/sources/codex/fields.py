"""The fields of Codex's records that are read. Texts stay undecoded until they are wanted."""

from typing import Any

from msgspec import Raw, Struct

from ae_adapters.families.sessions.scanning import NOTHING, value_of
from ae_adapters.reading.meter.accounting import INSIDE
from ae_adapters.reading.meter.metered import Metered
from ae_adapters.reading.meter.usage import is_billed_search, metered
from ae_adapters.reading.values import member

UNKNOWN_MODEL = "unknown"


Usage = dict[str, Any]
_UNITS_OF_TOOLS = {"web_search": "web_searches", "image_generation": "images"}


def usage_of(usage: Usage, model: str) -> Metered:
    """The input includes both kinds of cached tokens, and the output includes reasoning."""
    return metered(usage, model, INSIDE)


def billed_unit(kind: str, action: Raw) -> str:
    """What the provider charges for a tool of this kind, if it ran the tool itself."""
    unit = _UNITS_OF_TOOLS.get(kind, "")
    return unit if unit and is_billed_search(member(value_of(action), ("type",))) else ""


class Counts(Struct, gc=False):
    """The running sum, and the latest response."""

    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None


class Item(Struct, gc=False):
    """A step of a turn, in a rollout's events or in a stream."""

    type: str = ""
    id: str | None = None
    kind: Raw = NOTHING
    agent_thread_id: str | None = None
    content: Raw = NOTHING
    text: Raw = NOTHING
    status: Raw = NOTHING
    tool: Raw = NOTHING
    command: Raw = NOTHING
    arguments: Raw = NOTHING
    query: Raw = NOTHING
    action: Raw = NOTHING
    changes: Raw = NOTHING
    aggregated_output: Raw = NOTHING
    result: Raw = NOTHING
    receiver_thread_ids: list[str] | None = None


class Settings(Struct, gc=False):
    """What holds for the later turns."""

    model: str | None = None
    service_tier: str | None = None


class Payload(Struct, gc=False):
    """The fields of every kind of record in a rollout."""

    type: str = ""
    id: Raw = NOTHING
    info: Counts | None = None
    rate_limits: Raw = NOTHING
    usage: Usage | None = None
    response_id: str | None = None
    turn_id: str | None = None
    model: str | None = None
    cwd: str | None = None
    thread_settings: Settings | None = None
    role: str | None = None
    name: str | None = None
    call_id: str | None = None
    agent_thread_id: str | None = None
    new_thread_id: str | None = None
    kind: Raw = NOTHING
    item: Item | None = None
    message: Raw = NOTHING
    content: Raw = NOTHING
    arguments: Raw = NOTHING
    input: Raw = NOTHING
    action: Raw = NOTHING
    output: Raw = NOTHING


class Line(Struct, gc=False):
    """A line of a rollout. In the oldest files, the line is itself the payload."""

    type: str = ""
    timestamp: str | int | float | None = None
    ordinal: int | None = None
    payload: Payload | None = None


class Git(Struct):
    """The repository when the thread began."""

    branch: str | None = None
    repository_url: str | None = None


class Spawn(Struct):
    """How a subagent was started."""

    parent_thread_id: str | None = None
    agent_role: str | None = None
    agent_type: str | None = None


class Subagent(Struct):
    """A subagent that is none of the built-in kinds."""

    thread_spawn: Spawn | None = None
    other: str | None = None


class Origin(Struct):
    """What started a thread, if it was no client."""

    subagent: str | Subagent | None = None


class Meta(Struct):
    """The record that names a thread."""

    id: str | None = None
    timestamp: str | None = None
    cwd: str | None = None
    git: Git | None = None
    source: str | Origin | None = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    model_provider: str | None = None
    subagent_history_start_ordinal: int | None = None


class MetaLine(Meta):
    """A line with that record. In the oldest files, the line is itself the record."""

    payload: Meta | None = None


class StreamEvent(Struct, gc=False):
    """A line that `codex exec --json` prints."""

    type: str = ""
    thread_id: str | None = None
    usage: Usage | None = None
    item: Item | None = None
    error: Raw = NOTHING
