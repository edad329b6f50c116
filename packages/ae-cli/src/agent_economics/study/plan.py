"""`plan`: freeze a study, before any run or from results."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Unpack

from ae_adapters.catalog import RESULT_KINDS
from ae_adapters.io.memory import Readable
from ae_adapters.store.studies.study_files import plan_file
from agent_economics.errors import UsageError, within_means
from agent_economics.inputs.evidence import Checks, checks_of
from agent_economics.inputs.files import (
    PathName,
    Settings,
    Table,
    optional_path,
    settings_of,
    table_of,
    tables_of,
)
from agent_economics.inputs.reading import Reading, kind_option, read_options
from agent_economics.inputs.values import (
    FINITE,
    POSITIVE_COUNT,
    Assume,
    Count,
    Number,
    assumptions,
    required_share,
    whole_number,
    within,
)
from agent_economics.options import Option, command, names, path_option, stated
from agent_economics.results import Written
from agent_economics.study.arms import Pairs, is_run
from agent_economics.study.options import (
    BELOW_ONE,
    ConfidenceLevel,
    MaxBreakageRate,
    MaxNetLossRate,
    PairBy,
    PairedOnly,
)
from agent_economics.study.result_arms import ResultsInput
from agent_economics.study.study_folder import StudyFolder
from agent_economics.study.terms import Subgroups, Terms, subgroups_of

_TRIALS = within(whole_number, "a whole number from 1 to 1,000", ge=1, le=1000)
_SAVING = within(required_share, BELOW_ONE, ge=0, lt=1)
_SEED = within(whole_number, "a whole number")
_OF_SUBGROUP = (
    "a group of tasks that must pass too, with its own max_breakage_rate or max_net_loss_rate (default: the plan's)"
)
_OF_CAP = "the most that one attempt of a candidate can cost. It selects a bound on the saving that holds for any costs"
_OF_RESAMPLES = "how many resamples bound the saving (default: 20,000, or what the confidence level needs)"


@command(without_flags=["task_unit"], from_=kind_option(RESULT_KINDS))
def plan(
    results: Annotated[
        Table | None, path_option("RESULTS", "results that exist already, as for compare", repeats=True)
    ] = None,
    *,
    reference: Annotated[str, Option("ARM", "the configuration in use today", also="--reference-arm")],
    out: Annotated[PathName, path_option("DIR", "the study's folder")],
    tasks: Annotated[
        Table | None, path_option("FILE", "before any run: a CSV of task_id, rubric_version and the inputs")
    ] = None,
    trials: Annotated[Count, Option("N", "with --tasks: how often each task runs (default: 1)", _TRIALS)] = None,
    arm: Annotated[
        str | Iterable[str] | None, Option("NAME", "the candidates (default: all results)", takes_several=True)
    ] = None,
    pair_by: PairBy = None,
    paired_only: PairedOnly = False,
    max_breakage_rate: MaxBreakageRate = None,
    max_net_loss_rate: MaxNetLossRate = None,
    min_cost_reduction_rate: Annotated[
        Number, Option("RATE", "the smallest saving that is worth a switch", _SAVING, group="terms")
    ] = None,
    subgroup: Annotated[
        Subgroups | None, Option("NAME[,KEY=RATE...]", _OF_SUBGROUP, repeats=True, also="--subgroups", group="terms")
    ] = None,
    candidate_cost_cap_usd: Annotated[Number, Option("USD", _OF_CAP, FINITE, group="terms")] = None,
    confirms: Annotated[
        PathName | None, path_option("PLAN", "the study to confirm, whose terms are taken", group="terms")
    ] = None,
    confidence_level: ConfidenceLevel = None,
    bootstrap_samples: Annotated[Count, Option("N", _OF_RESAMPLES, POSITIVE_COUNT, group="terms")] = None,
    seed: Annotated[Count, Option("N", "the seed of the resamples (default: 1)", _SEED, group="terms")] = None,
    min_paired_tasks: Annotated[
        Count,
        Option("N", "the fewest tasks that every arm must have (default: all of them)", POSITIVE_COUNT, group="terms"),
    ] = None,
    experiment_id: Annotated[
        str | None, Option("NAME", "the name of the study (default: that of its folder)", group="terms")
    ] = None,
    policy: Annotated[Settings | None, path_option("FILE", "the policy of every arm, which --tasks freezes")] = None,
    baseline: Annotated[
        Settings | None, path_option("FILE", "the baseline of every arm, which --tasks freezes")
    ] = None,
    rates: Annotated[Settings | None, path_option("FILE", "the rates of every arm, which --tasks freezes")] = None,
    assume: Assume = None,
    checks: Checks = None,
    **reading: Unpack[Reading],
) -> Written:
    """Freeze a study of several configurations in the folder `out`. Raises `UsageError` and `EvidenceError`.

    Before any run, give `tasks` and `arm`, and any of `policy`, `baseline` and `rates` to freeze them too. Or give
    `results` with `policy` and `baseline`. If the folder holds a plan that
    was frozen before the runs, the results become its arms, and the plan stays as it is.
    """
    options = read_options(reading)
    fields = stated(
        reference_arm=reference,
        max_breakage_rate=max_breakage_rate,
        max_net_loss_rate=max_net_loss_rate,
        min_cost_reduction_rate=min_cost_reduction_rate,
        candidate_cost_cap_usd=candidate_cost_cap_usd,
        confidence_level=confidence_level,
        bootstrap_samples=bootstrap_samples,
        seed=seed,
        min_paired_tasks=min_paired_tasks,
        experiment_id=experiment_id,
    )
    selecting = optional_path(confirms)
    terms = Terms(
        folder=Path(out), fields=fields, subgroups=subgroups_of(subgroup), confirms=selecting, options=options
    )
    files = [] if results is None else tables_of(results, "results")
    task_list = None if tasks is None else table_of(tasks, "tasks")
    settings = stated(
        rates=settings_of(rates, "rates"),
        baseline=settings_of(baseline, "baseline"),
        policy=settings_of(policy, "policy"),
    )
    given = ResultsInput(
        files=files,
        settings=settings,
        assume=assumptions(assume),
        options=options,
        pairs=Pairs(by=pair_by, only=paired_only),
    )
    _check_way(given, task_list, trials)
    with within_means():
        inputs = [*files, task_list, *settings.values(), selecting and plan_file(selecting)]
        folder = StudyFolder(terms, inputs, checks_of(checks))
        if task_list is not None:
            return folder.freeze_tasks(task_list, names(arm), int(trials or 1), given)
        return folder.write_results(given, names(arm))


def _check_way(results: ResultsInput, task_list: Readable | None, trials: Count) -> None:
    """A study starts from its tasks or from results, and each way has its own arguments."""
    if bool(results.files) == (task_list is not None):
        raise UsageError("give either RESULTS, or --tasks with --arm for a study that has not run yet.")
    if task_list is not None and results.assume and "policy" not in results.settings:
        raise UsageError("assumptions are frozen as part of the policy, so --assume needs --policy.")
    if task_list is None and trials is not None:
        raise UsageError("--trials goes with --tasks. Results bring their own trials.")
    if not all(map(is_run, results.files)) and not {"policy", "baseline"} <= results.settings.keys():
        raise UsageError("RESULTS need --policy FILE and --baseline FILE. Without them, use compare.")
