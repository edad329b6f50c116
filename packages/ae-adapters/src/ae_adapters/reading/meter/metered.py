"""What the meter gives for one call, and how several records of calls correct each other."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.reading.meter.terms import billed_name

STEP_KINDS = ("message", "fallback_message", "compaction", "advisor_message")
Buckets = tuple[int, int, int, int, int]
"""Fresh input, output, cache reads, and cache writes for five minutes and for an hour."""


class Extras(Struct, array_like=True):
    """What few calls have."""

    units: dict[str, int] = {}
    """By the names of the kernel's `UNITS`."""
    unknown: tuple[str, ...] = ()
    """The keys of counts above 0 that the meter does not know, or cannot read."""
    steps: "tuple[BilledStep, ...]" = ()
    region: str = ""
    billed_usd: float = 0.0
    """The cost that the biller returned."""


class Metered(Struct, gc=False, array_like=True):
    """The input holds the cache, and the output the reasoning. `None` is not reported, which is no proof of zero."""

    input: int | None = None
    output: int | None = None
    read: int | None = None
    write: int | None = None
    write_1h: int = 0
    """A part of `write`."""
    tier: str | None = None
    """It is empty for the standard one."""
    settled: bool = True
    """Whether `input` is known to hold the cache."""
    was_apart: bool = False
    """Whether the counts showed that their writer left the cache out, although it should not."""
    reasoning_added: bool = False
    surplus: int = 0
    """What the stated total has beyond all counts."""
    extras: Extras | None = None

    @property
    def cached(self) -> int:
        """Tokens read from the cache or written to it."""
        return (self.read or 0) + (self.write or 0)

    @property
    def has_counts(self) -> bool:
        """Whether any count is known. Without one, it can still have terms and unknown keys."""
        return self.input is not None or self.output is not None

    @property
    def steps(self) -> "tuple[BilledStep, ...]":
        """What is billed beside these counts."""
        return self.extras.steps if self.extras else ()

    def billed_name(self, model: str) -> str:
        """The name under which a rate card prices the call."""
        return billed_name(model, self.tier, self.extras.region if self.extras else "")

    def buckets(self) -> Buckets | None:
        """The counts with none inside another, if both input and output are known."""
        if self.input is None or self.output is None:
            return None
        read, write = self.read or 0, self.write or 0
        return self.input - read - write, self.output, read, write - self.write_1h, self.write_1h


class BilledStep(Struct, array_like=True):
    """Work within a call that its own counts leave out: a compaction, an advisor or an attempt that was declined."""

    kind: str
    number: int
    """Its place among the call's iterations."""
    model: str
    """It is empty if the step names none."""
    usage: Metered

    @property
    def was_declined(self) -> bool:
        """Whether another model answered in the end."""
        return self.kind in ("message", "fallback_message")


def combined(preferred: Metered | None, other: Metered | None) -> Metered | None:
    """Two records of one call, field by field."""
    if preferred is None or other is None:
        return preferred or other
    cache = other if other.cached > preferred.cached or (preferred.read, preferred.write) == (None, None) else preferred
    whole = preferred if preferred.input is not None else other
    if cache.cached and cache.input is not None:
        whole = cache
    return Metered(
        input=None if whole.input is None else max(whole.input, cache.cached),
        output=preferred.output if preferred.output is not None else other.output,
        read=cache.read,
        write=cache.write,
        write_1h=min(preferred.write_1h or other.write_1h, cache.write or 0),
        tier=other.tier if preferred.tier is None else preferred.tier,
        settled=whole.settled,
        was_apart=whole.was_apart,
        reasoning_added=preferred.reasoning_added,
        surplus=min(preferred.surplus, other.surplus) if preferred.has_counts else other.surplus,
        extras=_combined_extras(preferred.extras, other.extras),
    )


def _combined_extras(preferred: Extras | None, other: Extras | None) -> Extras | None:
    if preferred is None or other is None:
        return preferred or other
    return replace(
        preferred,
        units=other.units | preferred.units,
        unknown=tuple(dict.fromkeys(preferred.unknown + other.unknown)),
        steps=preferred.steps or other.steps,
        region=preferred.region or other.region,
        billed_usd=preferred.billed_usd or other.billed_usd,
    )


def leaves_cache_out(library: Sequence[Metered], known_apart: bool = False) -> bool:
    """Whether the input counts that one library wrote for one family of models lack the cache.

    A call with more input than cache fits either meaning, so one call that proves it decides for all.
    """
    return any(call.was_apart or (known_apart and call.cached and not call.settled) for call in library)


def settle(library: Sequence[Metered]) -> None:
    """Correct the counts of a library that leaves the cache out."""
    for call in library:
        if not call.settled and call.input is not None:
            call.input, call.settled = call.input + call.cached, True


def family_of(model: str) -> str:
    """Models whose provider reports usage in one way."""
    return next((family for family in ("claude", "gemini", "gpt") if family in model.lower()), model)
