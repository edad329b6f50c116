"""`compare`: bounds on each candidate, from results alone."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Unpack

from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_adapters.catalog import RESULT_KINDS
from ae_adapters.families.attempts.attempts import ArmResults
from ae_adapters.io.memory import Readable
from ae_adapters.io.writing import write_atomic
from ae_frontier import FrontierCase
from ae_frontier.from_results.compare import Question, explore
from ae_frontier.from_results.two_groups import imbalances
from ae_kernel import Assumptions, EvidenceError
from ae_kernel.evidence.records import Amount
from ae_kernel.evidence.validation import conform
from ae_kernel.phrases import counted
from agent_economics.errors import UsageError, within_means
from agent_economics.inputs.expecting import RESULTS, expecting
from agent_economics.inputs.files import (
    Output,
    PathName,
    Settings,
    Table,
    optional_path,
    protect_output,
    protect_within,
    settings_of,
    tables_of,
)
from agent_economics.inputs.reading import Reading, kind_option, read_options
from agent_economics.inputs.values import (
    Assume,
    assumptions,
)
from agent_economics.options import Option, command, names, path_option, stated, switch
from agent_economics.results import format_option, writer_for
from agent_economics.study.arms import (
    Pairs,
    Split,
    card_of,
    in_candidates_order,
    own_answers,
    own_terms,
    paired,
    read_arms,
    read_groups,
    values_of,
)
from agent_economics.study.options import (
    ConfidenceLevel,
    HumanHourlyCost,
    MaxNetLossRate,
    PairBy,
    PairedOnly,
)
from agent_economics.study.result_prices import priced
from agent_economics.study.study_result import Study, artifacts_in, write_artifacts

_HOURLY = "human_hourly_cost_usd"
_OF_ARM_BY = "for one evidence folder that holds all groups: the column or attribute that names a task's arm"
_OF_BY = "with --unpaired: warn if the groups differ in this column or attribute. It may repeat"


@command(without_flags=["task_unit"], from_=kind_option(RESULT_KINDS))
def compare(
    results: Annotated[
        Table, path_option("RESULTS", "results tables, eval logs, or each run's evidence folder", repeats=True)
    ],
    *,
    reference: Annotated[str, Option("ARM", "the configuration in use today")],
    pair_by: PairBy = None,
    paired_only: PairedOnly = False,
    unpaired: Annotated[bool, switch("compare groups that share no task, as in an A/B split", "pairing")] = False,
    arm_by: Annotated[str | None, Option("ATTRIBUTE", _OF_ARM_BY, group="pairing")] = None,
    by: Annotated[str | Iterable[str] | None, Option("ATTRIBUTE", _OF_BY, repeats=True, group="pairing")] = None,
    rates: Annotated[
        Settings | None, path_option("FILE", "a rate card for calls without a cost (default: list prices)")
    ] = None,
    max_net_loss_rate: MaxNetLossRate = None,
    confidence_level: ConfidenceLevel = None,
    human_hourly_cost_usd: HumanHourlyCost = None,
    assume: Assume = None,
    output_dir: Annotated[
        PathName | None, path_option("DIR", "also write the report here, as Markdown, JSON, SVG and HTML")
    ] = None,
    output: Output = None,
    format: Annotated[str | None, format_option("study")] = None,
    **reading: Unpack[Reading],
) -> Study:
    """Bound each configuration's harm and saving against the `reference`. Without a plan, it never says ADOPT.

    `results` is a table, an eval log, a folder of them, one run's evidence folder or bundle, or a list of
    any of these. Results that cannot be used give
    INCOMPLETE, with `problems`. `output` is written then too, in the `format` that its name suggests unless one is
    given. Raises `UsageError`, and `EvidenceError` if it cannot write.
    """
    options = read_options(reading)
    folder = optional_path(output_dir)
    target = optional_path(output)
    writer = writer_for("study", format, target)
    terms = stated(
        max_net_loss_rate=max_net_loss_rate,
        confidence_level=confidence_level,
        human_hourly_cost_usd=human_hourly_cost_usd,
    )
    question = Question(reference=reference, assume=assumptions(assume), **terms)
    split = Split(arm_by=arm_by, by=tuple(names(by))) if unpaired or arm_by else None
    if (split and (pair_by or paired_only)) or (by and not split):
        raise UsageError("--pair-by and --paired-only are for arms that share their tasks, and --by is for --unpaired.")
    try:
        files = tables_of(results, "results")
        card = settings_of(rates, "rates")
        protect_output([*files, card], [*artifacts_in(folder), target])
        protect_within(files, target)
        case = answer(question, files, card, options, split or Pairs(by=pair_by, only=paired_only))
    except EvidenceError as error:
        case = FrontierCase(reference_arm=reference, paired_by=pair_by, problems=error.problems)
    write_artifacts(case, folder)
    if target is not None:
        write_atomic(target, writer.render(case).encode())
    return Study(case)


def answer(
    question: Question,
    files: Sequence[Readable],
    rates: Readable | None,
    options: ReadOptions,
    pairs: Pairs | Split,
    keep_tasks: bool = False,
) -> FrontierCase:
    """The case for these results. Raises `EvidenceError`."""
    with within_means():
        with expecting(files, RESULTS, {"rates": rates}):
            if isinstance(pairs, Split):
                arms, unpaired = read_groups(files, options, pairs), list[str]()
            else:
                arms, unpaired = paired(read_arms(files, options, pairs.by), files, pairs)
                arms = in_candidates_order(arms, question.reference, pairs)
            found = priced(arms, card_of(rates, arms, options))
        question = replace(_with_own_terms(question, arms), rates=found.card, notes=found.notes)
        question = replace(question, unpaired=isinstance(pairs, Split))
        case = explore(found.arms, question, keep_tasks=keep_tasks, processes=options.processes)
    if isinstance(pairs, Split):
        unlike = tuple(
            line for name in pairs.by for line in imbalances(name, values_of(arms, name), question.reference)
        )
        case = replace(case, cautions=(*unlike, *case.cautions), warnings=(*unlike, *case.warnings))
        return replace(case, arm_by=pairs.arm_by, by=pairs.by)
    left_out = (f"Left out {counted(len(unpaired), 'task')} that some arm lacks.",) if unpaired else ()
    return replace(case, paired_by=pairs.by, unpaired_task_ids=tuple(unpaired), cautions=case.cautions + left_out)


def _with_own_terms(question: Question, arms: Mapping[str, ArmResults]) -> Question:
    """What the runs' own policies say of people's time and of unknown values holds, unless the question says otherwise."""
    hourly = {} if question.human_hourly_cost_usd is None else {_HOURLY: question.human_hourly_cost_usd}
    own = own_terms(arms, {**question.assume, **hourly})
    hourly_usd = conform(own.pop(_HOURLY, question.human_hourly_cost_usd), Amount | None, f"the runs' {_HOURLY}")  # type: ignore[arg-type]
    conform(own, Assumptions, "the runs' assumptions")
    return replace(
        question, human_hourly_cost_usd=hourly_usd, assume={**own, **question.assume}, answers=own_answers(arms)
    )
