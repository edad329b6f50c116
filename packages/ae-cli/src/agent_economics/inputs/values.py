"""How a number is read, from its text or as it is, and the options that hold numbers under names."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import fields

from ae_adapters.io.formats.cells import YES_OR_NO
from ae_adapters.io.formats.frames import plain_value
from ae_kernel import Assumptions, EvidenceError, Policy, Sampling
from ae_kernel.evidence.records import PositiveCount
from ae_kernel.evidence.validation import conform
from ae_kernel.phrases import nearest
from agent_economics.errors import UsageError
from agent_economics.options import Option, Reader, names

Number = float | str | None
"""A number, or any text that its flag takes, such as `80%`."""
Count = int | str | None
Numbers = Mapping[str, Number] | str | Iterable[str] | None
"""A dictionary, or each entry as `NAME=VALUE`."""
Assume = Annotated[
    Numbers,
    Option(
        "FIELD=VALUE",
        f"use this value where the field is unknown, and report it. FIELD is one of {', '.join(Assumptions.__struct_fields__)}",
        repeats=True,
    ),
]
CEILINGS = ("max_outcome_cost_usd", "max_business_value_usd")

_Spelling = Callable[[str, str], float]


def whole_number(text: str, flag: str) -> int:
    """Digits, with or without a sign."""
    try:
        return int(text)
    except ValueError:
        raise UsageError(f"{flag}: {text!r} is not a whole number") from None


def number(text: str, flag: str) -> float:
    """A number with a decimal point."""
    return _float(text, f"{flag}: {text!r} is not a number")


def dollars(text: str, flag: str) -> float:
    """A number, with or without a dollar sign."""
    digits = re.sub(r"(?i)^(?:US)?\$|(?:\$|USD)$", "", text.strip())
    return _float(digits, f"{flag}: {text!r} is not a number; write dollars as 90 or $92.50")


def minutes(text: str, flag: str) -> float:
    """A number, with or without the word minutes."""
    digits = re.sub(r"(?i)(?:m|mins?|minutes?)$", "", text.strip())
    return _float(digits, f"{flag}: {text!r} is not a number; write minutes as 20 or 2.5")


def share(text: str, flag: str) -> float:
    """A number or a percentage."""
    digits = f"{text[:-1].rstrip()}e-2" if text.endswith("%") else text
    return _float(digits, f"{flag}: {text!r} is not a number; write a share as 0.05 or 5%")


def required_share(text: str, flag: str) -> float:
    """A `share` that must be reached. Typed as 0.8% for 80%, it would let anything pass."""
    value = share(text, flag)
    if text.endswith("%") and 0 < value < 0.01:
        advice = f"write {value * 10_000:g}% or {value * 100:g}, or {value:g} if you mean so little"
        raise UsageError(f"{flag}: {text!r} is less than one in a hundred; {advice}")
    return value


def _float(digits: str, complaint: str) -> float:
    try:
        return float(digits)
    except ValueError:
        raise UsageError(complaint) from None


def reader(spelling: _Spelling, kind: Any) -> Reader:
    """Reads a text by its `spelling`, and holds any number to the range of its `kind`."""
    return lambda given, flag: _conforming(_number(given, spelling, flag), kind, flag)


def within(spelling: _Spelling, description: str, **bounds: Any) -> Reader:
    """The `reader` of a number with these bounds."""
    kind = int if spelling is whole_number else float
    return reader(spelling, Annotated[kind, Meta(description=description, **bounds)])


FINITE = within(number, "a finite number", ge=-1e300, le=1e300)
POSITIVE_COUNT = reader(whole_number, PositiveCount)


def assumptions(assume: Numbers) -> dict[str, float | None]:
    """The values to put in place of unknown ones. `None` withdraws one of the policy's. Raises `UsageError`."""
    given: dict[str, object] = {}
    for field, value in _entries(assume, "--assume", "FIELD=NUMBER, such as incident_loss_usd=0").items():
        if field == "handed_over" and isinstance(value, str):
            given[field] = YES_OR_NO.get(value.strip().lower(), value)
        else:
            given[field] = _number(value, number, f"--assume {field}")
    checked = _conforming(given, Assumptions, "--assume")
    return {field: getattr(checked, field) for field in given}


def limits(limit: Numbers) -> dict[str, float | None]:
    """The limits and ceilings to set. `None` withdraws one, so that it is derived or absent. Raises `UsageError`."""
    kinds = {field.name: field for field in (*fields(Policy), *fields(Sampling)) if field.name[:4] in ("max_", "min_")}
    checked = {}
    for name, value in _entries(limit, "--limit", "KEY=VALUE, such as max_p95_task_cost_usd=25").items():
        key = name.removeprefix("sampling.")
        if key not in kinds:
            guess = f" Did you mean {near}?" if (near := nearest(key, kinds)) else ""
            raise UsageError(f"--limit: {name!r} is no limit.{guess} The limits are {', '.join(kinds)}.")
        if value is None:
            checked[key] = None if kinds[key].required else kinds[key].default
        else:
            checked[key] = reader(_spelling_of(key), kinds[key].type)(value, f"--limit {key}")
    return checked


def _spelling_of(limit: str) -> _Spelling:
    if limit.endswith("_rate"):
        return required_share if limit.startswith("min_") else share
    return dollars if limit.endswith("_usd") else number


def _entries(given: Numbers, flag: str, form: str) -> dict[str, Number]:
    """The value under each name. The text `null` is `None`."""
    entries = dict(given) if isinstance(given, Mapping) else {}
    for text in () if isinstance(given, Mapping) else names(given):
        name, _, value = (part.strip() for part in str(text).partition("="))
        if not value:
            raise UsageError(f"{flag}: write {text!r} as {form}")
        entries[name] = value
    return {name: None if isinstance(value, str) and value == "null" else value for name, value in entries.items()}


def _number(given: object, spelling: _Spelling, flag: str) -> object:
    """In a table NaN is a blank, but as an argument it is a mistake, and stays NaN to be refused."""
    plain = plain_value(given)
    if isinstance(plain, str):
        return spelling(plain, flag)
    return math.nan if plain is None and given is not None else plain


def _conforming(value: object, kind: Any, flag: str) -> Any:
    try:
        return conform(value, kind, flag)
    except EvidenceError as error:
        raise UsageError(str(error)) from None
