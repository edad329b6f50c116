"""The rate card, baseline and policy that `init` drafts, with `null` wherever the user must decide."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from ae_adapters.io.folders import exists
from ae_adapters.io.formats.json_text import read_json
from ae_adapters.io.options import ReadOptions
from ae_kernel import Baseline, EvidenceError, ModelRate, Policy, TraceEvent
from ae_kernel.costing.pricing import has_tokens
from ae_kernel.costing.rates import billed_units, is_list_price, with_blanks_filled
from ae_kernel.evidence.records import OUTCOME_NUMBERS, PRICE_FIELDS, TOKEN_FIELDS
from ae_kernel.evidence.validation import conform_rates, normal_id
from ae_kernel.phrases import quoted

_NO_DIGITS = str.maketrans("", "", "0123456789")
_named = attrgetter("event_type", "name", "model", "stated_as_billed", "unknown_calls", "partial_usage")
_cache = attrgetter(*TOKEN_FIELDS[2:])


class Draft:
    """One JSON file. No key is ever removed, and a file that does not change is not rewritten."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.is_new = path, not exists(path)
        self.content: dict[str, Any] = {} if self.is_new else read_json(path, options)
        if not isinstance(self.content, dict):
            raise EvidenceError(
                code="wrong-kind", where=path.name, problem="is not a JSON object", fix="Correct it, or delete it."
            )
        self._before = msgspec.json.encode(self.content)
        self._options = options
        self.kept: list[str] = []
        """Each value that `follow` left in place of a different one."""

    def section(self, key: str | None) -> dict[str, Any]:
        """The object under this key, which is empty if there is none. Without a key, the whole file."""
        held = self.content if key is None else self.content.get(key)
        return held if isinstance(held, dict) else {}

    def number(self, key: str, under: str | None = None) -> float | None:
        """The value of this key, if it is a number."""
        value = self.section(under).get(key)
        return value if isinstance(value, int | float) else None

    def set(self, values: Mapping[str, object], under: str | None = None) -> None:
        """Set these keys, whatever they hold. Raises `EvidenceError` if `under` holds no object."""
        if not values:
            return
        if under and self.content.get(under) is None:
            self.content[under] = {}
        held = self.content[under] if under else self.content
        if not isinstance(held, dict):
            where = f"{self.path.name}, {under}"
            raise EvidenceError(
                code="bad-value", where=where, problem="is not an object", fix="Correct it, or delete it."
            )
        held |= _as_typed(values)

    def follow(self, values: Mapping[str, object], former: Mapping[str, object] = {}, under: str | None = None) -> None:
        """Set those keys that are blank or hold their `former` value. Raises `EvidenceError` as `set` does."""
        for key, value in _as_typed(values).items():
            held = self.section(under).get(key)
            if held is None or held == former.get(key):
                self.set({key: value}, under)
            elif held != value and not isinstance(value, str):
                name = f"{under}.{key}" if under else key
                self.kept.append(f"{name} stays {quoted(held)}, not {quoted(value)}")

    def blanks(self, kind: type[msgspec.Struct], under: str | None = None) -> list[str]:
        """The keys that a `kind` requires and that are not filled in."""
        return [key for key in _required(kind) if self.section(under).get(key) is None]

    def changes(self) -> dict[Path, bytes]:
        """The file to write, if it is new or has changed. Raises `EvidenceError` if someone else changed it meanwhile."""
        data = msgspec.json.encode(self.content)
        if data == self._before and not self.is_new:
            return {}
        if Draft(self.path, self._options)._before != self._before:
            problem = "was changed by someone else meanwhile, and is not overwritten"
            raise EvidenceError(code="not-overwritten", where=self.path.name, problem=problem, fix="Run init again.")
        return {self.path: msgspec.json.format(data) + b"\n"}


def draft_baseline(draft: Draft) -> None:
    """Add the keys of a new baseline."""
    if draft.is_new:
        draft.content |= _required(Baseline)


def draft_policy(draft: Draft, needed: Sequence[str], repetition_threshold: int) -> None:
    """Add the keys of a new policy, and the assumptions that the events need."""
    if draft.is_new:
        draft.content |= _required(Policy)
        draft.content["repetition_warning_threshold"] = repetition_threshold
        draft.content["assume"] = dict.fromkeys(OUTCOME_NUMBERS)
    if needed and isinstance(assume := draft.content.setdefault("assume", {}), dict):
        assume |= {field: None for field in needed if field not in assume}


def draft_rates(draft: Draft, events: Sequence[TraceEvent], list_rates: Mapping[str, ModelRate]) -> list[str]:
    """Add what the events need and the card lacks. Returns the models that newly have list prices.

    An entry that the user has not edited follows the list. Any other keeps its prices, and gets blanks for new units.
    """
    card = conform_rates(draft.content, draft.path.name)
    keys = {normal_id(key): key for key in draft.content}
    calls: dict[str, list[TraceEvent]] = defaultdict(list)
    for event in events:
        if event.direct_cost_usd is not None or (event.event_type == "tool" and f"tool:{event.name}" in card):
            continue
        if event.model and (event.other_units or (event.event_type == "model" and has_tokens(event))):
            calls[event.model].append(event)
        elif event.event_type == "tool" and "tool:*" not in card and not event.stated_cost_usd:
            draft.content["tool:*"] = {"per_call_usd": None}
    for model in sorted(calls):
        entry = draft.content.setdefault(keys.get(model, model), {})
        needed = _needed_prices(calls[model])
        if (listed := list_rates.get(model)) is not None:
            held = card.get(model)
            entry |= _from_list(entry, held if isinstance(held, ModelRate) else None, listed, calls[model], needed)
        blanks: dict[str, Any] = {field: None for field in needed if field not in entry}
        if blanks and "listed" in entry:
            blanks["listed"] = entry.pop("listed")  # it stays last
        entry |= blanks
    return [model for model in sorted(calls) if model in list_rates and model not in card]


def one_of_each_kind(events: Iterable[TraceEvent]) -> list[TraceEvent]:
    """A few events that need the same entries, prices and assumptions as all of these."""
    kinds = {
        (
            _named(event),
            event.other_units and event.other_units.translate(_NO_DIGITS),
            event.direct_cost_usd is None,
            not event.stated_cost_usd,
            not (event.input_tokens or event.output_tokens),
            not event.cache_read_tokens,
            not event.cache_write_tokens,
            not event.cache_write_1h_tokens,
            event.timestamp is None,
        ): event
        for event in events
    }
    return list(kinds.values())


def _needed_prices(calls: Sequence[TraceEvent]) -> list[str]:
    kinds = {(call.other_units.translate(_NO_DIGITS), *map(bool, _cache(call))): call for call in calls}
    used = {unit.price for call in kinds.values() for unit, _ in billed_units(call)}
    return [field for field in ModelRate.__struct_fields__ if field in used or field in PRICE_FIELDS[:2]]


def _from_list(
    entry: Mapping[str, Any], held: ModelRate | None, listed: ModelRate, calls: Sequence[TraceEvent], needed: list[str]
) -> Any:
    """The keys to set. An entry without `listed` gains it only if that bears on a figure, and an empty one declines it."""
    if held is None:
        return msgspec.to_builtins(listed)
    bears_on_a_figure = (
        len(listed.listed) > 1 or any(call.stated_as_billed for call in calls) or set(needed) - set(entry)
    )
    if not held.listed and ("listed" in entry or not bears_on_a_figure):
        return {}
    copies = (replace(with_blanks_filled(held, period), listed=(period,)) for period in listed.listed)
    if is_list_price(held) if held.listed else any(map(is_list_price, copies)):
        ended = dict.fromkeys(entry.keys() & {"long_context", "per_request_usd"})
        return ended | msgspec.to_builtins(with_blanks_filled(listed, held))
    return {"listed": msgspec.to_builtins(listed.listed)}


def _as_typed(values: Mapping[str, object]) -> dict[str, object]:
    """Whole numbers without a decimal point, as a person would write them."""
    typed = dict(values)
    for key, value in values.items():
        if isinstance(value, Mapping):
            typed[key] = _as_typed(value)
        elif isinstance(value, float) and value.is_integer():
            typed[key] = int(value)
    return typed


def _required(kind: type[msgspec.Struct]) -> dict[str, None]:
    return {field.name: None for field in msgspec.structs.fields(kind) if field.required}
