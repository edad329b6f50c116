"""The built-in checks, in order, and which of them a policy selects."""

from collections.abc import Iterable

from msgspec.structs import replace

from ae_kernel.builtin import cap_allowance, diagnostics, gates, sampled_gates
from ae_kernel.contracts.checks import CheckMode, CheckSpec, Coverage, Decision
from ae_kernel.evidence.records import Policy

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
_FOR_SAMPLES = {
    "gate.acceptable-rate": sampled_gates.acceptable_rate,
    "gate.unit-economics": sampled_gates.unit_economics,
    "gate.tail-cost": sampled_gates.tail_cost,
    "gate.net-value": sampled_gates.net_value,
    "gate.counterfactual": sampled_gates.counterfactual,
    "diagnostic.small-sample": sampled_gates.small_sample,
}
"""The other checks read no label."""


def default_checks(policy: Policy | None = None) -> tuple[CheckSpec, ...]:
    """The six gates and the three diagnostics. Add your own with `default_checks() + (mine,)`.

    A policy with `sampling` or `max_cap_breach_rate` selects other versions of some.
    """
    checks = [
        *(CheckSpec(name, "1", CheckMode.GATE, frozenset({covers}), run, route) for name, covers, run, route in _GATES),
        *(CheckSpec(name, "1", CheckMode.DIAGNOSTIC, frozenset(), run) for name, run in _DIAGNOSTICS),
    ]
    if policy is not None and policy.max_cap_breach_rate is not None:
        checks = list(map(_with_allowance, checks))
    if policy is not None and policy.sampling is not None:
        checks = list(map(_for_samples, checks))
    return tuple(checks)


def chosen_checks(checks: Iterable[CheckSpec] | None, policy: Policy | None) -> tuple[CheckSpec, ...]:
    """The caller's checks, or else the default ones for this policy."""
    return default_checks(policy) if checks is None else tuple(checks)


def chosen_gates(checks: Iterable[CheckSpec] | None, policy: Policy | None) -> list[CheckSpec]:
    """The gates among the `chosen_checks`."""
    return [check for check in chosen_checks(checks, policy) if check.mode is CheckMode.GATE]


def reads_labels(check: CheckSpec) -> bool:
    """Whether this is a built-in check that judges a sample by its labels. No better outcome makes one fail."""
    return check.run is _FOR_SAMPLES.get(check.id)


def _with_allowance(check: CheckSpec) -> CheckSpec:
    if check.id != "gate.runtime-caps":
        return check
    return replace(check, version="1-allowance", run=cap_allowance.runtime_caps)


def _for_samples(check: CheckSpec) -> CheckSpec:
    if check.id not in _FOR_SAMPLES:
        return replace(check, on_samples=True)
    return replace(check, version="1-sampled", run=_FOR_SAMPLES[check.id], on_samples=True)
