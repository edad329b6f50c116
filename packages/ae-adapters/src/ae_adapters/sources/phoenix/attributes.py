"""Give a span back the flat attributes that it was sent with. Phoenix nests some, and CSV holds those as Python text."""

from collections.abc import Iterator
from typing import Any

from ae_adapters.reading.values import structure_in
from ae_adapters.sources.phoenix.rows import ATTRIBUTE, Row

_CONTENT = (
    "llm.input_messages",
    "llm.output_messages",
    "llm.tools",
    "tool.parameters",
    "retrieval.documents",
    "reranker.input_documents",
    "reranker.output_documents",
    "embedding.embeddings",
)
_TEXTS = ("input.value", "output.value", "llm.invocation_parameters", "embedding.invocation_parameters")
_DEEPEST = 16


def attributes_of(row: Row, with_content: bool) -> dict[str, Any]:
    """By dotted key. Messages and documents are most of a span, and are not needed to count it."""
    held = plain_mapping(row.get("attributes"))
    held |= {key.removeprefix(ATTRIBUTE): cell for key, cell in row.items() if key.startswith(ATTRIBUTE)}
    attributes: dict[str, Any] = {}
    for key, value in held.items():
        if key in _TEXTS:
            attributes[key] = value
        elif with_content or not key.startswith(_CONTENT):
            is_cell = ATTRIBUTE + key in row
            attributes.update(_flattened(key, structure_in(value) if is_cell else value, _DEEPEST))
    if "span_kind" in row:
        attributes.setdefault("openinference.span.kind", row["span_kind"])
    return attributes


def plain_mapping(attributes: Any) -> dict[str, Any]:
    """Attributes as an object, or as OTLP's list of keys and typed values."""
    if not isinstance(attributes, list):
        return dict(attributes) if isinstance(attributes, dict) else {}
    return {str(item.get("key")): _untyped(item.get("value")) for item in attributes if isinstance(item, dict)}


def _untyped(value: Any) -> Any:
    if not isinstance(value, dict):
        return None
    if isinstance(array := value.get("array_value"), dict) and isinstance(array.get("values"), list):
        return [_untyped(item) for item in array["values"]]
    return next((held for held in value.values() if held is not None), None)


def _flattened(key: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    if depth and isinstance(value, dict):
        for name, held in value.items():
            yield from _flattened(f"{key}.{name}", held, depth - 1)
    elif depth and isinstance(value, list) and any(isinstance(held, dict) for held in value):
        for number, held in enumerate(value):
            yield from _flattened(f"{key}.{number}", held, depth - 1)
    elif value is not None:
        yield key, value
