"""A log that a tool such as jq has indented or made a list of, as the lines that the agent wrote."""

import io
import re
from typing import BinaryIO

import msgspec

from ae_adapters.families.spans.platforms.json_stream import records_of

_REARRANGED = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:(?P<list>\[)\s*\{|\{[ \t\r]*\n)")
_LINE_BREAK = re.compile(rb"\r?\n\s*")


def head_as_line(head: bytes) -> bytes:
    """The start of a file, with its first record on the first line."""
    if not _REARRANGED.match(head):
        return head
    return _LINE_BREAK.sub(b"", head[head.index(b"{") :])


def as_lines(stream: BinaryIO) -> BinaryIO:
    """The stream from its start, with a record on each line. One object, or a damaged file, stays as it is."""
    layout = _REARRANGED.match(stream.read(256))
    stream.seek(0)
    if not layout:
        return stream
    cuts: list[bool] = []
    try:
        records = records_of(stream, lambda: cuts.append(True))
        lines = [msgspec.json.format(record, indent=-1) + b"\n" for record in records]
    except (msgspec.DecodeError, RecursionError):
        lines = []
    stream.seek(0)
    holds_records = len(lines) > 1 or (lines and layout["list"])
    return io.BytesIO(b"".join(lines)) if holds_records and not cuts else stream
