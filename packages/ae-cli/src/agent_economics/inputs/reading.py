"""The keywords that say how files are read. Every command that reads one takes them."""

import codecs
from collections.abc import Iterable
from typing import TypedDict

from ae_adapters import ReadOptions
from ae_adapters.catalog import KINDS, kind_of
from agent_economics.errors import UsageError
from agent_economics.inputs.values import stated

_TASK_UNITS = ("prompt", "request", "session", "trace")


class Reading(TypedDict, total=False):
    """Each is named as its flag, and `from_` is `--from`. A flag that may repeat takes one value or a list."""

    encoding: str | Iterable[str]
    ignore_column: str | Iterable[str]
    retain_arguments: bool
    max_input_bytes: int | None
    from_: str | None
    task_unit: str | None
    evaluation: str | None
    threshold: float | None
    processes: int
    """How many processes may share large work. The default is 1, and the command line uses every processor."""


def read_options(reading: Reading) -> ReadOptions:
    """The options that these keywords give. Raises `UsageError` for a bad value, and `TypeError` for another keyword."""
    for keyword in reading:
        if keyword not in Reading.__annotations__:
            raise TypeError(f"got an unexpected keyword argument {keyword!r}")
    numbers = stated(
        max_input_bytes=reading.get("max_input_bytes"),
        threshold=reading.get("threshold"),
        processes=reading.get("processes"),
    )
    return ReadOptions(
        encodings=tuple(map(_encoding, names(reading.get("encoding")))),
        ignore_columns=names(reading.get("ignore_column")),
        retain_arguments=reading.get("retain_arguments", False),
        source=_kind(reading.get("from_")),
        task_unit=_task_unit(reading.get("task_unit")),
        evaluation=reading.get("evaluation"),
        **numbers,
    )


def names(given: str | Iterable[str] | None) -> tuple[str, ...]:
    """The values of a flag that may repeat."""
    if given is None:
        return ()
    return (given,) if isinstance(given, str) else tuple(given)


def _encoding(text: str) -> str:
    file, equals, name = text.rpartition("=")
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise UsageError(f"--encoding: {name!r} is not a text encoding. Try cp1252 or utf-16.") from None
    if codecs.lookup(name).name == "utf-8":
        name = "utf-8-sig"
    return file + equals + name


def _kind(text: str | None) -> str | None:
    if text is not None and kind_of(text) is None:
        raise UsageError(f"--from: {text!r} is not one of {', '.join(KINDS)}.")
    return text


def _task_unit(text: str | None) -> str | None:
    if text is None or text in _TASK_UNITS:
        return text
    prefix, _, key = text.partition(":")
    if prefix != "attribute" or not key:
        raise UsageError(f"--task-unit: {text!r} is not {', '.join(_TASK_UNITS)} or attribute:KEY.")
    return text
