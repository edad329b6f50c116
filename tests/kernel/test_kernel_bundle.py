import copy
import pickle
from math import inf, nan

import pytest
from kernel_cases import identity, one_task, policy

import agent_economics as ae
from ae_kernel import EvidenceBundle
from builders import BASELINE, RATES, bundle, evidence, model_call, outcome, tool_call

A, B = model_call("t00"), model_call("t01")
ARGUMENTS = {"q": "secret", "n": 7.5, "on": True, "no": None, "ids": ["secret"], "deep": {"secret": 1}}


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"events": [A, B, A]}, "events, item 3: event 't00/1' appears 2 times"),
        ({"events": [A, B | {"event_id": " t00/1 "}]}, "appears 2 times"),
        ({"outcomes": [outcome("t00"), outcome("t01"), outcome("t00")]}, "task 't00' appears 2 times"),
        ({"outcomes": [outcome("t00")]}, "no outcome for 1 task ('t01')"),
        ({"events": [A]}, "no events for 1 task ('t01')"),
        ({"events": [], "outcomes": []}, "there is no task"),
        ({"events": [A, B, 5]}, "item 3: is 5"),
        *(
            ({"events": [A, B | {"direct_cost_usd": bad}]}, "item 2, direct_cost_usd")
            for bad in (-1, nan, inf, "1", True)
        ),
        *(({"events": [A, B | {"input_tokens": bad}]}, "item 2, input_tokens") for bad in (-1, 1.5, nan, "1", True)),
        *(({"events": [A, B | {key: " "}]}, f"{key}: is blank") for key in ("task_id", "event_id", "event_type")),
        ({"events": [A, B | {"timestamp": "03/04/2026"}]}, "item 2, timestamp"),
        ({"events": [A, B | {"arguments": [1]}]}, "not a JSON object"),
        ({"events": [A, B | {"cache_read_token": 1}]}, "Rename it to cache_read_tokens"),
        ({"outcomes": [outcome("t00"), outcome("t01", None)]}, "acceptable is blank"),
        ({"outcomes": [outcome("t00"), outcome("t01", "false")]}, "item 2, acceptable"),
        ({"outcomes": [outcome("t00"), outcome("t01", incident_loss_usd=-1)]}, "item 2, incident_loss_usd"),
        ({"rates": []}, "rates: is a list"),
        ({"rates": RATES | {"large ": RATES["large"]}}, "priced twice"),
        ({"rates": RATES | {"tool: *": {"per_call_usd": 0}}}, "priced twice"),
        ({"rates": {"large": {"input_per_million_usd": 1}}}, "output_per_million_usd is missing"),
        ({"rates": {"tool:*": {"per_call_usd": -1}}}, "per_call_usd: is -1"),
        ({"baseline": BASELINE | {"acceptable_rate": 90}}, "from 0 to 1"),
        ({"policy": policy(max_p95_task_cost_usd=None)}, "is not filled in"),
        ({"policy": policy(max_p95_task_cost_usd=nan)}, "max_p95_task_cost_usd: is nan"),
        ({"policy": policy(confidence_level=1)}, "confidence_level"),
        ({"policy": policy(version=nan)}, "version: is nan"),
        ({"policy": policy(min_task=9)}, "Rename it to min_tasks"),
        ({"policy": policy(assume={"human_minute": 1})}, "Rename it to human_minutes"),
        ({"dependency_edges": [["t00/1", "nowhere"]]}, "no event has the ID 'nowhere'"),
        ({"dependency_edges": [["t00/1", "t01/1"]]}, "joins task 't00' to task 't01'"),
        ({"dependency_edges": [["t00/1"]]}, "not a pair"),
        ({"task_manifest": [identity("t00", 0)]}, "no identity for 1 task ('t01')"),
        ({"task_manifest": [identity(f"t0{n}", n) for n in range(3)]}, "no events for 1 task ('t02')"),
        ({"task_manifest": [identity(f"t0{n}", n) for n in (0, 1, 1)]}, "appears 2 times"),
        ({"task_manifest": [identity("t00", 0, input_digest="abc")]}, "64 hex digits"),
    ],
)
def test_bad_evidence_is_refused_with_its_place_cause_and_fix(parts, words):
    with pytest.raises(ae.EvidenceError) as refusal:
        bundle(evidence(2, **parts))
    assert words in str(refusal.value)
    assert all(problem.where and problem.problem and problem.fix for problem in refusal.value.problems)


def test_a_refusal_lists_twenty_problems_of_every_part_and_counts_the_rest():
    events = [model_call("t00", step, input_tokens=-1) for step in range(30)]
    with pytest.raises(ae.EvidenceError, match=r"(?s)min_acceptable_rate.*\.\.\. and 11 more$"):
        bundle(one_task(*events, policy=policy(min_acceptable_rate=2)))


def test_argument_values_are_emptied():
    made = bundle(one_task(tool_call("t00", arguments=ARGUMENTS)))
    assert made.events[0].arguments == {"q": "", "n": 0, "on": False, "no": None, "ids": (), "deep": {}}
    assert b"secret" not in pickle.dumps(made)


def test_only_scalar_versions_on_other_events_than_tools_stay():
    arguments = {"version": 2, "prompt_version": "v7", "list_version": ["x"], "conversion": "x"}
    model, tool = bundle(one_task(model_call("t00", arguments=arguments), tool_call("t00", arguments=arguments))).events
    assert model.arguments == {"version": 2, "prompt_version": "v7", "list_version": (), "conversion": ""}
    assert not any(tool.arguments.values())


def test_arguments_of_one_shape_keep_their_own_types_and_versions():
    given = [{"a": 1}, {"a": True}, {"a": 2}, {"version": 1}, {"version": 2}, {"a": 1, "b": "x"}, {"b": 1, "a": "x"}]
    made = bundle(one_task(*(model_call("t00", step, arguments=own) for step, own in enumerate(given))))
    kept = [{"a": 0}, {"a": False}, {"a": 0}, {"version": 1}, {"version": 2}, {"a": 0, "b": ""}, {"a": "", "b": 0}]
    assert [repr(event.arguments) for event in made.events] == list(map(repr, kept))


def test_retained_arguments_are_kept_and_recorded():
    made = bundle(one_task(tool_call("t00", arguments=ARGUMENTS), retain_arguments=True))
    assert made.events[0].arguments == ARGUMENTS | {"ids": ("secret",)}
    assert ae.evaluate_bundle(made).arguments_retained


def test_a_refusal_does_not_quote_arguments():
    with pytest.raises(ae.EvidenceError) as refusal:
        bundle(one_task(tool_call("t00", arguments="secret")))
    assert "secret" not in str(refusal.value)


def test_a_bundle_is_deeply_immutable():
    made = bundle(one_task(tool_call("t00", arguments=ARGUMENTS), retain_arguments=True))
    event = made.events[0]
    fields = [(made, "digest"), (made, "policy"), (event, "calls"), (made.outcomes[0], "acceptable")]
    for target, name in [*fields, (made.policy.assume, "calls"), (made.rates["tool:*"], "per_call_usd")]:
        with pytest.raises(AttributeError):
            setattr(target, name, 0)
    for target in (made.events, made.rates, event.arguments, event.arguments["deep"], event.arguments["ids"]):
        with pytest.raises(TypeError):
            target[0] = 0
    with pytest.raises(TypeError, match="make_evidence_bundle"):
        EvidenceBundle()


def test_a_bundle_shares_nothing_with_its_input():
    document = evidence()
    made = bundle(document)
    document["rates"]["large"]["input_per_million_usd"] = document["events"][0]["input_tokens"] = 0
    assert made.digest == bundle().digest


@pytest.mark.parametrize("retain", [False, True])
@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_copy_has_the_same_digest_and_case(clone, retain):
    tools = [tool_call("t00", step, arguments=ARGUMENTS) for step in (2, 3, 4)]
    made = bundle(one_task(model_call("t00"), *tools, retain_arguments=retain))
    twin = clone(made)  # before the digest is first computed, and so cached
    assert twin.digest == made.digest
    assert twin.events[1].arguments.shape == made.events[1].arguments.shape
    assert ae.evaluate_bundle(twin) == ae.evaluate_bundle(made)


def test_assuming_equals_a_policy_that_assumes():
    made = bundle()
    assert made.digest != made.assuming(calls=3).digest == bundle(evidence(policy=policy(assume={"calls": 3}))).digest
    with pytest.raises(ae.EvidenceError, match="calls"):
        made.assuming(calls=-1)
