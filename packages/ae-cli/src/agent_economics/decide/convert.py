"""`convert` and `load`: any evidence as one bundle, on disk or in memory, or as a folder of Parquet."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Unpack

from msgspec import Struct

from ae_adapters.io.parquet_files import require_pyarrow
from ae_adapters.io.writing import has_content, write_atomic
from ae_adapters.store.bundles.json_source import bundle_json
from ae_kernel import EvidenceBundle
from ae_kernel.phrases import counted
from agent_economics.errors import within_means
from agent_economics.inputs.evidence import EvidenceArguments, EvidenceInput, Input, Whole
from agent_economics.inputs.files import PathName, protect, protect_output
from agent_economics.options import Option, command, names, path_option
from agent_economics.results import Written


class _Facts(Struct, kw_only=True):
    tasks: int
    events: int
    evidence_digest: str


@command()
def convert(
    path: Input = None,
    *,
    out: Annotated[PathName, path_option("PATH", "the bundle to write, or the folder for Parquet")],
    format: Annotated[str, Option(help="the form of the output (default: json)", choices=("json", "parquet"))] = "json",
    attribute: Annotated[
        str | Iterable[str] | None,
        Option("NAME", "keep this attribute or column of the tasks in the bundle. It may repeat", repeats=True),
    ] = None,
    **evidence: Unpack[EvidenceArguments],
) -> Written:
    """Write evidence as one bundle, or as a folder of Parquet, with the same digest and each named `attribute`.

    Raises `UsageError` and `EvidenceError`.
    """
    given = EvidenceInput(path, evidence, names(attribute))
    target = Path(out)
    with within_means():
        bundle, tasks, events = _as_bundle(given, target) if format == "json" else _as_parquet(given, target)
    facts = _Facts(tasks=tasks, events=events, evidence_digest=bundle.digest)
    size = f"{counted(tasks, 'task')}, {counted(events, 'event')}"
    return Written(facts, [f"Wrote {target}: {size}, evidence digest {bundle.digest}"], bundle.provenance.warnings)


def _as_bundle(given: EvidenceInput, file: Path) -> tuple[EvidenceBundle, int, int]:
    bundle = given.load()
    data = bundle_json(bundle)
    if not has_content(file, data):  # so a rerun also works where the file has since become an arm of a study
        protect_output(given.paths, [file], "bundle")
        write_atomic(file, data)
    return bundle, len(bundle.tasks), len(bundle.events)


def _as_parquet(given: EvidenceInput, folder: Path) -> tuple[EvidenceBundle, int, int]:
    require_pyarrow(folder)
    from agent_economics.decide.ranges.parquet_folder import WRITTEN, write_folder

    protect(given.paths, [folder, *(folder / name for name in WRITTEN)])
    found = write_folder(given, folder)
    return found.bundle, len(found.costed.tasks), found.events


@command()
def load(path: Whole | None = None, **evidence: Unpack[EvidenceArguments]) -> EvidenceBundle:
    """Read evidence as `evaluate` does, and decide nothing. Raises `EvidenceError` with every problem found."""
    with within_means():
        return EvidenceInput(path, evidence).load()
