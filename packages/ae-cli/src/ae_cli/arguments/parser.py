"""The command line. Each command's code is in `commands`, and loads only when it runs."""

import sys
from argparse import Action, ArgumentParser, HelpFormatter
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from ae_adapters.catalog import KINDS
from ae_cli.arguments import flags, study_flags, values
from ae_cli.console.output import say, show
from ae_kernel.phrases import nearest
from ae_render.renderers import renderers_of
from agent_economics.errors import UsageError
from agent_economics.version import VERSION


class _Parser(ArgumentParser):
    """Refuses abbreviations, which a new flag could break, and keeps exit code 2 for INCOMPLETE."""

    def __init__(self, **settings: Any) -> None:
        # Without a width, argparse imports shutil and its compression modules to check each flag.
        super().__init__(allow_abbrev=False, formatter_class=partial(HelpFormatter, width=80), **settings)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\nRun {self.prog} --help to see what it takes.")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """A command refuses what it does not know itself, so that the message points to its own flags."""
        known, unknown = super().parse_known_args(args, namespace)
        if unknown:
            meant = _flag_like(unknown[0].partition("=")[0], list(self._option_string_actions))
            self.error(f"unrecognized arguments: {' '.join(unknown)}" + (f" (did you mean {meant}?)" if meant else ""))
        return known, unknown

    def print_help(self, file: object = None) -> None:
        self.formatter_class = HelpFormatter
        show(self.format_help())


def _flag_like(word: str, known: list[str]) -> str | None:
    if not word.startswith("--"):
        return None
    related = [flag for flag in known if flag.startswith(word) or word.startswith(f"{flag}-")]
    related += [flag for flag in known if sorted(flag) == sorted(word)]
    return nearest(word, related, cutoff=0) or nearest(word, known, cutoff=0.75)


class _Version(Action):
    def __call__(self, *_: object) -> NoReturn:
        say(f"agent-economics {VERSION}")
        sys.exit(0)


def _evaluate(parser: ArgumentParser) -> None:
    parser.epilog = "Exit codes with --ci: SCALE 0, INCOMPLETE 2, ASSIST 3, STOP 4. Without: 2 for INCOMPLETE, else 0."
    flags.add_output(parser, renderers_of("decision"))
    parser.add_argument("--ci", action="store_true", help="exit with the decision's code")
    parser.add_argument(
        "--explain", action="store_true", help="also say how much would have to change for another decision"
    )
    comparisons = flags.add_comparisons(parser)
    comparisons.add_argument(
        "--gate-segments", action="store_true", help="with --ci, exit with the worst segment's code"
    )
    flags.add_pins(parser, "contract", "evidence")
    flags.add_inputs(parser)
    flags.add_workers(parser)


def _convert(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, required=True, metavar="PATH", help="the bundle to write, or the folder for Parquet"
    )
    flags.add_format(parser, ("json", "parquet"))
    flags.add_attributes(parser, "keep this attribute or column of the tasks in the bundle")
    flags.add_inputs(parser)


def _verify(parser: ArgumentParser) -> None:
    parser.epilog = "For a frontier report INPUT is the plan, and for a comparison the results. Exit codes: 0 if the report agrees, else 2."
    parser.add_argument("report", type=Path, metavar="REPORT", help="a JSON report, or what sign made of one")
    parser.add_argument("--public-key", type=Path, metavar="KEY.pub", help="the key that must have signed the report")
    flags.add_format(parser)
    flags.add_comparisons(parser)
    flags.add_pins(parser, "contract", "evidence", "plan")
    flags.add_inputs(parser, several=True)
    parser.add_argument("--reference", metavar="ARM", help="for a comparison: the reference (default: the report's)")
    study_flags.add_question(parser)
    study_flags.add_pairing(parser)
    flags.add_workers(parser)


def _sign(parser: ArgumentParser) -> None:
    parser.epilog = "An encrypted key's passphrase is asked for, or read from AGENT_ECONOMICS_KEY_PASSPHRASE."
    parser.add_argument("report", type=Path, metavar="REPORT", help="a JSON report, or a study's plan")
    parser.add_argument(
        "--key", type=Path, required=True, metavar="KEY.pem", help="a private key: Ed25519 or ECDSA P-256"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the signed file to write")
    flags.add_format(parser, ("text", "json"))


def _schema(parser: ArgumentParser) -> None:
    names = "bundle, rates, baseline, policy, plan, task-manifest, report, frontier-report, usage-report, power-report or status-report"
    parser.add_argument("name", metavar="NAME", help=names)


def _usage(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="trace exports, as files or folders")
    parser.add_argument("--rates", type=Path, metavar="FILE", help="a rate card (default: list prices)")
    flags.add_output(parser, renderers_of("usage"))
    breakdown = flags.add_breakdown(
        parser, "group by day, week, month, model, agent, or an attribute such as project or attribute:KEY"
    )
    flags.add_period(breakdown, "calls")
    flags.add_source(parser)
    flags.add_reading(parser)


def _init(parser: ArgumentParser) -> None:
    about = "trace exports, as files or folders. Without one, only the folder's settings change"
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help=about)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the evidence folder to write or update")
    parser.add_argument(
        "--sample", action="store_true", help="decide from labels on a random sample, and put the rows in its order"
    )
    parser.add_argument(
        "--as-judge",
        action="store_true",
        help="--evaluation holds a model's verdicts: write them under judge_acceptable",
    )
    parser.add_argument(
        "--good-score",
        choices=("high", "low"),
        help="which end of --evaluation is good. With low, 0 and no are acceptable, and --threshold is the highest such score",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace a label that differs from --evaluation")
    parser.add_argument(
        "--as-written", action="store_true", help="take --evaluation for labels although a model seems to have given it"
    )
    flags.add_attributes(parser, "write this attribute, such as project or attribute:KEY, as a column of outcomes.csv")
    flags.add_answers(parser)
    flags.add_assume(parser)
    flags.add_format(parser, ("text", "json"))
    flags.add_source(parser)
    flags.add_reading(parser)


def _content(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="trace exports, as files or folders")
    add("--out", type=Path, required=True, metavar="FILE", help="the JSON lines to write, which hold private text")
    add("--max-text-chars", type=values.whole_number, metavar="N", help="cut the middle out of any longer text")
    flags.add_format(parser, ("text", "json"))
    flags.add_source(parser)
    flags.add_reading(parser)


def _label(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("evidence", type=Path, metavar="EVIDENCE", help="the evidence folder that init wrote")
    add("file", type=Path, metavar="FILE", help="the outcomes, as CSV, JSON lines or JUnit XML")
    add("--id", default="task_id", metavar="COLUMN", help="the column with the task ID (default: task_id)")
    repeatable = partial(add, action="append", default=[])
    repeatable(
        "--acceptable-if",
        metavar="COLUMN=A,B",
        help="a row is acceptable if every such flag holds, and else not (default: read the column acceptable). "
        "COLUMN!=A,B asks for none of the values, and COLUMN~A,B for one of them as a word in the cell",
    )
    repeatable("--skip-if", metavar="COLUMN=A,B", help="a task is pending if any such flag holds, as an open ticket is")
    repeatable("--handed-over-if", metavar="COLUMN=A,B", help="a person finished the task if any such flag holds")
    repeatable(
        "--column",
        metavar="FIELD=COLUMN",
        help="copy a column into business_value_usd, remediation_cost_usd, incident_loss_usd (each also as _cents), "
        "or one of human_minutes, human_seconds and human_hours",
    )
    repeatable("--attribute", metavar="COLUMN", help="copy this column, such as the queue, for evaluate --by")
    add("--as-judge", action="store_true", help="these are a model's verdicts: write them under judge_acceptable")
    add("--overwrite", action="store_true", help="replace a label, a number or an attribute that differs")
    add("--as-written", action="store_true", help="import although a flag or the file looks like a slip")
    flags.add_format(parser, ("text", "json"))
    flags.add_reading(parser, of_traces=False)


def _review(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="evidence, a plan, runs or results to compare, or a folder")
    add(
        "--source",
        action="append",
        default=[],
        type=Path,
        metavar="[ARM=]PATH",
        help="the trace export that holds what each task said and did. In a comparison, give one for each arm",
    )
    add("--reference", metavar="ARM", help="for a comparison: the configuration in use (default: ask)")
    study_flags.add_question(parser)
    study_flags.add_pairing(parser)
    study_flags.add_drop(parser)
    flags.add_comparisons(parser)
    flags.add_scratch(parser)
    flags.add_parts(parser.add_argument_group("evidence", "A flag replaces that part."))
    flags.add_assume(parser)
    flags.add_accept(parser)
    flags.add_source(parser, KINDS)
    flags.add_reading(parser)


_COMMANDS = {
    "usage": ("Show tokens, calls and cost by task and model. It needs no labels.", _usage),
    "init": ("Turn a trace export into an evidence folder to label, or change a folder's answers and limits.", _init),
    "content": ("Write each task's request, steps and answer as JSON lines, for your own judge.", _content),
    "label": ("Copy outcomes from a helpdesk, a CI run or a judge into an evidence folder.", _label),
    "evaluate": ("Decide whether an agent should get more work: SCALE, ASSIST, STOP or INCOMPLETE.", _evaluate),
    "convert": ("Write evidence as one bundle, with the same digest.", _convert),
    "compare": (
        "Say how much each configuration may harm and save, from a results table or eval logs.",
        study_flags.compare,
    ),
    "power": ("Say how many tasks a study needs.", study_flags.power),
    "plan": ("Write down the tasks and limits of a study of several configurations, before it runs.", study_flags.plan),
    "status": (
        "Follow a study that is under way: what to run next, and which arm is already lost.",
        study_flags.status,
    ),
    "frontier": (
        "Pick the cheapest configuration of a planned study that is safe to adopt: ADOPT, HOLD or INCOMPLETE.",
        study_flags.frontier,
    ),
    "verify": ("Recompute a JSON report from its evidence, and say what differs.", _verify),
    "sign": ("Sign a JSON report or a plan with your key, so that others can tell who made it.", _sign),
    "schema": ("Print the JSON Schema of a file or a report.", _schema),
    "review": ("Browse a decision or a study in the terminal, and label tasks.", _review),
    "capabilities": ("List the sources, checks and renderers of this build.", flags.add_format),
}


def build_parser(only: str = "") -> ArgumentParser:
    """The parser of every command or, which starts sooner, of `only` if that is one."""
    parser = _Parser(prog="agent-economics", description="Decide, from exported traces, what an AI agent is worth.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (summary, add_flags) in _COMMANDS.items():
        if name == only or only not in _COMMANDS:
            add_flags(commands.add_parser(name, help=summary, description=summary))
    return parser
