"""From a metered call to the steps of a task."""

from collections.abc import Iterator

from msgspec.structs import replace

from ae_adapters.reading.meter.metered import Extras, Metered
from ae_adapters.reading.meter.terms import is_known
from ae_adapters.reading.notes import Fate, Kind
from ae_adapters.reading.tasks import Step
from ae_kernel import TraceEvent
from ae_kernel.evidence.units import UNKNOWN_USAGE, units_text
from ae_kernel.phrases import listed, printable

UNKNOWN_COUNT = Kind(
    code="unknown-count",
    fate=Fate.GAP,
    meaning="a model call has a count that is not known or cannot be read, and so is not priced",
    fix="Look up what your provider charges for it, and assume that for each such call with unknown_event_cost_usd.",
)


def metered_event(event: TraceEvent, usage: Metered) -> TraceEvent:
    """The model call with these counts, and under the name that its terms give it.

    A cost that a library worked out is dropped if it may ignore the tier, or cover further steps.
    """
    is_cost_its_own = event.stated_as_billed or (is_known(usage.tier) and not usage.steps)
    counted = replace(
        event,
        model=usage.billed_name(event.model),
        input_tokens=None if usage.input is None else usage.input - usage.cached,
        output_tokens=usage.output,
        cache_read_tokens=usage.read or 0,
        cache_write_tokens=(usage.write or 0) - usage.write_1h,
        cache_write_1h_tokens=usage.write_1h,
        partial_usage=event.partial_usage or bool(usage.surplus),
        stated_cost_usd=event.stated_cost_usd if is_cost_its_own else None,
    )
    return with_extras(counted, usage.extras)


def with_extras(event: TraceEvent, extras: Extras | None) -> TraceEvent:
    """The model call with its other units, and with the cost that its biller returned."""
    if extras is None:
        return event
    if extras.billed_usd:
        event = replace(event, stated_cost_usd=extras.billed_usd, stated_as_billed=True)
    return replace(event, other_units=units_text(extras.units))


def further_steps(call: Step, usage: Metered, model: str, where: str) -> Iterator[Step]:
    """What follows from a call beside itself. `model` is its name without any terms."""
    event = call.event
    for step in () if event.stated_as_billed else usage.steps:
        own_model = step.model or ("" if step.kind == "advisor_message" else model)
        plain = TraceEvent(
            event.task_id, f"{event.event_id}:{step.kind}:{step.number}", "model", event.timestamp, step.kind, own_model
        )
        tier = step.usage.tier or (usage.tier if own_model == model else None)
        response_id = call.response_id and f"{call.response_id}:{step.kind}:{step.number}"
        further = Step(metered_event(plain, replace(step.usage, tier=tier)), response_id, call.host, call.agent)
        yield further
        yield from unknown_counts(further, step.usage.extras, where)
    yield from unknown_counts(call, usage.extras, where)


def unknown_counts(call: Step, extras: Extras | None, where: str) -> Iterator[Step]:
    """The gap that stands for the counts that the meter does not know, unless the biller's cost covers them."""
    event = call.event
    if extras is None or not extras.unknown or event.stated_as_billed:
        return
    keys = sorted(map(printable, extras.unknown))
    gap = TraceEvent(
        event.task_id, f"{event.event_id}:unknown", "gap", event.timestamp, f"{UNKNOWN_USAGE}: {listed(keys)}", calls=0
    )
    response_id = call.response_id and f"{call.response_id}:unknown"
    yield Step(gap, response_id, agent=call.agent, gap=UNKNOWN_COUNT.at(where, detail=", ".join(keys)))
