"""Bundles: the same result as CSV, read in chunks, and saved without loss."""

import json

import pytest

from ae_adapters import ReadOptions, load_normalized_json_bundle, save_bundle
from ae_adapters.store.bundles import json_source
from ae_kernel import EvidenceError
from builders import bundle, evidence, model_call, outcome, tool_call, write_folder, write_json

RETAIN = ReadOptions(retain_arguments=True)
LAYOUTS = [{}, {"indent": 2}, {"separators": (",", ":")}, {"sort_keys": True, "indent": "\t", "ensure_ascii": False}]


def varied():
    document = evidence()
    document["events"] += [
        model_call("Zoë", input_tokens=1_234_567, cache_read_tokens=0, status="Error"),
        tool_call("Zoë", direct_cost_usd=1234.5, arguments={"q": "café, \n", "n": [1.5]}, timestamp=None),
    ]
    document["outcomes"].append(outcome("Zoë", False, human_minutes=2.5, incident_loss_usd=2000))
    return document


def test_csv_and_json_give_one_digest_decision_and_list_of_breaches(tmp_path, cli):
    paths = write_folder(tmp_path / "five", varied()), write_json(tmp_path / "bundle.json", varied())
    first, second = (cli("evaluate", path, "--format", "json") for path in paths)
    assert first.json["decision"] == second.json["decision"] == "STOP"
    assert first.json["reasons"] == second.json["reasons"] != []
    assert first.json["checks"] == second.json["checks"]
    assert first.json["metrics"] == second.json["metrics"]
    assert all(bundle(varied()).digest in done.out for done in (first, second))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("chunk_bytes", [1, 300])
def test_text_that_looks_like_the_gap_between_items_is_not_cut(tmp_path, monkeypatch, layout, chunk_bytes):
    monkeypatch.setattr(json_source, "_CHUNK_BYTES", chunk_bytes)
    arguments = {"rows": [{"task_id": 1, "arguments": 1}] * 9, "text": 'é}, {"task_id": "x"}, {'}
    tasks = [f"{number}}}, {{" for number in range(12)]
    events = [tool_call(task, arguments=arguments) for task in tasks]
    path = tmp_path / "bundle.json"
    path.write_bytes(json.dumps(evidence(events=events, outcomes=list(map(outcome, tasks))), **layout).encode())
    read = load_normalized_json_bundle(path, options=RETAIN)
    assert sorted(event.task_id for event in read.events) == sorted(tasks)
    assert {(len(event.arguments["rows"]), event.arguments["text"]) for event in read.events} == {
        (9, arguments["text"])
    }


def test_a_cut_inside_a_string_is_taken_back(tmp_path, monkeypatch):
    monkeypatch.setattr(json_source, "_CHUNK_BYTES", 1)
    document = evidence(events=[tool_call("t00", step, name="a}, {b") for step in range(9)], outcomes=[outcome("t00")])
    path = tmp_path / "bundle.json"
    # An escaped first key leaves only the brackets to guess a cut from.
    path.write_text(json.dumps(document).replace("task_id", "task\\u005fid", 1), encoding="utf-8")
    assert load_normalized_json_bundle(path).digest == bundle(document).digest


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_bundle_of_several_chunks_is_read_whole(tmp_path, layout):
    document, path = evidence(2000), tmp_path / "bundle.json"
    path.write_bytes(b"\xef\xbb\xbf" + json.dumps(document, **layout).replace("\n", "\r\n").encode())
    assert load_normalized_json_bundle(path).digest == bundle(document).digest


def test_a_problem_in_a_late_chunk_has_its_item_number(tmp_path):
    document = evidence(1000)
    document["events"][-1]["calls"] = -1
    with pytest.raises(EvidenceError, match="events, item 2000, calls"):
        load_normalized_json_bundle(write_json(tmp_path / "bundle.json", document))


def test_half_an_emoji_in_an_argument_is_not_fatal(tmp_path):
    document = evidence(events=[tool_call("t00", arguments={"q": "cut \ud83d"})], outcomes=[outcome("t00")])
    read = load_normalized_json_bundle(write_json(tmp_path / "bundle.json", document), options=RETAIN)
    assert read.events[0].arguments["q"] == "cut \ufffd"


@pytest.mark.parametrize("retain", [False, True])
def test_a_saved_bundle_reads_back_the_same(tmp_path, retain):
    document = varied() | {"dependency_edges": [["t00/1", "t00/2"]]}
    document["outcomes"][0]["human_minutes"] = None
    source = write_json(tmp_path / "source.json", document)
    first = load_normalized_json_bundle(source, options=ReadOptions(retain_arguments=retain))
    save_bundle(first, tmp_path / "first.json")
    second = load_normalized_json_bundle(tmp_path / "first.json")
    save_bundle(second, tmp_path / "second.json")
    text = (tmp_path / "first.json").read_text(encoding="utf-8")
    assert (second.digest, second.provenance) == (first.digest, first.provenance)
    assert (tmp_path / "second.json").read_text(encoding="utf-8") == text
    assert ("café" in text) == retain
