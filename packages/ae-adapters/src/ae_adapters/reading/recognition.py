"""Tell which source wrote a file, by the keys of its first records. The catalog holds each source's keys."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice

import msgspec

from ae_adapters.catalog import TRACE_SOURCES, Entry
from ae_adapters.io.files import opening_text
from ae_adapters.io.formats.cells import bare
from ae_adapters.io.formats.json_keys import key_paths

_TRACE_SOURCES = TRACE_SOURCES.values()
_HOLDERS = frozenset(holder for source in _TRACE_SOURCES for holder in source.holders)
_BUNDLE_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"(?:schema_version|events|outcomes|rates|baseline|policy|arm)"')
_FOREIGN_SCHEMA = re.compile(rb'"schema_version"\s*:\s*(?:"ATIF-|\d+\s*,\s*"(?:id|task|job_name)")')
_OWN_HEADER = re.compile(rb'(?i)(?:\xef\xbb\xbf)?(?:[^\n{]*[,;\t|])?[ "]*task[ _-]?id[ "]*[,;\t|\r\n]')
_RECORD_START = re.compile(r"(?m)^[\ufeff\[ \t]{0,1}\s*+\{|\A[\s\[]*+\{")
_TYPE = re.compile(r'"type"\s*:\s*"([\w.-]{1,40})"')
_CELL_END = re.compile(r"[,;\t|]")
_FIRST_RECORDS = 30
_TITLE_LINES = 20
_LONGEST_HEADER = 1 << 14
_DEPTH = 3

_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_bare = lru_cache(maxsize=4096)(bare)

Keys = tuple[tuple[str, ...], set[str]]
"""The keys that lead to an object, and its own keys without case or punctuation. Its type is among them as `type=user`."""


def kind_of_head(head: bytes) -> str | None:
    """The source of a file that starts so. The bytes may end anywhere, and may be in any encoding."""
    if is_own_format(head):
        return None
    for path, keys in _objects(head):
        for source in _TRACE_SOURCES:
            if set(path).issubset(source.holders) and any(wanted <= keys for wanted in _key_sets(source.kind)):
                return source.kind
    starts = (head, opening_text(head).encode())  # text in another encoding is recognised too, and then refused
    return next((source.kind for start in starts for source in _TRACE_SOURCES if _has_signature(source, start)), None)


def is_own_format(head: bytes) -> bool:
    """Whether it is a bundle, or a table with task IDs. Harbor's files may start with a `schema_version` too."""
    is_bundle = _BUNDLE_START.match(head) and not _FOREIGN_SCHEMA.search(head, 0, 200)
    return bool(is_bundle or _OWN_HEADER.match(head, 0, 4096))


@lru_cache
def _key_sets(kind: str) -> list[frozenset[str]]:
    source = TRACE_SOURCES[kind]
    return [frozenset(key if "=" in key else bare(key) for key in keys.split()) for keys in source.keys]


def _has_signature(source: Entry, head: bytes) -> bool:
    return source.signature is not None and re.search(source.signature, head) is not None


def _objects(head: bytes) -> Iterator[Keys]:
    """Those of the first records, or of a table's header. A key anywhere else proves nothing."""
    text = opening_text(head)
    starts = (found.end() - 1 for found in islice(_RECORD_START.finditer(text), _FIRST_RECORDS))
    for start in starts:
        end = text.find("\n", start)
        try:
            yield from _whole_object(_members(text[start:end]))
        except (msgspec.DecodeError, RecursionError):
            yield from _begun_object(text[start:])
    for line in text[:_LONGEST_HEADER].splitlines()[:_TITLE_LINES]:
        if "{" not in line:
            yield (), set(map(bare, _CELL_END.split(line)))


def _whole_object(members: dict[str, msgspec.Raw]) -> Iterator[Keys]:
    """The quick way, for a record on one line."""
    keys = set(map(_bare, members))
    if "type" in members:
        keys.add(f"type={bytes(members['type'])[1:-1].decode(errors='replace')}")
    yield (), keys
    yield from _outermost_first(
        ((holder, *path), {key for key in inner if "=" not in key})
        for holder in sorted(_HOLDERS.intersection(members))
        for path, inner in _begun_object(bytes(members[holder]).decode(errors="replace"))
    )


def _begun_object(text: str) -> Iterator[Keys]:
    """Of an object that may be spread over lines, damaged or cut off."""
    seen: dict[tuple[str, ...], set[str]] = {}
    for *path, key in key_paths(text.encode(), _DEPTH):
        if _HOLDERS.issuperset(path):
            seen.setdefault(tuple(path), set()).add(_bare(key))
    if "type" in seen.get((), ()):
        seen[()] |= {f"type={word}" for word in _TYPE.findall(text[:4096])}
    yield from _outermost_first(seen.items())


def _outermost_first(objects: Iterable[Keys]) -> list[Keys]:
    """What a record says of itself counts before the spans in it, which look alike in several sources."""
    return sorted(objects, key=lambda found: len(found[0]))
