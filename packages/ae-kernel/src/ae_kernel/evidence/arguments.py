"""An event's arguments, and the privacy rule that empties their values."""

from collections.abc import Mapping
from typing import Any

import msgspec

from ae_kernel.evidence.frozen import FrozenMap, freeze

_EMPTY: dict[type, object] = {str: "", int: 0, float: 0, bool: False, type(None): None, list: (), dict: FrozenMap()}
_pack = msgspec.msgpack.Encoder(enc_hook=dict).encode
_decode = msgspec.json.Decoder(dict[str, Any] | None).decode


class Arguments(FrozenMap[Any]):
    """Read-only arguments. Equal ones are shared between events, so their bytes are computed once."""

    packed: msgspec.Raw
    """Their part of the evidence digest."""
    shape: bytes
    """Equal for arguments with the same keys and types."""

    def __init__(self, kept: Mapping[str, Any], emptied: Mapping[str, Any]) -> None:
        super().__init__((key, freeze(value)) for key, value in kept.items())
        object.__setattr__(self, "packed", msgspec.Raw(_pack(self)))
        object.__setattr__(self, "shape", _pack(FrozenMap(emptied.items())))

    def __reduce__(self) -> str | tuple[Any, ...]:
        # The digest leaves out empty arguments only when they are this very object.
        return (
            "NO_ARGUMENTS" if self is NO_ARGUMENTS else (Arguments, (self._items, msgspec.msgpack.decode(self.shape)))
        )


NO_ARGUMENTS = Arguments({}, {})


class ArgumentFilter:
    """Applies the privacy rule to arguments given as JSON text."""

    def __init__(self, retain: bool) -> None:
        self._retain = retain
        self._shared: dict[bytes, Arguments] = {}
        self._by_shape: dict[tuple[object, ...], tuple[Arguments, Arguments]] = {(): (NO_ARGUMENTS, NO_ARGUMENTS)}

    def __call__(self, text: str | bytes) -> tuple[Arguments, Arguments]:
        """The arguments as a tool event keeps them, and as any other event does."""
        values = (text.strip() and _decode(text)) or {}
        shape = (*values, *map(type, values.values()))
        return self._by_shape.get(shape) or self._filtered(values, shape)

    def _filtered(self, values: dict[str, Any], shape: tuple[object, ...]) -> tuple[Arguments, Arguments]:
        """A result that keeps no value holds for all arguments of this shape."""
        emptied = {key: _EMPTY[type(value)] for key, value in values.items()}
        if self._retain:
            return (Arguments(values, emptied),) * 2
        versions = {
            key: freeze(value)
            for key, value in values.items()
            if (key == "version" or key.endswith("_version")) and not isinstance(value, list | dict)
        }
        on_tool = self._share(emptied, emptied)
        if versions:
            return on_tool, self._share(emptied | versions, emptied)
        return self._by_shape.setdefault(shape, (on_tool, on_tool))

    def _share(self, kept: dict[str, Any], emptied: dict[str, Any]) -> Arguments:
        key = _pack(kept)
        if key not in self._shared:
            self._shared[key] = Arguments(kept, emptied)
        return self._shared[key]
