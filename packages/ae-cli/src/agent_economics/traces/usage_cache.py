"""What `usage` keeps between runs on the command line: the answers of an export's parts, and list prices."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_adapters.io.cache import Cache
from ae_adapters.io.folders import Stamp, stamp_at
from ae_adapters.io.packing import is_pickled, packed, unpacked
from agent_economics.traces.list_prices import KNOWN, Known, listing_of
from agent_economics.traces.spending import Question

_PACKAGES = ("ae_kernel", "ae_adapters", "agent_economics", "genai_prices", "msgspec")
_MOST_LISTINGS = 500


class UsageCache:
    """Nothing in it is used by another build of the program, or with another version of the price list."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._prices = self._cache_for("list prices")
        self._stored = self._prices.load()
        for data in self._stored:
            known: Known = unpacked(data, Known)
            KNOWN.listings, KNOWN.name = known.listings | KNOWN.listings, KNOWN.name or known.name

    def of_parts(self, paths: Sequence[Path], options: ReadOptions, question: Question) -> Cache:
        """The entry for this question to these exports."""
        return self._cache_for(
            [(str(path), os.path.realpath(path)) for path in paths], replace(options, processes=1), question
        )

    def keep_listings(self, names: Iterable[tuple[str, str]]) -> None:
        """Of these models and hosts, and the latest others."""
        for model, host in sorted(names):
            listing_of(model, host)
        data = packed(Known(dict(list(KNOWN.listings.items())[-_MOST_LISTINGS:]), KNOWN.name))
        if KNOWN.listings and not is_pickled(data) and [data] != self._stored:
            self._prices.save([data])

    def _cache_for(self, *key: object) -> Cache:
        return Cache(self._folder, self._build + repr(key).encode(errors="backslashreplace"))

    @cached_property
    def _build(self) -> bytes:
        """Two builds may share a version number, and still differ."""
        specs = filter(None, map(find_spec, _PACKAGES))
        folders = [folder for spec in specs for folder in spec.submodule_search_locations or ()]
        return packed([sys.version, *(sorted(_stamps_in(folder)) for folder in folders)])


def _stamps_in(folder: str) -> Iterator[Stamp]:
    for current, subfolders, names in os.walk(folder):
        subfolders[:] = set(subfolders) - {"__pycache__"}
        yield from (stamp_at(f"{current}/{name}") for name in names)
