"""The flags of the commands that compare configurations."""

from argparse import ArgumentParser, ArgumentTypeError
from functools import partial
from pathlib import Path

from ae_adapters.sources import RESULT_KINDS
from ae_cli.arguments import flags

_BREAKAGE, _NET = "the share of tasks that may break", "the share of tasks that may be lost, less those gained"


def frontier(parser: ArgumentParser) -> None:
    """Of `frontier`."""
    parser.epilog = "Exit codes: ADOPT 0, INCOMPLETE 2, HOLD 3."
    parser.add_argument("plan", type=Path, metavar="PLAN", help="a plan, or the folder with its manifest.json")
    parser.add_argument("--output-dir", type=Path, required=True, metavar="DIR", help="for the three artifacts")
    flags.add_pins(parser, "contract")
    flags.add_reading(parser)


def compare(parser: ArgumentParser) -> None:
    """Of `compare`."""
    add = parser.add_argument
    add("results", nargs="+", type=Path, metavar="RESULTS", help="results tables, Inspect logs or promptfoo output")
    add("--reference", required=True, metavar="ARM", help="the configuration in use")
    add("--rates", type=Path, metavar="FILE", help="a rate card for calls without a cost (default: list prices)")
    add("--output-dir", type=Path, metavar="DIR", help="also write the three artifacts here")
    add_question(parser)
    flags.add_format(parser)
    flags.add_assume(parser)
    _add_results(parser)
    flags.add_reading(parser)


def add_question(parser: ArgumentParser) -> None:
    """The settings of a comparison without a plan."""
    add = parser.add_argument
    add("--max-net-loss-rate", type=flags.share, metavar="RATE", help=f"{_NET} (default: 0.05)")
    add("--confidence-level", type=flags.confidence, metavar="LEVEL", help="default: 0.95")
    add("--human-hourly-cost-usd", type=flags.number, metavar="USD", help="counts a human_minutes column")


def power(parser: ArgumentParser) -> None:
    """Of `power`."""
    rate = partial(parser.add_argument, type=flags.share, metavar="RATE")
    rate("--max-breakage-rate", help=_BREAKAGE)
    rate("--max-net-loss-rate", help=_NET)
    rate("--expected-breakage-rate", required=True, help="the share of tasks that the candidate truly breaks")
    rate("--expected-net-loss-rate", type=flags.number, help="that share, less the share it fixes (default: 0)")
    rate("--power", type=_chance, help="the wanted chance of passing (default: 0.8)")
    parser.add_argument("--candidates", type=flags.positive, metavar="N", help="default: 1")
    parser.add_argument("--confidence-level", type=flags.confidence, metavar="LEVEL", help="default: 0.95")
    flags.add_format(parser)


def plan(parser: ArgumentParser) -> None:
    """Of `plan`."""
    add = parser.add_argument
    add("results", nargs="*", type=Path, metavar="RESULTS", help="results that exist already, as for compare")
    add("--tasks", type=Path, metavar="FILE", help="before any run: a CSV of task_id, rubric_version and the inputs")
    add("--arm", nargs="+", action="extend", default=[], metavar="NAME", help="the candidates (default: all results)")
    add("--reference", "--reference-arm", dest="reference_arm", required=True, metavar="ARM", help="the one in use")
    add("--out", type=Path, required=True, metavar="DIR", help="the study's folder")
    add = parser.add_argument_group("terms", "Give the saving, and one tolerance or both.").add_argument
    add("--max-breakage-rate", type=flags.share, metavar="RATE", help=_BREAKAGE)
    add("--max-net-loss-rate", type=flags.share, metavar="RATE", help=_NET)
    add("--min-cost-reduction-rate", type=flags.share, metavar="RATE", help="the least saving worth a switch")
    add(
        "--subgroup",
        "--subgroups",
        action="append",
        type=_subgroup,
        metavar="NAME[,KEY=RATE...]",
        help="a group that can veto, with its own max_breakage_rate or max_net_loss_rate (default: the plan's)",
    )
    add("--candidate-cost-cap-usd", type=flags.number, metavar="USD", help="selects the guaranteed bound on the saving")
    add("--confirms", dest="selecting", type=Path, metavar="PLAN", help="the study to confirm, whose terms are taken")
    add("--confidence-level", type=flags.confidence, metavar="LEVEL", help="default: 0.95")
    add("--bootstrap-samples", type=flags.positive, metavar="N", help="default: 20,000, or what the level needs")
    add("--seed", type=int, metavar="N", help="default: 1")
    add("--min-paired-tasks", type=flags.positive, metavar="N", help="default: all the tasks")
    add("--experiment-id", metavar="NAME", help="default: the folder's name")
    for part in ("policy", "baseline", "rates"):
        parser.add_argument(f"--{part}", type=Path, metavar="FILE", help=f"with RESULTS: the {part} of every arm")
    flags.add_assume(parser)
    _add_results(parser)
    flags.add_reading(parser)


def _add_results(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("results")
    flags.add_kind(group, RESULT_KINDS)
    flags.add_scoring(group)


def _chance(text: str) -> float:
    if not 0 < flags.share(text) <= 0.9999:
        raise ArgumentTypeError(f"{text!r} is not above 0 and at most 0.9999")
    return flags.share(text)


def _subgroup(text: str) -> tuple[str, dict[str, float]]:
    name, *pairs = text.split(",max_")
    return name, {"max_" + key: flags.share(rate) for key, _, rate in (pair.partition("=") for pair in pairs)}
