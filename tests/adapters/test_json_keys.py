"""The keys by which a JSON file is recognised from its first bytes."""

import json

import pytest

from ae_adapters.io.formats.json_keys import key_paths

DOCUMENT = json.dumps({"note": '{"spans": "é\\', "data": [{"spans": [{"id": 1}]}], "last": None}, ensure_ascii=False)
PATHS = [("note",), ("data",), ("data", "spans"), ("data", "spans", "id"), ("last",)]


def test_keys_come_with_the_keys_that_lead_to_them():
    assert list(key_paths(DOCUMENT.encode(), 3)) == PATHS
    assert list(key_paths(DOCUMENT.encode(), 1)) == [("note",), ("data",), ("last",)]


def test_a_text_cut_at_any_byte_gives_the_keys_before_the_cut():
    data = DOCUMENT.encode()
    for end in range(len(data)):
        expected = [path for path in PATHS if f'"{path[-1]}":'.encode() in data[:end]]
        assert list(key_paths(data[:end], 3)) == expected


def test_only_the_first_object_is_read():
    assert list(key_paths(b'[{"a": 1}, {"b": 2}]', 3)) == [("a",)]


@pytest.mark.parametrize("value", [b"NaN", b"True", rb'"C:\work"', rb'"C:\users"', b'"two\nlines"', b'"\xff"'])
def test_a_damaged_value_does_not_hide_the_keys_after_it(value):
    assert list(key_paths(b'{"a": %b, "b": 1}' % value, 3)) == [("a",), ("b",)]
