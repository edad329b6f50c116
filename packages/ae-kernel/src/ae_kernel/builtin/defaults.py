"""The built-in checks, in order."""

from ae_kernel.builtin import diagnostics, gates
from ae_kernel.contracts.checks import CheckMode, CheckSpec, Coverage, Decision

_GATES = (
    ("gate.acceptable-rate", Coverage.OUTCOME_QUALITY, gates.acceptable_rate, Decision.ASSIST),
    ("gate.unit-economics", Coverage.UNIT_ECONOMICS, gates.unit_economics, Decision.ASSIST),
    ("gate.tail-cost", Coverage.TAIL_RISK, gates.tail_cost, Decision.ASSIST),
    ("gate.net-value", Coverage.BUSINESS_VALUE, gates.net_value, Decision.STOP),
    ("gate.counterfactual", Coverage.COUNTERFACTUAL, gates.counterfactual, Decision.STOP),
    ("gate.runtime-caps", Coverage.RUNTIME_CAPS, gates.runtime_caps, Decision.ASSIST),
)
_DIAGNOSTICS = (
    ("diagnostic.repeated-tool-shape", diagnostics.repeated_tool_shape),
    ("diagnostic.directed-cycle", diagnostics.directed_cycle),
    ("diagnostic.small-sample", diagnostics.small_sample),
)


def default_checks() -> tuple[CheckSpec, ...]:
    """The six gates and the three diagnostics. Add your own with `default_checks() + (mine,)`."""
    return (
        *(CheckSpec(name, "1", CheckMode.GATE, frozenset({covers}), run, route) for name, covers, run, route in _GATES),
        *(CheckSpec(name, "1", CheckMode.DIAGNOSTIC, frozenset(), run) for name, run in _DIAGNOSTICS),
    )
