import difflib
import random
from itertools import product

import pytest

from ae_kernel import ToolRate
from ae_kernel.costing.pricing import doubts_about
from ae_kernel.near_names import NearNames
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
    assert list(doubts_about(rates | {"tool:*": ToolRate(per_call_usd=0)}, used)) == [
        f"The rate 'tool:lookup_{number:04}' prices no call, and the similar 'look_up_{number:04}' is priced by tool:*."
        for number in range(tools)
    ]
    assert tools <= len(compared) <= 25 * tools
