"""The decision contract: which checks decide, with which code and which powers."""

from collections import Counter
from collections.abc import Collection, Sequence
from hashlib import sha256

import msgspec

from ae_kernel.contracts.checks import (
    CheckMode,
    CheckOutput,
    CheckResult,
    CheckSpec,
    CheckStatus,
    Coverage,
    Decision,
    Finding,
)
from ae_kernel.contracts.fingerprint import dependency_fingerprint, implementation_fingerprint
from ae_kernel.errors import ContractError

REDUCER = "reducer.incomplete-stop-assist-scale@1"


class CheckTerms(msgspec.Struct, frozen=True, kw_only=True):
    """One check as the contract records it."""

    id: str
    version: str
    mode: CheckMode
    covers: tuple[Coverage, ...]
    failure_route: Decision | None
    implementation_digest: str
    dependency_digest: str
    on_samples: bool | msgspec.UnsetType = msgspec.UNSET


class Contract(msgspec.Struct, frozen=True, kw_only=True):
    """The reducer, the coverage that it requires, and the checks in order."""

    reducer: str
    required_coverage: tuple[Coverage, ...]
    checks: tuple[CheckTerms, ...]

    @property
    def digest(self) -> str:
        """SHA-256 of the contract as JSON with sorted keys and no spaces."""
        return sha256(canonical_json(self)).hexdigest()

    @property
    def missing_coverage(self) -> tuple[Coverage, ...]:
        """Required dimensions that no gate covers."""
        covered = {dimension for check in self.checks for dimension in check.covers}
        return tuple(dimension for dimension in self.required_coverage if dimension not in covered)


def canonical_json(value: object) -> bytes:
    """UTF-8 JSON with sorted keys and no spaces."""
    return msgspec.json.encode(value, order="sorted")


def contract_of(checks: Sequence[CheckSpec]) -> Contract:
    """Fingerprint the checks as they are now. Raises `ContractError` for one that is not well declared."""
    terms = tuple(map(_terms, checks))
    if repeated := [name for name, count in Counter(check.id for check in checks).items() if count > 1]:
        raise ContractError(f"More than one check has the ID {', '.join(repeated)}. Give each its own.")
    return Contract(reducer=REDUCER, required_coverage=tuple(Coverage), checks=terms)


def check_output(check: CheckSpec, output: object, on_sample: bool = False) -> CheckOutput:
    """`output`, if the check kept within its declared powers. Raises `ContractError` otherwise."""
    if fault := _type_fault(output):
        raise ContractError(f"Check {check.id} returned {fault}.")
    assert isinstance(output, CheckOutput)
    if others := {item.check_id for item in (*output.results, *output.findings)} - {check.id}:  # type: ignore[attr-defined]
        raise ContractError(f"Check {check.id} reported under the ID {min(map(str, others))}. Use its own ID.")
    for status, route in {(result.status, result.on_failure) for result in output.results}:
        if check.mode is CheckMode.DIAGNOSTIC and (status is CheckStatus.FAIL or route is not None):
            raise ContractError(f"Diagnostic {check.id} failed or routed. Return WARN, or declare it a gate.")
        if route is not check.failure_route and (route is not None or status is CheckStatus.FAIL):
            raise ContractError(f"Gate {check.id} routed to {route}. Set on_failure to {check.failure_route}.")
    verdicts = [result for result in output.results if on_sample or result.status is not CheckStatus.WARN]
    if check.mode is CheckMode.GATE and not verdicts:  # on a sample, WARN means that the gate is not decided yet
        raise ContractError(f"Gate {check.id} gave no verdict. Return a PASS or a FAIL.")
    return output


def _terms(check: CheckSpec) -> CheckTerms:
    if not isinstance(check, CheckSpec):
        raise ContractError(f"A check is a {type(check).__name__}. Wrap it in a CheckSpec.")
    if not all(isinstance(text, str) and text.strip() for text in (check.id, check.version)):
        raise ContractError(f"Check {check.id!r} needs an ID and a version, both as text.")
    known = isinstance(check.covers, Collection) and all(item in tuple(Coverage) for item in check.covers)
    if not isinstance(check.mode, CheckMode) or not known:
        raise ContractError(f"Check {check.id} needs a CheckMode as its mode, and a set of Coverage as its covers.")
    gate = check.mode is CheckMode.GATE
    if not any(check.failure_route is route for route in ((Decision.ASSIST, Decision.STOP) if gate else (None,))):
        raise ContractError(f"Check {check.id} needs as its failure_route ASSIST or STOP if a gate, else None.")
    try:
        implementation = implementation_fingerprint(check.run)
    except ValueError as error:
        raise ContractError(f"Check {check.id}: {error}") from None
    return CheckTerms(
        id=check.id,
        version=check.version,
        mode=check.mode,
        covers=tuple(dimension for dimension in Coverage if gate and dimension in check.covers),
        failure_route=check.failure_route,
        implementation_digest=implementation,
        dependency_digest=dependency_fingerprint(check.run),
        on_samples=True if check.on_samples else msgspec.UNSET,
    )


def _type_fault(output: object) -> str | None:
    if not isinstance(output, CheckOutput):
        return f"a {type(output).__name__}, not a CheckOutput"
    for items, kind in ((output.results, CheckResult), (output.findings, Finding)):
        if not isinstance(items, tuple | list) or not all(isinstance(item, kind) for item in items):
            return f"something other than a tuple of {kind.__name__}"
        texts = (text for item in items for text in (item.check_id, item.message))
        if not all(isinstance(text, str) for text in texts):
            return "a check ID or message that is not text"
        if not all(isinstance(item.task_id, str | None) for item in items):
            return "a task ID that is not text"
    for result in output.results:
        if not isinstance(result.status, CheckStatus) or not isinstance(result.on_failure, Decision | None):
            return "a status that is not a CheckStatus, or a route that is not a Decision"
        if not all(type(number) in (int, float, type(None)) for number in (result.observed, result.limit)):
            return "an observed value or limit that is not an int or a float"
    return None
