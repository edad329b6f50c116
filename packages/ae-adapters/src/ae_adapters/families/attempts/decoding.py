"""JSON as eval tools write it."""

import json
from contextlib import suppress
from typing import TypeVar

import msgspec

from ae_adapters.io.files import opening_text
from ae_adapters.io.formats.json_keys import key_paths
from ae_adapters.io.formats.json_text import json_errors, whole_characters
from ae_kernel import EvidenceError
from ae_kernel.evidence.tables import Origin

T = TypeVar("T")

HEAD_BYTES = 1 << 18
_SYNTAX_CODES = ("bad-json", "cut-off")


def decode(data: bytes, kind: type[T], name: str) -> T:
    """The JSON as a `kind`, with Python's `NaN` as null and JavaScript's half emoji replaced. A count may be 123.0."""
    with json_errors(data, name):
        try:
            return msgspec.json.decode(data, type=kind, strict=False)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            with suppress(json.JSONDecodeError):
                plain = json.loads(whole_characters(data).decode(), parse_constant=lambda _: None, parse_int=_integer)
                return msgspec.json.decode(msgspec.json.encode(plain), type=kind, strict=False)
            raise


def decode_rows(data: bytes, kind: type[T], name: str, item: str = "item") -> tuple[list[T], Origin]:
    """The members of a list or the lines that are not blank, and their places. Raises `EvidenceError`."""
    if is_list(data):
        return decode(data, list[kind], name), Origin(name, item)  # type: ignore[valid-type]
    quick = msgspec.json.Decoder(kind).decode
    rows, numbers = [], []
    for number, line in enumerate(data.splitlines(), 1):
        try:
            rows.append(quick(line))
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            if not line.strip():
                continue
            rows.append(_decode_line(line, kind, name, number))
        numbers.append(number)
    return rows, Origin(name, "line", numbers)


def is_list(data: bytes) -> bool:
    """Whether this JSON is one list."""
    return data[:1000].lstrip().startswith(b"[")


def first_keys(head: bytes, encoding: str | None = None) -> set[str]:
    """The keys of the first JSON object, and those inside its `results` as `results.inner`."""
    paths = key_paths(opening_text(head, encoding).encode(errors="replace"), 2)
    return {".".join(path) for path in paths if len(path) == 1 or path[0] == "results"}


def _decode_line(line: bytes, kind: type[T], name: str, number: int) -> T:
    try:
        return decode(line, kind, name)
    except EvidenceError as error:
        first = error.problems[0]
        fix = first.fix
        if first.code in _SYNTAX_CODES:
            fix += " JSON lines hold one whole object on each line."
        raise EvidenceError(code=first.code, where=f"{name}, line {number}", problem=first.problem, fix=fix) from None


def _integer(digits: str) -> int | float:
    return int(digits) if len(digits) < 100 else float(digits)
