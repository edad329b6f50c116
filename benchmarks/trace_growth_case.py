"""How `usage` and `init` grow with a raw export."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from time import perf_counter

from measure import Figure, command, tree_mebibytes
from spans import write_copies, write_protobuf
from transcripts import write_projects, write_rates

_ANSWERS = ("--hourly-cost-usd=60", "--minutes-by-hand=9", "--review-minutes=1", "--min-acceptable-rate=0.8")


def trace_growth(folder: Path) -> Iterator[Figure]:
    """One run each. Memory is that of the command with its workers."""
    rates = write_rates(folder / "rates.json")
    million = write_copies(folder / "million", write_protobuf(folder / "spans", 20_000, 10), 5)
    cases = (
        ("2,000 MB of transcripts", [write_projects(folder / "projects", 2000)], None),
        ("1,000,000 spans", [million], 300),
        ("the same by attribute", [million, "--task-unit", "attribute:ticket"], 300),
        ("one trace of 50,000 spans", [write_protobuf(folder / "trace", 1, 50_000)], None),
    )
    for name, words, target in cases:
        yield from _measured(name, command("usage", *words, "--rates", rates, "--format=json", "--no-cache"), target)


def spans_to_decision(folder: Path) -> Iterator[Figure]:
    """Ten million spans in a million tasks, of which the first 200 are then labelled. It needs 9 GB of disk."""
    export = write_copies(folder / "export", write_protobuf(folder / "spans", 20_000, 10), 50)
    evidence = folder / "evidence"
    evidence.mkdir()
    write_rates(evidence / "rates.json")
    yield from _measured("init", command("init", export, "--out", evidence, "--parquet", "--sample", *_ANSWERS), 1536)
    sheet = evidence / "outcomes.csv"
    header, *first, rest = sheet.read_bytes().split(b"\n", 201)
    sheet.write_bytes(b"\n".join([header, *(row.replace(b",,", b",yes,", 1) for row in first), rest]))
    del rest
    yield from _measured("evaluate", command("evaluate", evidence), 1536)
    yield from _measured("usage on that folder", command("usage", evidence), 1536)


def _measured(name: str, argv: Sequence[str], most_mebibytes: int | None) -> Iterator[Figure]:
    start = perf_counter()
    mebibytes = tree_mebibytes(argv)
    yield Figure(f"{name}: time", perf_counter() - start, "s")
    yield Figure(f"{name}: memory", mebibytes, "MiB", most_mebibytes)
