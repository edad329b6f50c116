"""What a call's price depends on, and Inspect's usage does not show: its tier, its cache's lifetime, its attempts."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from ae_adapters.families.attempts.decoding import time_of
from ae_adapters.sources.inspect_ai.log import Event, ModelArgs, Output, Spec
from ae_kernel import TraceEvent
from ae_kernel.costing.pricing import has_tokens
from ae_kernel.evidence.validation import normal_id

_STANDARD_TIERS = (None, "", "auto", "default", "standard", "standard_only")
_WITH_BATCHES = ("anthropic/", "google/", "grok/", "openai/", "together/")
_ANTHROPIC_ITSELF = re.compile(r"anthropic/[^/]+")
_LONGEST_PAUSE = timedelta(minutes=5)
_LAST_KNOWN_WITHOUT_AUTO = (0, 3, 251)
_TOTAL = Event()


class Billing:
    """The terms on which one sample used one model. It is given the calls in the order of the transcript."""

    def __init__(self, spec: Spec, model: str) -> None:
        self._spec, self._model = spec, model
        self._last_cached: datetime | None = None
        self._has_paused = False

    def events(self, plain: TraceEvent, call: Event = _TOTAL) -> list[TraceEvent]:
        """The call as it is billed, with an event for each attempt. Without `call`, it stands for a total."""
        args = self._args(call.role)
        suffix = self._tier_suffix(args, call)
        if suffix and has_tokens(plain):  # Inspect works out its cost from one price a model, whatever the tier
            plain = replace(plain, direct_cost_usd=None)
        lasts_an_hour = args.cache_ttl == "1h" or (args.cache_ttl != "5m" and self._moved_to_an_hour(plain, call))
        events = [replace(event, model=event.model + suffix) for event in _attempts(plain, call)]
        if lasts_an_hour:
            return [replace(e, cache_write_tokens=0, cache_write_1h_tokens=e.cache_write_tokens) for e in events]
        return events

    def _args(self, role: object) -> ModelArgs:
        """`-M` holds for the eval's own model, and a role has arguments of its own."""
        spec, roles = self._spec, self._spec.model_roles or {}
        if role is None and normal_id(spec.model) == self._model:
            return spec.model_args or ModelArgs()
        for name, configs in roles.items():
            for config in configs if isinstance(configs, list) else [configs]:
                if role in (name, None) and normal_id(config.model) == self._model:
                    return config.args or ModelArgs()
        return self._args(None) if role is not None else ModelArgs()

    def _tier_suffix(self, args: ModelArgs, call: Event) -> str:
        config = call.config or self._spec.model_generate_config
        if config and config.batch and self._model.startswith(_WITH_BATCHES):
            return ":batch"
        tier = args.service_tier or (config and config.extra_body and config.extra_body.service_tier) or None
        return "" if tier in _STANDARD_TIERS else normal_id(f":{tier}")

    def _moved_to_an_hour(self, plain: TraceEvent, call: Event) -> bool:
        """By default, Inspect writes for an hour once a sample's pause has outlasted the five-minute cache."""
        if not (plain.cache_read_tokens or plain.cache_write_tokens) or not _ANTHROPIC_ITSELF.fullmatch(self._model):
            return False
        if time := time_of(call.timestamp):
            self._has_paused |= time - (self._last_cached or time) > _LONGEST_PAUSE
            self._last_cached = max(time, self._last_cached or time)
        return self._has_paused and not _is_before_auto(self._spec)


def model_event(model: str, buckets: Sequence[int], cost_usd: float | None = None) -> TraceEvent:
    """A call without IDs, from its input, output, cache reads and cache writes."""
    fresh, output, read, write = buckets
    return TraceEvent(
        "", "", "model", model=model, input_tokens=fresh, output_tokens=output, direct_cost_usd=cost_usd,
        cache_read_tokens=read, cache_write_tokens=write,
    )  # fmt: skip


def _is_before_auto(spec: Spec) -> bool:
    version = tuple(map(int, re.findall(r"\d{1,9}", spec.packages.get("inspect_ai", ""))[:3]))
    return bool(version) and version <= _LAST_KNOWN_WITHOUT_AUTO


def _attempts(plain: TraceEvent, call: Event) -> list[TraceEvent]:
    """After a fallback, the usage is that of the model that answered, though the event names the one that declined."""
    fallback = call.output.fallback if isinstance(call.output, Output) else None
    if fallback is None:
        return [plain]
    if plain.direct_cost_usd is not None:  # it covers every attempt, so these tokens would not add up to it
        return [TraceEvent("", "", "model", model=plain.model, direct_cost_usd=plain.direct_cost_usd)]
    platform = plain.model.rpartition("/")[0]
    steps = (fallback.metadata and fallback.metadata.iterations) or []
    declined = [step for step in steps if step.type == "message" and step.model != fallback.fallback_model]
    events = [replace(plain, model=normal_id(f"{platform}/{fallback.fallback_model}"))]
    for step in declined:
        counts = (step.input_tokens, step.output_tokens, step.cache_read_input_tokens, step.cache_creation_input_tokens)
        if any(counts):
            model = normal_id(f"{platform}/{step.model}") if step.model else plain.model
            events.append(model_event(model, [count or 0 for count in counts]))
    return events
