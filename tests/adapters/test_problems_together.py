import pytest

import agent_economics as ae
from builders import evidence, model_call, outcome, write_folder


def test_a_bad_cell_hides_no_other_problem_of_its_file(cli, tmp_path):
    document = evidence()
    document["events"] += [model_call("t00"), model_call("t00", 7, input_tokens=-1), model_call("t00", 8, event_id="")]
    problems = cli("evaluate", write_folder(tmp_path, document), "--format", "json").json["problems"]
    assert sorted(problem["where"].split(", ")[1] for problem in problems) == ["row 18", "row 19", "row 20"]


def test_an_unknown_encoding_is_our_own_error():
    with pytest.raises(ae.EvidenceError, match="klingon"):
        ae.ReadOptions(encodings=("a.csv=klingon",))


def problems_of(cli, folder, *flags):
    problems = cli("evaluate", folder, "--format", "json", *flags).json["problems"]
    return sorted((problem["code"], *problem.get("task_ids", ())) for problem in problems)


def test_every_kind_of_problem_is_listed_in_one_round(cli, tmp_path):
    document = evidence(5)
    document["outcomes"][0]["acceptable"] = "maybe"
    document["outcomes"][1]["acceptable"] = None
    document["outcomes"][2]["human_minutes"] = None
    document["outcomes"][3]["human_minutes"] = "a few"
    document["events"][0]["input_tokens"] = "many"
    document["events"][2]["model"] = "unpriced"
    document["events"].append(model_call("late"))
    document["rates"]["tool:*"] = {"per_call_usd": "free"}
    document["policy"]["max_calls_per_task"] = None
    assert problems_of(cli, write_folder(tmp_path, document)) == [
        *[("bad-value",)] * 5,
        ("blank-outcome", "t02"),
        ("task-without-outcome", "late"),
        ("unknown-cost", "t01"),
        ("unlabelled-task", "t01"),
    ]


def test_a_fresh_folder_names_all_that_is_left_to_fill(cli, tmp_path):
    source = write_folder(tmp_path / "source", evidence(1, events=[model_call("t00", model="in-house")]))
    cli("init", source / "traces.csv", "--out", tmp_path / "fresh")
    assert problems_of(cli, tmp_path / "fresh") == [
        *[("bad-value",)] * 10,
        *[("blank-outcome", "t00")] * 4,
        ("unknown-cost", "t00"),
        ("unlabelled-task", "t00"),
    ]


def test_an_assumed_value_is_not_listed_beside_other_problems(cli, tmp_path):
    document = evidence(1, outcomes=[outcome("t00", None, human_minutes=None, incident_loss_usd=None)])
    document["policy"]["assume"] = {"incident_loss_usd": 0}
    found = problems_of(cli, write_folder(tmp_path, document), "--assume", "human_minutes=2")
    assert found == [("unlabelled-task", "t00")]


def test_the_task_of_a_broken_row_is_not_called_absent(cli, tmp_path):
    sheet = write_folder(tmp_path) / "outcomes.csv"
    sheet.write_text(sheet.read_text().replace("t03,true", "t03,true,extra"))
    assert problems_of(cli, tmp_path) == [("bad-row",)]
