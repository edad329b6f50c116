"""Langfuse's usage is an open map, whose keys each integration chooses. Sort them into our buckets."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from itertools import combinations
from typing import Any

from ae_adapters.families.spans.tokens import Tokens
from ae_adapters.families.spans.values import count

_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_MEANINGS = (  # the first pattern that fits a key gives its meaning
    ("repeat", r"miss|no_?cache|uncached|non_cached|tokens_details_\d|cost|duration|latency"),
    ("unread", r"search|request|second|character|images|unit"),
    ("total", r"^total(_tokens?(_count)?)?$"),
    ("input", r"^(total_)?(input|prompt)(_tokens?(_count)?)?$"),
    ("output", r"^(total_)?(output|completion|candidates)(_tokens?(_count)?)?$"),
    ("write_1h", r"(cache|ephemeral).*1h"),
    ("write_5m", r"(cache|ephemeral).*5m"),
    ("write", r"cache.*(creat|writ)"),
    ("read", r"cache"),
    ("reasoning", r"reasoning|thought|thinking"),
    ("more input", r"input|prompt"),
    ("more output", r"output|completion"),
)


def usage_of(details: Mapping[str, Any], is_embedding: bool) -> tuple[Tokens | None, tuple[str, ...], str]:
    """The counts of one observation, the keys that fit no bucket, and the service tier that the keys name.

    Langfuse shows zeros for usage that it never got, so counts that are all 0 are unknown.
    """
    counts: Counter[str] = Counter()
    unread = []
    for key, value in details.items():
        number, meaning = count(value), _meaning(key)
        if number is None or meaning == "repeat":
            continue
        if meaning == "unread":
            unread += [key[:60]] if number else []
        elif meaning.startswith("more"):
            counts[meaning] += number
        else:
            counts[meaning] = max(counts[meaning], number)  # two spellings of one count
    tier = next((tier for tier in ("priority", "flex") if f"input_{tier}" in details), "")
    return _tokens(counts, is_embedding) if counts.total() else None, tuple(unread), tier


@lru_cache(maxsize=1024)
def _meaning(key: str) -> str:
    words = _WORD_START.sub("_", key[:200]).lower().replace(".", "_")
    return next((meaning for meaning, pattern in _MEANINGS if re.search(pattern, words)), "unread")


def _tokens(counts: Counter[str], is_embedding: bool) -> Tokens | None:
    by_lifetime = counts["write_5m"] + counts["write_1h"]
    write = counts["write"] + by_lifetime
    cached = counts["read"] + write
    parts = {name: counts[name] for name in ("more input", "reasoning", "more output")}
    parts |= {"cache": cached, "lifetimes": min(by_lifetime, counts["write"])}
    excess = counts["input"] + counts["output"] + sum(parts.values()) - parts["lifetimes"] - counts["total"]
    inside = _counted_twice(parts, excess if counts["total"] else 0)
    if counts["write"] == by_lifetime or "lifetimes" in inside:
        write -= parts["lifetimes"]
        cached -= parts["lifetimes"]

    def apart(*names: str) -> int:
        return sum(parts[name] for name in names if name not in inside)

    holds_cache = "cache" in inside and cached <= counts["input"]
    whole_input = counts["input"] + apart("more input") + (0 if holds_cache else cached)
    output = counts["output"] + apart("reasoning", "more output")
    lost = counts["total"] - whole_input - output
    if 0 < lost <= parts["lifetimes"]:  # the handler for LangChain takes a write off the input under both of its names
        whole_input += lost
    if is_embedding:
        return Tokens(whole_input or counts["total"], output, settled=True)
    if not whole_input and not output:
        return None
    return Tokens(
        input=whole_input or None,  # no call has an empty prompt
        output=output if output or "output" in counts else None,
        read=counts.get("read"),
        write=write or counts.get("write"),
        write_1h=counts["write_1h"],
        settled=True,
        partial=counts["total"] > whole_input + output,
    )


def _counted_twice(parts: Mapping[str, int], excess: int) -> tuple[str, ...]:
    """The keys should be disjoint. Where they add up to more than the total, these parts lie inside other counts."""
    if excess <= 0:
        return ()
    names = [name for name, size in parts.items() if size]
    choices = (choice for length in range(1, len(names) + 1) for choice in combinations(names, length))
    return min(choices, key=lambda choice: abs(excess - sum(parts[name] for name in choice)), default=())
