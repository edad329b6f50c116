"""The options that say how files are read. Every command that reads one takes them."""

import codecs
from collections.abc import Iterable
from typing import Annotated, TypedDict

from ae_adapters import ReadOptions
from ae_adapters.catalog import KINDS, TRACE_KINDS, kind_of
from agent_economics.errors import UsageError
from agent_economics.inputs.values import FINITE, POSITIVE_COUNT, Count, Number, whole_number, within
from agent_economics.options import Option, names, stated, switch

_TASK_UNITS = ("prompt", "request", "change", "session", "trace")
_OF_TASK_UNIT = (
    "what counts as one task. Claude Code, Codex and Gemini CLI: prompt (default), request, change or session. "
    "OpenTelemetry, Langfuse, LangSmith, MLflow, Galileo, Phoenix and LiteLLM: "
    "trace (default), request, session or attribute:KEY. "
    "In Harbor, a task is a trial. "
    "request joins follow-ups such as yes to the task before, and change joins the prompts up to each commit"
)
_OF_ENCODING = "the encoding of the CSV files, or of the file of that name (default: UTF-8)"
_OF_EVALUATION = "the evaluation or scorer whose result labels a task"
_OF_SIZE = "the largest file to read, after decompression (default: 2 GiB)"


def _encoding(text: str, flag: str) -> str:
    file, equals, name = text.rpartition("=")
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise UsageError(f"{flag}: {name!r} is not a text encoding. Try cp1252 or utf-16.") from None
    if codecs.lookup(name).name == "utf-8":
        name = "utf-8-sig"
    return file + equals + name


def _kind(text: str, flag: str) -> str:
    if kind_of(text) is None:
        raise UsageError(f"{flag}: {text!r} is not one of {', '.join(KINDS)}.")
    return text


def _task_unit(text: str, flag: str) -> str:
    prefix, _, key = text.partition(":")
    if text not in _TASK_UNITS and (prefix != "attribute" or not key):
        raise UsageError(f"{flag}: {text!r} is not {', '.join(_TASK_UNITS)} or attribute:KEY.")
    return text


def kind_option(kinds: Iterable[str]) -> Option:
    """`--from`, for a command that reads these kinds of file."""
    about = f"the kind of file: {', '.join(kinds)} (default: recognised from the content)"
    return Option("KIND", about, _kind, group="sources")


Encoding = Annotated[str | Iterable[str], Option("[FILE=]NAME", _OF_ENCODING, _encoding, repeats=True, group="reading")]
IgnoreColumn = Annotated[
    str | Iterable[str], Option("NAME", "leave a CSV column unread", repeats=True, group="reading")
]
MaxInputBytes = Annotated[
    Count, Option("N", _OF_SIZE, within(whole_number, "a whole number, 1 or more", ge=1), group="reading")
]


class Reading(TypedDict, total=False):
    """Each is named as its flag, and `from_` is `--from`. A flag that may repeat takes one value or a list."""

    from_: Annotated[str | None, kind_option(TRACE_KINDS)]
    task_unit: Annotated[str | None, Option("UNIT", _OF_TASK_UNIT, _task_unit, group="sources")]
    evaluation: Annotated[str | None, Option("NAME", _OF_EVALUATION, also="--scorer", group="sources")]
    threshold: Annotated[Number, Option("SCORE", "the lowest score that counts as acceptable", FINITE, group="sources")]
    encoding: Encoding
    ignore_column: IgnoreColumn
    retain_arguments: Annotated[bool, switch("keep the values of tool arguments, which may be private", "reading")]
    max_input_bytes: MaxInputBytes
    processes: Annotated[int, Option(read=POSITIVE_COUNT)]
    """How many processes may share large work. The default is 1, and the command line uses every processor."""


def read_options(reading: Reading) -> ReadOptions:
    """The options that these keywords give, once `command` has read them."""
    return ReadOptions(
        encodings=names(reading.get("encoding")),
        ignore_columns=names(reading.get("ignore_column")),
        retain_arguments=reading.get("retain_arguments", False),
        source=reading.get("from_"),
        task_unit=reading.get("task_unit"),
        evaluation=reading.get("evaluation"),
        **stated(
            max_input_bytes=reading.get("max_input_bytes"),
            threshold=reading.get("threshold"),
            processes=reading.get("processes"),
        ),
    )
