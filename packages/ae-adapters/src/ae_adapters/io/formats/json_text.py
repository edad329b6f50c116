"""JSON from bytes, with refusals that name the line and the cause."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from ae_adapters.io.files import read_bytes, refuse_workbook, undecodable, wrong_encoding
from ae_adapters.io.memory import Readable
from ae_adapters.io.options import ReadOptions
from ae_kernel import EvidenceError, Problem
from ae_kernel.phrases import quoted

# With the hook, 1e999 becomes infinity and is refused by the name of its field.
decode_any = msgspec.json.Decoder(float_hook=float).decode

_ESCAPES = re.compile(rb"\\(?:\\|u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F]..))")
_CAUSES = (
    (rb"-?(NaN|Infinity)", "JSON has no NaN or Infinity: write null for an unknown value."),
    (rb"//|/\*|#", "JSON has no comments: remove it."),
    (rb"'|\xe2\x80[\x98\x99\x9c\x9d]", "Put keys and text in straight double quotes."),
    (rb"True|False|None", "Write true, false and null in lower case."),
    (rb"```", "Remove the lines of backticks around the JSON."),
)
_FIXES = {
    **dict.fromkeys(("trailing comma in object", "trailing comma in array"), "Remove the comma before the bracket."),
    "trailing characters": "Keep one JSON object in the file: put rows in a list, and remove any text after it.",
    "invalid escape character in string": "Write a backslash inside text twice.",
    "object keys must be strings": "Put each key in double quotes. Numbers take a decimal point, and no comma.",
    "expected ',' or '}'": "Add the missing comma. Numbers take a decimal point, and no unit or separator.",
}


def as_utf8(data: bytes | memoryview, encoding: str | None, name: str) -> memoryview:
    """`data` as UTF-8 without a byte-order mark."""
    refuse_workbook(data, name)
    try:
        view = memoryview(str(data, encoding).encode() if encoding else data)
    except UnicodeError:
        raise undecodable(data, name, encoding) from None
    return view[3:] if bytes(view[:3]) == codecs.BOM_UTF8 else view


def read_json(path: Readable, options: ReadOptions, name: str | None = None) -> Any:
    """The value of a small JSON file in which no key may repeat."""
    name = name or path.name
    data = as_utf8(read_bytes(path, options.max_input_bytes, name), options.encoding_of(path, False), name)
    return parse_strict(bytes(data), name)


def parse_strict(data: bytes, name: str) -> Any:
    """The value of JSON text. A repeated key is refused, since one of its values would be lost."""
    with json_errors(data, name):
        value = decode_any(data)
        refuse_repeated_keys(data, name)
    return value


def refuse_repeated_keys(data: bytes, name: str) -> None:
    """Raise `EvidenceError` if any object in this valid JSON has a key twice."""
    problems: list[Problem] = []

    def inspect(pairs: list[tuple[str, Any]]) -> None:
        members = dict(pairs)
        if len(members) == len(pairs):
            return
        where = f"{name}, task {quoted(members['task_id'])}" if "task_id" in members else name
        counts = Counter(key for key, _ in pairs)
        problems.extend(repeated_key(key, where) for key, count in counts.items() if count > 1)

    json.loads(data, object_pairs_hook=inspect, parse_int=str, parse_float=str)
    if problems:
        raise EvidenceError(problems)


def repeated_key(key: str, where: str) -> Problem:
    """The refusal of a key that appears twice in one object."""
    return Problem(
        code="repeated-key",
        where=where,
        problem=f"the key {quoted(key)} appears more than once",
        fix="Keep the right one.",
    )


def too_deep(name: str) -> EvidenceError:
    """The refusal of JSON that is nested too deep."""
    problem = "is nested deeper than the JSON decoder's limit"
    return EvidenceError(code="too-deep", where=name, problem=problem, fix="Flatten or remove the nested value.")


def whole_characters(data: bytes | memoryview) -> bytes:
    """JSON text with each half of an emoji, as JavaScript writes when it cuts a string, replaced by U+FFFD."""
    return _ESCAPES.sub(lambda match: rb"\ufffd" if match[1] else match[0], data)


@contextmanager
def json_errors(data: bytes | memoryview, name: str) -> Iterator[None]:
    """Turns a failure to decode `data` into a refusal."""
    try:
        yield
    except RecursionError:
        raise too_deep(name) from None
    except UnicodeError:
        raise undecodable(data, name, None) from None
    except msgspec.ValidationError as error:
        raise EvidenceError(
            code="bad-value", where=name, problem=str(error), fix="Correct that value, or export it again."
        ) from None
    except msgspec.DecodeError as error:
        raise _syntax_error(bytes(data), name, str(error)) from None


def _syntax_error(data: bytes, name: str, message: str) -> EvidenceError:
    if b"\0" in data[:4]:
        return wrong_encoding(name, None)
    if not data.strip():
        return EvidenceError(code="empty-input", where=name, problem="is empty", fix="Fill it in, or export it again.")
    found = re.search(r"malformed: (.*) \(byte (\d+)\)", message)
    if found is None:
        return EvidenceError(
            code="cut-off", where=name, problem="the JSON is cut off", fix="Close its brackets, or export it again."
        )
    reason, offset = found[1], int(found[2])
    line = data.count(b"\n", 0, offset) + 1
    column = offset - data.rfind(b"\n", 0, offset)
    return EvidenceError(
        code="bad-json",
        where=f"{name}, line {line}, column {column}",
        problem=f"is not JSON ({reason})",
        fix=_syntax_fix(data, offset, reason),
    )


def _syntax_fix(data: bytes, offset: int, reason: str) -> str:
    """Advice from what stands at the place of the error, or else from the decoder's reason."""
    near = data[max(offset - 1, 0) : offset + 12]
    for pattern, fix in _CAUSES:
        if re.match(rb"(?s).?(%b)" % pattern, near):
            return fix
    return _FIXES.get(reason, "Correct the JSON there. Numbers take a decimal point, and no unit or separator.")
