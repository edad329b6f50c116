"""Which task a span belongs to."""

import re
from collections.abc import Iterable
from operator import attrgetter

from ae_adapters.families.spans.notes import LONE_CALLS, WITHOUT_KEY, WITHOUT_SESSION, place_of
from ae_adapters.families.spans.spans import Span
from ae_adapters.families.spans.tree import SUMS
from ae_adapters.io.formats.cells import bare
from ae_adapters.reading.attributes import holds_content
from ae_adapters.reading.notes import Note
from ae_adapters.reading.parts.rest import Rest
from ae_adapters.reading.trace_ids import RANDOM_ID, short_trace_id
from ae_adapters.reading.values import bounded
from ae_kernel import EvidenceError
from ae_kernel.phrases import listed, nearest, quoted

_LONGEST_ID = 64
_IN_A_LIST = re.compile(r"\.[0-9]+(?:\.|$)")
_CONVENTIONS = ("gen_ai.", "llm.", "http.", "process.", "telemetry.", "host.", "os.", "code.", "otel.", "server.")


def group_key(unit: str | None) -> str | None:
    """The attribute that a task unit names, if any. Raises `EvidenceError` if it names a blank one."""
    word, _, key = (unit or "").partition(":")
    if word != "attribute":
        return None
    if not key.strip():
        fix = "Use trace, request, session or attribute:KEY."
        raise EvidenceError(code="flag-does-not-apply", where="--task-unit", problem="names no attribute", fix=fix)
    return key.strip()


def name_of_value(value: str) -> str:
    """The ID of the task that a session or an attribute's value makes."""
    return bounded(value, _LONGEST_ID)


def short_name(trace: str, chosen_ids: bool) -> str:
    """The ID of a trace's task, unless an earlier trace has it. With `chosen_ids`, only random IDs are shortened."""
    return name_of_value(trace) if chosen_ids and not RANDOM_ID.fullmatch(trace) else short_trace_id(trace)


class TaskNames:
    """Names every trace, and leaves each span's task in its `group`."""

    def __init__(self, orders: dict[str, list[Span]], unit: str | None, chosen_ids: bool) -> None:
        """`orders` has the spans of each trace, parents first."""
        self._unit = None if unit in ("trace", "request") else unit
        self.short = _short_names(orders, chosen_ids)
        self.keys: dict[str, str] = {}
        """The session or the attribute's value, by the ID of the task that it makes."""
        for order in orders.values():
            if self._unit is not None:
                self._inherit(order)
                continue
            for span in order:  # it may have been scanned for a unit that was then refused
                span.group = ""

    def of(self, span: Span) -> str:
        """The ID of the span's task."""
        return span.group or self.short[span.trace]

    def notes(self, placed: list[Span], kind: str, keys: Iterable[str], rest: Rest) -> list[Note]:
        """What to say of the tasks of these spans of work. `keys` are all attribute keys of this kind of source.

        Raises `EvidenceError` if the unit fits no span.
        """
        if self._unit is None:
            lone = [span.session for span in placed if span.session and not span.parent and span.kind not in SUMS]
            some_repeat = lone and rest.holds("lone calls share a session", kind, here=len(set(lone)) < len(lone))
            return [LONE_CALLS.at(count=len(lone))] if some_repeat else []
        rest.tell(f"keys of {kind}", keys)
        what = "session" if self._unit == "session" else f"attribute {quoted(group_key(self._unit))}"
        if not rest.holds("the unit fits", kind, here=any(span.group for span in placed)):
            fix = _other_units(group_key(self._unit), rest.values(f"keys of {kind}"))
            raise EvidenceError(
                code="missing-task-key", where="--task-unit", problem=f"no trace with a call has the {what}", fix=fix
            )
        loose = {span.trace: span for span in placed if not span.group}
        lack = WITHOUT_SESSION if self._unit == "session" else WITHOUT_KEY
        return [lack.at(place_of(span), task_id=self.of(span)) for span in loose.values()]

    def _inherit(self, order: list[Span]) -> None:
        """The outermost value wins, since a sub-agent has a conversation of its own."""
        own = attrgetter("session" if self._unit == "session" else "group")
        values: dict[str, str] = {}
        for span in order:
            values[span.id] = values.get(span.parent) or own(span)
        distinct = list(dict.fromkeys(filter(None, values.values())))
        general = distinct[0] if len(distinct) == 1 or (distinct and self._unit == "session") else ""
        names = {value: name_of_value(value) for value in distinct}
        self.keys |= {name: value for value, name in names.items()}
        for span in order:
            span.group = names.get(values[span.id] or general, "")


def _other_units(named: str | None, keys: set[str]) -> str:
    """The next step after a unit that fits no trace. The user's own keys come first, since one of them is likely meant."""
    fix = "Use --task-unit trace, or name an attribute of the spans: --task-unit attribute:KEY."
    if named is None:
        return fix
    usable = [key for key in keys if key != named and not holds_content(key) and not _IN_A_LIST.search(key)]
    if not usable:
        return "The export has no other key that could name a task. Use --task-unit trace or session."
    usable.sort(key=lambda key: (key.startswith(_CONVENTIONS), key))
    with_prefix = (key for key in usable if bare(key.rpartition(".")[2]) == bare(named.rpartition(".")[2]) != "id")
    near = nearest(named, usable, cutoff=0.8) or next(with_prefix, None) or nearest(named, usable)
    question = f"Did you mean {quoted(near)}? " if near else ""
    return f"{question}{fix} The export has the keys {listed(usable, 60)}."


def _short_names(orders: dict[str, list[Span]], chosen_ids: bool) -> dict[str, str]:
    """The earliest trace keeps a name that two would share."""
    owners: dict[str, str] = {}
    for _, trace in sorted((order[0].start, trace) for trace, order in orders.items()):
        short = short_name(trace, chosen_ids)
        owners[trace if short in owners else short] = trace
    return {trace: name for name, trace in owners.items()}
