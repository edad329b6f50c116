"""The groups that a cell or a value names. A group that is missed would lose its veto, so nothing is guessed."""

import re
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from ae_adapters.io.formats.cells import CellError, number_text
from ae_kernel import EvidenceError
from ae_kernel.evidence.validation import normal_id

_QUOTES = "\"'\u201c\u2018"
_SEPARATOR = re.compile(r"[;|\r\n]")
_WRAPPED = re.compile(r"(?is)(?:array|list|c|set|frozenset)\((.*?)(?:,\s*dtype=[^,]*)?\)|array(\[.*\])")
_ITEM = re.compile(
    r"""(?:np\.str_\()?(?:"(?P<double>(?:[^"\\]|\\.)*+)"|'(?P<single>(?:[^'\\]|\\.)*+)'"""
    r"""|[\u201c\u2018](?P<curly>[^\u201d\u2019]*+)[\u201d\u2019])\)?(?:\s*[,;|]\s*|\s+|\Z)"""
    r"""|(?P<bare>(?!["'\u201c\u2018])[^,;|"\[\]{}]*+)(?:[,;|]\s*|\Z)"""
)
_INTERVAL = re.compile(r"[\[(][^,]+,[^,]+[\])]")
_NOTHING = frozenset({"NULL", "null", "None", "nan", "NaN", "<NA>"})
_FIX = 'Write the names apart by semicolons, as in billing;vip, or as a JSON list, as in ["billing", "vip"].'


def split_groups(value: object) -> tuple[str, ...]:
    """The names in a list, or in a text: apart by `;` or `|`, or as JSON, Python, NumPy, R or SQL print a list.

    Raises `CellError` for an object, or for a list that is broken or has two readings.
    """
    return tuple(sorted(set(_names(value)) - {""}))


def groups_at(value: object, where: str) -> tuple[str, ...]:
    """As `split_groups`, but raises `EvidenceError` with the value's place."""
    try:
        return split_groups(value)
    except CellError as error:
        raise EvidenceError(code="bad-value", where=where, problem=error.problem, fix=error.fix) from None


def groups_cell(value: object) -> str:
    """A list of groups as the text that names them. Raises `CellError`."""
    return ";".join(split_groups(value))


def _names(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        raise CellError(value, "is an object, and no list of groups", _FIX)
    if isinstance(value, list | tuple):
        for item in value:
            yield from _names(item)
    elif isinstance(value, float):
        yield from [number_text(value)] if value == value else []
    elif value is not None:
        yield from _names_in(normal_id(str(value)))


def _names_in(text: str) -> Iterator[str]:
    items = _items(text)
    if items is not None:
        yield from _names(items)
    elif _SEPARATOR.search(text):
        yield from _names(_SEPARATOR.split(text))
    elif _is_broken_list(text):
        raise CellError(text, "looks like a list of groups, but cannot be read as one", _FIX)
    else:
        yield text


def _items(text: str) -> list[str] | None:
    """The members of a list, or `None` if the text is none."""
    body = _body(text)
    if body is None:
        return None
    items, position = [], 0
    while position < len(body):
        item = _ITEM.match(body, position)
        if item is None:
            return None
        position = item.end()
        if item["bare"] is None:
            items.append(_unescaped(item["double"] or item["single"] or item["curly"] or ""))
        elif item["bare"].strip() not in _NOTHING:
            items.append(item["bare"].strip())
    if items == [body] and len(body.split()) > 1:
        raise CellError(text, "is ambiguous: it may be one group, or one for each word", _FIX)
    return None if any(item.startswith("...") for item in items) else items  # NumPy shortens a long list so


def _body(text: str) -> str | None:
    """What stands between the brackets of a list."""
    if wrapped := _WRAPPED.fullmatch(text):
        inner = (wrapped[1] or wrapped[2] or "").strip()
        return inner[1:-1].strip() if inner.startswith(("[", "{")) else inner
    brackets, inner = text[:1] + text[-1:], text[1:-1].strip()
    is_tuple = brackets == "()" and (not inner or "," in inner or inner[0] in _QUOTES)
    if brackets in ("[]", "{}") or is_tuple:
        return inner
    return text if text.startswith(tuple(_QUOTES)) else None


def _is_broken_list(text: str) -> bool:
    """A name such as `[beta] users` or `(0, 10]` is none."""
    if text[:1] + text[-1:] in ("[]", "{}") or re.match(rf"[\[{{(]\s*[{_QUOTES}]", text):
        return True
    is_open = text.count("[") + text.count("{") != text.count("]") + text.count("}")
    return is_open and not _INTERVAL.fullmatch(text)


def _unescaped(text: str) -> str:
    with suppress(msgspec.DecodeError, UnicodeError):
        return msgspec.json.decode(f'"{text}"', type=str)
    return re.sub(r"\\(.)", r"\1", text)
