"""`frontier`: which arm of a planned study to adopt."""

import shutil
import sys
from argparse import Namespace
from pathlib import Path

from msgspec.structs import replace

from ae_adapters.studies.study_files import plan_file
from ae_cli import exits
from ae_cli.artifacts import artifact_paths, say_written, write_artifacts
from ae_cli.console.output import complain_of, is_terminal, protect, show, working
from ae_cli.inputs import expecting, read_options
from ae_frontier import FrontierCase, FrontierDecision, run_frontier
from ae_kernel import ContractError, EvidenceError
from ae_kernel.errors import problems_of
from ae_render.frontier.markdown_report import opening
from agent_economics import pins


def run(args: Namespace) -> int:
    """Write the three artifacts. Bad input gets them too, so that an older ADOPT never stays."""
    case = decide(args.plan, args)
    digest = next((arm.case.decision_contract_digest for arm in case.arms if arm.case), None)
    if digest and (unmet := tuple(pins.unmet("contract", args.expect_contract, digest))):
        undecided = FrontierDecision.INCOMPLETE
        case = replace(
            case,
            decision=undecided,
            selected_arm=None,
            confirmed=False,
            comparisons=(),
            problems=(*unmet, *case.problems),
        )
    protect(_inputs(plan_file(args.plan), case), *artifact_paths(args.output_dir))
    complain_of(case.problems)
    write_artifacts(case, args.output_dir)
    show_opening(case)
    say_written(args.output_dir)
    return exits.BY_DECISION[case.decision]


def decide(plan: Path, args: Namespace) -> FrontierCase:
    """The study's case; an INCOMPLETE one if its checks cannot be used."""
    try:
        with working("Comparing the arms"), expecting(args, [plan], ["plan"]):
            case = run_frontier(plan, args.checks, options=read_options(args))
            if case.plan is None:
                raise EvidenceError(case.problems)
            return case
    except (EvidenceError, ContractError) as error:
        return FrontierCase(problems=problems_of(error))


def show_opening(case: FrontierCase) -> None:
    """Print the first part of the record, with a table that fits the terminal."""
    width = shutil.get_terminal_size().columns if is_terminal(sys.stdout) else None
    show(opening(case, width) + "\n", markdown=True)


def _inputs(file: Path, case: FrontierCase) -> list[Path]:
    named = (case.plan.task_manifest, *case.plan.arms.values()) if case.plan else ()
    return [file, *(file.parent / name for name in named if "\0" not in name)]
