"""Tell from the pages of an API that one of them is missing: by totals, by page numbers and by cursors."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from ae_adapters.families.spans.nodes import Page
from ae_adapters.families.spans.notes import DEFAULT_LIMIT
from ae_adapters.io.folders import File
from ae_adapters.reading.defects import MISSING_PAGE
from ae_adapters.reading.notes import Note

_NUMBERED = re.compile(r"(?P<stem>(?:.*\D)?)(?<!\d[-_:.T])(?P<number>\d{1,6})(?P<rest>\D*)")
"""A file's name whose last number is no part of a date or a time."""

_Held = list[tuple[File, Page]]


def missing_pages(pages: Iterable[tuple[File, Page]]) -> Iterator[Note]:
    """One note for each listing of which a page is known to be absent, or that ends where its client stops."""
    listings: dict[str, _Held] = defaultdict(list)
    for file, page in pages:
        listings[page.listing].append((file, page))
    for listing, held in sorted(listings.items()):
        yield from _default_counts(held)
        by_cursor = [(file, page) for file, page in held if page.total is None]
        if cause := _by_totals(held) or _by_numbers(held) or _by_cursors(by_cursor) or _by_names(by_cursor):
            file, sign = cause
            yield MISSING_PAGE.at(file.name, detail=f"{listing}: {sign}")


def _default_counts(held: _Held) -> Iterator[Note]:
    counts = Counter(file.path.parent for file, page in held if page.default_count)
    for file, page in {file.path.parent: (file, page) for file, page in held if page.default_count}.values():
        if counts[file.path.parent] == page.default_count:
            yield DEFAULT_LIMIT.at(file.name, detail=f"{page.default_count} {page.listing}")


def _by_totals(held: _Held) -> tuple[File, str] | None:
    ids_by_total: dict[int, set[str]] = defaultdict(set)
    for _, page in held:
        if page.total is not None:
            ids_by_total[page.total].update(page.ids)
    # The total may grow from one page to the next, so pages that fall short may still complete each other.
    short = {total: ids for total, ids in ids_by_total.items() if len(ids) < total}
    present = len(set().union(*short.values()))
    if not short or present >= max(short):
        return None
    return next(file for file, page in held if page.total in short), f"{present:,} of {max(short):,} are there"


def _by_numbers(held: _Held) -> tuple[File, str] | None:
    """The rows of two listings can add up to a total, although both lack a page."""
    whole = {page.total for _, page in held if page.total is not None and len(page.ids) >= page.total}
    numbered = [(file, page) for file, page in held if page.number and page.total not in whole]
    numbers = {page.number for _, page in numbered}
    first_absent = next(number for number in range(1, len(numbers) + 2) if number not in numbers)
    for file, page in numbered:
        if first_absent <= max(page.number, page.last_number):
            return file, f"page {first_absent} is absent"
    return None


def _by_cursors(held: _Held) -> tuple[File, str] | None:
    ids = {row for _, page in held for row in page.ids}
    for file, page in held:
        if page.next_id and page.next_id not in ids:
            return file, "the next page is absent"
    if held and all(page.has_next for _, page in held):
        return held[-1][0], "no page is the last"
    if held and all(page.has_previous for _, page in held):
        return held[0][0], "no page is the first"
    return None


def _by_names(held: _Held) -> tuple[File, str] | None:
    """Most cursors show nothing of the order. Only the numbers in the names of the files do, as pages or as offsets."""
    series: dict[tuple[Path, str, str], list[tuple[int, File, Page]]] = defaultdict(list)
    other_ends = 0
    for file, page in dict(held).items():  # the last page of each file
        if name := _NUMBERED.fullmatch(file.path.name):
            series[file.path.parent, name["stem"], name["rest"]].append((int(name["number"]), file, page))
        else:
            other_ends += not page.has_next
    for (_, stem, _), pages in series.items():
        pages.sort(key=lambda numbered: numbered[0])
        for (number, file, page), (following, _, _) in pairwise(pages):
            if page.has_next and not page.next_id and following - number not in (1, len(page.ids)):
                return file, "the files' numbers skip the next page"
        number, file, page = pages[0]
        counts_pages = stem.lower().rstrip("-_ .").endswith("page") or (page.has_next and len(pages) > 1)
        if counts_pages and number not in (0, 1, len(page.ids)) and not _begins_elsewhere(held, pages):
            return file, "the files' numbers skip the first page"
        _, file, page = pages[-1]
        if page.has_next and not page.next_id and not other_ends and len(pages) > 1:
            return file, "the next page is absent"
    return None


def _begins_elsewhere(held: _Held, pages: list[tuple[int, File, Page]]) -> bool:
    """A first page may be saved without a number."""
    numbered = {file for _, file, _ in pages}
    return any(page.has_next and file not in numbered for file, page in held)
