"""Keep users' text as text in every output. Cells of CSV are escaped by `ae_adapters`, which reads them back."""

import re
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from ae_adapters.io.formats.control_codes import UNSEEN
from ae_adapters.io.formats.control_codes import visible as visible
from ae_kernel.phrases import printable

_MARKUP = re.compile(
    r"[\\`*\[\]<|~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|\$(?!\d)|(?<=\S)(?<![-(])\$|^[#>+=]|^-(?![$\d])|(?<= )#"
)


def markdown_text(text: str) -> str:
    """Text that Markdown shows as it is, in a paragraph, a list or a table."""
    escaped = _MARKUP.sub(r"\\\g<0>", visible(text).strip())
    return re.sub(r"^(\d+)([.)]) ", r"\1\\\2 ", escaped)


def json_text(value: object) -> str:
    """Indented JSON in which nothing can steer a terminal."""
    try:
        data = msgspec.json.encode(value, enc_hook=dict)
    except UnicodeEncodeError:  # a file's name or a flag may hold bytes that are no text
        data = msgspec.json.encode(_spelt_out(msgspec.to_builtins(value, enc_hook=dict)))
    text = msgspec.json.format(data).decode() + "\n"
    if text.isascii() and "\x7f" not in text:
        return text
    return re.sub(f"[{UNSEEN}]", lambda match: f"\\u{ord(match[0]):04x}", text)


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
