"""`power`: how many tasks a study needs."""

from typing import Annotated

from ae_frontier.planning.power import Design, study_sizes
from ae_kernel import EvidenceError
from ae_kernel.phrases import counted
from agent_economics.errors import UsageError, within_means
from agent_economics.inputs.values import (
    FINITE,
    POSITIVE_COUNT,
    Count,
    Number,
    share,
    within,
)
from agent_economics.options import Option, command, stated
from agent_economics.results import Refusal, Report, Result
from agent_economics.study.options import (
    SHARE,
    ConfidenceLevel,
    MaxBreakageRate,
    MaxNetLossRate,
)

_CHANCE = within(share, "a number above 0 and at most 0.9999", gt=0, le=0.9999)


@command()
def power(
    *,
    expected_breakage_rate: Annotated[
        float | str, Option("RATE", "the share of tasks that the candidate truly breaks", SHARE)
    ],
    max_breakage_rate: MaxBreakageRate = None,
    max_net_loss_rate: MaxNetLossRate = None,
    expected_net_loss_rate: Annotated[
        Number, Option("RATE", "the share that it breaks, minus the share that it fixes (default: 0)", FINITE)
    ] = None,
    power: Annotated[
        Number, Option("RATE", "the chance that such a candidate passes the study (default: 0.8)", _CHANCE)
    ] = None,
    candidates: Annotated[
        Count, Option("N", "how many candidates the study compares (default: 1)", POSITIVE_COUNT)
    ] = None,
    confidence_level: ConfidenceLevel = None,
) -> Result:
    """Say how many tasks a study needs. A design that no size can pass gives INCOMPLETE. Raises `UsageError`."""
    terms = stated(
        expected_breakage_rate=expected_breakage_rate,
        max_breakage_rate=max_breakage_rate,
        max_net_loss_rate=max_net_loss_rate,
        expected_net_loss_rate=expected_net_loss_rate,
        power=power,
        candidates=candidates,
        confidence_level=confidence_level,
    )
    design = Design(**terms)
    if design.rule is None:
        raise UsageError("give a tolerance: --max-breakage-rate, --max-net-loss-rate or both.")
    try:
        with within_means():
            sizes = study_sizes(design)
    except EvidenceError as error:
        return Refusal(error.problems)
    return Report("power", sizes, f"plan {counted(sizes.stable_from, 'task')}")
