"""Records from a file, a line at a time, mending what can be mended."""

import codecs
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import msgspec

from ae_adapters.io.files import wrong_encoding
from ae_adapters.io.formats.json_text import decode_any, json_errors
from ae_adapters.io.formats.logs import cleaned
from ae_adapters.sources.claude_code.records import Message, PlacedRecord, Record

CUT_OFF, DAMAGED = "<cut off>", "<damaged>"
"""The types of the records that stand for lines that cannot be read."""

_FAILURES = (msgspec.DecodeError, UnicodeError, RecursionError)
_MOST_REPAIRS = 50
_decode = msgspec.json.Decoder(Record).decode
_decode_placed = msgspec.json.Decoder(PlacedRecord).decode
_decode_loosely = msgspec.json.Decoder(PlacedRecord, strict=False).decode
_decode_values = msgspec.json.Decoder(float_hook=float).decode_lines
_DOCUMENT = re.compile(rb"\s*(\[\s*\{|\{[ \t\r]*\n)")


def is_document(head: bytes) -> bool:
    """Whether the records are in a list or spread over several lines each."""
    return bool(_DOCUMENT.match(head.removeprefix(codecs.BOM_UTF8)))


def records(file: BinaryIO, head: bytes, name: str, placed: bool = False) -> Iterator[tuple[int, Record]]:
    """Each record with the number of its line, or in a document with its own number."""
    if is_document(head):
        data = cleaned(file.read())
        with json_errors(data, name):
            yield from enumerate(_fitted_values(data), 1)
        return
    number = unread = 0
    decode = _decode_placed if placed else _decode
    for number, line in enumerate(file, 1):
        try:
            yield number, decode(line)
        except _FAILURES:
            mended = _mended(line)
            unread += all(record.type in (CUT_OFF, DAMAGED) for record in mended)
            for record in mended:
                yield number, record
    if unread == number and b"\0" in head.strip(b"\0"):  # not a damaged line or two: none of it is text
        raise wrong_encoding(name, None)


class Numbered:
    """A file whose records are decoded when they are asked for, by the numbers that `records` gives them."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        head = file.read(4096)
        file.seek(0)
        self._document = [record for _, record in records(file, head, name)] if is_document(head) else []
        self._lines = file.readlines()

    def within(self, numbers: range) -> Iterator[Record]:
        """The records with these numbers."""
        chosen = slice(numbers.start - 1, numbers.stop - 1)
        yield from self._document[chosen]
        for line in self._lines[chosen]:
            try:
                yield _decode(line)
            except _FAILURES:
                yield from _mended(line)


def _mended(line: bytes) -> list[Record]:
    try:
        return list(_fitted_values(cleaned(line)))
    except _FAILURES:
        if not line.endswith(b"\n"):
            return [Record(type=CUT_OFF)]
    # A damaged response was still billed. Another row of the same response may have its usage.
    response = re.search(rb'"id":\s*"(msg_\w+)"', line)
    lost = [Record(type="assistant", message=Message(id=response[1].decode()))] if response else []
    return [Record(type=DAMAGED), *lost]


def _fitted_values(data: bytes) -> Iterator[Record]:
    for value in _decode_values(data) if data.strip()[:1] != b"[" else [decode_any(data)]:
        for member in value if isinstance(value, list) else [value]:
            yield _fitted(member) if isinstance(member, dict) else Record(type=DAMAGED)


def _fitted(value: dict[str, Any]) -> Record:
    """The record without its fields of the wrong type. A wrong count takes its whole usage along: it is not zero."""
    for _ in range(_MOST_REPAIRS):
        try:
            return _decode_loosely(msgspec.json.encode(value))
        except msgspec.ValidationError as error:
            place = str(error).rpartition("`$")[2]
        steps: list[Any] = [key or int(index) for key, index in re.findall(r"\.(\w+)|\[(\d+)\]", place)]
        if "usage" in steps and "tokens" in place:
            steps = steps[: steps.index("usage") + 1]
        holder = value
        for step in steps[:-1]:
            holder = holder[step]
        del holder[steps[-1]]
    return Record(type=DAMAGED)
