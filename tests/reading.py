"""How the tests reach the readers of trace exports. When the readers move or change shape, this file follows them.

Options are the fields of `ReadOptions`. With `source`, an export goes straight to that reader.
"""

from math import fsum

import pytest
from msgspec.structs import asdict, replace

from ae_adapters import ReadOptions
from ae_adapters.io.executor import Executor
from ae_adapters.io.files import read_head
from ae_adapters.io.progress import no_progress
from ae_adapters.reading.content import Step, TaskContent
from ae_adapters.reading.driver import read_content
from ae_adapters.reading.export_file import open_export
from ae_adapters.reading.recognition import kind_of_head
from ae_adapters.reading.spend.usage import Prices, summarise
from ae_adapters.reading.traces import read_traces

__all__ = [
    "Step",
    "TaskContent",
    "content",
    "files_opened_again",
    "head_of",
    "read",
    "recognises",
    "stated_usd",
    "usage",
    "use_blocks_of",
    "use_smallest_batches",
    "use_smallest_protobuf_parts",
    "use_smallest_windows",
]


def read(*paths, progress=no_progress, detail=True, **options):
    """The exports as one, with their `events`, `edges`, `gaps`, `warnings`, `labels`, `starts` and `attributes`.

    They are also read in the smallest parts that they fall into, which must give the same. So each rule that a test
    shows is known to hold however an export is cut.
    """
    given = ReadOptions(**options)
    with Executor(given.processes, progress) as executor:
        traces = read_traces(paths, given, executor, detail)
    if all(path.is_dir() or path.is_file() for path in paths):
        with pytest.MonkeyPatch.context() as patch:
            use_smallest_batches(patch)
            in_parts = read_traces(paths, replace(given, processes=1), None, detail)
        assert in_any_order(in_parts) == in_any_order(traces)
    return traces


def in_any_order(traces):
    """All that the traces hold, apart from the order of their tasks."""
    steps = sorted(zip(traces.events, traces.threads, strict=True), key=lambda step: step[0].task_id)
    unordered = {name: sorted(map(repr, getattr(traces, name))) for name in ("stated_costs", "identities")}
    return asdict(traces) | unordered | {"events": steps, "threads": None, "rest": None}


def content(*paths, **options):
    """A `TaskContent` by task ID. Each may be loaded only when it is looked up."""
    return read_content(paths, ReadOptions(**options))


def usage(traces, price_list):
    """The summary of what `read` gave, at these prices."""
    return summarise(traces, Prices(name="card", card=price_list))


def stated_usd(traces):
    """The sum of the costs that the source states, if it states any."""
    return fsum(stated.usd for stated in traces.stated_costs) if traces.stated_costs else None


def head_of(path):
    """The bytes by which a file is recognised."""
    return read_head(path)


def recognises(source, head):
    """Whether this source takes a file that starts so."""
    return kind_of_head(head) == source


def use_smallest_batches(monkeypatch):
    """Makes even a tiny export fall into as many jobs and parts as it can, which processes share."""
    monkeypatch.setattr("ae_adapters.reading.scanning.JOB_BYTES", 1)
    monkeypatch.setattr("ae_adapters.reading.parts.grouping.PART_BYTES", 1)
    monkeypatch.setattr("ae_adapters.reading.parts.grouping.SHARE_FROM_BYTES", 0)
    monkeypatch.setattr("ae_adapters.families.spans.intake.MOST_TRACES", 1)


def use_smallest_protobuf_parts(monkeypatch):
    """Makes even tiny protobuf be cut into parts."""
    monkeypatch.setattr("ae_adapters.sources.otel.documents.PROTOBUF_BYTES", 1)


def use_blocks_of(monkeypatch, size):
    """Makes the export of a tracing platform be read so many bytes at a time."""
    monkeypatch.setattr("ae_adapters.reading.export_rows._BLOCK_BYTES", size)
    monkeypatch.setattr("ae_adapters.io.formats.json_values._BLOCK_BYTES", size)


def use_smallest_windows(monkeypatch):
    """Makes even a tiny export of span trees be held in memory only in parts, when its content is read."""
    monkeypatch.setattr("ae_adapters.families.spans.recordings._SMALL_BYTES", 0)


def files_opened_again(monkeypatch):
    """A list that grows with each file that is opened for the content of span trees."""
    opened = []

    def open_and_note(file, *rest):
        opened.append(file.name)
        return open_export(file, *rest)

    monkeypatch.setattr("ae_adapters.families.spans.format.open_export", open_and_note)
    return opened
