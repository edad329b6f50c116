"""`content`: what each task said and did, as JSON lines for the user's own judge."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Unpack

import msgspec
from msgspec import Struct

from ae_adapters import ReadOptions
from ae_adapters.io.folders import require_present
from ae_adapters.io.memory import Readable
from ae_adapters.io.progress import Progress, no_progress
from ae_adapters.io.writing import is_stream, write_private
from ae_adapters.reading.content import Contents, shortened
from ae_adapters.reading.driver import holds_export, read_content
from ae_adapters.store.bundles.loading import holds_evidence
from ae_kernel import EvidenceError
from ae_kernel.phrases import counted
from agent_economics.errors import UsageError, within_means
from agent_economics.inputs.exports import as_files, exports_of
from agent_economics.inputs.files import Exports, PathName, paths_among, protect_output
from agent_economics.inputs.reading import Reading, read_options
from agent_economics.inputs.values import (
    Count,
    whole_number,
    within,
)
from agent_economics.options import Option, command, path_option
from agent_economics.results import Written

_LENGTH = within(whole_number, "a whole number, 100 or more", ge=100)
_PRIVATE = (
    "holds prompts, responses and tool results, which may include secrets and personal data. "
    "Keep it out of version control, and delete it when the judge has read it."
)


class _Facts(Struct, kw_only=True):
    tasks: int = 0
    with_request: int = 0
    with_answer: int = 0


@command()
def content(
    paths: Exports,
    *,
    out: Annotated[PathName, path_option("FILE", "the JSON lines to write, which hold private text")],
    max_text_chars: Annotated[Count, Option("N", "cut the middle out of any longer text", _LENGTH)] = None,
    progress: Progress = no_progress,
    **reading: Unpack[Reading],
) -> Written:
    """Write each task's request, steps and answer as one line of JSON, to a file that only its owner can read.

    `paths` is a trace export or a list of them. A text longer than `max_text_chars` loses its middle. Raises
    `UsageError` and `EvidenceError`.
    """
    options = read_options(reading)
    exports = exports_of(paths, options)
    target = Path(out)
    require_present(paths_among(exports))
    _check_output(paths_among(exports), target)
    facts, notes = _Facts(), Counter[str]()
    with within_means(), as_files(exports, options) as (files, file_options):
        contents = _read(files, file_options)
        write_private(target, _lines(contents, int(max_text_chars or 0), facts, notes, progress))
    found = f"{facts.with_request:,} with a request and {facts.with_answer:,} with an answer"
    warnings = [f"{counted(count, 'task')}: {note}" for note, count in notes.items()]
    return Written(
        facts, [f"Wrote {target}: {counted(facts.tasks, 'task')}, {found}."], [f"{target.name} {_PRIVATE}", *warnings]
    )


def _read(exports: list[Readable], options: ReadOptions) -> Contents:
    paths = paths_among(exports)
    if paths and len(paths) == len(exports) and holds_export(paths, options):
        return read_content(paths, options)
    names = [export.name for export in exports if export not in paths] + [path.resolve().name for path in paths]
    fix = "Give the export that init read. Evidence folders and bundles hold no content. --from names the kind."
    raise EvidenceError(code="nothing-to-read", where=(names or ["paths"])[0], problem="holds no trace export", fix=fix)


def _check_output(exports: list[Path], target: Path) -> None:
    protect_output(exports, [target])
    if is_stream(target):
        return
    real = Path(os.path.realpath(target))
    if any(real.is_relative_to(os.path.realpath(path)) for path in exports):
        raise UsageError(f"{target} is inside an input folder, which is never written to. Choose another output.")
    if holds_evidence(real.parent):
        raise UsageError(f"{target} is in an evidence folder, which must hold no private text. Choose another output.")


def _lines(contents: Contents, limit: int, facts: _Facts, notes: Counter[str], progress: Progress) -> Iterator[bytes]:
    """One task at a time, each counted in `facts` and `notes`."""
    for task_id, task in contents.items():
        facts.tasks += 1
        facts.with_request += bool(task.request)
        facts.with_answer += bool(task.answer)
        notes.update(filter(None, [task.note]))
        members = msgspec.structs.asdict(shortened(task, limit) if limit else task)
        yield _one_line(msgspec.json.encode({"task_id": task_id, **members}))
        progress(facts.tasks, len(contents))


def _one_line(data: bytes) -> bytes:
    """JSON allows these line separators in a text, but some readers of lines split at them."""
    for separator in "\x85\u2028\u2029":
        data = data.replace(separator.encode(), rb"\u%04x" % ord(separator))
    return data + b"\n"
