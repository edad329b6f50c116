"""A raw export keeps its task IDs, events, evidence digest and content. `readings.py` says how to record them anew."""

import pytest
from readings import CASES, reading_of, recorded

RECORDED = recorded()


@pytest.mark.parametrize(("export", "task_unit"), CASES)
def test_an_export_is_read_as_it_was_recorded(tmp_path, export, task_unit):
    assert reading_of(export, task_unit, tmp_path) == RECORDED[export, task_unit]


def test_no_recorded_case_was_dropped():
    assert list(RECORDED) == CASES
