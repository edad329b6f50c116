"""What every scan of a thread's file needs: its records, and the rule on which texts to keep."""

from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, TypeVar
from zlib import crc32

import msgspec
from msgspec import Raw, Struct

from ae_adapters.families.sessions.records import Tool, Turn
from ae_adapters.io.formats.logs import cleaned
from ae_adapters.reading.attributes import prompt_digest
from ae_adapters.reading.follow_ups import is_follow_up
from ae_adapters.reading.messages import as_text, unpacked

T = TypeVar("T")

UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)
NOTHING = Raw(b"null")
_CUT_OFF = "The last line is cut off, so the spend after it is unknown"
_DAMAGED = "A line cannot be read, and is passed over"


class Wanted(Struct, frozen=True, kw_only=True):
    """What a scan keeps beside the counts."""

    arguments: bool = False
    argument_values: bool = False
    prompts: bool = False
    """Whether to note each prompt's digest, and whether it only follows up."""
    content: bool = False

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


def records_in(file: BinaryIO, decode: Callable[[bytes], T]) -> Iterator[tuple[int, bytes, T | None]]:
    """Each line that is not blank, with its number and its record. That is `None` if it cannot be mended."""
    for number, line in enumerate(file, 1):
        try:
            yield number, line, decode(line)
        except UNREADABLE:
            if (mended := cleaned(line)).strip():
                yield number, mended, decoded(mended, decode)


def decoded(data: bytes | Raw, decode: Callable[[Any], T]) -> T | None:
    """The record, or `None` if the data does not fit."""
    try:
        return decode(data)
    except UNREADABLE:
        return None


def damage_of(line: bytes) -> str:
    """The warning for a line that cannot be read."""
    return _DAMAGED if line.endswith(b"\n") else _CUT_OFF


def value_of(raw: Raw) -> Any:
    """A field of any shape, decoded now."""
    return decoded(raw, msgspec.json.decode)


def text_of(value: Any) -> str:
    """A text, or the texts among a list of parts."""
    if isinstance(value, list):
        return "\n".join(filter(None, map(text_of, value)))
    return as_text(value.get("text") if isinstance(value, dict) else value)
