"""The scores of a trace export, as an import of labels."""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from pathlib import Path

import msgspec

from ae_adapters.io.memory import Readable
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.finding import files_at
from ae_adapters.reading.traces import Traces
from ae_adapters.store.bundles.import_record import Unsettled
from ae_adapters.store.labels.merging import Import, Importer
from ae_adapters.store.labels.outcomes import Cells, some_tasks
from ae_adapters.store.labels.reading import file_digest
from ae_kernel.phrases import quoted


def import_scores(
    importer: Importer, export: Traces, files: Sequence[Readable], options: ReadOptions, as_judge: bool, overwrite: bool
) -> None:
    """Take the evaluation that `options` names. Raises `EvidenceError`.

    A label that was corrected by hand must not keep every later export out, so a conflict is a doubt and no refusal.
    """
    name = str(options.evaluation)
    labels, verdicts = ({}, export.labels | export.verdicts) if as_judge else (export.labels, export.verdicts)
    if verdicts and not as_judge:
        importer.warnings.append(
            f"The export says, or the name suggests, that a model gave the score {quoted(name)} to {some_tasks(verdicts)}. "
            "It is written under judge_acceptable, and labels nothing. If people or tests gave it, pass --as-written."
        )
    file = ", ".join(sorted(given.name for given in files if given.name)[:3]) or "the export"
    digest = _digest(files, export)
    for field, values in (("acceptable", labels), ("judge_acceptable", verdicts)):
        outcomes: dict[str, Cells] = {task: {field: values[task]} for task in values if task in importer.sheet.values}
        if not outcomes:
            continue
        given = Import(file=file, sha256=digest, rule=_rule(field, options), outcomes=outcomes)
        conflicts = importer.take(given, overwrite=overwrite, as_written=options.as_written)
        kept = () if overwrite else tuple(conflict.task_id for conflict in conflicts)
        if kept and field == "acceptable":
            importer.note([Unsettled("label-conflict", file, name, kept)])
        elif kept:  # a verdict stands in for no label, so it can change no decision
            importer.warnings.append(
                f"The evaluation disagrees with the verdict on {some_tasks(kept)}, which stays. To replace it, pass --overwrite."
            )


def _rule(field: str, options: ReadOptions) -> str:
    is_low = options.good_score == "low"
    test = "is 0 or says no" if is_low else "is 1 or says yes"
    if options.threshold is not None:
        test = f"is at {'most' if is_low else 'least'} {options.threshold:g}"
    return f"{'acceptable' if field == 'acceptable' else 'a judge accepts'} if the score {options.evaluation} {test}"


def _digest(exports: Iterable[Readable], traces: Traces) -> str:
    """That of the one file, or of the digests of several. A pipe cannot be read again, so its scores stand for it."""
    digests = []
    for export in exports:
        if isinstance(export, Path) and export.is_dir():
            digests += [file_digest(file.path, b"") for file in files_at(export)]
        else:
            digests.append(file_digest(export, msgspec.json.encode([traces.labels, traces.verdicts])))
    return digests[0] if len(digests) == 1 else sha256("".join(sorted(digests)).encode()).hexdigest()
