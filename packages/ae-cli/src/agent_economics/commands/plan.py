"""`plan`: freeze a study, before any run or from results."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Unpack

from ae_adapters.io.memory import Readable
from ae_adapters.store.studies.study_files import plan_file
from agent_economics.errors import UsageError, within_means
from agent_economics.inputs.arms import Pairs, is_run
from agent_economics.inputs.checks import Checks, checks_of
from agent_economics.inputs.files import (
    PathName,
    Settings,
    Table,
    optional_path,
    settings_of,
    table_of,
    tables_of,
)
from agent_economics.inputs.reading import Reading, names, read_options
from agent_economics.inputs.result_arms import ResultsInput
from agent_economics.inputs.values import assumptions, stated
from agent_economics.results import Written
from agent_economics.studies.study_folder import StudyFolder
from agent_economics.studies.terms import Subgroups, Terms, subgroups_of


def plan(
    results: Table | None = None,
    *,
    reference: str,
    out: PathName,
    tasks: Table | None = None,
    trials: int | None = None,
    arm: str | Iterable[str] | None = None,
    pair_by: str | None = None,
    paired_only: bool = False,
    max_breakage_rate: float | None = None,
    max_net_loss_rate: float | None = None,
    min_cost_reduction_rate: float | None = None,
    subgroup: Subgroups | None = None,
    candidate_cost_cap_usd: float | None = None,
    confirms: PathName | None = None,
    confidence_level: float | None = None,
    bootstrap_samples: int | None = None,
    seed: int | None = None,
    min_paired_tasks: int | None = None,
    experiment_id: str | None = None,
    policy: Settings | None = None,
    baseline: Settings | None = None,
    rates: Settings | None = None,
    assume: Mapping[str, float | None] | None = None,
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
    repeats = stated(trials=trials).get("trials")
    _check_way(given, task_list, repeats)
    with within_means():
        inputs = [*files, task_list, *settings.values(), selecting and plan_file(selecting)]
        folder = StudyFolder(terms, inputs, checks_of(checks))
        if task_list is not None:
            return folder.freeze_tasks(task_list, names(arm), repeats or 1, given)
        return folder.write_results(given, names(arm))


def _check_way(results: ResultsInput, task_list: Readable | None, trials: int | None) -> None:
    """A study starts from its tasks or from results, and each way has its own arguments."""
    if bool(results.files) == (task_list is not None):
        raise UsageError("give either RESULTS, or --tasks with --arm for a study that has not run yet.")
    if task_list is not None and results.assume and "policy" not in results.settings:
        raise UsageError("assumptions are frozen as part of the policy, so --assume needs --policy.")
    if task_list is None and trials is not None:
        raise UsageError("--trials goes with --tasks. Results bring their own trials.")
    if not all(map(is_run, results.files)) and not {"policy", "baseline"} <= results.settings.keys():
        raise UsageError("RESULTS need --policy FILE and --baseline FILE. Without them, use compare.")
