"""Run the named cases, or all but those on growth, on synthetic evidence. Exits 1 if a figure misses its target.

A case is a function that takes an empty folder and yields figures. Add it to `CASES`.
"""

import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from codex_case import codex
from decision_cases import bundle, csv, frontier, growth, startup
from measure import Figure
from otel_case import otel
from parquet_case import parquet, parquet_growth
from platforms_case import harbor, platforms
from review_case import labelling, review
from trace_growth_case import spans_to_decision, trace_growth
from transcripts_case import transcripts

# A child reports at least its parent's memory, so the cases that load protobuf here come last.
_USUAL = (startup, transcripts, codex, platforms, harbor, bundle, csv, parquet, frontier, review, labelling, otel)
_GROWTH = (growth, parquet_growth, trace_growth, spans_to_decision)
CASES: dict[str, Callable[[Path], Iterator[Figure]]] = {case.__name__: case for case in (*_USUAL, *_GROWTH)}


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    names = parser.parse_args().cases or [case.__name__ for case in _USUAL]
    if unknown := [name for name in names if name not in CASES]:
        parser.error(f"there is no case {unknown[0]!r}. Choose from: {', '.join(CASES)}")
    missed = False
    for name in names:
        print(f"{name}: {CASES[name].__doc__}")
        with TemporaryDirectory() as folder:
            for figure in CASES[name](Path(folder)):
                over = figure.target is not None and figure.value > figure.target
                note = "" if figure.target is None else f" (target {figure.target}{', MISSED' * over})"
                print(
                    f"  {figure.name:<50}{figure.value:>9.{0 if figure.unit == 'ms' else 2}f} {figure.unit}{note}",
                    flush=True,
                )
                missed |= over
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
