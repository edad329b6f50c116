"""What may be wrong with the counts, although no spend is known to be missing."""

from collections import Counter
from collections.abc import Iterable

from ae_adapters.families.spans.dialects import EMBEDDING
from ae_adapters.families.spans.spans import Span
from ae_adapters.families.spans.tree import ROLL_UP
from ae_kernel.phrases import counted, listed

_LEAST_CACHED = 1024
"""Providers cache no shorter prompt."""

_WARNINGS = {
    "inferred": (
        "duplicate span",
        "Inferred and merged {}: two libraries recorded calls that agree in time and usage, with no ID to prove it.",
    ),
    "roll-up": (
        "agent span",
        "The usage of {} is counted as it stands, since no model span lies below: the number of calls is unknown.",
    ),
    "no cache": (
        "model call",
        "No cache count is reported for {}. All input is priced as uncached, so the cost may differ from the bill.",
    ),
    "reasoning": ("model call", "Reasoning tokens were left out of the output count of {}, and are added to it."),
    "surplus": ("model call", "The total of {} is above input plus output, so some tokens are not priced."),
    "borrowed": (
        "span",
        "LiteLLM wrote its calls onto {} of yours, where each replaces the one before, so spend may be missing. "
        "Set USE_OTEL_LITELLM_REQUEST_SPAN=true.",
    ),
    "resends": ("request", "The client resent {} without a span of its own. Such attempts are not counted as calls."),
    "orphans": ("trace", "A parent span is absent from {}, so the export may lack other spans and their spend."),
    "sampled": (
        "trace",
        "The spans of {} say that they were sampled. Totals leave out the traces that the sampler dropped, "
        "and rates hold for all runs only if it chose at random.",
    ),
    "no model": ("task", "No model call is recorded in {}. Check that the model client is instrumented."),
}


class Doubts:
    """Counts the calls that each warning is about."""

    def __init__(self, notes: Counter[str]) -> None:
        self._notes = notes
        self._without_cache: Counter[tuple[str, str]] = Counter()
        self._with_cache: set[tuple[str, str]] = set()

    def add(self, call: Span) -> None:
        """Take one merged call."""
        if call.resends:
            self._notes["resends"] += call.resends
        if (tokens := call.tokens) is None:
            return
        if tokens.read is not None or tokens.write is not None:
            self._with_cache.add((call.scope, call.name))
        elif (tokens.input or 0) >= _LEAST_CACHED and call.kind != EMBEDDING:
            self._without_cache[call.scope, call.name] += 1
        if tokens.partial or tokens.reasoning_added or call.kind == ROLL_UP:
            found = {"surplus": tokens.partial, "reasoning": tokens.reasoning_added, "roll-up": call.kind == ROLL_UP}
            self._notes.update(key for key in found if found[key])

    def warnings(self, unknown: Iterable[str]) -> list[str]:
        """In a fixed order. A kind of span that has a cache count elsewhere only leaves out its zeros."""
        notes = self._notes
        notes["no cache"] = sum(calls for key, calls in self._without_cache.items() if key not in self._with_cache)
        warnings = [text.format(counted(notes[key], noun)) for key, (noun, text) in _WARNINGS.items() if notes[key]]
        if names := sorted(unknown):
            warnings.append(f"Some usage is not read, and may change the cost: {listed(names, 10)}.")
        return warnings
