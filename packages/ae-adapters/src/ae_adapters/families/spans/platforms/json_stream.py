"""The records of a JSON file, one at a time, so that its prompts are never in memory together."""

import re
from collections.abc import Callable, Iterator
from typing import BinaryIO

import msgspec
from msgspec import Raw

from ae_adapters.io.formats.json_text import whole_characters

BLOCK_BYTES = 1 << 20

_REMARK = re.compile(rb"(?:#|//|```)[^\n]*\n|```\Z")  # a comment, or a Markdown fence
_BETWEEN = re.compile(rb"(?:[\s,\[\]]|\xef\xbb\xbf|" + _REMARK.pattern + rb")*")
_PLACE = re.compile(r"malformed: (.*) \(byte (\d+)\)")
_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]')
_CLOSERS = {b"{[": b"]}", b"{{[": b"]}}"}
_one_value = msgspec.json.Decoder(Raw).decode


def records_of(file: BinaryIO, note_cut: Callable[[], None]) -> Iterator[Raw]:
    """Each value that stands alone or in an outermost list. Raises `msgspec.DecodeError`, with the byte in the file."""
    held, start, passed = b"", 0, 0
    open_lists, is_first = 0, True
    while True:
        between = _BETWEEN.match(held, start)
        assert between is not None
        brackets = _REMARK.sub(b"", between[0])
        open_lists += brackets.count(b"[") - brackets.count(b"]")
        start = between.end()
        end, reason = _end_of_value(held, start)
        if not reason:
            yield Raw(memoryview(held)[start:end])
            start, is_first = end, False
            continue
        rest = held[start:]
        if end < len(held) and (mended := whole_characters(rest)) != rest:
            held = mended
        elif more := file.read(max(BLOCK_BYTES, len(rest))):
            held = rest + more
        elif (mended := whole_characters(rest).rstrip()) != rest:
            held = mended
        else:
            break
        passed, start = passed + start, 0
    if end < len(held):
        raise msgspec.DecodeError(f"JSON is malformed: {reason} (byte {passed + end})")
    if rest or open_lists > 0:
        note_cut()
    if is_first and not open_lists and (closed := _closed(rest)):
        yield _one_value(closed)


def _end_of_value(text: bytes, start: int) -> tuple[int, str]:
    """Where the value ends, or else where it fails and why. Only its error tells where the decoder stopped."""
    try:
        _one_value(memoryview(text)[start:])
    except msgspec.DecodeError as error:
        place = _PLACE.search(str(error))
        if place is None:
            return len(text), "cut off"
        if place[1] == "trailing characters":
            return start + int(place[2]) - 1, ""
        return start + int(place[2]), place[1]
    return len(text), ""


def _closed(document: bytes) -> bytes:
    """A page or a trace that was cut off, up to the last whole member of its lists."""
    opened = bytearray()
    end, closers = 0, b""
    for token in _STRING_OR_BRACKET.finditer(document):
        if token[0] in (b"{", b"["):
            opened += token[0]
        elif token[0] in (b"}", b"]"):
            opened.pop()
            if len(opened) <= 3 and bytes(opened) in _CLOSERS:
                end, closers = token.end(), _CLOSERS[bytes(opened)]
    return document[:end] + closers
