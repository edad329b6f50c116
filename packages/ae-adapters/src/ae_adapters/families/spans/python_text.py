"""Lists and objects in the cells of a table, which pandas and others write as Python prints them."""

import ast
import warnings
from typing import Any

from ae_adapters.families.spans.attributes import parsed


def structure_in(cell: Any) -> Any:
    """The list or the object that a cell spells in JSON or in Python. Any other cell stays as it is."""
    if not isinstance(cell, str) or not cell.startswith(("{", "[")):
        return cell
    if (value := parsed(cell)) is not cell:
        return value
    try:
        with warnings.catch_warnings(action="ignore"):
            return _as_json(ast.literal_eval(cell))
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        return cell


def _as_json(value: Any) -> Any:
    """Python's literals include sets, bytes and keys that are no text."""
    if isinstance(value, dict):
        return {str(key): _as_json(held) for key, held in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(held) for held in value]
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return value if isinstance(value, int | float) else None
