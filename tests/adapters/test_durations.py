"""Durations in a column of minutes, and NaN as a blank."""

from datetime import time, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from ae_adapters.io.formats.cells import CellError, read_flag
from ae_adapters.io.formats.frames import table_file
from ae_adapters.io.formats.numbers import Numbers, duration_minutes
from ae_adapters.io.formats.times import Times
from ae_adapters.io.options import ReadOptions
from ae_adapters.store.parquet.columns import values_of
from ae_adapters.store.results.reading import read_results

NUMBERS = Numbers(",", tuple)


@pytest.mark.parametrize(
    ("cell", "minutes"),
    [
        ("00:12:30", 12.5),
        (" 1:02:03 ", 62.05),
        ("25:00:00", 1500),
        ("00:00:01.5", 0.025),
        ("0 days 00:12:30", 12.5),
        ("1 day, 0:12:30", 1452.5),
        ("1.00:12:30", 1452.5),
        ("PT12M30S", 12.5),
        ("P1DT1H", 1500),
        ("1h 30m", 90),
        ("1h30m15s", 90.25),
        ("1 hour and 30 minutes", 90),
        ("1,5 h", 90),
        ("45 min.", 45),
        ("1500ms", 0.025),
        ("0:00", 0),
    ],
)
def test_a_duration_is_read_as_minutes(cell, minutes):
    assert duration_minutes(cell) == NUMBERS.minutes(cell) == minutes
    with pytest.raises(CellError, match="is not a number"):
        NUMBERS.amount(cell)


@pytest.mark.parametrize("cell", ["", "12", "12.5", "P", "PT", "P1M", "-00:12:30", "0:75:00", "1:02:03 PM", "1h 30"])
def test_other_cells_are_no_duration(cell):
    assert duration_minutes(cell) is None


@pytest.mark.parametrize(
    ("cell", "cause"), [("12:30", "hours and minutes, or"), ("1d 2h", "8 hours or 24"), ("1,500 min", "thousands")]
)
def test_a_duration_with_two_readings_is_refused(cell, cause):
    with pytest.raises(CellError, match=cause):
        NUMBERS.minutes(cell)


@pytest.mark.parametrize("cell", ["NaN", "nan", " NAN "])
def test_nan_is_a_blank(cell):
    readers = [*NUMBERS.readers().values(), read_flag, Times(tuple).read]
    assert {read(cell) for read in readers} == {None}


@pytest.mark.parametrize(
    "value", ["12.5", "00:12:30", timedelta(seconds=750), pd.Timedelta(seconds=750), np.timedelta64(750 * 10**9, "ns")]
)
def test_a_results_table_takes_durations(value):
    table = table_file([{"task_id": "a", "acceptable": True, "cost_usd": 1, "human_minutes": value}], "arm")
    (arm,) = read_results([table], ReadOptions()).values()
    assert arm.attempts[0].outcome.human_minutes == 12.5


@pytest.mark.parametrize(
    "column",
    [
        pa.array([timedelta(seconds=750), None], pa.duration("s")),
        pa.array([timedelta(seconds=750), None], pa.duration("ns")),
        pa.array([time(0, 12, 30), None]),
        pa.array([12.5, float("nan")]),
        pa.array([12.5, float("nan")], pa.float32()),
    ],
)
def test_parquet_takes_durations_and_nan(column):
    assert values_of(column, "minutes", pytest.fail) == [12.5, None]


def test_a_parquet_duration_is_no_amount():
    refused = []
    values_of(pa.array([timedelta(seconds=750)]), "amount", lambda index, problem, fix: refused.append(problem))
    assert "is not a number" in refused[0]
