"""Find the files of an export, and take in their spans."""

import os
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from pathlib import Path

from ae_adapters.families.spans.spans import Intake, Job
from ae_adapters.io.files import read_bytes, refuse_workbook
from ae_adapters.io.folders import File, files_under, given_file
from ae_adapters.io.formats.workbook import table_heads
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.parquet_files import head_or_columns
from ae_adapters.io.progress import Progress
from ae_adapters.io.workers import can_fork, shared_map
from ae_adapters.sources.otel.signatures import recognises
from ae_kernel import EvidenceError
from ae_kernel.phrases import counted, listed, printable

BATCH_BYTES = 1 << 20


def load(paths: Sequence[Path], options: ReadOptions, progress: Progress, intake: Intake) -> None:
    """Raises `EvidenceError` if a file is damaged, or if none holds a span."""
    from ae_adapters.sources.otel.documents import jobs_of  # loads protobuf

    files, others = files_of(paths, options, recognises)
    if others:
        intake.warnings.append(f"Passed over {counted(len(others), 'file')} of another format: {listed(others)}.")
    total, before = sum(file.size for file in files), 0
    for path, name, size, _ in files:
        intake.file = name
        data = read_bytes(path, options.max_input_bytes, name)
        refuse_workbook(data, name)
        jobs = jobs_of(data, options.encoding_of(path, True), options.max_input_bytes, intake)
        for share in _run(jobs, str(path), intake, options.processes, len(data)):
            progress(before + int(share * size), total)
        before += size
    if not intake.traces:
        fix = "Export traces, not only logs or metrics, as OTLP (JSON or protobuf), Jaeger, Tempo or console output."
        raise EvidenceError(
            code="nothing-to-read", where=name_of(paths), problem="holds no OpenTelemetry span", fix=fix
        )


def name_of(paths: Sequence[Path]) -> str:
    """The export, for a message."""
    return ", ".join(sorted(printable(Path(os.path.realpath(path)).name) for path in paths)[:3])


def _run(jobs: list[Job], path: str, intake: Intake, processes: int, size: int) -> Iterator[float]:
    """Yields the share that is done. Jobs point into the parsed file, so only forked workers can share them."""
    step = max(len(jobs) * BATCH_BYTES // max(size, 1), 1)
    starts = range(0, len(jobs), step)
    shared = len(starts) > 4 and can_fork(processes)

    def batch(start: int) -> Intake:
        part = intake.blank() if shared else intake
        for number, job in enumerate(jobs[start : start + step], start):
            part.piece = path, number
            job(part)
        return part

    for number, part in enumerate(shared_map(batch, starts, processes if shared else 1), 1):
        if shared:
            intake.absorb(part)
        yield number / len(starts)


def files_of(
    paths: Sequence[Path], options: ReadOptions, is_export: Callable[[bytes], bool]
) -> tuple[list[File], list[str]]:
    """The files to read, and the names of those that are passed over."""
    found = [file for path in paths for file in (files_under(path) if path.is_dir() else [given_file(path)])]
    files: dict[str, File] = {}
    others = set()
    for file in sorted(found, key=attrgetter("name", "path")):
        is_named = file.given or options.encoding_of(file.path, False)
        if is_named or any(map(is_export, table_heads(file.path, head_or_columns(file.path)))):
            files.setdefault(os.path.realpath(file.path), file)
        elif file.size and not file.path.name.startswith("."):
            others.add(file.name)
    return list(files.values()), sorted(others)
