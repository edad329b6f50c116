"""What a reader notices about an export, what that means for a decision, and the one function that words it."""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from math import fsum

from msgspec import Struct

from ae_adapters.reading.parts.adding import terms_of
from ae_kernel import Problem
from ae_kernel.evidence.records import DoubtCode, Estimate
from ae_kernel.phrases import counted, listed

_MOST_PLACES = 3


class Fate(StrEnum):
    """What a note does to a decision. Every note is also told among the warnings."""

    GAP = "gap"
    """Spend of one task is known to be missing. It is a step of that task, and needs an assumption."""
    DOUBT = "doubt"
    """It could change a figure by any amount, and so withholds a green."""
    LIMIT = "limit"
    """The format never records some small spend. It withholds a green only if a generous estimate would lose that."""
    AT_MOST = "at most"
    """The reading can only overstate a cost. It withholds only a switch whose saving rests on that."""
    HARMLESS = "harmless"
    """It can change no figure."""


_FATES = list(Fate)
_CODES = {
    Fate.GAP: "missing-spend",
    Fate.DOUBT: "missing-records",
    Fate.LIMIT: "unrecorded-spend",
    Fate.AT_MOST: "overstated-cost",
}


class Kind(Struct, frozen=True, kw_only=True):
    """One thing that can be noticed. A reader declares it beside the code that notices it, and must give it a fate."""

    code: str
    fate: Fate
    noun: str = "gap"
    """What is counted, such as `damaged record`."""
    plural: str = ""
    meaning: str
    """What follows from it, as a sentence without a capital or a full stop."""
    fix: str = ""
    """A next step, which every gap and doubt needs."""
    doubt: DoubtCode | None = None
    """The code under which a user accepts it, if that is not the usual one of its fate."""

    def at(self, where: str = "", *, count: int = 1, detail: str = "", task_id: str = "", usd: float = 0.0) -> "Note":
        """A note of this kind."""
        return Note(self, where, count, detail, task_id, usd)


class Note(Struct, frozen=True, array_like=True, gc=False):
    """One place at which something was noticed. It holds no text of the user's, and no folder's name."""

    kind: Kind
    where: str
    count: int
    detail: str
    """Such as the name of a key that is not read."""
    task_id: str
    """The task that it concerns, if that is known."""
    usd: float
    """For a limit, a generous estimate of the spend that is lacking. For `AT_MOST`, the most that is overstated."""


class Told(Struct, kw_only=True):
    """Notes as evidence keeps them."""

    warnings: list[str] = []
    doubts: list[Problem] = []
    estimates: list[Estimate] = []


class Noted(Struct, array_like=True):
    """The notes of one kind, added up. Those of several parts can be added again."""

    first: Note
    count: int
    places: set[str]
    """At least the first few in alphabetical order."""
    details: set[str]
    task_ids: set[str]
    usd: list[float]

    def problem(self, task_ids: Sequence[str] = ()) -> Problem:
        """In words. A note that names no task concerns all of these."""
        kind, places = self.first.kind, sorted(self.places)
        what = counted(self.count, kind.noun, kind.plural)
        which = f" ({listed(sorted(self.details), 10)})" if self.details else ""
        return Problem(
            code=kind.doubt or _CODES.get(kind.fate, ""),
            where="; ".join([*places[:_MOST_PLACES], *["..."] * (len(places) > _MOST_PLACES)]) or "the export",
            problem=f"{kind.meaning}{which}" if kind.fate is Fate.GAP else f"{what}{which}: {kind.meaning}",
            fix=kind.fix,
            task_ids=tuple(task_ids if "" in self.task_ids else sorted(self.task_ids)),
        )


def by_kind(notes: Iterable[Note]) -> dict[str, Noted]:
    """Under names that sort as their sentences are told."""
    of_kind: dict[Kind, list[Note]] = {}
    for note in notes:
        of_kind.setdefault(note.kind, []).append(note)
    return {
        f"{_FATES.index(kind.fate)} {kind.code} {kind.fix}\n{kind.meaning}": _added_up(own)
        for kind, own in of_kind.items()
    }


def told(notes: Mapping[str, Noted], task_ids: Sequence[str]) -> Told:
    """One sentence for each kind. A note that names no task concerns all of these."""
    found = Told()
    for _, own in sorted(notes.items()):
        problem, fate = own.problem(task_ids), own.first.kind.fate
        found.warnings.append(f"{problem.where}: {problem.problem}. {problem.fix}".strip())
        if fate is Fate.DOUBT:
            found.doubts.append(problem)
        elif fate in (Fate.LIMIT, Fate.AT_MOST):
            amount_usd = fsum(own.usd)
            found.estimates.append(Estimate(doubt=problem, extra_usd=amount_usd if fate is Fate.LIMIT else -amount_usd))
    return found


def problem_of(note: Note, task_ids: Sequence[str] = ()) -> Problem:
    """One note, in words."""
    return _added_up([note]).problem(task_ids)


def _added_up(notes: Sequence[Note]) -> Noted:
    return Noted(
        first=notes[0],
        count=sum(note.count for note in notes),
        places=set(sorted({note.where for note in notes} - {""})[: _MOST_PLACES + 1]),
        details={note.detail for note in notes} - {""},
        task_ids={note.task_id for note in notes},
        usd=terms_of([note.usd for note in notes]),
    )
