"""Cut a protobuf export into messages of their own, so that no parse holds the whole file.

A message lists resources, a resource its scopes, and a scope its spans or log records. Cuts fall between resources, and
further down only in one that is very large.
"""

from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

from ae_adapters.reading.export_file import Cut

_RESOURCE = _DESCRIPTION = b"\n"
"""The tag of field 1: a resource in a message, and further down what describes the resource or the scope."""
_MEMBER = b"\x12"
_SCHEMA_URL = b"\x1a"
_LONGEST_HEADER = 11


class _Field(NamedTuple):
    tag: bytes
    start: int
    content: int
    end: int


def cuts_of(stream: BinaryIO, size: int, least_bytes: int) -> Iterator[Cut]:
    """All of the file, in order. From the first resource that is damaged or cut off, the rest is one cut."""
    return _cuts(stream, 0, size, least_bytes, [])


def _cuts(
    stream: BinaryIO, start: int, end: int, least_bytes: int, around: Sequence[tuple[bytes, bytes]]
) -> Iterator[Cut]:
    """`around` has the tag and the description of the resource and the scope that these bytes lie in."""
    whole_to = start
    for field in _fields(stream, start, end, (_MEMBER, _SCHEMA_URL) if around else (_RESOURCE,)):
        inside = _described(stream, field) if field.end - field.start > 2 * least_bytes and len(around) < 2 else None
        if inside is not None:
            if start < field.start:
                yield _cut(start, field.start, around)
            yield from _cuts(
                stream, field.content + len(inside), field.end, least_bytes, [*around, (field.tag, inside)]
            )
            start = field.end
        elif field.end - start >= least_bytes:
            yield _cut(start, field.end, around)
            start = field.end
        whole_to = field.end
    yield from (_cut(first, last, around) for first, last in ((start, whole_to), (whole_to, end)) if first < last)


def _described(stream: BinaryIO, field: _Field) -> bytes | None:
    """The description that a resource or a scope starts with. It is `None` unless only whole members follow."""
    first = next(_fields(stream, field.content, field.end, (_DESCRIPTION,)), None)
    members = first.end if first else field.content
    ends = (member.end for member in _fields(stream, members, field.end, (_MEMBER, _SCHEMA_URL)))
    if field.tag == _SCHEMA_URL or max(ends, default=None) != field.end:
        return None
    stream.seek(field.content)
    return stream.read(members - field.content)


def _fields(stream: BinaryIO, start: int, end: int, tags: Sequence[bytes]) -> Iterator[_Field]:
    """Up to the first that has another tag, or does not end in time."""
    while start < end:
        stream.seek(start)
        header = stream.read(_LONGEST_HEADER)
        digits = next((at for at in range(1, len(header)) if header[at] < 0x80), 0)
        length = sum((byte & 0x7F) << 7 * at for at, byte in enumerate(header[1 : digits + 1]))
        field = _Field(header[:1], start, start + 1 + digits, start + 1 + digits + length)
        if not digits or field.tag not in tags or field.end > end:
            return
        yield field
        start = field.end


def _cut(start: int, end: int, around: Sequence[tuple[bytes, bytes]]) -> Cut:
    prefix = b""
    for tag, description in reversed(around):
        prefix = tag + _varint(len(description) + len(prefix) + end - start) + description + prefix
    return Cut(start, end, prefix=prefix)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)
