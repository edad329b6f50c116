"""Groups of flags that several commands share."""

from argparse import ArgumentParser, _ArgumentGroup
from collections.abc import Iterable
from pathlib import Path

from ae_adapters.catalog import KINDS, TRACE_KINDS
from ae_adapters.io.options import DEFAULT_MAX_INPUT_BYTES
from ae_adapters.store.bundles.loading import FILE_NAMES
from ae_cli.arguments import values
from ae_kernel import Assumptions


def add_inputs(parser: ArgumentParser, several: bool = False) -> None:
    """The evidence of one decision or, if there may be `several` inputs, the results of a comparison."""
    group = parser.add_argument_group(
        "evidence", "Give a folder, a bundle, or five files. A file named by a flag replaces that part."
    )
    group.add_argument(
        "path", nargs="*" if several else "?", type=Path, metavar="INPUT", help="an evidence folder or a bundle"
    )
    group.add_argument(
        "--bundle", type=Path, metavar="FILE", help="a bundle, which is all the evidence in one JSON file"
    )
    group.add_argument(
        "--traces", type=Path, metavar="FILE", help="the events: traces.csv, traces.json or a trace export"
    )
    add_parts(group)
    add_assume(parser)
    add_accept(parser)
    add_source(parser, KINDS if several else TRACE_KINDS)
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
        metavar="UNIT",
        help="what counts as one task. Claude Code, Codex and Gemini CLI: prompt (default), request or session. "
        "OpenTelemetry, Langfuse, LangSmith, MLflow, Galileo, Phoenix and LiteLLM: "
        "trace (default), request, session or attribute:KEY. "
        "In Harbor, a task is a trial. "
        "request joins follow-ups such as yes to the task before",
    )
    add_scoring(group)


def add_kind(group: _ArgumentGroup, kinds: Iterable[str]) -> None:
    """The override of a file's recognition."""
    choices = f"the kind of file: {', '.join(kinds)} (default: recognised from the content)"
    group.add_argument("--from", dest="from_", metavar="KIND", help=choices)


def add_scoring(group: _ArgumentGroup) -> None:
    """Which score in a source says that a task is acceptable."""
    add = group.add_argument
    add("--evaluation", "--scorer", metavar="NAME", help="the evaluation or scorer whose result labels a task")
    add("--threshold", type=values.number, metavar="SCORE", help="the lowest score that counts as acceptable")


def add_assume(parser: ArgumentParser) -> None:
    """Values to put in place of unknown ones."""
    parser.add_argument(
        "--assume",
        action=values.Pairs,
        type=values.assumption,
        metavar="FIELD=VALUE",
        help=f"use this value where the field is unknown, and report it. FIELD is one of {', '.join(Assumptions.__struct_fields__)}",
    )


def add_answers(parser: ArgumentParser) -> None:
    """The four answers of `init`, and what else it sets in the policy."""
    about = "The baseline and the limits follow from them. Later, give only what changes. On a terminal, init asks."
    add = parser.add_argument_group("four answers", about).add_argument
    add("--hourly-cost-usd", type=values.dollars, metavar="USD", help="what an hour of a person's time costs")
    add("--minutes-by-hand", type=values.minutes, metavar="N", help="how long a task takes a person, without the agent")
    add("--review-minutes", type=values.minutes, metavar="N", help="how long a person checks the agent's result")
    add(
        "--min-acceptable-rate",
        type=values.required_share,
        metavar="RATE",
        help="the share of tasks that must be acceptable",
    )
    parser.add_argument(
        "--limit",
        action=values.Pairs,
        type=values.limit,
        metavar="KEY=VALUE",
        help="set a limit or a ceiling of the policy, such as max_p95_task_cost_usd=25. With null, it is derived again",
    )
    parser.add_argument("--name", metavar="TEXT", help="what reports call the agent")


def add_accept(parser: ArgumentParser) -> None:
    """The doubts that the user has looked into."""
    parser.add_argument(
        "--accept",
        action="append",
        default=[],
        metavar="CODE",
        help="accept the doubt that a report names with this code, once you have checked that the evidence is right",
    )


def add_reading(parser: ArgumentParser, *, of_traces: bool = True) -> None:
    """How files are read."""
    group = parser.add_argument_group("reading")
    group.add_argument(
        "--encoding",
        action="append",
        default=[],
        metavar="[FILE=]NAME",
        help="the encoding of the CSV files, or of the file of that name (default: UTF-8)",
    )
    group.add_argument(
        "--ignore-column",
        action="append",
        default=[],
        metavar="NAME",
        help="leave a CSV column unread",
    )
    if of_traces:
        group.add_argument(
            "--retain-arguments", action="store_true", help="keep the values of tool arguments, which may be private"
        )
    group.add_argument(
        "--max-input-bytes",
        type=values.whole_number,
        default=DEFAULT_MAX_INPUT_BYTES,
        metavar="N",
        help="the largest file to read, after decompression (default: 2 GiB)",
    )


def add_breakdown(parser: ArgumentParser, purpose: str) -> _ArgumentGroup:
    """How tasks or calls are grouped."""
    group = parser.add_argument_group("breakdowns")
    group.add_argument("--by", action="append", default=[], metavar="NAME", help=f"{purpose}. It may repeat")
    group.add_argument("--timezone", metavar="ZONE", help="where days begin, such as Europe/Berlin (default: UTC)")
    return group


def add_period(group: _ArgumentGroup, what: str) -> None:
    """The days that count."""
    group.add_argument("--since", metavar="DATE", help=f"the first day whose {what} count, such as 2026-09-21")
    group.add_argument("--until", metavar="DATE", help=f"the last day whose {what} count")


def add_comparisons(parser: ArgumentParser) -> _ArgumentGroup:
    """Which tasks are decided, and what the decision is set beside: its segments, and an earlier report."""
    group = add_breakdown(
        parser, "also decide each segment, by a column of outcomes.csv, an attribute, day, week or month"
    )
    group.add_argument(
        "--previous", type=Path, metavar="REPORT", help="an earlier JSON report, to say what has changed"
    )
    add_period(group, "tasks")
    return group


def add_attributes(parser: ArgumentParser, purpose: str) -> None:
    """The attributes of tasks to write."""
    parser.add_argument("--attribute", action="append", default=[], metavar="NAME", help=f"{purpose}. It may repeat")


def add_workers(parser: ArgumentParser) -> None:
    """Where Parquet evidence is worked on."""
    group = parser.add_argument_group("Parquet evidence")
    add_scratch(group)
    group.add_argument(
        "--scheduler", metavar="ADDRESS", help="do the work on this Dask cluster, such as tcp://HOST:8786"
    )


def add_scratch(parser: ArgumentParser | _ArgumentGroup) -> None:
    """Where Parquet evidence is sorted."""
    about = "where to keep the scratch files of Parquet evidence (default: the system's)"
    parser.add_argument("--scratch", type=Path, metavar="DIR", help=about)


def add_pins(parser: ArgumentParser, *kinds: str) -> None:
    """The digests that the user expects."""
    for kind in kinds:
        parser.add_argument(
            f"--expect-{kind}", metavar="DIGEST", help=f"give INCOMPLETE unless the {kind} digest is this one"
        )


def add_output(parser: ArgumentParser, formats: Iterable[str]) -> None:
    """The form of a report, and the file to write it to."""
    about = "the form of the output (default: what the name of --output selects, or else markdown)"
    parser.add_argument("--format", choices=tuple(formats), help=about)
    parser.add_argument("--output", type=Path, metavar="FILE", help="write the report here, not to standard output")


def add_format(parser: ArgumentParser, formats: Iterable[str] = ("markdown", "json")) -> None:
    """The form of a report. The first is the default."""
    choices = tuple(formats)
    parser.add_argument(
        "--format", choices=choices, default=choices[0], help=f"the form of the output (default: {choices[0]})"
    )
