"""Read a large file's events in several processes.

Workers parse and normalise a piece each, and send back columns, from which records are built several times faster than
from text. At any doubt the caller reads the file in one pass, so every message comes from that one path.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import msgspec

from ae_adapters.system.workers import shared_map
from ae_kernel import EvidenceError
from ae_kernel.evidence.tables import Columns, EventTable, Memo

P = TypeVar("P")
R = TypeVar("R")

PIECE_BYTES = 2 * 1024**2
LEAST_PIECES = 6
"""Fewer are read sooner than processes start."""

_SHARED = ("task_id", "event_type", "name", "model", "status", "arguments")
"""Columns that are pickled, which keeps equal values as one object. MessagePack is faster for the others."""


class _Collector(EventTable):
    def __init__(self, like: EventTable) -> None:
        super().__init__(like.origin, like.retain_arguments)
        self.batches: list[dict[str, Any]] = []

    def add_normal(self, columns: Columns) -> None:
        self.batches.append(_converted(columns, msgspec.msgpack.encode))


def _converted(batch: Columns, convert: Callable[[Any], Any]) -> dict[str, Any]:
    return {field: column if field in _SHARED else convert(column) for field, column in batch.items()}


def fill_in_pieces(
    table: EventTable, pieces: Sequence[P], read: Callable[[EventTable, P], R], processes: int
) -> list[R] | None:
    """Fill the empty table by `read`, and return its results. `None` leaves the table empty, to be read in one pass."""

    def work(piece: P) -> tuple[R, list[dict[str, Any]]] | None:
        collector = _Collector(table)
        try:
            result = read(collector, piece)
        except (EvidenceError, msgspec.DecodeError, UnicodeError, RecursionError):
            return None
        return None if collector.problems else (result, collector.batches)

    if len(pieces) < LEAST_PIECES:
        return None
    results, statuses = [], Memo(sys.intern)  # the digest knows the default status by its very object
    for done in shared_map(work, pieces, processes):
        if done is None:
            table.rows.clear()
            return None
        results.append(done[0])
        for batch in done[1]:
            table.add_normal(_converted(batch, msgspec.msgpack.decode) | {"status": statuses.over(batch["status"])})
    return results
