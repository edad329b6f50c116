"""Check small documents against their structs, and explain every mismatch at once."""

import unicodedata
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

import msgspec

from ae_kernel.errors import EvidenceError, Problem
from ae_kernel.evidence.frozen import FrozenMap
from ae_kernel.evidence.records import ModelRate, RateCard, ToolRate
from ae_kernel.phrases import nearest, quoted
from ae_kernel.renaming import renaming

T = TypeVar("T")

_WORDS: dict[object, str] = {str: "text", bool: "true or false", tuple: "a list", dict: "an object"}


def normal_id(text: str) -> str:
    """An ID or name as it is compared and hashed: trimmed and in NFC."""
    return unicodedata.normalize("NFC", text.strip())


def is_normal(joined_ids: str) -> bool:
    """Whether it is plain at a glance that `normal_id` changes none of these IDs."""
    return joined_ids.isascii() and joined_ids.isprintable() and " " not in joined_ids


def conform(value: object, kind: type[T], where: str) -> T:
    """`value`, a struct or plain data, as a valid `kind`. Raises `EvidenceError` with all that is wrong."""
    with suppress(msgspec.ValidationError, TypeError, ValueError, RecursionError):
        return msgspec.convert(msgspec.to_builtins(value), kind)
    plain = _plain(value)
    try:
        return msgspec.convert(plain, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        fallback = Problem(code="bad-value", where=where, problem=str(error), fix="Correct that value.")
        raise EvidenceError(list(_mismatches(plain, kind, where)) or [fallback]) from None


def conform_rates(card: object, where: str) -> RateCard:
    """A rate card with valid entries under normalised names."""
    if not isinstance(card, Mapping):
        raise EvidenceError(
            code="bad-value",
            where=where,
            problem=f"is {quoted(card)}",
            fix="Write an object of model names and prices.",
        )
    rates: dict[str, ModelRate | ToolRate] = {}
    problems: list[Problem] = []
    for key, entry in card.items():
        name = normal_id(str(key))
        if tool := name.startswith("tool:"):
            name = f"tool:{name[5:].strip()}"  # else `tool: search` matches no event, and `tool:*` prices it
        place = f"{where}, {quoted(name)}"
        if name in rates:
            problems.append(Problem(code="repeated-key", where=place, problem="is priced twice", fix="Keep one entry."))
        try:
            rates[name] = conform(entry, ToolRate, place) if tool else conform(entry, ModelRate, place)
        except EvidenceError as error:
            problems += error.problems
    if problems:
        raise EvidenceError(problems)
    return FrozenMap(rates.items())


def unknown_key(key: str, known: Collection[str], where: str) -> Problem:
    """The refusal of a key that the format does not have, naming the one that was probably meant."""
    near = nearest(key, known)
    fix = renaming(key, near) if near else f"Use one of the keys {', '.join(known)}. Remove it only if it is a note."
    return Problem(code="unknown-key", where=where, problem=f"unknown key {quoted(key)}", fix=fix)


def expectation(kind: Any) -> str:
    """What a value of this type looks like, in words."""
    kind = _required(kind)
    if get_origin(kind) is Annotated:
        return str(get_args(kind)[1].description)
    base = get_origin(kind) or kind
    if base in _WORDS:
        return _WORDS[base]
    choices = [quoted(choice) for choice in get_args(kind) if not isinstance(choice, type)]
    return " or ".join(choices) or ("an object" if _is_struct(kind) else "text or a number")


def _plain(value: Any, depth: int = 0) -> Any:
    """Plain data in which whole floats are integers, since JSON does not tell `8` from `8.0`."""
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.asdict(value)
    if depth > 8:  # deeper than any struct, so it is refused whatever it holds
        return value
    if isinstance(value, Mapping):
        return {key: _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, depth + 1) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def _required(kind: Any) -> Any:
    if get_origin(kind) in (Union, UnionType):
        return next(member for member in get_args(kind) if member is not type(None))
    return kind


def _is_struct(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, msgspec.Struct)


def _mismatches(value: Any, kind: Any, where: str) -> Iterator[Problem]:
    try:
        msgspec.convert(value, kind)
    except (msgspec.ValidationError, UnicodeError):
        inner = _required(kind)
        if _is_struct(inner) and isinstance(value, dict):
            yield from _field_mismatches(value, inner, where)
        elif get_origin(inner) is tuple and isinstance(value, list):
            for number, item in enumerate(value, 1):
                yield from _mismatches(item, get_args(inner)[0], f"{where}, item {number}")
        elif get_origin(inner) is dict and isinstance(value, dict):
            for key, item in value.items():
                yield from _mismatches(item, get_args(inner)[1], f"{where}, {quoted(key)}")
        else:
            problem = "is not filled in" if value is None else f"is {quoted(value)}"
            yield Problem(
                code="bad-value",
                where=where,
                problem=problem,
                fix=f"Write {expectation(kind)}{_no_quotes(value, kind)}.",
            )


def _no_quotes(value: object, kind: Any) -> str:
    return (
        ", in the unit that the key names and without quotes"
        if isinstance(value, str) and "number" in expectation(kind)
        else ""
    )


def _field_mismatches(value: dict[str, Any], kind: type[msgspec.Struct], where: str) -> Iterator[Problem]:
    fields = {field.encode_name: field for field in msgspec.structs.fields(kind)}
    unknown = [str(key) for key in value if key not in fields]
    yield from (unknown_key(key, fields, where) for key in unknown)
    misspelt = {nearest(key, fields) for key in unknown}
    for name, field in fields.items():
        if name in value:
            yield from _mismatches(value[name], field.type, f"{where}, {name}")
        elif field.required and name not in misspelt:
            yield Problem(
                code="missing-key",
                where=where,
                problem=f"{name} is missing",
                fix=f"Add {name}: {expectation(field.type)}.",
            )
