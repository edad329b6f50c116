import hashlib
import json

import pytest

from builders import two_arms, write_csv, write_json, write_study

LIMITS = ("--max-breakage-rate", "6%", "--min-cost-reduction-rate", 0.3)


@pytest.fixture
def plan(cli, tmp_path):
    def run(rows, *words):
        tasks = write_csv(tmp_path / "tasks.csv", [{"rubric_version": "v1"} | row for row in rows])
        return cli(
            "plan", "--tasks", tasks, "--reference", "now", "--arm", "lean", "--out", tmp_path / "s", *LIMITS, *words
        )

    return run


def many():
    return [{"task_id": f"t{n:03}", "input": f"question {n}"} for n in range(90)]


def read(path):
    return json.loads(path.read_text())


def test_a_frozen_plan_runs_once_its_arms_exist(cli, plan, tmp_path):
    assert plan(many()).code == 0
    words = ("frontier", tmp_path / "s", "--output-dir", tmp_path / "out")
    assert "arms/lean.json: there is no such file" in cli(*words).err
    for name, document in two_arms().items():
        write_json(tmp_path / "s/arms" / f"{name}.json", document)
    assert plan(many()).code == 0
    assert cli(*words).code == 0
    assert read(tmp_path / "out/frontier.json")["predeclared"] is True
    assert "not predeclared" in plan(many(), "--seed", 2).err
    assert read(tmp_path / "s/manifest.json")["predeclared"] is False


def test_inputs_are_hashed_and_not_stored(plan, tmp_path):
    (tmp_path / "b.bin").write_bytes(b"\xff\x00")
    rows = [
        {"task_id": "a", "input": "sécret", "group": "x; y"},
        {"task_id": "b", "input_file": "b.bin"},
        {"task_id": "c", "input_digest": "AB" * 32},
    ]
    assert plan(rows).code == 0
    tasks = read(tmp_path / "s/task-manifest.json")["tasks"]
    digests = [hashlib.sha256(data).hexdigest() for data in ("sécret".encode(), b"\xff\x00")]
    assert [task["input_digest"] for task in tasks] == [*digests, "ab" * 32]
    assert tasks[0] == {"task_id": "a", "input_digest": digests[0], "rubric_version": "v1", "groups": ["x", "y"]}


def test_resamples_grow_with_the_arms_and_file_names_stay_safe(plan, tmp_path):
    assert plan(many(), "--arm", "../x", "a/b", "A:B", *map(str, range(26))).code == 0
    frozen = read(tmp_path / "s/manifest.json")
    assert frozen["bootstrap_samples"] == 800 * 30
    assert len({path.lower() for path in frozen["arms"].values()}) == 31
    assert all(path.count("/") == 1 for path in frozen["arms"].values())


@pytest.mark.parametrize(
    ("row", "named"),
    [
        ({"task_id": "t001", "input": "new"}, "appears 2 times"),
        ({"task_id": "x", "input": "question 1"}, "input digest is shared"),
        ({"task_id": "x", "input": ""}, "row 92: has no input"),
        ({"task_id": "x", "input_file": "gone.txt"}, "gone.txt: there is no such file"),
        ({"task_id": "x", "input_digest": "abc"}, "64 hex digits"),
    ],
)
def test_a_bad_task_is_named_and_nothing_is_written(plan, tmp_path, row, named):
    done = plan([*many(), row])
    assert (done.code, named in done.err, (tmp_path / "s").exists()) == (2, True, False)


def test_line_ends_inside_an_input_do_not_change_its_digest(plan, tmp_path):
    assert plan([{"task_id": "a", "input": "one\r\ntwo"}]).code == 0
    assert (
        read(tmp_path / "s/task-manifest.json")["tasks"][0]["input_digest"] == hashlib.sha256(b"one\ntwo").hexdigest()
    )


def test_a_missing_input_column_is_said_once(plan):
    done = plan([{"task_id": f"t{n}", "prompt": f"question {n}"} for n in range(9)])
    assert (done.code, done.err.count("error:"), "'prompt'" in done.err) == (2, 1, True)


def test_a_study_that_no_arm_can_pass_draws_a_warning(plan):
    assert "59 tasks cannot pass even without harm, which takes 60" in plan(many()[:59]).err
    assert not plan(many()[:60]).err


def test_renaming_the_arms_after_the_runs_is_not_predeclared(cli, plan, tmp_path):
    plan(many())
    write_json(tmp_path / "s/arms/lean.json", two_arms()["lean"])
    cli("plan", "--tasks", tmp_path / "tasks.csv", "--reference", "a", "--arm", "b", "--out", tmp_path / "s", *LIMITS)
    assert read(tmp_path / "s/manifest.json")["predeclared"] is False


def test_the_next_commands_can_be_pasted(plan, tmp_path):
    assert f"--out '{(tmp_path / 'my study').as_posix()}'" in plan(many(), "--out", tmp_path / "my study").out


@pytest.mark.parametrize("name", [" ", "b\udcff"])
def test_an_unusable_arm_name_is_refused(plan, tmp_path, name):
    done = plan(many(), "--arm", name)
    assert (done.code, "is not a name" in done.err, (tmp_path / "s").exists()) == (2, True, False)


def test_a_folder_that_cannot_be_made_is_refused(plan, tmp_path):
    assert "cannot be written" in plan(many(), "--out", tmp_path / ("x" * 300)).err


def test_every_arm_gets_a_file_that_each_system_can_hold(plan, tmp_path):
    files = {"con": "arm-con", "NUL.v2": "arm-NUL.v2", "Com1 ": "arm-Com1", "lpt²": "arm-lpt²", "aux.": "arm-aux"}
    files |= {"console": "console", "LEAN": "LEAN-9", "kil": "kil", "k\u0131l": "k\u0131l-11", "arm-con": "arm-con-12"}
    assert plan(many(), *(word for arm in files for word in ("--arm", arm))).code == 0
    written = read(tmp_path / "s/manifest.json")["arms"]
    assert {arm: written[arm] for arm in files} == {arm: f"arms/{stem}.json" for arm, stem in files.items()}


def test_a_stored_study_keeps_a_file_that_windows_reserves(cli, tmp_path):
    now, lean = two_arms().values()
    study = write_study(tmp_path, {"now": now, "con": lean}, arms={"now": "arm-0.json", "con": "con.json"})
    (tmp_path / "arm-1.json").rename(tmp_path / "con.json")
    assert cli("frontier", study, "--output-dir", tmp_path / "out").code == 0
