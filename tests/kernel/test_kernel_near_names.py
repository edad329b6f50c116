import difflib
import random
from itertools import product

import pytest

from ae_kernel import ToolRate
from ae_kernel.costing.pricing import warnings_about
from ae_kernel.near_names import NearNames, nearest_id
from ae_kernel.phrases import nearest

SERVICES = ("github", "slack", "jira", "billing", "crm")
VERBS = ("get", "list", "create", "update", "delete", "search")
NOUNS = ("issue", "user", "invoice", "comment", "file", "channel", "order", "ticket")
TOOLS = ["_".join(words) for words in product(SERVICES, VERBS, NOUNS)]


def misspellings(name, at):
    return [name[:at] + name[at + 1 :], name[:at] + "x" + name[at:], name.replace("_", "-"), name.upper(), name + "s"]


def test_ordinary_names_are_found_as_by_comparing_with_all():
    chance, index = random.Random(1), NearNames(TOOLS)
    asked = [wrong for name in chance.sample(TOOLS, 25) for wrong in misspellings(name, chance.randrange(len(name)))]
    asked += ["weather", "", "x" * 5000]
    assert [index.nearest(name) for name in asked] == [nearest(name, TOOLS, cutoff=0.8) for name in asked]


def test_a_short_name_is_found_among_many():
    assert NearNames([*TOOLS, "ls", "cat"]).nearest("cats") == "cat"


@pytest.mark.parametrize("tools", [150, 600])
def test_the_comparisons_for_each_tool_are_bounded(monkeypatch, tools):
    compared = []
    compare_with = difflib.SequenceMatcher.set_seq1
    monkeypatch.setattr(
        difflib.SequenceMatcher, "set_seq1", lambda self, name: (compared.append(name), compare_with(self, name))
    )
    rates = {f"tool:lookup_{number:04}": ToolRate(per_call_usd=1) for number in range(tools)}
    used = {f"look_up_{number:04}" for number in range(tools)}
    assert list(warnings_about(rates | {"tool:*": ToolRate(per_call_usd=0)}, used)) == [
        f"The rate 'tool:lookup_{number:04}' prices no call, and the similar 'look_up_{number:04}' is priced by tool:*."
        for number in range(tools)
    ]
    assert tools <= len(compared) <= 25 * tools


@pytest.mark.parametrize(
    ("stray", "other"),
    [
        ("120510", "120501"),
        ("ticket-17", "ticket-71"),
        ("1.20501E+15", "1205010000000001"),
        ("3fa85f64-5717-4562-b3fc-2c963f66afa6", "3fa85f64-5717-4562-b3fc-2c963f66afb6"),
        ("9fceb02d", "9fceb02e"),
    ],
)
def test_another_number_or_hash_is_no_near_miss(stray, other):
    assert nearest_id(stray, [other]) is None


@pytest.mark.parametrize(
    ("stray", "meant"), [("42", "0042"), ("42.0", "42"), ("Ticket_7", "ticket-7"), ("tikcet-7", "ticket-7")]
)
def test_another_spelling_of_an_id_is_found(stray, meant):
    assert nearest_id(stray, ["43", "ticket-8", meant]) == meant
