"""A part that was not copied. Its tasks may all have rows in other parts too, and would only look cheaper."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from ae_adapters.io.files import os_errors
from ae_kernel import Problem
from ae_kernel.phrases import counted, listed


class _Count(NamedTuple):
    """A number in a part's name that rises by one. What stands before it names its series."""

    pattern: re.Pattern[str]
    """It is matched against the name without its suffixes, in which each character of a random ID is `#`."""
    first: Literal["0", "0 or 1", "any"]
    restarts_in_partitions: bool = False
    """Otherwise it runs across the partition folders, and each of them leaves numbers out."""
    is_sole: bool = False
    """Whether a name that has it has no other count."""


_RANDOM_ID = re.compile(
    r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?<![0-9a-z])(?=\d*[a-f])[0-9a-f]{16,}(?![0-9a-z])"
    r"|\d{8}_\d{6}_\d{5}_[0-9a-z]{5}"  # a query of Athena or Trino
)
_SUFFIXES = re.compile(r"(?:\.[a-z][a-z0-9]*(?<!\d\d\d))+$")
_SNOWFLAKE_NODE = r".*(?<!20\d\d)_(?:1?\d|\d{3})_"
_NUMBER = r"(?P<number>\d{1,18})"
_COUNTS = (
    # Spark: the files of one task, as in part-00000-ID-c001
    _Count(re.compile(r"part-\d+-.*[-.]c(?P<number>\d{3,6})$"), "0", restarts_in_partitions=True),
    # BigQuery: twelve digits where the wildcard stood
    _Count(re.compile(r".*(?P<number>0{7}\d{5})(?!\d)"), "0", restarts_in_partitions=True, is_sole=True),
    # Polars: eight hexadecimal digits
    _Count(re.compile(r"(?P<number>000[0-9a-f]{5})$"), "0", restarts_in_partitions=True, is_sole=True),
    # pyarrow: ID-0
    _Count(re.compile(rf"#+[-_]{_NUMBER}$"), "0", restarts_in_partitions=True),
    # Snowflake: data_NODE_THREAD_FILE
    _Count(re.compile(rf"{_SNOWFLAKE_NODE}\d{{1,2}}_(?P<number>0|[1-9]\d{{0,2}})$"), "0"),
    _Count(re.compile(rf"{_SNOWFLAKE_NODE}(?P<number>0|[1-9]\d?)_\d{{1,3}}$"), "any"),
    # Spark's tasks, Dask, DuckDB, Redshift, Hugging Face and users' own programs
    _Count(re.compile(rf".*(?<!\d){_NUMBER}-of-(?P<total>\d{{1,5}})"), "0 or 1"),
    _Count(re.compile(rf"(?i).*(?:part|shard|chunk)[-_.]?{_NUMBER}(?!\d|-of-)"), "0 or 1"),
    _Count(re.compile(r"[^#]*(?<!-of)[-_](?P<number>00\d|00\d{3})$"), "0 or 1"),
    _Count(re.compile(rf"[^\d#]*{_NUMBER}(?![0-9a-f]|-of-)"), "0 or 1"),
)
_BY_SNOWFLAKE_QUERY = re.compile(r"#_\d+_\d+_\d+$")
_LISTED = re.compile(r"""://[^\s"]*/([^\s"/]+)""")
_MOST_PARTS = 100_000


class _Name(NamedTuple):
    """A part's name that holds a count."""

    stem: str
    """What stands before the number."""
    digits: str
    total: int
    """How many parts it says there are, or 0."""
    write_id: str
    """The random IDs in it."""


def absent_part_doubts(table: Path, files: Sequence[Path]) -> list[Problem]:
    """A doubt if the export's manifest lists a part that is absent, or the numbers in the parts' names leave one out."""
    if absent := sorted(_in_manifests(table) - {file.name for file in files}):
        problem = f"by its manifest, it lacks {counted(len(absent), 'part')} ({listed(absent)})"
        return [Problem(code="absent-part", where=table.name, problem=problem, fix="Copy every part of the export.")]
    return _by_numbers(table, files)


def _in_manifests(table: Path) -> set[str]:
    """Warehouses list the addresses of the parts that they wrote, as JSON or a line each."""
    with os_errors(table.name):
        manifests = [file for file in table.glob("*manifest*") if file.is_file() and file.suffix != ".parquet"]
        texts = [file.read_text(errors="replace") for file in manifests]
    return {name for text in texts for name in _LISTED.findall(text)}


def _by_numbers(table: Path, files: Sequence[Path]) -> list[Problem]:
    alike: dict[tuple[_Count, Path, str], list[_Name]] = defaultdict(list)
    for file in files:
        for count, masked_stem, name in _counts_in(file, table) if file != table else ():
            alike[count, file.parent, masked_stem].append(name)
    left_out = (
        name for (count, _, _), names in alike.items() for series in _writes(names) for name in _left_out(count, series)
    )
    absent = list(dict.fromkeys(left_out))
    if not absent:
        return []
    problem = f"by the numbers in their names, it lacks {counted(len(absent), 'part')} ({listed(absent)})"
    fix = "Copy every part of the export. Spark and Snowflake may skip the number of a part without rows."
    return [Problem(code="absent-part", where=table.name, problem=problem, fix=fix)]


def _counts_in(file: Path, table: Path) -> Iterator[tuple[_Count, str, _Name]]:
    """Snowflake's partition folders have any name, and are known by the query's ID in the names of their parts."""
    masked = _SUFFIXES.sub("", _RANDOM_ID.sub(lambda found: "#" * len(found[0]), file.name))
    write_id = "".join(_RANDOM_ID.findall(file.name))
    in_partition = file.parent != table and ("=" in file.parent.name or _BY_SNOWFLAKE_QUERY.search(masked))
    for count in _COUNTS:
        found = count.pattern.match(masked)
        if found and (count.restarts_in_partitions or not in_partition):
            start, total = found.start("number"), int(found.groupdict().get("total", 0))
            yield count, masked[:start], _Name(file.name[:start], found["number"], total, write_id)
            if count.is_sole:
                return


def _writes(names: list[_Name]) -> list[list[_Name]]:
    """Each write into a folder counts anew, under an ID of its own. An ID that no parts share may be just a part's."""
    by_id: dict[str, list[_Name]] = defaultdict(list)
    for name in names:
        by_id[name.write_id].append(name)
    return list(by_id.values()) if len(by_id) < len(names) else [names]


def _left_out(count: _Count, names: Sequence[_Name]) -> list[str]:
    is_decimal = all(name.digits.isdecimal() for name in names)
    numbers = {int(name.digits, 10 if is_decimal else 16) for name in names}
    stem, digits, total, _ = names[0]
    is_count = count.first != "0 or 1" or total or "part" in stem.lower() or min(numbers) <= 1 or digits[:2] == "00"
    if not is_count or max(numbers) > _MOST_PARTS:
        return []  # years, dates or times
    is_padded = len(digits) >= 5 and not total  # as by Spark, which counts from 0
    first = 0 if count.first == "0" or 0 in numbers or is_padded else 1
    if count.first == "any":
        first = min(numbers)
    end = first + total if total else max(numbers)
    if total and first and total not in numbers:
        first, end = 0, end - 1  # nothing shows that the count starts at 1
    spelling = f"0{len(digits)}{'d' if is_decimal else 'x'}"
    return [f"{stem}{number:{spelling}}" for number in range(first, end) if number not in numbers]
