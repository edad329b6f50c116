"""A part that was not copied. Its tasks may all have rows in other parts too, and would only look cheaper."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ae_adapters.io.files import os_errors
from ae_kernel import Problem
from ae_kernel.phrases import counted, listed

_NUMBERED = re.compile(r"(?P<stem>\D*)(?P<number>\d{1,18})(?:-of-(?P<total>\d{1,5}))?")
_LISTED = re.compile(r"""://[^\s"]*/([^\s"/]+)""")
_MOST_PARTS = 100_000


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
    """In a partition folder a number that is left out is usual, and is no sign."""
    series: dict[tuple[Path, str], list[re.Match[str]]] = defaultdict(list)
    for file in files:
        name = _NUMBERED.match(file.name)
        if name and file != table and "=" not in file.parent.name:
            series[file.parent, name["stem"]].append(name)
    absent = [name for names in series.values() for name in _left_out(names)]
    if not absent:
        return []
    problem = f"by the numbers in their names, it lacks {counted(len(absent), 'part')} ({listed(absent)})"
    fix = "Copy every part of the export. Some writers, such as Spark, skip the number of a part without rows."
    return [Problem(code="absent-part", where=table.name, problem=problem, fix=fix)]


def _left_out(names: Sequence[re.Match[str]]) -> list[str]:
    numbers = {int(name["number"]) for name in names}
    stem, digits, total = names[0].groups()
    is_count = bool(total) or "part" in stem.lower() or min(numbers) <= 1 or digits.startswith("00")
    if not is_count or max(numbers) > _MOST_PARTS:
        return []  # years, dates or times
    is_padded = len(digits) >= 5 and not total  # as by Spark and BigQuery, which count from 0
    first = 0 if 0 in numbers or is_padded else 1
    end = first + int(total) if total else max(numbers)
    if total and first and int(total) not in numbers:
        first, end = 0, end - 1  # nothing shows that the count starts at 1
    return [f"{stem}{number:0{len(digits)}}" for number in range(first, end) if number not in numbers]
