"""Cut a protobuf export between its resources. Each part is a message of its own, so no parse copies the whole file."""

from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.proto import parse_length_prefixed

PART_BYTES = 1 << 18
LARGEST_RESOURCE_BYTES = 1 << 23
_BEFORE_A_RESOURCE = b"\n"


class _ShortReads(BytesIO):
    """Stepping over a resource copies it twice, so a very large one is made to look cut off."""

    def read(self, size: int | None = None, /) -> bytes:
        return super().read(min(size or 0, LARGEST_RESOURCE_BYTES))


def parts_of(data: bytes) -> Iterator[memoryview]:
    """All of `data`, in order. From the first resource that is very large or damaged, the rest is one part."""
    stream, start, end = _ShortReads(data), 0, 0
    with suppress(DecodeError, ValueError):
        while stream.read(1) == _BEFORE_A_RESOURCE:
            parse_length_prefixed(Empty, stream)
            end = stream.tell()
            if start + PART_BYTES <= end < len(data):
                yield memoryview(data)[start:end]
                start = end
    if start < end < len(data):  # so that damage costs none of the whole resources before it
        yield memoryview(data)[start:end]
        start = end
    yield memoryview(data)[start:]
