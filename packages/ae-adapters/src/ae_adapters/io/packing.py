"""Records as bytes, for another process or a file. MessagePack is many times faster than a pickle."""

from collections.abc import Callable
from functools import cache
from typing import Any

import msgspec

_PICKLED = b"\xc1"
"""No MessagePack starts with this byte."""
_encode = msgspec.msgpack.Encoder().encode


def packed(value: object, is_plain: bool = True) -> bytes:
    """A value that is not plain data is pickled, and so is one with a huge number or with half a character."""
    if is_plain:
        try:
            return _encode(value)
        except (OverflowError, UnicodeError, RecursionError):
            pass
    import pickle

    return _PICKLED + pickle.dumps(value)


def is_pickled(data: bytes) -> bool:
    """Whether unpacking it runs code. Such data is never kept beyond one run."""
    return data.startswith(_PICKLED)


def unpacked(data: bytes, shape: Any) -> Any:
    """The value of this type that was `packed`."""
    if is_pickled(data):
        import pickle

        return pickle.loads(data[1:])
    return _decoder_of(shape)(data)


@cache
def _decoder_of(shape: Any) -> Callable[[bytes], Any]:
    return msgspec.msgpack.Decoder(shape).decode
