"""The range of each number that a command takes, whether it comes as a flag or as a keyword."""

import math
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import fields

from ae_adapters.io.formats.cells import YES_OR_NO
from ae_adapters.io.formats.frames import plain_value
from ae_kernel import Assumptions, EvidenceError, Policy, Sampling
from ae_kernel.evidence.records import DOUBT_CODES, Amount, PositiveCount
from ae_kernel.evidence.validation import conform
from ae_kernel.phrases import nearest
from agent_economics.errors import UsageError

Assume = Mapping[str, float | str | None]
"""A number for each field, and for `handed_over` a boolean, `yes` or `no`."""
CEILINGS = ("max_outcome_cost_usd", "max_business_value_usd")

_Share = Annotated[float, Meta(ge=0, lt=1, description="a number from 0 to below 1, such as 0.05 for 5%")]
_Number = Annotated[float, Meta(ge=-1e300, le=1e300, description="a finite number")]
_AboveZero = Annotated[float, Meta(gt=0, le=1e6, description="a number above 0 and at most 1000000")]
_RANGES: dict[str, Any] = {
    "hourly_cost_usd": _AboveZero,
    "minutes_by_hand": _AboveZero,
    "review_minutes": Annotated[float, Meta(ge=0, le=1e6, description="a number from 0 to 1000000")],
    "worst_cost_usd": Amount,
    "min_acceptable_rate": Annotated[float, Meta(ge=0, le=1, description="a share from 0 to 1, such as 0.8 or 80%")],
    "max_breakage_rate": _Share,
    "max_net_loss_rate": _Share,
    "min_cost_reduction_rate": _Share,
    "expected_breakage_rate": _Share,
    "expected_net_loss_rate": _Number,
    "threshold": _Number,
    "human_hourly_cost_usd": _Number,
    "candidate_cost_cap_usd": _Number,
    "confidence_level": Annotated[float, Meta(ge=0.8, lt=1, description="a number from 0.8 to below 1, such as 0.95")],
    "power": Annotated[float, Meta(gt=0, le=0.9999, description="a number above 0 and at most 0.9999")],
    "candidates": PositiveCount,
    "trials": Annotated[int, Meta(ge=1, le=1000, description="a whole number from 1 to 1,000")],
    "bootstrap_samples": PositiveCount,
    "min_paired_tasks": PositiveCount,
    "processes": PositiveCount,
    "max_text_chars": Annotated[int, Meta(ge=100, description="a whole number, 100 or more")],
    "max_input_bytes": Annotated[int, Meta(ge=1, description="a whole number, 1 or more")],
}


def stated(**values: object) -> dict[str, Any]:
    """The values that are not `None`. Raises `UsageError` if one is outside its range."""
    given = {name: value for name, value in values.items() if value is not None}
    for name in given.keys() & _RANGES.keys():
        given[name] = _conforming(_plain_number(given[name]), _RANGES[name], flag_of(name))
    return given


def assumptions(assume: Assume | None) -> dict[str, float | None]:
    """The values to put in place of unknown ones. `None` withdraws one of the policy's. Raises `UsageError`."""
    given = {field: _plain_number(value) for field, value in dict(assume or {}).items()}
    if isinstance(word := given.get("handed_over"), str):
        given["handed_over"] = YES_OR_NO.get(word.strip().lower(), word)
    checked = _conforming(given, Assumptions, "--assume")
    return {field: getattr(checked, field) for field in given}


def limits(limit: Mapping[str, float | None] | None) -> dict[str, float | None]:
    """The limits and ceilings to set. `None` withdraws one, so that it is derived or absent. Raises `UsageError`."""
    kinds = {field.name: field for field in (*fields(Policy), *fields(Sampling)) if field.name[:4] in ("max_", "min_")}
    checked = {}
    for name, value in dict(limit or {}).items():
        key = name.removeprefix("sampling.")
        if key not in kinds:
            guess = f" Did you mean {near}?" if (near := nearest(key, kinds)) else ""
            raise UsageError(f"--limit: {name!r} is no limit.{guess} The limits are {', '.join(kinds)}.")
        if value is None:
            checked[key] = None if kinds[key].required else kinds[key].default
        else:
            checked[key] = _conforming(_plain_number(value), kinds[key].type, f"--limit {key}")
    return checked


def doubt_codes(accept: Iterable[str]) -> tuple[str, ...]:
    """The codes of the doubts to accept. Raises `UsageError` for any other problem, which can only be mended."""
    codes = tuple(accept)
    for code in codes:
        if code not in DOUBT_CODES:
            raise UsageError(f"--accept: {code!r} is not the code of a doubt. Those are {', '.join(DOUBT_CODES)}.")
    return codes


def flag_of(keyword: str) -> str:
    """The flag that a keyword argument is named after."""
    return "--" + keyword.rstrip("_").replace("_", "-")


def _plain_number(value: object) -> object:
    """In a table NaN is a blank, but as an argument it is a mistake, and stays NaN to be refused."""
    plain = plain_value(value)
    return math.nan if plain is None and value is not None else plain


def _conforming(value: object, kind: Any, flag: str) -> Any:
    try:
        return conform(value, kind, flag)
    except EvidenceError as error:
        raise UsageError(str(error)) from None
