"""Split JSON text into its records without decoding them, whatever its layout."""

import re
from collections.abc import Iterator
from typing import BinaryIO

import msgspec

_BLOCK_BYTES = 1 << 20
_TO_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+")*+([\[\]{}])', re.DOTALL)
_REMARK = re.compile(rb"(?:#|//|```)[^\n]*+\n|```\Z")  # a comment, or a Markdown fence
_BETWEEN = re.compile(rb"(?:[\s,\[\]\0]++|\xef\xbb\xbf|" + _REMARK.pattern + rb")*+")
_STRAY = re.compile(rb"[^{]*+")
_OPENING = re.compile(rb'\{\s*+"[^"\\]*+"')
_OUTERMOST = re.compile(rb"\s*+\{\r?\n")
_GUESSES = 3
_CLOSERS = {b"{[": b"]}", b"{{[": b"]}}"}
_one_value = msgspec.json.Decoder(msgspec.Raw).decode


def values_in(file: BinaryIO) -> Iterator[tuple[bytes, bool]]:
    """Each object that stands alone or in an outermost list, and whether it is whole.

    Other text between objects is given too, and so is the empty rest of a list that is never closed. Only one object
    is held at a time, so that a file's prompts are never in memory together.
    """
    held, start, open_lists = _first_block(file), 0, 0
    while True:
        first = _matched(_BETWEEN, held, start)
        end = _end_of(held, first)
        if end is None and (more := file.read(max(_BLOCK_BYTES, len(held) - start))):
            held, start = held[start:] + more, 0
            continue
        brackets = _REMARK.sub(b"", held[start:first])
        open_lists += brackets.count(b"[") - brackets.count(b"]")
        if end is None:
            break
        yield held[first:end], True
        start = end
    if first < len(held) or open_lists > 0:
        yield held[first:], False


def closed(document: bytes) -> bytes:
    """A page or a trace that was cut off, up to the last whole member of its lists. It is empty if there is none."""
    opened = bytearray()
    position, end, closers = 0, 0, b""
    while bracket := _TO_BRACKET.match(document, position):
        position = bracket.end()
        if bracket[1] in b"{[":
            opened += bracket[1]
            continue
        del opened[-1:]
        if len(opened) <= 3 and bytes(opened) in _CLOSERS:
            end, closers = position, _CLOSERS[bytes(opened)]
    return document[:end] + closers


def _first_block(file: BinaryIO) -> bytes:
    """A large indented document is read at once. Grown block by block, it would be held twice."""
    block = file.read(_BLOCK_BYTES)
    if not _OUTERMOST.match(block) or b"\n}" in block:
        return block
    start = file.tell() - len(block)
    while (closing := block.find(b"\n}")) < 0 and (more := file.read(_BLOCK_BYTES)):
        block = block[-1:] + more
    end = file.tell() if closing < 0 else file.tell() - len(block) + closing + 2
    file.seek(start)
    return file.read(end - start)


def _guessed_end(text: bytes, start: int) -> int | None:
    """The next record mostly begins as this one does. A decoder checks that far faster than brackets can be counted."""
    opening = _OPENING.match(text, start)
    if opening is None:
        return None
    following = start
    for _ in range(_GUESSES):
        following = text.find(opening[0], following + 1)
        end = text.rfind(b"}", start, following if following > 0 else None) + 1
        try:
            _one_value(memoryview(text)[start:end])
        except (msgspec.DecodeError, RecursionError):
            if following < 0:
                return None
        else:
            return end
    return None


def _end_of(text: bytes, start: int) -> int | None:
    """Where the object or the stray text at `start` ends, or `None` if the text ends first."""
    if not text.startswith(b"{", start):
        end = _matched(_STRAY, text, start)
        is_remark = text.startswith((b"#", b"//", b"`"), start) and text.find(b"\n", start) < 0
        return end if end < len(text) and not is_remark else None
    if guessed := _guessed_end(text, start):
        return guessed
    depth, position = 0, start
    while bracket := _TO_BRACKET.match(text, position):
        position = bracket.end()
        depth += 1 if bracket[1] in b"{[" else -1
        if not depth:
            return position
    return None


def _matched(pattern: re.Pattern[bytes], text: bytes, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start
