import pytest
from kernel_cases import labelled, one_task, policy
from scipy.stats import beta

from ae_kernel.numeric.binomial import lower_bound, upper_bound
from builders import decide, model_call, tool_call


def findings(document, name):
    case = decide(document)
    found = [finding.message for finding in case.findings if finding.check_id == f"diagnostic.{name}"]
    assert case.decision == "SCALE"
    assert [r.status for r in case.results if r.check_id == f"diagnostic.{name}"] == ["WARN" if found else "PASS"]
    return found


@pytest.mark.parametrize(
    ("steps", "found"),
    [
        ([{}, {}], 0),
        ([{}, {}, {}], 1),
        ([{"calls": 3}], 1),
        ([{}, {"name": "other"}, {}, {}], 0),
        ([{}, {"event_type": "model", "direct_cost_usd": 0}, {}, {}], 1),
        ([{"arguments": {"q": value}} for value in "abc"], 1),
        ([{"arguments": {"q": value}} for value in ("a", 1, "c")], 0),
        ([{"arguments": {key: 1}} for key in "aba"], 0),
    ],
)
def test_a_run_of_one_tool_and_shape_is_found_at_the_threshold(steps, found):
    events = [tool_call("t00", step, **changes) for step, changes in enumerate(steps)]
    assert len(findings(one_task(*events), "repeated-tool-shape")) == found


@pytest.mark.parametrize(
    ("edges", "found"), [("01 12", 0), ("01 02 13 23", 0), ("00", 1), ("01 10", 1), ("01 12 23 31", 1), ("01 23 32", 1)]
)
def test_only_a_directed_cycle_is_found(edges, found):
    pairs = [(f"t00/{start}", f"t00/{end}") for start, end in edges.split()]
    document = one_task(*(model_call("t00", step) for step in range(4)), dependency_edges=pairs)
    assert len(findings(document, "directed-cycle")) == found


def test_a_cycle_longer_than_the_stack_is_found():
    events = [model_call("t00", step, direct_cost_usd=1e-6) for step in range(3000)]
    edges = [(f"t00/{step}", f"t00/{(step + 1) % 3000}") for step in range(3000)]
    document = one_task(*events, dependency_edges=edges, policy=policy(max_calls_per_task=3000))
    assert "length 3,000" in findings(document, "directed-cycle")[0]


@pytest.mark.parametrize(
    ("acceptable", "tasks", "words"), [(20, 20, []), (19, 19, ["p95"]), (16, 20, ["bound"]), (8, 8, ["bound", "p95"])]
)
def test_figures_that_rest_on_few_tasks_are_found(acceptable, tasks, words):
    messages = findings(labelled(acceptable, tasks), "small-sample")
    assert all(word in message for word, message in zip(words, messages, strict=True))


@pytest.mark.parametrize("alpha", [0.5, 0.05, 1e-6])
@pytest.mark.parametrize("trials", [1, 2, 19, 500, 100_000])
def test_exact_bounds_agree_with_scipy(trials, alpha):
    for count in {0, 1, trials // 2, trials * 9 // 10, trials - 1, trials}:
        lower = beta.ppf(alpha, count, trials - count + 1) if count else 0
        upper = beta.isf(alpha, count + 1, trials - count) if count < trials else 1
        assert lower_bound(count, trials, alpha) == pytest.approx(lower, rel=1e-9, abs=0)
        assert upper_bound(count, trials, alpha) == pytest.approx(upper, rel=1e-9, abs=0)
