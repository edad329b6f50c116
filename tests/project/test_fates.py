"""Every note of a reader has a fate, and the manual's table is made from them. Run this file to print the table."""

import ast
from collections import Counter
from importlib import import_module

from ae_adapters.catalog import SOURCES
from ae_adapters.reading.notes import Fate, Kind, problem_of
from builders import ROOT

SOURCE = ROOT / "packages/ae-adapters/src"
PLACES = {
    "ae_adapters.reading": "Any export",
    "ae_adapters.families.sessions": "Session logs",
    "ae_adapters.families.spans": "Span trees",
    "ae_adapters.families.attempts": "Results",
    "ae_adapters.store": "Results",
    "ae_adapters.sources.inspect_ai": "Inspect AI",
    "ae_adapters.sources.promptfoo": "promptfoo",
    **{source.module: source.title for source in SOURCES if source.title},
}


def declared():
    """Each kind of note with the place where it can arise, in the order of `PLACES`."""
    found = []
    for file in sorted(SOURCE.rglob("*.py")):
        name = ".".join(file.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")
        calls = [node for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))) if isinstance(node, ast.Call)]
        for call in (call for call in calls if any(keyword.arg == "fate" for keyword in call.keywords)):
            kind = eval(ast.unparse(call), vars(import_module(name)))
            found.append((next(place for start, place in PLACES.items() if name.startswith(start)), kind))
    return sorted(found, key=lambda each: list(PLACES.values()).index(each[0]))


def table():
    cells = {}
    for place, kind in declared():
        if kind.fate is not Fate.HARMLESS:
            fate = "Gap" if kind.fate is Fate.GAP else f"{kind.fate.capitalize()}, `{problem_of(kind.at()).code}`"
            what = kind.meaning if kind.fate is Fate.GAP else kind.plural or f"{kind.noun}s"
            cells.setdefault(place, {}).setdefault(fate, []).append(what[0].upper() + what[1:])
    rows = [f"| {place} | {fate} | {'. '.join(own[fate])} |" for place, own in cells.items() for fate in sorted(own)]
    return "\n".join(["| In | Fate | What is noticed |", "|---|---|---|", *rows])


def test_each_kind_has_a_code_of_its_own_and_each_doubt_has_a_next_step():
    kinds = [kind for _, kind in declared()]
    assert all(isinstance(kind, Kind) for kind in kinds)
    assert [code for code, count in Counter(kind.code for kind in kinds).items() if count > 1] == []
    assert [kind.code for kind in kinds if kind.fate is Fate.DOUBT and not kind.fix] == []


def test_the_manual_has_the_table_of_fates():
    assert table() in (ROOT / "docs/reference/reading.md").read_text(encoding="utf-8")


if __name__ == "__main__":
    print(table())
