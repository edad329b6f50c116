"""What one file gives towards a bundle."""

from typing import Any

from msgspec import Struct

from ae_adapters.reading.attribute_names import Attributes
from ae_kernel import Problem
from ae_kernel.evidence.records import Provenance
from ae_kernel.evidence.tables import EventTable, OutcomeTable


class Parts(Struct, kw_only=True):
    """Events, and whatever else came with them. The kernel checks it all when the bundle is made."""

    events: EventTable
    provenance: Provenance
    outcomes: OutcomeTable | None = None
    documents: dict[str, Any] = {}
    """Any of `rates`, `baseline`, `policy`, `dependency_edges`, `task_manifest` and `attributes`."""
    attribute_names: list[str] = []
    """Further attributes that the file could give."""


class OutcomesFile(Struct, kw_only=True):
    """What a file of outcomes holds. The table holds any problems of the rows."""

    table: OutcomeTable | None = None
    warnings: list[str] = []
    doubts: list[Problem] = []
    attributes: Attributes = {}
    """Those of `ReadOptions.attributes` that it has a column for."""
    attribute_names: list[str] = []
