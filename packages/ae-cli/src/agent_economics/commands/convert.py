"""`convert`: any evidence as one bundle."""

from collections.abc import Iterable
from pathlib import Path
from typing import Unpack

from msgspec import Struct

from ae_adapters import save_bundle
from ae_kernel.phrases import counted
from agent_economics.errors import within_means
from agent_economics.inputs.evidence import EvidenceArguments, EvidenceInput, Whole
from agent_economics.inputs.files import PathName, protect
from agent_economics.inputs.reading import names
from agent_economics.results import Written


class _Facts(Struct, kw_only=True):
    tasks: int
    events: int
    evidence_digest: str


def convert(
    path: Whole | None = None,
    *,
    out: PathName,
    attribute: str | Iterable[str] | None = None,
    **evidence: Unpack[EvidenceArguments],
) -> Written:
    """Write evidence as one bundle, with the same digest and each named `attribute`. Raises `UsageError` and `EvidenceError`."""
    given = EvidenceInput(path, evidence, names(attribute))
    target = Path(out)
    protect(given.paths, [target])
    with within_means():
        bundle = given.load()
        save_bundle(bundle, target)
    facts = _Facts(tasks=len(bundle.tasks), events=len(bundle.events), evidence_digest=bundle.digest)
    size = f"{counted(facts.tasks, 'task')}, {counted(facts.events, 'event')}"
    return Written(facts, [f"Wrote {target}: {size}, evidence digest {bundle.digest}"], bundle.provenance.warnings)
