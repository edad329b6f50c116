"""Recognise a platform's file by the keys of its first record, or by its header."""

import re
import string
from collections.abc import Collection

from ae_adapters.io.files import opening_text
from ae_adapters.io.formats.cells import bare
from ae_adapters.io.formats.json_keys import key_paths

_OBJECT_START = re.compile(r"[\s\[]*\{")
_CELL_END = re.compile(r"[,;\t|]")
_PUNCTUATION = string.punctuation.replace('"', " ").encode()
_TITLE_LINES = 20
_LONGEST_HEADER = 1 << 14


def has_keys(head: bytes, holders: Collection[str], key_sets: Collection[Collection[str]]) -> bool:
    """Whether a record has all keys of one of the sets, whatever their case and punctuation.

    A record is the first JSON object, or one that is reached from it through keys among `holders`. A CSV header is one
    too. A key anywhere else proves nothing, since any file may mention it.
    """
    wanted = [frozenset(map(bare, keys)) for keys in key_sets]
    text = opening_text(head)
    if not _OBJECT_START.match(text):
        lines = text[:_LONGEST_HEADER].splitlines()[:_TITLE_LINES]
        headers = (set(map(bare, _CELL_END.split(line))) for line in lines if "{" not in line)
        return any(keys <= header for header in headers for keys in wanted)
    data = text.encode()
    letters = data.translate(None, _PUNCTUATION).lower()
    if not any(all(f'"{key}"'.encode() in letters for key in keys) for keys in wanted):
        return False  # so that the large first record of another source is not walked through
    seen: dict[tuple[str, ...], set[str]] = {}
    for path in key_paths(data, 3):
        if all(step in holders for step in path[:-1]):
            present = seen.setdefault(path[:-1], set())
            present.add(bare(path[-1]))
            if any(keys <= present for keys in wanted):
                return True
    return False
