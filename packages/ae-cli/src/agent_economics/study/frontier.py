"""`frontier`: which arm of a planned study to adopt."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Unpack

from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_adapters.store.studies.study_files import plan_file
from ae_frontier import FrontierCase, run_frontier
from ae_kernel import CheckSpec, ContractError, EvidenceError
from ae_kernel.errors import problems_of
from agent_economics import pins
from agent_economics.errors import within_means
from agent_economics.inputs.evidence import Accept, Checks, checks_of
from agent_economics.inputs.expecting import expecting
from agent_economics.inputs.files import PathName, optional_path, protect_output
from agent_economics.inputs.reading import Reading, read_options
from agent_economics.options import command, names, path_option
from agent_economics.pins import ExpectContract, ExpectPlan
from agent_economics.study.options import (
    Drop,
    PlanPath,
)
from agent_economics.study.study_result import Study, artifacts_in, write_artifacts


@command(without_flags=["from_", "task_unit", "evaluation", "threshold"])
def frontier(
    plan: PlanPath,
    *,
    output_dir: Annotated[
        PathName | None,
        path_option("DIR", "where to write the report, as Markdown, JSON, SVG and HTML", is_required=True),
    ] = None,
    expect_contract: ExpectContract = None,
    expect_plan: ExpectPlan = None,
    drop: Drop = None,
    accept: Accept = None,
    checks: Checks = None,
    **reading: Unpack[Reading],
) -> Study:
    """Pick the cheapest arm of a planned study that is safe to adopt: ADOPT, HOLD or INCOMPLETE.

    A study that cannot be used gives INCOMPLETE, with `problems`. The files in `output_dir` are written then too, so
    that an older ADOPT never stays. Raises `UsageError`, and `EvidenceError` if it cannot write.
    """
    folder = optional_path(output_dir)
    case = decide(Path(plan), checks_of(checks), read_options(reading), names(accept), names(drop))
    case = _held_to_pins(case, expect_contract, expect_plan)
    with within_means():
        protect_output(_inputs(plan_file(Path(plan)), case), artifacts_in(folder))
        write_artifacts(case, folder)
    return Study(case)


def decide(
    plan: Path,
    checks: Sequence[CheckSpec] | None,
    options: ReadOptions,
    accept: Sequence[str],
    drop: Sequence[str] = (),
    keep_tasks: bool = False,
) -> FrontierCase:
    """The study's case, which is INCOMPLETE if its files or the checks cannot be used."""
    try:
        with within_means(), expecting([plan], ["plan"]):
            case = run_frontier(plan, checks, options=options, keep_tasks=keep_tasks, accept=accept, drop=drop)
            if case.plan is None:
                raise EvidenceError(case.problems)
            return case
    except (EvidenceError, ContractError) as error:
        return FrontierCase(problems=problems_of(error))


def _held_to_pins(case: FrontierCase, contract: str | None, plan: str | None) -> FrontierCase:
    digest = next((arm.case.decision_contract_digest for arm in case.arms if arm.case), None)
    other_contract = tuple(pins.unmet("contract", contract, digest)) if digest else ()
    other_plan = tuple(pins.unmet("plan", plan, case.plan_digest))
    case = replace(case, plan_pinned=plan is not None and not other_plan)
    return case.withheld(other_plan + other_contract) if other_plan or other_contract else case


def _inputs(file: Path, case: FrontierCase) -> list[Path]:
    named = (case.plan.task_manifest, *case.plan.arms.values()) if case.plan else ()
    return [file, *(file.parent / name for name in named if "\0" not in name)]
