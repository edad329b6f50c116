"""What the agent spent on one Inspect AI sample, with the tiers, cache lifetimes and attempts that its usage omits."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from math import fsum

from msgspec.structs import replace

from ae_adapters.families.attempts.parts import ASSUME_COST, Cause
from ae_adapters.families.sessions.threads import time_of
from ae_adapters.reading.meter.accounting import CACHE_APART
from ae_adapters.reading.meter.metered import Metered
from ae_adapters.reading.meter.steps import metered_event, unknown_counts
from ae_adapters.reading.meter.terms import tier_of
from ae_adapters.reading.meter.usage import metered, of_response, response_in
from ae_adapters.reading.tasks import Step
from ae_adapters.reading.values import amount, count
from ae_adapters.sources.inspect_ai.log import Event, ModelArgs, Output, Sample, Spec, Usage
from ae_kernel import TraceEvent
from ae_kernel.evidence.validation import normal_id

_WITH_BATCHES = ("anthropic/", "google/", "grok/", "openai/", "together/")
_ANTHROPIC_ITSELF = re.compile(r"anthropic/[^/]+")
_LONGEST_PAUSE = timedelta(minutes=5)
_LAST_KNOWN_WITHOUT_AUTO = (0, 3, 251)
_TOTAL = Event()
REPLAYED = Cause(
    "a response was replayed from Inspect's cache",
    "A replay is neither free nor a new trial. Run the eval again without --cache and without cache=True in generate().",
)
NO_USAGE = Cause("the log records no usage", f"Call the model through Inspect's model API or bridge, {ASSUME_COST}")
RETRIED = Cause(
    "the log drops the spend of a try that errored and was retried",
    f"Run the eval again without --retry-on-error, {ASSUME_COST}",
)
CAUSES = (REPLAYED, NO_USAGE, RETRIED)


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


def spend_of(sample: Sample, spec: Spec, tally: Counter[str]) -> tuple[list[TraceEvent], Counter[str]]:
    """The sample's events, still without IDs, and its calls of each tool. `tally` counts those of `grader` and `tool`."""
    events: list[TraceEvent] = []
    own = defaultdict[str, list[tuple[Usage, Event]]](list)
    grading = defaultdict[str, list[Usage]](list)
    tools = Counter[str]()
    for call, graded in _calls(sample.events or (sample.transcript and sample.transcript.events) or (), False):
        model, usage = normal_id(str(call.model or "")), _usage(call)
        if call.event == "tool":
            tools.update([] if graded else [normal_id(str(call.function or "")) or "tool"])
        elif graded:
            tally["grader"] += 1
            grading[model] += [usage] if usage and call.cache != "read" else []
        elif call.cache == "read":
            events.append(REPLAYED.event("", "", 1))
        elif usage:
            own[model].append((usage, call))
        elif call.error or call.pending or (isinstance(call.output, Output) and call.output.error):
            events.append(TraceEvent("", "", "model", model=model, direct_cost_usd=0.0, status="error"))
        else:
            events.append(NO_USAGE.event("", "", 1))
    totals = {normal_id(model): usage for model, usage in sample.model_usage.items()}
    for model in sorted(own.keys() | totals.keys()):
        events += _model_events(model, own[model], grading[model], totals.get(model), Billing(spec, model))
    if any(retry.events is None or any(_calls(retry.events, False)) for retry in sample.error_retries or ()):
        events.append(RETRIED.event("", "", 0))
    if not events:
        idle = TraceEvent("", "", "model", direct_cost_usd=0.0, status="error", calls=0)
        events.append(idle if sample.error else NO_USAGE.event("", ""))
    tally["tool"] += tools.total()
    if tools:
        events.append(TraceEvent("", "", "tool", name="tools", direct_cost_usd=0.0, calls=tools.total()))
    return events, tools


def _calls(events: Sequence[Event], graded: bool) -> Iterator[tuple[Event, bool]]:
    """Each model and tool call, and whether a scorer made it. Older logs have steps and nesting in place of spans."""
    scoring: set[object] = set()
    in_step = False
    for event in events:
        # A scorer that was added later names a parent that the log does not have.
        is_scorer = event.type == "scorer" or (event.type or event.name) == "scorers"
        if event.event == "span_begin" and (is_scorer or event.parent_id in scoring):
            scoring.add(str(event.id))
        elif event.event == "step" and event.type == "scorer":
            in_step = event.action == "begin"
        by_scorer = graded or in_step or event.span_id in scoring
        if event.event in ("model", "tool"):
            yield event, by_scorer
        yield from _calls(event.events or (), by_scorer)


def _usage(call: Event) -> Usage | None:
    usage = call.output.usage if isinstance(call.output, Output) else None
    return usage if usage and (_metered(usage, "").has_counts or _cost_usd(usage)) else None


def _model_events(
    model: str, calls: list[tuple[Usage, Event]], grading: list[Usage], total: Usage | None, billing: Billing
) -> list[TraceEvent]:
    """One event a call, and one for what the sample's total holds beyond the calls in its transcript."""
    events: list[TraceEvent] = []
    for usage, call in calls:
        events += billing.events(_metered(usage, model), _cost_usd(usage), call)
    if total is None:
        return events
    seen = [usage for usage, _ in calls] + grading
    whole, whole_usd = _metered(total, model), _cost_usd(total)
    rest = _less(whole, [_metered(usage, model) for usage in seen])
    costs = [cost for cost in map(_cost_usd, seen) if cost is not None]
    unlisted = bool(rest.input or rest.output) or (not seen and bool(whole_usd))
    if whole_usd is not None and len(costs) < len(seen) and not grading:  # only the total states a cost
        first, *gaps = billing.events(whole, whole_usd)
        return [replace(first, unknown_calls=True) if unlisted else replace(first, calls=len(calls)), *gaps]
    if unlisted:
        rest_usd = max(whole_usd - fsum(costs), 0.0) if whole_usd is not None and len(costs) == len(seen) else None
        first, *gaps = billing.events(rest if seen else whole, rest_usd)
        events += [replace(first, unknown_calls=True), *gaps]
    return events


def _less(whole: Metered, parts: list[Metered]) -> Metered:
    columns = zip(*(usage.buckets() or (0,) * 5 for usage in (whole, *parts)), strict=True)
    fresh, output, read, write, _ = (max(count - sum(others), 0) for count, *others in columns)
    return Metered(fresh + read + write, output, read, write)


def _metered(usage: Usage, model: str) -> Metered:
    """Some versions and providers count the cache inside the input. The total tells, unless it is Claude's old one."""
    counts = {"input_tokens": 0, "output_tokens": 0} | usage
    counted = metered(counts, model, CACHE_APART)
    if "claude" in model and counted.input == count(counts["input_tokens"]):
        return metered(counts | {"total_tokens": None}, model, CACHE_APART)
    return counted


def _cost_usd(usage: Usage) -> float | None:
    return 0.0 if usage.get("total_cost") == 0 else amount(usage.get("total_cost")) or None
