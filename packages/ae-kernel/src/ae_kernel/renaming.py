"""Advice on a column or key whose name is near a field's. A near name may hold another figure, or another unit."""

import re

from ae_kernel.phrases import nearest

# The first ending that fits a field says what it holds.
_MEANINGS = {
    "per_million_usd": "US dollars for a million tokens",
    "hourly_cost_usd": "US dollars for an hour",
    "direct_cost_usd": "the whole cost of the event in US dollars, or a blank if any part of it is unknown",
    "_usd": "US dollars",
    "human_minutes": "the minutes that people spent on the task",
    "above_input_tokens": "a number of tokens",
    "input_tokens": "the input tokens without the cached ones",
    "output_tokens": "the output tokens, reasoning included",
    "cache_read_tokens": "the tokens read from the cache",
    "cache_write_tokens": "the tokens written to the cache for five minutes",
    "cache_write_1h_tokens": "the tokens written to the cache for an hour",
    "_rate": "a share from 0 to 1",
    "acceptable": "whether the task ended well",
    "task_id": "the ID of the task",
    "event_id": "an ID that no other event has",
    "event_type": "the kind of event, such as model or tool",
    "rubric_version": "the name of the rule that judges the task",
}
_EXACT_MEANINGS = {
    "cost_usd": "the whole cost of the attempt in US dollars, or a blank if any part of it is unknown",
    "calls": "the number of model and tool calls together",
}
_UNITS = (
    "s sec secs second seconds ms h hr hrs hour hours day days cent cents eur gbp jpy inr cad aud credits pct percent"
)
_SCALES = "k 1k 1000 thousand token"
_PARTS = "known partial priced input output prompt completion read write 1h 5m model llm tool judge grader reasoning"
_STATISTICS = "min max avg average mean median p50 p90 p95 p99 cumulative daily monthly"
_OPPOSITES = "not non unacceptable"
_CHANGES_THE_FIGURE = frozenset(f"{_UNITS} {_SCALES} {_PARTS} {_STATISTICS} {_OPPOSITES}".split())
_SYNONYMS = {"prompt": "input", "completion": "output", "maximum": "max", "minimum": "min"}


def meaning_of(field: str) -> str:
    """What a field holds, with its unit. It is empty for a field whose name says it all."""
    by_ending = (meaning for ending, meaning in _MEANINGS.items() if field.endswith(ending))
    return _EXACT_MEANINGS.get(field) or next(by_ending, "")


def is_other_figure(name: str, field: str) -> bool:
    """Whether the name says that it holds another unit than the field, a part of it, a statistic or its opposite."""
    extra = _words(name) - _words(field)
    if field.endswith("_tokens"):
        extra -= {"token", "input"} if field.startswith("cache_") else {"token"}
        if "total" in extra and not _words(name) & {"input", "output", "cache"}:
            return True
    if "minutes" in field:
        extra -= {"min"}
    if "hourly" in field:
        extra -= {"h", "hr", "hour"}
    if "million" in _words(name):
        extra -= {"token"}
    return not _CHANGES_THE_FIGURE.isdisjoint(extra)


def renaming(name: str, field: str) -> str:
    """How to get from a column or key to the field that it resembles, without changing what a figure means."""
    meaning = meaning_of(field)
    if is_other_figure(name, field):
        holds = f", which holds {meaning}" if meaning else ""
        return f"Its values cannot stand for {field}{holds}. Work out that figure, and give it as {field}."
    if meaning:
        return f"Rename it to {field} if it holds {meaning}."
    return f"Rename it to {field}{'' if _is_misspelling(name, field) else ' if it means the same'}."


def _is_misspelling(name: str, field: str) -> bool:
    return all(nearest(word, _words(field), cutoff=0.75) for word in _words(name))


def _words(name: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[a-z]{2})(?=[0-9])", " ", name[:200]).lower()
    spaced = spaced.replace("%", " percent ").replace("€", " eur ").replace("£", " gbp ")
    return {_SYNONYMS.get(word, word) for word in re.findall(r"[^\W_]+", spaced)}
