"""A platform's export as Parquet: its columns, and its rows as plain values."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from ae_kernel import EvidenceError

_BATCH_ROWS = 64


def column_names(path: Path) -> list[str]:
    """Raises `EvidenceError` if the file is damaged."""
    with damage(path.name):
        return list(pq.read_schema(path).names)


def rows_of(file: BinaryIO, name: str) -> Iterator[dict[str, Any]]:
    """Raises `EvidenceError` if the file is damaged."""
    with damage(name):
        table = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        plain = pa.schema(field.with_type(_plain(field.type)) for field in table.schema_arrow)
        for batch in table.iter_batches(_BATCH_ROWS, use_threads=False):
            try:
                rows = batch.cast(plain, safe=False).to_pylist(maps_as_pydicts="lossy")
            except (ValueError, OverflowError):
                problem = "holds text that is not UTF-8, or a time that is out of range"
                raise EvidenceError(code="bad-value", where=name, problem=problem, fix="Export it again.") from None
            yield from rows


def _plain(kind: pa.DataType) -> pa.DataType:
    """Python's times have no nanoseconds, and some warehouses write text as bytes."""
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", "UTC")
    return pa.string() if kind in (pa.binary(), pa.large_binary(), pa.binary_view()) else kind


@contextmanager
def damage(name: str) -> Iterator[None]:
    """Turns what pyarrow cannot read into a refusal that names the part."""
    try:
        yield
    except MemoryError:
        raise
    except FileNotFoundError:
        fix = "Give every worker the evidence folder under the same path, and leave it alone while it is read."
        raise EvidenceError(code="missing-file", where=name, problem="there is no such file", fix=fix) from None
    except (pa.ArrowException, OSError, msgspec.DecodeError) as error:
        problem = f"is cut off, damaged or no Parquet file ({str(error).partition('. ')[0].strip()[:200]})"
        fix = "Export or copy this part again. If it is no part of the table, move it away."
        raise EvidenceError(code="damaged-input", where=name, problem=problem, fix=fix) from None
