"""The two promises. Lines in surface.txt and files under version-1 are only ever added."""

import enum

import msgspec
import surface


def test_nothing_that_programs_rely_on_is_gone_or_changed():
    assert sorted(surface.recorded() - surface.facts()) == []


def test_all_that_programs_may_rely_on_is_recorded():
    assert sorted(surface.facts() - surface.recorded()) == []


def nested_facts(fields=("low", "high"), members=("UP", "DOWN")):
    """The facts of a public report whose rows hold a type that is not public."""
    trend = enum.StrEnum("Trend", members, module="ours")
    bounds = msgspec.defstruct("Bounds", [*fields, ("trend", trend)], module="ours")
    row = msgspec.defstruct("Row", [("bounds", dict[str, bounds] | None)], module="ours")
    report = msgspec.defstruct("Report", [("rows", tuple[row, ...])], module="ours")
    schema = msgspec.json.schema(report)
    return {
        *surface.reached_facts({report: "Report"}, ["ours"]),
        *surface.node_facts("report", schema, schema["$defs"], is_input=False),
    }


def test_removing_a_nested_field_loses_a_fact():
    assert nested_facts() - nested_facts(fields=["low"]) == {
        "Bounds.high",
        "report.rows.[].bounds.*.high may be anything",
    }


def test_removing_a_member_of_a_nested_enum_loses_a_fact():
    lost = nested_facts() - nested_facts(members=["UP"])
    assert lost == {"Trend.DOWN = down", "report.rows.[].bounds.*.trend may be 'down'"}
