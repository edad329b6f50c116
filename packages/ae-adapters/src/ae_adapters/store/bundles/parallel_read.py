"""Read a large file's events in several processes.

Workers parse and normalise a piece each, and send back columns, from which records are built several times faster than
from text. At any doubt the caller reads the file in one pass, so every message comes from that one path.
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import msgspec

from ae_adapters.io.workers import shared_map, worth_sharing
from ae_kernel import EvidenceError
from ae_kernel.evidence.tables import Columns, EventTable, Memo, Origin

P = TypeVar("P")
R = TypeVar("R")

PIECE_BYTES = 2 * 1024**2
LEAST_PIECES = 6
"""Fewer are read sooner than processes start."""

_SHARED = ("task_id", "event_type", "name", "model", "status", "arguments")
"""Columns that are pickled, which keeps equal values as one object. MessagePack is faster for the others."""


class _Collector(EventTable):
    def __init__(self, origin: Origin, retain_arguments: bool) -> None:
        super().__init__(origin, retain_arguments)
        self.batches: list[dict[str, Any]] = []

    def add_normal(self, columns: Columns) -> None:
        self.batches.append(_converted(columns, msgspec.msgpack.encode))


def _converted(batch: Columns, convert: Callable[[Any], Any]) -> dict[str, Any]:
    return {field: column if field in _SHARED else convert(column) for field, column in batch.items()}


def fill_in_pieces(
    table: EventTable, pieces: Sequence[P], read: Callable[[EventTable, P], R], processes: int
) -> list[R] | None:
    """Fill the empty table by `read`, and return its results. `None` leaves the table empty, to be read in one pass."""
    if not worth_sharing(len(pieces), LEAST_PIECES):
        return None
    work = partial(_read_piece, read, table.origin, table.retain_arguments)
    statuses = Memo(sys.intern)  # the digest is quicker with the interned default status
    results = []
    for done in shared_map(work, pieces, processes):
        if done is None:
            table.clear()
            return None
        result, batches = done
        results.append(result)
        for batch in batches:
            columns = _converted(batch, msgspec.msgpack.decode)
            columns["status"] = statuses.over(batch["status"])
            table.add_normal(columns)
    return results


def _read_piece(
    read: Callable[[EventTable, P], R], origin: Origin, retain_arguments: bool, piece: P
) -> tuple[R, list[dict[str, Any]]] | None:
    """A worker's part: what `read` returns and the batches that it added, or `None` if anything is wrong."""
    collector = _Collector(origin, retain_arguments)
    try:
        result = read(collector, piece)
    except (EvidenceError, msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    return None if collector.problems else (result, collector.batches)
