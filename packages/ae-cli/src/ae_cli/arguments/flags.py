"""Groups of flags that several commands share, and the types of their values."""

import codecs
from argparse import ArgumentParser, ArgumentTypeError, _ArgumentGroup
from collections.abc import Iterable
from contextlib import suppress
from math import isfinite
from pathlib import Path

from ae_adapters.bundles.loading import FILE_NAMES
from ae_adapters.options import DEFAULT_MAX_INPUT_BYTES
from ae_adapters.sources import KINDS, TRACE_KINDS, kind_of
from ae_kernel import Assumptions, EvidenceError
from ae_kernel.evidence.validation import conform


def add_inputs(parser: ArgumentParser) -> None:
    """The evidence of one decision."""
    group = parser.add_argument_group("evidence", "A folder, a bundle, or five files. A flag replaces that part.")
    group.add_argument("path", nargs="?", type=Path, metavar="INPUT", help="an evidence folder or a bundle")
    group.add_argument("--bundle", type=Path, metavar="FILE", help="a bundle")
    group.add_argument(
        "--traces", type=Path, metavar="FILE", help="the events: traces.csv, traces.json or a trace export"
    )
    add_parts(group)
    add_assume(parser)
    add_source(parser)
    add_reading(parser)


def add_parts(group: _ArgumentGroup) -> None:
    """The four files beside the events."""
    for part, name in FILE_NAMES.items():
        group.add_argument(f"--{part}", type=Path, metavar="FILE", help=f"the {part}, as {name}")


def add_source(parser: ArgumentParser, kinds: Iterable[str] = TRACE_KINDS) -> None:
    """How a trace export becomes tasks."""
    group = parser.add_argument_group("trace exports")
    add_kind(group, kinds)
    group.add_argument(
        "--task-unit",
        type=_task_unit,
        metavar="UNIT",
        help="for Claude Code, prompt (default) or session; for OpenTelemetry, trace (default), session or attribute:KEY",
    )
    add_scoring(group)


def add_kind(group: _ArgumentGroup, kinds: Iterable[str]) -> None:
    """The override of a file's recognition."""
    choices = f"{', '.join(kinds)} (default: by the content)"
    group.add_argument("--from", dest="source", type=_kind, metavar="KIND", help=choices)


def add_scoring(group: _ArgumentGroup) -> None:
    """Which score in a source says that a task is acceptable."""
    add = group.add_argument
    add("--evaluation", "--scorer", metavar="NAME", help="the evaluation or scorer whose result labels a task")
    add("--threshold", type=number, metavar="SCORE", help="the least score that is acceptable")


def add_assume(parser: ArgumentParser) -> None:
    """Values to put in place of unknown ones."""
    parser.add_argument(
        "--assume",
        action="append",
        default=[],
        type=_assumption,
        metavar="FIELD=VALUE",
        help=f"fill unknown values, in the open; FIELD is one of {', '.join(Assumptions.__struct_fields__)}",
    )


def add_reading(parser: ArgumentParser) -> None:
    """How files are read."""
    group = parser.add_argument_group("reading")
    group.add_argument(
        "--encoding",
        action="append",
        default=[],
        type=_encoding,
        metavar="[FILE=]NAME",
        dest="encodings",
        help="the encoding of the CSV files, or of the file of that name (default: UTF-8)",
    )
    group.add_argument(
        "--ignore-column",
        action="append",
        default=[],
        metavar="NAME",
        dest="ignore_columns",
        help="pass over a CSV column",
    )
    group.add_argument("--retain-arguments", action="store_true", help="keep argument values, which may be private")
    group.add_argument(
        "--max-input-bytes",
        type=positive,
        default=DEFAULT_MAX_INPUT_BYTES,
        metavar="N",
        help="the largest file to read, after decompression (default: 2 GiB)",
    )


def add_pins(parser: ArgumentParser, *kinds: str) -> None:
    """The digests that the user expects."""
    for kind in kinds:
        parser.add_argument(f"--expect-{kind}", metavar="DIGEST", help=f"refuse any other {kind} digest")


def add_format(parser: ArgumentParser, *others: str) -> None:
    """The form of a report."""
    parser.add_argument("--format", choices=("markdown", "json", *others), default="markdown", help="default: markdown")


def positive(text: str) -> int:
    """A whole number, 1 or more."""
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number, 1 or more")
    return int(text)


def number(text: str) -> float:
    """A finite number."""
    with suppress(ValueError):
        if isfinite(value := float(text)):
            return value
    raise ArgumentTypeError(f"{text!r} is not a number")


def share(text: str) -> float:
    """A number from 0 to below 1, or a percentage."""
    try:
        value = float(f"{text[:-1]}e-2" if text.endswith("%") else text)
    except ValueError:
        value = -1
    if not 0 <= value < 1:
        raise ArgumentTypeError(f"{text!r} is not a number from 0 to below 1; write 5% as 0.05")
    return value


def confidence(text: str) -> float:
    """A study's confidence level."""
    if share(text) < 0.8:
        raise ArgumentTypeError(f"{text!r} is below 0.8; the usual level is 0.95")
    return share(text)


def _kind(text: str) -> str:
    if kind_of(text) is None:
        raise ArgumentTypeError(f"{text!r} is not one of {', '.join(KINDS)}")
    return text


def _task_unit(text: str) -> str:
    if text not in ("prompt", "session", "trace") and not (text.startswith("attribute:") and text[10:]):
        raise ArgumentTypeError(f"{text!r} is not prompt, session, trace or attribute:KEY")
    return text


def _assumption(text: str) -> tuple[str, float | None]:
    field, _, figure = (part.strip() for part in text.partition("="))
    try:
        value = None if figure == "null" else float(figure)
        conform({field: value}, Assumptions, "assume")
    except EvidenceError as error:
        raise ArgumentTypeError(str(error)) from None
    except ValueError:
        raise ArgumentTypeError(f"write {text!r} as FIELD=NUMBER, such as incident_loss_usd=0") from None
    return field, value


def _encoding(text: str) -> str:
    file, equals, name = text.rpartition("=")
    try:
        "".encode(name)
    except (LookupError, UnicodeError):
        raise ArgumentTypeError(f"{name!r} is not a text encoding; try cp1252 or utf-16") from None
    return file + equals + ("utf-8-sig" if codecs.lookup(name).name == "utf-8" else name)
