"""Every refusal names its place and its cause."""

import json

import pytest

from ae_adapters import ReadOptions
from ae_adapters.store.bundles.loading import load_evidence, locate
from ae_kernel import EvidenceError
from builders import POLICY, evidence, model_call, outcome, write_folder, write_json

EVENTS, OUTCOMES = evidence()["events"], evidence()["outcomes"]


def refusal(path):
    with pytest.raises(EvidenceError) as caught:
        load_evidence(locate(path), ReadOptions())
    assert all(problem.where and problem.fix for problem in caught.value.problems)
    return str(caught.value)


def edited(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")
    return path


@pytest.mark.parametrize("write", [write_folder, write_json])
@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"events": [*EVENTS, EVENTS[0]]}, ["'t00/1'"]),
        ({"outcomes": [*OUTCOMES, OUTCOMES[0]]}, ["outcomes", "'t00'"]),
        ({"outcomes": OUTCOMES[1:]}, ["no outcome", "'t00'"]),
        ({"events": EVENTS[2:]}, ["no events", "'t00'"]),
        ({"events": [*EVENTS, model_call("t00", 3, input_tokens=-1)]}, ["input_tokens", "-1"]),
        ({"events": [*EVENTS, model_call("t00", 3, output_tokens="many")]}, ["output_tokens", "'many'"]),
        ({"events": [*EVENTS, model_call("t00", 3, arguments="[1")]}, ["arguments", "not a JSON object"]),
        ({"events": [*EVENTS, model_call("t00", 3, event_id="")]}, ["event_id", "is blank"]),
        ({"outcomes": [outcome("t00", "maybe"), *OUTCOMES[1:]]}, ["acceptable", "'maybe'"]),
        ({"policy": POLICY | {"min_task": 3}}, ["'min_task'", "min_tasks"]),
    ],
)
def test_both_formats_refuse_bad_evidence(tmp_path, write, parts, words):
    message = refusal(write(tmp_path / "evidence", evidence(**parts)))
    assert [word for word in words if word not in message] == []


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"events": [], "outcomes": []}, ["no task"]),
        ({"schema_version": 2}, ["schema_version is 2", "Upgrade"]),
        ({"polcy": {}}, ["'polcy'", "policy"]),
        ({"events": [*EVENTS, model_call("t00", 3, input_token=1)]}, ["item 17", "'input_token'", "input_tokens"]),
        ({"events": [*EVENTS, model_call("t00", 3, input_tokens="5")]}, ["item 17", "without quotes"]),
        ({"events": [*EVENTS, 5]}, ["item 17", "Write an object"]),
        ({"outcomes": {}}, ["outcomes: is not a list"]),
        ({"dependency_edges": [["t00/1", "nowhere"]]}, ["dependency_edges", "'nowhere'"]),
        ({"dependency_edges": [["t00/1", "t01/1"]]}, ["dependency_edges", "t01"]),
    ],
)
def test_a_bad_bundle_is_refused(tmp_path, parts, words):
    message = refusal(write_json(tmp_path / "bundle.json", evidence(**parts)))
    assert [word for word in words if word not in message] == []


@pytest.mark.parametrize("key", ["policy", "min_acceptable_rate", "acceptable_rate", "large", "acceptable"])
def test_a_repeated_key_is_refused(tmp_path, key):
    path = edited(write_json(tmp_path / "bundle.json", evidence()), f'"{key}":', f'"{key}": 1, "{key}":')
    assert f"the key '{key}' appears more than once" in refusal(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "t01,",
            "Task ID,acceptable,business_value_usd,human_minutes,remediation_cost_usd,incident_loss_usd\nt01,",
            "row 3: repeats the header",
        ),
        ("human_minutes", "Acceptable", "row 1: the columns 'acceptable' and 'Acceptable' both hold"),
        ("t01,true,10", "t01,true,1,500.00", "row 3: has 7 cells, and the header names 6"),
        ("t01,true,10", "t01,true", "row 3: has 5 cells, and the header names 6"),
        ("t01,", '"t01,', "row 3: a quote is not closed"),
        ("t01,true,10", "t01,true,inf", "row 3, column business_value_usd: 'inf' is not a number"),
        ("task_id,", "t99,true,10,0,0,0\ntask_id,", "row 1: looks like data"),
        ("task_id,", "who,", "row 1: there is no task_id column"),
    ],
)
def test_a_broken_csv_row_is_named(tmp_path, old, new, message):
    edited(write_folder(tmp_path) / "outcomes.csv", old, new)
    assert f"outcomes.csv, {message}" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("", "is empty"),
        ('{"a": 1', "cut off"),
        ('{"a": 1,}', "Remove the comma"),
        ('{"a": 1 "b": 2}', "Add the missing comma"),
        ('{"a": 0,75}', "decimal point"),
        ('{"a": 80%}', "no unit"),
        ('{"a": NaN}', "no NaN"),
        ('{"a": True}', "lower case"),
        ('{"a": "C:\\data"}', "backslash"),
        ("{a: 1}", "double quotes"),
        ("{\u201ca\u201d: 1}", "straight double quotes"),
        ("// limits\n{}", "no comments"),
        ("```json\n{}\n```", "backticks"),
        ("{}\n{}\n", "one JSON object"),
        pytest.param("[" * 100_000, "nested deeper", id="deep"),
        (json.dumps(POLICY).replace("30", "1e999"), "human_hourly_cost_usd"),
    ],
)
def test_hand_written_json_gets_its_own_fix(tmp_path, text, fix):
    (write_folder(tmp_path) / "policy.json").write_text(text, encoding="utf-8")
    message = refusal(tmp_path)
    assert message.startswith("policy.json")
    assert fix in message


@pytest.mark.parametrize("name", ["session.jsonl", "traces.csv", "bundle.json", "spans.pb"])
def test_an_empty_export_is_called_empty_whatever_its_kind(tmp_path, name):
    (tmp_path / name).touch()
    assert refusal(tmp_path / name) == f"{name}: is empty. Export the traces again, once the agent has run."


def test_problems_in_all_five_files_are_listed_at_once(tmp_path):
    write_folder(tmp_path)
    edited(tmp_path / "traces.csv", "5000", "-5")
    edited(tmp_path / "outcomes.csv", "true", "maybe")
    edited(tmp_path / "rates.json", "0.02", "-1")
    edited(tmp_path / "baseline.json", "0.9", "90")
    edited(tmp_path / "policy.json", "}", ",}")
    names = {line.split(",")[0] for line in refusal(tmp_path).splitlines()}
    assert names == {"traces.csv", "outcomes.csv", "rates.json", "baseline.json", "policy.json"}


def test_twenty_problems_are_shown_and_the_rest_counted(tmp_path):
    document = evidence(25)
    document["outcomes"] = [row | {"human_minutes": -1} for row in document["outcomes"]]
    assert refusal(write_folder(tmp_path, document)).splitlines()[20:] == ["... and 5 more"]


def test_row_numbers_count_titles_and_blank_rows_across_batches(tmp_path):
    path = write_folder(tmp_path, evidence(1100)) / "outcomes.csv"
    edited(edited(edited(path, "task_id", "Pilot\ntask_id"), "t05,", "\nt05,"), "t1099,true", "t1099,maybe")
    assert refusal(tmp_path).startswith("outcomes.csv, row 1103, column acceptable")
