"""Read the values of a record, in whichever way its library wrote them: texts, numbers, times and JSON within JSON."""

import ast
import warnings
from collections.abc import Hashable, Iterator
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from hashlib import sha256
from typing import Any, TypeVar, cast

import msgspec
from msgspec import Raw

from ae_adapters.io.formats.cells import CellError
from ae_adapters.io.formats.logs import cleaned
from ae_adapters.io.formats.times import EPOCH, Times
from ae_kernel.evidence.validation import normal_id

T = TypeVar("T")

Plain = Any
"""A text or a number. Another shape is skipped where the field is used, so that it spoils no row."""
NOTHING = Raw(b"null")
"""The default of a field that is left undecoded, such as a prompt."""
SHOWN_ID = 40
MICROSECOND = timedelta(microseconds=1)

_LONE_TIMES = Times(tuple)
_LIST = msgspec.json.Decoder(list[Raw])


def text_of(value: Any) -> str:
    """A name or an ID as it is compared. A list or an object is none."""
    if type(value) is str:
        return _normal(value)
    return str(value) if isinstance(value, int | float) else ""


@lru_cache(maxsize=4096)
def _normal(text: str) -> str:
    return normal_id(text).strip('"')


def first_text(*values: Any) -> str:
    """The `text_of` the first value that has one."""
    for value in values:
        if text := text_of(value):
            return text
    return ""


def count(value: Any) -> int | None:
    """A token count, which some libraries write as a float or as text. Anything else is unknown."""
    if type(value) is not int:
        value = parsed(value)
        if type(value) is float and value.is_integer():
            value = int(value)
    return value if type(value) is int and 0 <= value <= 10**14 else None


def amount(value: Any) -> float:
    """A number above 0, which some libraries write as text. Anything else is 0."""
    value = parsed(value)
    return float(value) if type(value) in (int, float) and 0 < value <= 1e15 else 0.0


def microseconds(time: object) -> int:
    """A time in any common form, since 1970. One without a zone is UTC, and 0 is unknown."""
    if not time:
        return 0
    if isinstance(time, float) and time.is_integer():  # nanoseconds, after a pass through a data frame
        time = int(time)
    try:
        moment = msgspec.convert(time, datetime | None)
    except (msgspec.ValidationError, UnicodeError):
        try:
            moment = _LONE_TIMES.read(time)
        except CellError:
            return 0
    return max(since_epoch(moment), 0)


def since_epoch(moment: datetime | None) -> int:
    """As `microseconds`, for a time that is decoded already."""
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // MICROSECOND if moment else 0


def member(value: Any, path: tuple[str, ...]) -> Any:
    """What lies at this path of keys, or `None`."""
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def parsed(value: Any) -> Any:
    """The JSON that a value holds as text; any other value as it is."""
    if isinstance(value, str):
        try:
            return msgspec.json.decode(value)
        except (msgspec.MsgspecError, RecursionError, UnicodeError):
            return value
    return value


def decoded(text: Raw, decoder: "msgspec.json.Decoder[T]") -> T:
    """As the decoder gives it, although a string may have been cut in the middle of an emoji."""
    try:
        return decoder.decode(text)
    except msgspec.ValidationError:
        raise
    except (msgspec.DecodeError, UnicodeError):
        return decoder.decode(cleaned(bytes(text)))


@cache
def _decoder_of(shape: Any) -> "msgspec.json.Decoder[Any]":
    return msgspec.json.Decoder(shape)


def value_of(field: Any) -> Any:
    """A field that was left as `Raw`, decoded. Any other value stays as it is."""
    if field is NOTHING:
        return None
    return shaped(field, object) if isinstance(field, Raw) else field


def object_in(field: Any) -> dict[str, Any]:
    """The object that a field holds, as it is or as JSON text. Anything else is an empty one."""
    value = parsed(parsed(value_of(field)))
    return value if isinstance(value, dict) else {}


def objects_in(field: Raw) -> Iterator[Raw]:
    """The object that a field holds, or those in its lists. Any other value is skipped."""
    waiting = [field]
    while waiting:
        value = waiting.pop()
        opening = bytes(memoryview(value)[:1])
        if opening == b"{":
            yield value
        elif opening == b"[":
            waiting += reversed(decoded(value, _LIST))


def shaped(field: Any, shape: type[T]) -> T | None:
    """A field that users fill freely, as this type, or `None` if it has another shape."""
    try:
        if isinstance(field, Raw):
            return None if field is NOTHING else decoded(field, _decoder_of(cast(Hashable, shape)))
        return msgspec.convert(parsed(field), shape)
    except (msgspec.MsgspecError, RecursionError, UnicodeError):
        return None


def structure_in(cell: Any) -> Any:
    """The list or the object that a cell spells in JSON, or in Python as pandas does. Any other cell stays as it is."""
    if not isinstance(cell, str) or not cell.startswith(("{", "[")):
        return cell
    if (value := parsed(cell)) is not cell:
        return value
    try:
        with warnings.catch_warnings(action="ignore"):
            return _as_json(ast.literal_eval(cell))
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        return cell


def _as_json(value: Any) -> Any:
    """Python's literals include sets, bytes and keys that are no text."""
    if isinstance(value, dict):
        return {str(key): _as_json(held) for key, held in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(held) for held in value]
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return value if isinstance(value, int | float) else None


def bounded(long_id: str, longest: int = SHOWN_ID) -> str:
    """An ID above this length is cut, and ends in its `digest`. LiteLLM encrypts some into hundreds of characters."""
    return long_id if len(long_id) <= longest else f"{long_id[:SHOWN_ID]}-{digest(long_id)}"


def digest(text: str) -> str:
    """A short mark that tells texts apart."""
    return sha256(text.encode(errors="replace")).hexdigest()[:12]
