"""Which attributes of a span matter. Spans repeat their keys, so this is worked out once for each list of keys."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import msgspec

from ae_adapters.families.spans.dialects import DIALECTS, SPAN_NAME

GROUP = "group"
"""The field of the attribute that `--task-unit attribute:KEY` names."""
TOKENS = frozenset(
    {"input", "uncached", "output", "read", "write", "write_1h", "reasoning", "reasoning_apart", "total"}
    | {"embedded", "raw_input", "raw_write", "bare_input"}
)
_SAMPLING = frozenset({"sampler", "sampled_one_in", "trace_state"})

_USAGE = re.compile(
    r"(?i)(?:ai|llm)\.usage\.(?!.*cost)|usage.*token|token_?count|(?:input|output|prompt|completion|cache)\w*[._]?tokens"
)
# Parts of a count that is read, limits, estimates and repeats.
_HARMLESS = re.compile(
    r"(?i)max|limit|budget|estimated|request\.|per_?sec|_5m_|text_?tokens|prediction|aggregated_usage|pydantic_ai\.|"
    r"details\.(?:input|output)_tokens|system_instruction|association|metadata"
)
_PYTHON_WORDS = re.compile(r"'|\b(?:None|True|False)\b")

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
    """Keys that speak of usage and that no dialect has."""
    counts: bool
    """Whether any field is a token count."""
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
    return Layout(
        marks=tuple(sorted(marks)),
        plain=(*plain, *((at, GROUP) for at, key in enumerate(keys) if key == group_key)),
        nested=tuple((at, tuple(paths)) for at, paths in nested.items()),
        unknown=tuple((at, key) for at, key in enumerate(keys) if _is_unknown_usage(key)),
        counts=any(row[1] in TOKENS for row in rows),
        evaluates="gen_ai.evaluation.name" in keys,
        samples=any(row[1] in _SAMPLING for row in rows),
    )


@lru_cache(maxsize=65536)
def _is_unknown_usage(key: str) -> bool:
    return len(key) < 200 and key not in _SPELLINGS and bool(_USAGE.search(key)) and not _HARMLESS.search(key)


def parsed(value: Any) -> Any:
    """The JSON that a value holds as text; any other value as it is."""
    if isinstance(value, str):
        try:
            return msgspec.json.decode(value)
        except (msgspec.MsgspecError, RecursionError, UnicodeError):
            return value
    return value


def document_in(value: Any) -> Any:
    """As `parsed`, for an attribute that holds an object. LiteLLM writes its usage as Python prints a dict."""
    if isinstance(value, str) and value.startswith("{'") and len(value) < 4000:
        value = _PYTHON_WORDS.sub(lambda word: "null" if word[0] != "'" else '"', value)
    return parsed(value)


def member(value: Any, path: tuple[str, ...]) -> Any:
    """What lies at this path of keys, or `None`."""
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def count(value: Any) -> int | None:
    """A token count, which some libraries write as a float or as text. Anything else is unknown."""
    if type(value) is not int:
        value = parsed(value)
        if type(value) is float and value.is_integer():
            value = int(value)
    return value if type(value) is int and 0 <= value <= 10**14 else None


def amount(value: Any) -> float:
    """A number above 0, which some libraries write as text. Anything else is 0."""
    value = parsed(value)
    return float(value) if type(value) in (int, float) and 0 < value <= 1e15 else 0.0
