"""The few rules that look at a whole export ask `Rest` what holds outside the part at hand.

A part is first read as if it stood alone, and notes what it asked. Only if other parts then prove an answer wrong is it
read again. So each rule is written once, and gives the same result however the export is cut.
"""

from array import array
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct, field

from ae_adapters.reading.parts.adding import total_of
from ae_adapters.reading.parts.links import Columns, columns_of, link_of, meetings, numbers_in

Facts = dict[str, set[str]]
"""Values by their topic."""


class Exchange(Struct, array_like=True):
    """What one part told the others, and the answers that it was read with."""

    told: Facts = {}
    held: dict[tuple[str, str], bool] = {}
    listed: Facts = {}
    ties: Columns = (b"", b"", b"")
    """The link, the side and the anchor of each."""

    def agrees_with(self, facts: Facts) -> bool:
        """Whether all its answers were right."""
        if any((value in facts.get(topic, ())) != answer for (topic, value), answer in self.held.items()):
            return False
        return all(facts.get(topic, set()) == values for topic, values in self.listed.items())


class Rest(Struct, frozen=True):
    """The other parts, as one part sees them."""

    known: Facts = {}
    """What they have told so far."""
    is_split: bool = False
    """Whether there may be any. If not, ties are of no use."""
    _exchange: Exchange = field(default_factory=Exchange)
    _ties: "tuple[array[int], ...]" = field(default_factory=lambda: (array("I"), array("I"), array("I")))

    def tell(self, topic: str, values: Iterable[str]) -> None:
        """Say what holds in this part, before anything is asked on that topic."""
        self._exchange.told.setdefault(topic, set()).update(values)

    def holds(self, topic: str, value: str = "", *, here: bool = False) -> bool:
        """Whether any part tells this value. With `here`, this one does."""
        if here:
            self.tell(topic, [value])
        if value in self._exchange.told.get(topic, ()):
            return True
        return self._exchange.held.setdefault((topic, value), value in self.known.get(topic, ()))

    def values(self, topic: str) -> set[str]:
        """All that any part tells. Parts often differ in them, so ask only where it matters."""
        values = self._exchange.listed[topic] = {*self._exchange.told.get(topic, ()), *self.known.get(topic, ())}
        return values

    def tie(self, text: str, side: str, anchor: str) -> None:
        """Ask that what has the link `anchor` be read with whatever is tied to the same text from another side."""
        for column, word in zip(self._ties, (text, side, anchor), strict=True):
            column.append(link_of(word))

    def exchange(self) -> Exchange:
        """All that was told and asked."""
        if self._ties[0]:
            self._exchange.ties = columns_of(*self._ties)
        return self._exchange


def facts_of(exchanges: Sequence[Exchange], given: Facts) -> Facts:
    """The true answers to what these parts asked. `given` holds what no part has to tell."""
    listed = {topic for exchange in exchanges for topic in exchange.listed}
    asked = total_of(Facts(), ({topic: {value}} for exchange in exchanges for topic, value in exchange.held))
    facts = {topic: set(values) for topic, values in given.items()}
    for exchange in exchanges:
        for topic, values in exchange.told.items():
            if topic in listed or topic in asked:
                facts.setdefault(topic, set()).update(values if topic in listed else values & asked[topic])
    return facts


def bridges_of(exchanges: Sequence[Exchange]) -> Iterator[tuple[frozenset[int], bool]]:
    """The anchors of each text that is tied from several sides, and whether they lie in several parts."""
    sides, anchors = ([numbers_in(exchange.ties[column]) for exchange in exchanges] for column in (1, 2))
    for places in meetings([exchange.ties[0] for exchange in exchanges]):
        if len({sides[part][row] for part, row in places}) > 1:
            yield frozenset(anchors[part][row] for part, row in places), len({part for part, _ in places}) > 1
