"""Keep users' text as text in every output. No other layer escapes anything."""

import re
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from ae_kernel.phrases import printable

# Control codes, line separators, marks that reorder text, and what XML cannot hold.
_UNSEEN = "\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ufffe\uffff"
_CONTROL = f"[\x00-\x1f\ud800-\udfff{_UNSEEN}]"
_MARKUP = re.compile(
    r"[\\`*\[\]<|~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|\$(?!\d)|(?<=\S)(?<![-(])\$|^[#>+=]|^-(?![$\d])|(?<= )#"
)


def visible(text: str) -> str:
    """The text on one line, with each control code spelt out, as `\\x1b`."""
    return text if text.isprintable() else re.sub(_CONTROL, lambda match: ascii(match[0])[1:-1], text)


def markdown_text(text: str) -> str:
    """Text that Markdown shows as it is, in a paragraph, a list or a table."""
    escaped = _MARKUP.sub(r"\\\g<0>", visible(text).strip())
    return re.sub(r"^(\d+)([.)]) ", r"\1\\\2 ", escaped)


def cell_text(text: str) -> str:
    """Text that a spreadsheet takes for no formula, even one that splits the row at semicolons."""
    return re.sub(r'(?:^|(?<=;))(?=[\s"]*[=+\-@])', "'", visible(text))


def json_text(value: object) -> str:
    """Indented JSON in which nothing can steer a terminal."""
    try:
        data = msgspec.json.encode(value, enc_hook=dict)
    except UnicodeEncodeError:  # a file's name or a flag may hold bytes that are no text
        data = msgspec.json.encode(_spelt_out(msgspec.to_builtins(value, enc_hook=dict)))
    text = msgspec.json.format(data).decode() + "\n"
    if text.isascii() and "\x7f" not in text:
        return text
    return re.sub(f"[{_UNSEEN}]", lambda match: f"\\u{ord(match[0]):04x}", text)


def json_pieces(value: object, key: str, batches: Iterable[Sequence[object]]) -> Iterator[str]:
    """`json_text` of an object whose list under `key` is left empty, with the rows of these batches in that list.

    The text of a million rows is then never held at once.
    """
    opening, closing = f'\n  "{key}": [', "\n  ]"
    before, _, after = json_text(value).partition(f"{opening}]")
    yield before + opening
    separator = ""
    for batch in batches:
        rows = json_text({key: batch}).removeprefix("{" + opening).removesuffix(closing + "\n}\n")
        yield separator + rows
        separator = ","
    yield (closing if separator else "]") + after


def _spelt_out(value: object) -> object:
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, dict):
        return {_spelt_out(key): _spelt_out(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_spelt_out(item) for item in value]
    return value
