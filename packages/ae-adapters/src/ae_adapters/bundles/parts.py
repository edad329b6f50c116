"""What one file gives towards a bundle."""

from typing import Any

from msgspec import Struct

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
