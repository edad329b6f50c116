"""`load`: evidence as a bundle in memory."""

from typing import Unpack

from ae_kernel import EvidenceBundle
from agent_economics.errors import within_means
from agent_economics.inputs.evidence import EvidenceArguments, EvidenceInput, Whole
from agent_economics.options import command


@command()
def load(path: Whole | None = None, **evidence: Unpack[EvidenceArguments]) -> EvidenceBundle:
    """Read evidence as `evaluate` does, and decide nothing. Raises `EvidenceError` with every problem found."""
    with within_means():
        return EvidenceInput(path, evidence).load()
