"""The rate card, baseline and policy that `init` drafts, with `null` wherever the user must decide."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from ae_adapters.io.folders import exists
from ae_adapters.io.formats.json_text import read_json
from ae_adapters.io.options import ReadOptions
from ae_kernel import Baseline, EvidenceError, ModelRate, Policy, TraceEvent
from ae_kernel.costing.pricing import has_tokens
from ae_kernel.evidence.records import OUTCOME_NUMBERS, PRICE_FIELDS, TOKEN_FIELDS
from ae_kernel.evidence.validation import conform_rates
from ae_kernel.phrases import quoted

ListRate = Callable[[str, datetime | None], ModelRate | None]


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


def draft_rates(draft: Draft, events: Sequence[TraceEvent], list_rate: ListRate) -> dict[str, bool]:
    """Add what the events need and the card lacks. Returns the list-priced models, and whether that price moved."""
    card, listed = conform_rates(draft.content, draft.path.name), {}
    calls: dict[str, list[TraceEvent]] = defaultdict(list)
    for event in events:
        if event.direct_cost_usd is not None:
            continue
        if event.event_type == "model" and event.model and event.model not in card and has_tokens(event):
            calls[event.model].append(event)
        elif event.event_type == "tool" and f"tool:{event.name}" not in card and "tool:*" not in card:
            draft.content["tool:*"] = {"per_call_usd": None}
    for model in sorted(calls):
        times = sorted(filter(None, (event.timestamp for event in calls[model])))
        rate = list_rate(model, times[-1] if times else None)
        used = [
            p
            for p, field in zip(PRICE_FIELDS, TOKEN_FIELDS, strict=True)
            if any(getattr(e, field) for e in calls[model])
        ]
        draft.content[model] = dict.fromkeys((*PRICE_FIELDS[:2], *used)) | (msgspec.to_builtins(rate) or {})
        if rate is not None:
            listed[model] = bool(times) and list_rate(model, times[0]) != rate
    return listed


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
