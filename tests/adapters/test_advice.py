"""Following the advice on a name never changes what a figure means."""

import pytest

from ae_adapters.io.formats.sheet import Sheet
from ae_adapters.store.bundles.csv_source import OUTCOMES, TRACES
from ae_adapters.store.results.table import LAYOUT as RESULTS
from ae_kernel import EvidenceError, ModelRate, Policy
from ae_kernel.evidence.validation import conform
from builders import POLICY


def refusal(text, layout):
    with pytest.raises(EvidenceError) as raised:
        Sheet(text.encode(), "a.csv", layout, None)
    (problem,) = raised.value.problems
    return problem


@pytest.mark.parametrize(
    ("layout", "column", "field"),
    [
        (RESULTS, "known_cost_usd", "cost_usd"),
        (RESULTS, "cost_cents", "cost_usd"),
        (RESULTS, "Cost (EUR)", "cost_usd"),
        (RESULTS, "inputCostUsd", "cost_usd"),
        (RESULTS, "avg_cost_usd", "cost_usd"),
        (OUTCOMES, "human_seconds", "human_minutes"),
        (OUTCOMES, "Human hours", "human_minutes"),
        (OUTCOMES, "incident_loss_eur", "incident_loss_usd"),
        (TRACES, "direct_cost_cents", "direct_cost_usd"),
        (TRACES, "input_tokens_k", "input_tokens"),
    ],
)
def test_a_column_with_another_figure_is_not_to_be_renamed(layout, column, field):
    others = [name for name in layout.required if name != field]
    fix = refusal(",".join([*others, column]), layout).fix
    assert f"cannot stand for {field}" in fix
    assert "rename" not in fix.lower()


def test_a_total_of_tokens_is_offered_no_bucket():
    fix = refusal("task_id,event_id,event_type,total_tokens", TRACES).fix
    assert "input_tokens" not in fix
    assert "output_tokens" not in fix


def test_the_opposite_of_a_label_is_not_to_be_renamed():
    assert "cannot stand for acceptable" in refusal("task_id,unacceptable", OUTCOMES).fix


def test_a_rename_says_what_the_field_holds():
    fix = refusal("task_id,acceptable,total_cost", RESULTS).fix
    assert fix.startswith("Rename it to cost_usd if it holds the whole cost of the attempt in US dollars")


@pytest.mark.parametrize(
    ("kind", "document"),
    [
        (ModelRate, {"input_per_1k_usd": 0.003, "output_per_million_usd": 15}),
        (ModelRate, {"input_per_token_usd": 3e-6, "output_per_million_usd": 15}),
        (Policy, POLICY | {"assume": {"human_seconds": 90}}),
        (Policy, POLICY | {"max_tasks": 100}),
        (Policy, POLICY | {"max_task_cost_cents": 100}),
    ],
)
def test_a_key_with_another_figure_is_neither_to_be_renamed_nor_removed(kind, document):
    with pytest.raises(EvidenceError) as raised:
        conform(document, kind, "a.json")
    (problem,) = raised.value.problems
    assert problem.fix.startswith("Its values cannot stand for")


@pytest.mark.parametrize("text", ["Ticket,Done\n17,yes\n", "March export\nTicket;Done\n17;acceptable\n"])
def test_a_header_with_other_names_is_told_what_was_found_and_what_is_needed(text):
    problem = refusal(text, OUTCOMES)
    assert problem.problem == "there is no task_id or acceptable column among 'Ticket', 'Done'"
    assert problem.fix.startswith("The columns task_id, acceptable are needed.")


@pytest.mark.parametrize(("text", "layout"), [("t1,true\nt2,false\n", OUTCOMES), ("t1,e1,model,500\n", TRACES)])
def test_rows_without_a_header_are_told_so(text, layout):
    assert refusal(text, layout).problem == "has no header row"
