"""Which attributes of a span matter. Spans repeat their keys, so this is worked out once for each list of keys."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import msgspec

from ae_adapters.families.spans.dialects import BARE_COUNTS, DIALECTS, SPAN_NAME, USAGE_PREFIXES
from ae_adapters.reading.values import amount, parsed

GROUP = "group"
"""The field of the attribute that `--task-unit attribute:KEY` names."""
_USAGE_OBJECTS = frozenset({"usage", "raw_usage", "langfuse_usage", "response", "vercel_cache", "billing"})
_SAMPLING = frozenset({"sampler", "sampled_one_in", "trace_state"})

_USAGE = re.compile(r"(?i)usage.*token|token_?count|(?:input|output|prompt|completion|cache)\w*[._]?tokens")
# Parts of a count that is read, limits, estimates and repeats.
_HARMLESS = re.compile(
    r"(?i)max|limit|budget|estimated|request\.|per_?sec|_5m_|text_?tokens|prediction|pydantic_ai\.|"
    r"system_instruction|association|metadata"
)
_PYTHON_WORDS = re.compile(r"'|\b(?:None|True|False)\b")
# In the `ot` member of a trace state, `th` is the share that is rejected, and the older `p` is a power of one half.
# The console exporter prints that member as `{key=ot, value=...}`.
_REJECTS_SOME = re.compile(r"(?:(?:^|,)\s*ot=|key=ot, value=)(?:[^,;]*;)*(?:th:0*[1-9a-f]|p:[1-9])")

Marks = Mapping[str, tuple[int, str, str]]
"""From an attribute's value to the mark's rank, the kind and the dialect."""


def _spellings() -> dict[str, list[tuple[int, str, tuple[str, ...]]]]:
    rows = [(field, text) for dialect in DIALECTS for field, texts in dialect.fields for text in texts.split()]
    table: dict[str, list[tuple[int, str, tuple[str, ...]]]] = {}
    for rank, (field, text) in enumerate(rows):
        key, _, path = text.replace("~", "gen_ai.usage.").partition("/")
        table.setdefault(key, []).append((rank, field, tuple(path.split(".")) if path else ()))
    return table


def _marks() -> dict[str, Marks]:
    table: dict[str, dict[str, tuple[int, str, str]]] = {}
    rows = [(dialect.name, *mark) for dialect in DIALECTS for mark in dialect.marks]
    for rank, (dialect, kind, key, values) in enumerate(rows):
        for value in values.split():
            for form in (value, value.lower(), f'"{value}"'):  # MLflow writes every value as JSON
                table.setdefault(key, {}).setdefault(form, (rank, kind, dialect))
    return dict(table)


_SPELLINGS, _MARKS = _spellings(), _marks()
_BEST_RANKS = {key: min(marks.values())[0] for key, marks in _MARKS.items()}
NAME_MARKS = _MARKS[SPAN_NAME]


class Layout(msgspec.Struct, frozen=True):
    """Positions among a span's attributes, the preferred spelling first."""

    marks: tuple[tuple[int, int, Marks], ...]
    """Each position comes after the best rank that a mark there can have, and they are in the order of that rank."""
    plain: tuple[tuple[int, str], ...]
    nested: tuple[tuple[int, tuple[tuple[str, tuple[str, ...]], ...]], ...]
    """Attributes that hold JSON, each with its fields and their paths."""
    unknown: tuple[tuple[int, str], ...]
    """Keys of no dialect that speak of usage."""
    counts: tuple[tuple[int, str], ...]
    """The keys that the meter reads, the preferred first."""
    has_usage: bool
    """Whether any count or field may hold usage."""
    evaluates: bool
    """Whether the span holds the result of an evaluation."""
    samples: bool
    """Whether any field speaks of sampling."""


@lru_cache(maxsize=4096)
def layout_of(keys: tuple[str, ...], skipped: frozenset[str], group_key: str | None) -> Layout:
    """Where the fields are, apart from the `skipped` ones."""
    rows = sorted((*row, at) for at, key in enumerate(keys) for row in _SPELLINGS.get(key, ()) if row[1] not in skipped)
    nested: dict[int, list[tuple[str, tuple[str, ...]]]] = {}
    for _, field, path, at in rows:
        if path:
            nested.setdefault(at, []).append((field, path))
    plain = [(at, field) for _, field, path, at in rows if not path]
    marks = [(_BEST_RANKS[key], at, _MARKS[key]) for at, key in enumerate(keys) if key in _MARKS]
    counts = sorted((rank, at, key) for at, key in enumerate(keys) if (rank := _rank_as_count(key)))
    return Layout(
        marks=tuple(sorted(marks)),
        plain=(*plain, *((at, GROUP) for at, key in enumerate(keys) if key == group_key)),
        nested=tuple((at, tuple(paths)) for at, paths in nested.items()),
        unknown=tuple((at, key) for at, key in enumerate(keys) if _is_unknown_usage(key)),
        counts=tuple((at, key.removeprefix("gen_ai.response.")) for _, at, key in counts),
        has_usage=bool(counts) or any(row[1] in _USAGE_OBJECTS for row in rows),
        evaluates="gen_ai.evaluation.name" in keys,
        samples=any(row[1] in _SAMPLING for row in rows),
    )


@lru_cache(maxsize=65536)
def _rank_as_count(key: str) -> int:
    """From 1, or 0 for a key that is not the meter's."""
    if key in BARE_COUNTS:
        return len(USAGE_PREFIXES) + 1
    ranks = (rank for rank, prefix in enumerate(USAGE_PREFIXES, 1) if key.startswith(prefix))
    return 0 if key in _SPELLINGS else next(ranks, 0)


@lru_cache(maxsize=65536)
def _is_unknown_usage(key: str) -> bool:
    is_read = key in _SPELLINGS or _rank_as_count(key)
    return len(key) < 200 and not is_read and bool(_USAGE.search(key)) and not _HARMLESS.search(key)


def document_in(value: Any) -> Any:
    """As `parsed`, for an attribute that holds an object. LiteLLM writes its usage as Python prints a dict."""
    if isinstance(value, str) and value.startswith("{'") and len(value) < 4000:
        value = _PYTHON_WORDS.sub(lambda word: "null" if word[0] != "'" else '"', value)
    return parsed(value)


def is_sample(trace_state: Any) -> bool:
    """Whether a W3C trace state records a probability of sampling below 1."""
    return isinstance(trace_state, str) and bool(_REJECTS_SOME.search(trace_state))


def says_sampled(fields: Mapping[str, Any]) -> bool:
    """The same for the attributes that Jaeger's and Honeycomb's samplers write."""
    if fields.get("sampler") in ("lowerbound", "ratelimiting"):  # they keep so many traces a second
        return True
    if fields.get("sampler") == "probabilistic" and 0 < amount(fields.get("sampled_share")) < 1:
        return True
    return amount(fields.get("sampled_one_in")) > 1 or is_sample(fields.get("trace_state"))
