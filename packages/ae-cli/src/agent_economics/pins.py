"""Digests that the user expects. Any other makes a decision INCOMPLETE."""

from collections.abc import Iterator
from typing import Annotated

from ae_kernel import Problem
from ae_kernel.phrases import quoted
from agent_economics.options import Option

_FIXES = {
    "contract": "Restore the pinned checks and release or, if the change is meant, review it and pin the new digest.",
    "evidence": "Restore the pinned evidence and assumptions or, if the change is meant, pin the new digest.",
    "plan": "Restore the plan as it was frozen. A plan that has changed is another study, and needs new runs.",
}
FLAGS = tuple(f"--expect-{kind}" for kind in _FIXES)

ExpectContract = Annotated[str | None, Option("DIGEST", "give INCOMPLETE unless the contract digest is this one")]
ExpectEvidence = Annotated[str | None, Option("DIGEST", "give INCOMPLETE unless the evidence digest is this one")]
ExpectPlan = Annotated[str | None, Option("DIGEST", "give INCOMPLETE unless the plan digest is this one")]


def unmet(kind: str, expected: str | None, actual: str | None, whose: str = "the") -> Iterator[Problem]:
    """The problem of a `contract`, `evidence` or `plan` digest that is not the expected one. An empty pin matches nothing."""
    if expected is not None and expected.strip().lower() != actual:
        problem = f"{whose} {kind} digest is {actual or 'unknown'}, not {quoted(expected)}"
        yield Problem(code="pin-not-met", where=f"--expect-{kind}", problem=problem, fix=_FIXES[kind])
