"""A program that follows a release's manual keeps working. `surface.txt` holds what the last release's manual shows."""

import enum

import msgspec
import surface


def test_nothing_that_the_manual_showed_is_gone_or_changed():
    assert surface.broken_promises() == []


def nested_facts(shown, fields=("low", "high", "inner"), members=("UP", "DOWN")):
    """The facts of a public report whose rows hold a type that is not public."""
    trend = enum.StrEnum("Trend", members, module="ae_kernel")
    bounds = msgspec.defstruct("Bounds", [*fields, ("trend", trend)], module="ae_kernel")
    report = msgspec.defstruct("Report", [("rows", tuple[bounds, ...] | None)], module="ae_kernel")
    schema = msgspec.json.schema(report)
    return {
        *surface.member_facts("Report", report, shown),
        *surface.node_facts("report", schema, schema["$defs"], shown, is_input=False),
    }


def broken_by(**change):
    page = "The inner part is ours. `rows` have `low`, `high` and `trend`, `up` or `down`.\n```python\npass\n```"
    promised = nested_facts(surface.Shown([surface.words_of(page)]))
    return surface.broken(promised, nested_facts(surface.Shown(), **change))


def test_removing_what_the_manual_shows_breaks_a_promise():
    assert broken_by(fields=["low"]) == ["Report.rows.high", "report.rows[].high"]
    assert broken_by(members=["UP"]) == ["Report.rows.trend.DOWN = down", "report.rows[].trend may be 'down'"]


def test_adding_a_name_or_removing_one_that_is_not_shown_breaks_none():
    assert broken_by(fields=["low", "high", "new"]) == []


def test_a_function_may_require_less_and_not_more():
    def facts_of(function):
        return set(surface.signature_facts("f", function, surface.Shown()))

    promised = facts_of(lambda path, *, out: None)
    assert surface.broken(promised, facts_of(lambda path=None, *, out: None)) == []
    assert surface.broken(promised, facts_of(lambda path, *, out, key: None)) == ["f requires only out path"]
