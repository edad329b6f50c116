"""`power`: how many tasks a study needs."""

from ae_frontier.planning.power import Design, study_sizes
from ae_kernel import EvidenceError
from ae_kernel.phrases import counted
from agent_economics.errors import UsageError, within_means
from agent_economics.inputs.values import stated
from agent_economics.results import Refusal, Report, Result


def power(
    *,
    expected_breakage_rate: float,
    max_breakage_rate: float | None = None,
    max_net_loss_rate: float | None = None,
    expected_net_loss_rate: float | None = None,
    power: float | None = None,
    candidates: int | None = None,
    confidence_level: float | None = None,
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
