"""The gate of a policy with `max_cap_breach_rate`. Users pin a digest of this source."""

from ae_kernel.builtin import gates
from ae_kernel.contracts.checks import CheckOutput, CheckStatus, EvaluationView, Finding
from ae_kernel.numeric.figures import percent
from ae_kernel.numeric.rounding import rounded


def runtime_caps(view: EvaluationView) -> CheckOutput:
    """At most the allowed share of tasks exceed the caps on calls and trace cost. Each that does is a finding."""
    gate, allowed = "gate.runtime-caps", view.policy.max_cap_breach_rate or 0.0
    breaches = [result for result in gates.runtime_caps(view).results if result.status is CheckStatus.FAIL]
    over = len({breach.task_id for breach in breaches})
    what = f"The share of tasks over a cap ({over:,} of {len(view.tasks):,})"
    result = gates._at_most(gate, what, rounded(over / len(view.tasks)), allowed, percent)
    return CheckOutput((result,), tuple(Finding(gate, breach.message, breach.task_id) for breach in breaches))
