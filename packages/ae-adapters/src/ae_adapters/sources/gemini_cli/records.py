"""The fields of Gemini CLI's records that are read. Texts stay undecoded until they are wanted."""

from msgspec import Raw, Struct, field

from ae_adapters.families.sessions.records import Tokens
from ae_adapters.families.sessions.scanning import NOTHING
from ae_kernel.evidence.records import Count


class Usage(Struct, gc=False):
    """The input includes the cached tokens, and the output leaves out the thoughts."""

    input: Count | None = None
    output: Count | None = None
    cached: Count | None = None
    thoughts: Count | None = None
    tool: Count | None = None

    def buckets(self) -> Tokens:
        """The counts, with none inside another."""
        read = self.cached or 0
        fresh = max((self.input or 0) - read, 0) + (self.tool or 0)
        return fresh, (self.output or 0) + (self.thoughts or 0), read, 0


class ToolCall(Struct, rename="camel", gc=False):
    """A tool call with its result. Its time is that of the result."""

    id: str | None = None
    name: str | None = None
    status: str | None = None
    timestamp: str | None = None
    agent_id: str | None = None
    args: Raw = NOTHING
    result: Raw = NOTHING


class Record(Struct, rename="camel"):
    """A message, a header with or without messages, or a change to the header."""

    id: str | None = None
    type: str | None = None
    timestamp: str | int | float | None = None
    content: Raw = NOTHING
    model: str | None = None
    tokens: Usage | None = None
    tool_calls: list[ToolCall] | None = None
    session_id: str | None = None
    project_hash: str | None = None
    start_time: str | None = None
    kind: str | None = None
    messages: list[Raw] | None = None
    change: "Record | None" = field(default=None, name="$set")
