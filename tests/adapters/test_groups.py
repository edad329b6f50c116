"""A task's groups, however a tool wrote the list."""

import json

import numpy as np
import pytest

from ae_adapters import ReadOptions
from ae_adapters.families.attempts.parts import groups_of
from ae_adapters.io.formats.cells import CellError
from ae_adapters.io.formats.frames import table_file
from ae_adapters.io.formats.groups import split_groups
from ae_adapters.store.results.reading import read_results
from ae_adapters.store.studies.task_list import read_task_list
from ae_kernel import EvidenceError

BOTH = ("a", "b c")
LISTS = [
    "a; b c",
    "a\nb c",
    '["a", "b c"]',
    '["\\u0061",\n "b c", null]',
    "['a', 'b c']",
    "['a' 'b c']",
    "[np.str_('a'), np.str_('b c')]",
    "array(['a', 'b c'], dtype=object)",
    "ARRAY['a','b c']",
    "('a', 'b c',)",
    "{'a', 'b c'}",
    '{a,"b c",NULL}',
    "[a, b c]",
    'c("a", "b c")',
    '"a", "b c"',
    "[\u201ca\u201d, \u201cb c\u201d]",
    json.dumps('["a", "b c"]'),
    '["a"];["b c"]',
]


@pytest.mark.parametrize("cell", LISTS)
def test_a_list_names_its_members(cell):
    assert split_groups(cell) == BOTH


@pytest.mark.parametrize("name", ["[beta] users", "(0, 10]", "(none)", "tier(gold)", "men's", "'90s", "a, b"])
def test_a_name_with_brackets_or_quotes_stays_whole(name):
    assert split_groups(name) == (name,)


@pytest.mark.parametrize("cell", ["", "[]", "{}", "set()", None, float("nan")])
def test_an_empty_list_names_none(cell):
    assert split_groups(cell) == ()


@pytest.mark.parametrize(
    "value", ['["a", "b"', "[a, b", '{"a": true}', {"a": True}, '[["a"], ["b"]]', "[a b]", "['a' ... 'z']"]
)
def test_what_is_no_clear_list_is_refused(value):
    with pytest.raises(CellError):
        split_groups(value)


def of_results(value, folder):
    table = table_file([{"task_id": "t", "acceptable": True, "cost_usd": 1, "groups": value}], "arm")
    return read_results([table], ReadOptions())["arm"].attempts[0].identity.groups


def of_json_lines(value, folder):
    row = {"task_id": "t", "acceptable": True, "cost_usd": 1, "group": value}
    (folder / "arm.jsonl").write_text(json.dumps(row, default=list))
    return read_results([folder / "arm.jsonl"], ReadOptions())["arm"].attempts[0].identity.groups


def of_task_list(value, folder):
    table = table_file([{"task_id": "t", "rubric_version": "v1", "input": "x", "group": value}], "tasks")
    return read_task_list(table, ReadOptions())[0][0].groups


def of_eval_log(value, folder):
    return groups_of(json.loads(json.dumps({"groups": value}, default=list)), "t")


@pytest.mark.parametrize("read", [of_results, of_json_lines, of_task_list, of_eval_log])
def test_every_reader_takes_lists_and_refuses_a_broken_one(read, tmp_path):
    for value in ("['a', 'b c']", ["a", "b c", None], [["a"], ["b c"]], {"a", "b c"}, np.array(BOTH)):
        assert read(value, tmp_path) == BOTH
    with pytest.raises(EvidenceError, match=r"group: .* cannot be read as one"):
        read('["a", "b', tmp_path)
