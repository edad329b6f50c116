"""The flags of the commands that compare configurations."""

from argparse import ArgumentParser
from functools import partial
from pathlib import Path

from ae_adapters.catalog import RESULT_KINDS
from ae_cli.arguments import flags, values
from ae_render.renderers import renderers_of

_BREAKAGE = "the largest share of tasks that may pass with the reference and fail with a candidate"
_NET = "the largest drop in the share of acceptable tasks, once fixed tasks offset broken ones"
_PAIR_BY = (
    "for evidence folders: the column or attribute that names the task, such as ticket or prompt (default: the ID)"
)
_CONFIDENCE = "how sure each bound must be (default: 0.95)"


def frontier(parser: ArgumentParser) -> None:
    """The flags of `frontier`."""
    parser.epilog = "Exit codes: ADOPT 0, INCOMPLETE 2, HOLD 3."
    parser.add_argument("plan", type=Path, metavar="PLAN", help="a plan, or the folder with its manifest.json")
    parser.add_argument(
        "--output-dir",
        type=Path,
        required=True,
        metavar="DIR",
        help="where to write the report, as Markdown, JSON, SVG and HTML",
    )
    add_drop(parser)
    flags.add_pins(parser, "contract", "plan")
    flags.add_accept(parser)
    flags.add_reading(parser)


def compare(parser: ArgumentParser) -> None:
    """The flags of `compare`."""
    add = parser.add_argument
    add(
        "results",
        nargs="+",
        type=Path,
        metavar="RESULTS",
        help="results tables, eval logs, or each run's evidence folder",
    )
    add("--reference", required=True, metavar="ARM", help="the configuration in use today")
    add("--rates", type=Path, metavar="FILE", help="a rate card for calls without a cost (default: list prices)")
    add("--output-dir", type=Path, metavar="DIR", help="also write the report here, as Markdown, JSON, SVG and HTML")
    add_question(parser)
    add_pairing(parser)
    flags.add_output(parser, renderers_of("study"))
    flags.add_assume(parser)
    _add_results(parser)
    flags.add_reading(parser)


def add_question(parser: ArgumentParser) -> None:
    """The settings of a comparison without a plan."""
    add = parser.add_argument
    add("--max-net-loss-rate", type=values.share, metavar="RATE", help=f"{_NET} (default: 0.05)")
    add("--confidence-level", type=values.share, metavar="LEVEL", help=_CONFIDENCE)
    add(
        "--human-hourly-cost-usd",
        type=values.number,
        metavar="USD",
        help="the price of an hour of work, so that a human_minutes column counts as a cost",
    )


def add_drop(parser: ArgumentParser) -> None:
    """The candidates of a study that were stopped."""
    about = "leave out a candidate that was stopped. It may repeat"
    parser.add_argument("--drop", action="append", default=[], metavar="ARM", help=about)


def add_pairing(parser: ArgumentParser) -> None:
    """How the tasks of the arms find their partners."""
    parser.add_argument("--pair-by", metavar="ATTRIBUTE", help=_PAIR_BY)
    parser.add_argument(
        "--paired-only", action="store_true", help="leave out, and count, the tasks that some arm lacks"
    )


def power(parser: ArgumentParser) -> None:
    """The flags of `power`."""
    rate = partial(parser.add_argument, type=values.share, metavar="RATE")
    rate("--max-breakage-rate", help=_BREAKAGE)
    rate("--max-net-loss-rate", help=_NET)
    rate("--expected-breakage-rate", required=True, help="the share of tasks that the candidate truly breaks")
    rate(
        "--expected-net-loss-rate",
        type=values.number,
        help="the share that it breaks, minus the share that it fixes (default: 0)",
    )
    rate("--power", type=values.share, help="the chance that such a candidate passes the study (default: 0.8)")
    parser.add_argument(
        "--candidates",
        type=values.whole_number,
        metavar="N",
        help="how many candidates the study compares (default: 1)",
    )
    parser.add_argument("--confidence-level", type=values.share, metavar="LEVEL", help=_CONFIDENCE)
    flags.add_format(parser, renderers_of("power"))


def plan(parser: ArgumentParser) -> None:
    """The flags of `plan`."""
    add = parser.add_argument
    add("results", nargs="*", type=Path, metavar="RESULTS", help="results that exist already, as for compare")
    add("--tasks", type=Path, metavar="FILE", help="before any run: a CSV of task_id, rubric_version and the inputs")
    add("--trials", type=values.whole_number, metavar="N", help="with --tasks: how often each task runs (default: 1)")
    add("--arm", nargs="+", action="extend", default=[], metavar="NAME", help="the candidates (default: all results)")
    add("--reference", "--reference-arm", required=True, metavar="ARM", help="the configuration in use today")
    add("--out", type=Path, required=True, metavar="DIR", help="the study's folder")
    add = parser.add_argument_group("terms", "Give the saving, and one tolerance or both.").add_argument
    add("--max-breakage-rate", type=values.share, metavar="RATE", help=_BREAKAGE)
    add("--max-net-loss-rate", type=values.share, metavar="RATE", help=_NET)
    add(
        "--min-cost-reduction-rate",
        type=values.required_share,
        metavar="RATE",
        help="the smallest saving that is worth a switch",
    )
    add(
        "--subgroup",
        "--subgroups",
        action=values.Pairs,
        type=values.subgroup,
        metavar="NAME[,KEY=RATE...]",
        help="a group of tasks that must pass too, with its own max_breakage_rate or max_net_loss_rate (default: the plan's)",
    )
    add(
        "--candidate-cost-cap-usd",
        type=values.number,
        metavar="USD",
        help="the most that one attempt of a candidate can cost. It selects a bound on the saving that holds for any costs",
    )
    add("--confirms", type=Path, metavar="PLAN", help="the study to confirm, whose terms are taken")
    add("--confidence-level", type=values.share, metavar="LEVEL", help=_CONFIDENCE)
    add(
        "--bootstrap-samples",
        type=values.whole_number,
        metavar="N",
        help="how many resamples bound the saving (default: 20,000, or what the confidence level needs)",
    )
    add("--seed", type=values.whole_number, metavar="N", help="the seed of the resamples (default: 1)")
    add(
        "--min-paired-tasks",
        type=values.whole_number,
        metavar="N",
        help="the fewest tasks that every arm must have (default: all of them)",
    )
    add("--experiment-id", metavar="NAME", help="the name of the study (default: that of its folder)")
    add_pairing(parser)
    flags.add_format(parser, ("text", "json"))
    for part in ("policy", "baseline", "rates"):
        parser.add_argument(
            f"--{part}", type=Path, metavar="FILE", help=f"the {part} of every arm, which --tasks freezes"
        )
    flags.add_assume(parser)
    _add_results(parser)
    flags.add_reading(parser)


def status(parser: ArgumentParser) -> None:
    """The flags of `status`."""
    parser.add_argument("plan", type=Path, metavar="PLAN", help="a plan, or the folder with its manifest.json")
    parser.add_argument("results", nargs="*", type=Path, metavar="RESULTS", help="the results so far, as for compare")
    parser.add_argument("--rates", type=Path, metavar="FILE", help="a rate card (default: list prices)")
    parser.add_argument("--pair-by", metavar="ATTRIBUTE", help=_PAIR_BY)
    flags.add_format(parser, renderers_of("status"))
    _add_results(parser)
    flags.add_reading(parser)


def _add_results(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("results")
    flags.add_kind(group, RESULT_KINDS)
    flags.add_scoring(group)
