"""What every scan of a thread's file needs: the rule on which texts to keep, and fields of any shape."""

from typing import Any
from zlib import crc32

import msgspec
from msgspec import Raw, Struct

from ae_adapters.families.sessions.changes import CHANGE, Attempt
from ae_adapters.families.sessions.threads import Tool, Turn
from ae_adapters.reading.attributes import prompt_digest
from ae_adapters.reading.export_file import decoded
from ae_adapters.reading.follow_ups import is_follow_up
from ae_adapters.reading.messages import as_text, unpacked
from ae_adapters.reading.tasks import Request

NOTHING = Raw(b"null")
CODEX_CONTEXT = ("<environment_context>", "<user_instructions>", "# AGENTS.md instructions")
"""How the messages begin that Codex puts in the user's name."""


class Wanted(Struct, frozen=True, kw_only=True):
    """What a scan keeps beside the counts."""

    arguments: bool = False
    argument_values: bool = False
    prompts: bool = False
    """Whether to note each prompt's digest, and whether it only follows up."""
    effects: bool = False
    """Whether to note which tool calls edit or commit."""
    repository: bool = False
    content: bool = False

    @classmethod
    def of(cls, request: Request) -> "Wanted":
        """For the first scan. Content waits until a task is looked up."""
        options = request.options
        prompts = options.task_unit == "request" or "prompt" in options.attributes
        return cls(
            arguments=request.detail,
            argument_values=options.retain_arguments,
            prompts=prompts,
            effects=options.task_unit == CHANGE,
            repository="repository" in options.attributes,
        )

    def note_prompt(self, turn: Turn, text: str) -> None:
        """Keep what is wanted of the prompt that opens a turn."""
        if self.prompts:
            turn.prompt_digest = prompt_digest(text)
            turn.follows_up = is_follow_up(text)

    def note_arguments(self, tool: Tool, arguments: Raw) -> None:
        """Keep their names and types. Values are dropped here unless retained, so that they never pile up."""
        value = unpacked(value_of(arguments))
        if value is None:
            return
        named = value if isinstance(value, dict) else {"input": value}
        kept = named if self.argument_values else {name: type(each)() for name, each in named.items()}
        tool.arguments = msgspec.json.encode(kept).decode()
        tool.digest = crc32(memoryview(arguments))


def attempt_in(name: str, arguments: Any) -> Attempt | None:
    """What a tool call sets out to do, if that is to edit or to commit."""
    from ae_adapters.families.sessions.tool_calls import attempt_of  # its patterns take time to compile

    return attempt_of(name, arguments)


def value_of(raw: Raw) -> Any:
    """A field of any shape, decoded now."""
    return decoded(raw, msgspec.json.decode)


def text_of(value: Any) -> str:
    """A text, or the texts among a list of parts."""
    if isinstance(value, list):
        return "\n".join(filter(None, map(text_of, value)))
    return as_text(value.get("text") if isinstance(value, dict) else value)
