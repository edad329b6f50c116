"""What a worker does with one range of tasks. The kernel checks, hashes and costs them as it would any bundle."""

from msgspec import Struct, field
from msgspec.structs import asdict, replace

from ae_adapters.reading.attribute_names import Attributes
from ae_adapters.reading.spend.avoidable import condensed
from ae_adapters.store.bundles.outcomes_file import under_task_ids
from ae_adapters.store.bundles.parts import OutcomesFile
from ae_adapters.store.parquet.ranges import MOST_PROBLEMS, Range
from ae_adapters.store.parquet.reading import events_of, outcomes_of
from ae_adapters.store.parquet.scatter import in_order_of
from ae_adapters.store.parquet.table import ROW, RowPlaces
from ae_kernel import Baseline, EvidenceError, Outcome, Policy, Problem
from ae_kernel.costed import Costed, cost
from ae_kernel.evidence.bundle import Places, bundle_from_tables
from ae_kernel.evidence.digest import task_hash
from ae_kernel.evidence.period import Period
from ae_kernel.evidence.records import Excess, Provenance, RateCard
from ae_kernel.outline import Outlines, outlines_of


class Terms(Struct, frozen=True, kw_only=True):
    """What the bundles of all ranges share."""

    rates: RateCard
    baseline: Baseline
    policy: Policy
    places: Places
    provenance: Provenance
    period: Period


class RangeResult(Struct, kw_only=True):
    """Of one range, or of all so far. With `problems`, the rest means nothing."""

    problems: list[Problem] = []
    events: int = 0
    outlines: Outlines | None = None
    costed: Costed = field(default_factory=Costed)
    """On its way from a worker it is without its tasks, which `outlines` holds."""
    hashes: bytearray = bytearray()
    """Those of the tasks, 32 bytes each. As a list they would take more than twice the room."""
    valued: list[Outcome] = []
    """Under sampling, the outcomes whose value is above its ceiling."""
    attributes: Attributes = field(default_factory=dict)
    stale_task_ids: list[str] = []
    excess: list[Excess] = []

    def extend(self, later: "RangeResult") -> None:
        """Take in the next range, as a worker sent it."""
        self.problems += later.problems
        if self.problems or later.outlines is None:
            return
        self.costed.extend(replace(later.costed, tasks=list(later.outlines.tasks())))
        self.events += later.events
        self.hashes += later.hashes
        self.valued += later.valued
        self.excess += later.excess
        self.stale_task_ids += later.stale_task_ids
        for name, values in later.attributes.items():
            self.attributes.setdefault(name, {}).update(values)

    def ids(self, field: str = "task_id") -> set[str]:
        """Those of the tasks. The IDs of events are too many to hold."""
        return {task.task_id for task in self.costed.tasks} if field == "task_id" else set()


def cost_range(terms: Terms, event_places: RowPlaces, outcome_places: RowPlaces, rows: Range) -> RangeResult:
    """Raises `EvidenceError` only if the scratch files cannot be read."""
    in_order = in_order_of("task_id", rows.events)  # Python is much quicker with a task's events side by side in memory
    events = events_of(in_order, event_places, terms.provenance.arguments_retained, is_range=True)
    order = "task_id" if outcome_places.part_names else ROW  # messages name the rows of a CSV file in its own order
    outcomes = outcomes_of(in_order_of(order, rows.outcomes), outcome_places)
    if rows.is_one_of_many and not events.table.rows and not outcomes.table.rows:
        return RangeResult()
    labels = under_task_ids(OutcomesFile(table=outcomes.table, attributes=outcomes.attributes), events.table.by_task)
    try:
        bundle = bundle_from_tables(events.table, outcomes.table, dependency_edges=events.edges, **asdict(terms))
    except EvidenceError as error:
        return RangeResult(problems=list(error.problems[:MOST_PROBLEMS]))
    costed, sampling = cost(bundle), terms.policy.sampling
    ceiling_usd = sampling.max_business_value_usd if sampling else float("inf")
    return RangeResult(
        events=len(events.table.rows),
        outlines=outlines_of(costed.tasks, terms.policy),
        costed=replace(costed, tasks=[]),
        hashes=bytearray().join(map(task_hash, bundle.tasks)),
        valued=[row for row in bundle.outcomes if (row.business_value_usd or 0) > ceiling_usd],
        attributes=labels.attributes,
        stale_task_ids=outcomes.stale_task_ids,
        excess=condensed(events.excess, {task.task_id for task in bundle.tasks}, terms.rates) if events.excess else [],
    )
