"""`status`: follow a study whose runs are under way."""

from pathlib import Path
from typing import Annotated, Unpack

from msgspec.structs import replace

from ae_adapters.catalog import RESULT_KINDS
from ae_adapters.store.studies.study_files import inside, plan_file
from ae_frontier.deciding.pairing import read_pairing
from ae_frontier.from_results.status import status_of
from ae_frontier.planning.plan import plan_problems, read_plan
from ae_kernel import EvidenceError
from ae_render.frontier.status_report import summary
from agent_economics.errors import within_means
from agent_economics.inputs.expecting import expecting
from agent_economics.inputs.files import ListedRates, Table, settings_of, tables_of
from agent_economics.inputs.reading import Reading, kind_option, read_options
from agent_economics.options import command, path_option
from agent_economics.results import Refusal, Report, Result
from agent_economics.study.arms import Pairs, card_of, in_candidates_order
from agent_economics.study.options import (
    PairBy,
    PlanPath,
)
from agent_economics.study.result_arms import ResultsInput
from agent_economics.study.result_prices import priced


@command(without_flags=["task_unit"], from_=kind_option(RESULT_KINDS))
def status(
    plan: PlanPath,
    results: Annotated[Table, path_option("RESULTS", "the results so far, as for compare", repeats=True)] = (),
    *,
    rates: ListedRates = None,
    pair_by: PairBy = None,
    **reading: Unpack[Reading],
) -> Result:
    """Say which tasks to run next, and which candidates are already lost. It never decides a study.

    `results` are those so far, as for `compare`. Input that cannot be used gives INCOMPLETE, with `problems`.
    """
    options = replace(read_options(reading), under_way=True)
    try:
        with within_means():
            file = plan_file(Path(plan))
            with expecting([Path(plan)], ["plan"]):
                terms, digest = read_plan(file, options)
            if problems := list(plan_problems(terms, file.name)):
                raise EvidenceError(problems)
            pairing, _ = read_pairing(terms, file, options)
            files, card = tables_of(results, "results"), settings_of(rates, "rates")
            if terms.sample_seed is not None and not files:
                files = [
                    path for place in terms.arms.values() if (path := inside(file.parent, place, file.name)).exists()
                ]
            arms = (
                ResultsInput(files=files, settings={}, assume={}, options=options, pairs=Pairs(by=pair_by)).arms([])
                if files
                else {}
            )
            if terms.sample_seed is not None and not terms.predeclared:
                arms = in_candidates_order(arms, terms.reference_arm, Pairs(by=pair_by))
            so_far = priced(arms, card_of(card, arms, options))
            found = status_of(terms, digest, pairing, so_far.arms, so_far.card)
    except EvidenceError as error:
        return Refusal(error.problems)
    return Report("status", found, summary(found))
