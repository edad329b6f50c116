"""How a span says that a sampler kept only some traces."""

import re
from collections.abc import Mapping
from typing import Any

from ae_adapters.families.spans.attributes import amount

# In the `ot` member of a trace state, `th` is the share that is rejected, and the older `p` is a power of one half.
# The console exporter prints that member as `{key=ot, value=...}`.
_REJECTS_SOME = re.compile(r"(?:(?:^|,)\s*ot=|key=ot, value=)(?:[^,;]*;)*(?:th:0*[1-9a-f]|p:[1-9])")


def is_sample(trace_state: Any) -> bool:
    """Whether a W3C trace state records a probability of sampling below 1."""
    return isinstance(trace_state, str) and bool(_REJECTS_SOME.search(trace_state))


def says_sampled(fields: Mapping[str, Any]) -> bool:
    """The same for the attributes that Jaeger's and Honeycomb's samplers write."""
    if fields.get("sampler") == "probabilistic" and 0 < amount(fields.get("sampled_share")) < 1:
        return True
    return amount(fields.get("sampled_one_in")) > 1 or is_sample(fields.get("trace_state"))
