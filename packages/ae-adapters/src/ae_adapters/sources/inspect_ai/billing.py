"""What a call's price depends on, and Inspect's usage does not show: its tier, its cache's lifetime, its attempts."""

import re
from datetime import datetime, timedelta

from msgspec.structs import replace

from ae_adapters.families.attempts.decoding import time_of
from ae_adapters.reading.meter.accounting import CACHE_APART
from ae_adapters.reading.meter.metered import Metered
from ae_adapters.reading.meter.steps import metered_event, unknown_counts
from ae_adapters.reading.meter.terms import tier_of
from ae_adapters.reading.meter.usage import metered, of_response, response_in
from ae_adapters.reading.tasks import Step
from ae_adapters.sources.inspect_ai.log import Event, ModelArgs, Output, Spec
from ae_kernel import TraceEvent
from ae_kernel.evidence.validation import normal_id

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

    def events(self, usage: Metered, cost_usd: float | None, call: Event = _TOTAL) -> list[TraceEvent]:
        """The call as it is billed, with an event for each attempt. Without `call`, it stands for a total."""
        args = self._args(call.role)
        usage = replace(usage, tier=self._tier(args, call))
        if answered := of_response(response_in(call.call.response), self._model) if call.call else None:
            usage.tier = usage.tier if answered.tier is None else answered.tier
            usage.write_1h = min(answered.write_1h, usage.write or 0) or usage.write_1h
            usage.extras = usage.extras or (answered.extras and replace(answered.extras, steps=()))
        if usage.tier and usage.has_counts:  # Inspect works out its cost from one price a model, whatever the tier
            cost_usd = None
        lasts_an_hour = args.cache_ttl == "1h" or (args.cache_ttl != "5m" and self._moved_to_an_hour(usage, call))
        events = []
        for model, own, own_usd in _attempts(self._model, usage, cost_usd, call):
            own = replace(own, tier=usage.tier, write_1h=(own.write or 0) * lasts_an_hour or own.write_1h)
            step = Step(metered_event(TraceEvent("", "", "model", model=model, direct_cost_usd=own_usd), own))
            events += [step.event, *(gap.event for gap in unknown_counts(step, own.extras, ""))]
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

    def _tier(self, args: ModelArgs, call: Event) -> str | None:
        config = call.config or self._spec.model_generate_config
        if config and config.batch and self._model.startswith(_WITH_BATCHES):
            return "batch"
        return tier_of(args.service_tier or (config and config.extra_body and config.extra_body.service_tier))

    def _moved_to_an_hour(self, usage: Metered, call: Event) -> bool:
        """By default, Inspect writes for an hour once a sample's pause has outlasted the five-minute cache."""
        if not usage.cached or not _ANTHROPIC_ITSELF.fullmatch(self._model):
            return False
        if time := time_of(call.timestamp):
            self._has_paused |= time - (self._last_cached or time) > _LONGEST_PAUSE
            self._last_cached = max(time, self._last_cached or time)
        return self._has_paused and not _is_before_auto(self._spec)


def _is_before_auto(spec: Spec) -> bool:
    version = tuple(map(int, re.findall(r"\d{1,9}", spec.packages.get("inspect_ai", ""))[:3]))
    return bool(version) and version <= _LAST_KNOWN_WITHOUT_AUTO


def _attempts(
    model: str, usage: Metered, cost_usd: float | None, call: Event
) -> list[tuple[str, Metered, float | None]]:
    """After a fallback, the usage is that of the model that answered, though the event names the one that declined."""
    fallback = call.output.fallback if isinstance(call.output, Output) else None
    if fallback is None:
        return [(model, usage, cost_usd)]
    if cost_usd is not None:  # it covers every attempt, so these tokens would not add up to it
        return [(model, Metered(), cost_usd)]
    platform = model.rpartition("/")[0]
    iterations = (fallback.metadata and fallback.metadata.iterations) or []
    answer = {"type": "fallback_message", "model": fallback.fallback_model}
    steps = metered({"iterations": [*iterations, answer]}, model, CACHE_APART).steps
    declined = [step for step in steps if step.was_declined and step.usage.has_counts]
    return [
        (normal_id(f"{platform}/{fallback.fallback_model}"), usage, None),
        *((normal_id(f"{platform}/{step.model}") if step.model else model, step.usage, None) for step in declined),
    ]
