"""Tasks with their costs, and all else that a decision needs from their events."""

from msgspec import Struct, field

from ae_kernel.costing.costs import Ledger, TaskCost
from ae_kernel.costing.notes import Notes
from ae_kernel.doubting.price_facts import PriceFacts, price_facts
from ae_kernel.evidence.bundle import EvidenceBundle


class Costed(Struct, kw_only=True):
    """No task's part depends on another's, so ranges of tasks can be costed apart and then put together."""

    tasks: list[TaskCost] = []
    notes: Notes = field(default_factory=Notes)
    prices: PriceFacts = field(default_factory=PriceFacts)

    def extend(self, later: "Costed") -> None:
        """Take in tasks that come after these."""
        self.tasks += later.tasks
        self.notes.extend(later.notes)
        self.prices.extend(later.prices)


def cost(bundle: EvidenceBundle) -> Costed:
    """Cost every task of the bundle."""
    ledger = Ledger(bundle.rates, bundle.policy, bundle.places.rates)
    tasks = list(map(ledger.cost, bundle.tasks))
    return Costed(tasks=tasks, notes=ledger.notes(bundle), prices=price_facts(bundle, ledger, tasks))
