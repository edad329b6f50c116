"""What the agent spent on one Inspect AI sample."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from math import fsum

from msgspec.structs import replace

from ae_adapters.families.attempts.parts import ASSUME_COST, Cause
from ae_adapters.reading.meter.accounting import CACHE_APART
from ae_adapters.reading.meter.metered import Metered
from ae_adapters.reading.meter.usage import metered
from ae_adapters.reading.values import amount, count
from ae_adapters.sources.inspect_ai.billing import Billing
from ae_adapters.sources.inspect_ai.log import Event, Output, Sample, Spec, Usage
from ae_kernel import TraceEvent
from ae_kernel.evidence.validation import normal_id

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


def spend_of(sample: Sample, spec: Spec, tally: Counter[str]) -> list[TraceEvent]:
    """The sample's events, still without IDs. `tally` counts the calls of `grader` and `tool`."""
    events: list[TraceEvent] = []
    own = defaultdict[str, list[tuple[Usage, Event]]](list)
    grading = defaultdict[str, list[Usage]](list)
    tools = 0
    for call, graded in _calls(sample.events or (sample.transcript and sample.transcript.events) or (), False):
        model, usage = normal_id(str(call.model or "")), _usage(call)
        if call.event == "tool":
            tools += not graded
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
    tally["tool"] += tools
    return events + [TraceEvent("", "", "tool", name="tools", direct_cost_usd=0.0, calls=tools)] * bool(tools)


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
