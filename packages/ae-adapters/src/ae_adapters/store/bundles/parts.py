"""What one file gives towards a bundle."""

from sys import intern
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.reading.attribute_names import Attributes
from ae_kernel import Problem
from ae_kernel.evidence.records import Excess, Provenance
from ae_kernel.evidence.tables import EventTable, Origin, OutcomeTable

if TYPE_CHECKING:
    from ae_adapters.reading.traces import Traces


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


def parts_of(traces: "Traces", name: str, retain_arguments: bool) -> Parts:
    """The traces under the privacy rule, as they enter a bundle."""
    from ae_adapters.reading.traces import identities_for

    events = EventTable(Origin(name, "event"), retain_arguments)
    events.add_rows(traces.events)
    outcomes = None
    if traces.labels or traces.verdicts:
        outcomes = OutcomeTable(Origin(name, "task"))
        tasks = dict.fromkeys(event.task_id for event in traces.events)
        outcomes.add_rows(
            {"task_id": task, "acceptable": traces.labels.get(task), "judge_acceptable": traces.verdicts.get(task)}
            for task in tasks
        )
    identities = identities_for((event.task_id for event in traces.events), traces.identities)
    documents = {"dependency_edges": traces.edges, "task_manifest": identities, "attributes": traces.attributes}
    return Parts(
        events=events,
        provenance=provenance_from(traces, retain_arguments),
        outcomes=outcomes,
        documents=documents,
        attribute_names=traces.attribute_names,
    )


def provenance_from(traces: "Traces", retain_arguments: bool) -> Provenance:
    """What evidence keeps of the traces beside their events."""
    from ae_adapters.reading.spend.excess import excess_in
    from ae_adapters.reading.spend.stated_costs import stated_for_several
    from ae_adapters.reading.traces import gap_sentences

    return Provenance(
        source_id=traces.source_id,
        source_version=traces.source_version,
        warnings=(*traces.warnings, *gap_sentences(traces.gaps.values())),
        doubts=tuple(traces.doubts),
        estimates=(*traces.estimates, *stated_for_several(traces)),
        excess=tuple(map(_as_stored, excess_in(traces))),
        arguments_retained=retain_arguments,
    )


def _as_stored(excess: Excess) -> Excess:
    """JSON leaves out a default only if it is that very object, which a status from another process is not."""
    return replace(excess, call=replace(excess.call, status=intern(excess.call.status)))
