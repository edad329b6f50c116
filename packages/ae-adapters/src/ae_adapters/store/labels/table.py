"""Another tool's file of outcomes as columns of text, whatever its format."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from ae_adapters.io.formats.cells import bare
from ae_adapters.io.formats.header import missing_foreign_columns
from ae_kernel import EvidenceError
from ae_kernel.evidence.tables import Origin


class Wanted(Struct, frozen=True):
    """The columns to read, as the user named them. The first holds the IDs."""

    names: tuple[str, ...]
    aliases: Mapping[str, str]
    """Other names of a column, which count only when its own is absent."""


class LabelTable(Struct, frozen=True, kw_only=True):
    """The wanted columns, each with one cell for each row."""

    origin: Origin
    columns: Mapping[str, Sequence[str]]
    titles: Sequence[str]
    """Those of all columns, as the file spells them."""
    cells_of: Callable[[str], Sequence[str]]
    """Gives the column of any title, with one cell for each row."""
    delimiter: str = ","
    not_run: frozenset[int] = frozenset()
    """The rows that have no outcome, whatever their cells say."""
    warnings: Sequence[str] = ()


def table_of_records(records: Sequence[Mapping[str, str]], wanted: Wanted, origin: Origin) -> LabelTable:
    """A key that a record lacks is a blank cell. Raises `EvidenceError` if no record has a wanted key."""
    keys = list(dict.fromkeys(key for record in records for key in record))
    found = {name: _key_for(name, keys, wanted.aliases) for name in wanted.names}
    missing = [name for name, key in found.items() if key is None]
    if missing:
        raise EvidenceError([missing_foreign_columns(missing, keys, origin.name)])

    def cells(key: str) -> list[str]:
        return [record.get(key, "") for record in records]

    columns = {name: cells(key) for name, key in found.items() if key is not None}
    return LabelTable(origin=origin, columns=columns, titles=keys, cells_of=cells)


def _key_for(name: str, keys: Sequence[str], aliases: Mapping[str, str]) -> str | None:
    for spelling in (name, *(alias for alias, meant in aliases.items() if meant == name)):
        if spelling in keys:
            return spelling
        alike = [key for key in keys if bare(key) == bare(spelling)]
        if len(alike) == 1:
            return alike[0]
    return None
